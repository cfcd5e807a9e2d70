import { Argument, Command } from 'commander';
import { wholeNumber } from '../src/cli/flags.js';
import { startScratchServer } from '../src/scratch/server.js';
import { cellsOf, markdownTable } from './harness/report.js';
import { withSite } from './harness/site.js';
import { largeCatalog } from './load-catalog.js';
import { heavyStatements, stoppedStatements } from './load-stalls.js';
import { DATASET, killUpstream, mixedWork, slowReader } from './load-trials.js';

const TRIALS = {
  mixed: mixedWork,
  slow: slowReader,
  kill: killUpstream,
  catalog: largeCatalog,
  stalls: heavyStatements,
  stops: stoppedStatements,
};

interface Flags {
  readonly clients: number;
  readonly seconds: number;
  readonly megabytes: number;
  readonly tables: number;
  readonly only: string;
  readonly keep?: string;
}

async function runTrials(names: readonly (keyof typeof TRIALS)[], flags: Flags): Promise<void> {
  const server = await startScratchServer({
    keepIn: flags.keep,
    settings: { max_connections: 2 * flags.clients + 100 },
  });
  const bench = { server, scale: 1, runs: 1, wants: () => true };
  try {
    const rows: string[][] = [];
    for (const name of names) {
      // Each trial has a proxy of its own, so that the peak of memory is that trial's.
      const lines = await withSite(bench, DATASET, (site) => TRIALS[name]({ site, server, ...flags }));
      if (lines.some(({ target }) => target?.met === false)) process.exitCode = 1;
      rows.push(...lines.map(cellsOf).map(([work, , , figure, target]) => [name, work!, figure!, target!]));
    }
    console.log(markdownTable(['Trial', 'Measure', 'Figure', 'Target'], rows));
  } finally {
    await server.stop();
  }
}

await new Command('npm run bench:load --')
  .description('Puts a proxy under load, on a throwaway PostgreSQL.')
  .addArgument(new Argument('[trials...]').choices(Object.keys(TRIALS)).default(Object.keys(TRIALS)))
  .option('--clients <n>', 'connections in the mixed trial', wholeNumber(1, 400), 200)
  .option('--seconds <n>', 'length of the mixed trial', wholeNumber(5, 3600), 300)
  .option('--megabytes <n>', 'size of the result in the slow trial', wholeNumber(1, 10_000), 1000)
  .option('--tables <n>', 'tables in the catalog trial', wholeNumber(4, 200_000), 20_000)
  .option('--only <text>', 'in the stalls and stops trials, the statements whose name holds this', '')
  .option('--keep <folder>', 'keep the data here, for later runs')
  .action(runTrials)
  .parseAsync();
