import { type Demo, startDemo } from '../demo/demo.js';
import { TOUR } from '../demo/tour.js';
import { forgetConnectionVariables } from '../wire/options.js';
import { createLogger, stopRequested } from './lifetime.js';

interface DemoFlags {
  readonly port?: number;
  readonly httpPort?: number;
  readonly customers?: number;
  readonly pgBin?: string;
  readonly logLevel: string;
}

export async function demo({ pgBin, logLevel, ...flags }: DemoFlags): Promise<void> {
  forgetConnectionVariables();
  const running = await startDemo({
    ...flags,
    binDirectory: pgBin,
    logger: createLogger(logLevel),
    onProgress: (step) => console.error(`${step}...`),
  });
  const stopping = stopRequested();
  console.log(welcome(running));
  await stopping;
  await running.close();
}

function welcome({ analystUrl, adminUrl, consoleUrl }: Demo): string {
  const tour = TOUR.map(({ about, sql }) => `-- ${about}\n${sql}`.replace(/^/gm, '  '));
  return `
The shop has the tables customer, orders, order_lines, products and regions. Worth trying:

${tour.join('\n\n')}

Connect from another terminal:

  psql ${analystUrl}   # an analyst
  psql ${adminUrl}     # the DBA

The web console takes the same names and passwords: ${consoleUrl}

Ready. Ctrl-C stops the demo and deletes its data.`;
}
