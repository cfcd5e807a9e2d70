import { availableParallelism, cpus, totalmem } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { describeFailure } from '../src/cli/failure.js';
import { wholeNumber } from '../src/cli/flags.js';
import { DEFAULT_LIMITS } from '../src/proxy/limits.js';
import { withClient } from '../src/scratch/connect.js';
import { startScratchServer } from '../src/scratch/server.js';
import type { Suite } from './harness/compare.js';
import { cellsOf, failure, markdownTable } from './harness/report.js';
import type { Bench } from './harness/site.js';
import { RELEASE_SUITES } from './release/suites.js';
import { accuracySuite } from './suites/accuracy.js';
import { calendarSuite } from './suites/calendar.js';
import { eventsSuite } from './suites/events.js';
import { groupsSuite, publicKeysSuite } from './suites/groups.js';
import { growthSuite } from './suites/growth.js';
import { latencySuite } from './suites/latency.js';
import { paddingSuite } from './suites/padding.js';
import { pgbenchSuite } from './suites/pgbench.js';
import { totalsSuite } from './suites/totals.js';
import { dpSuite, tpchSuite } from './suites/tpch.js';

const SUITES: Readonly<Record<string, Suite>> = {
  tpch: tpchSuite,
  totals: totalsSuite,
  events: eventsSuite,
  dp: dpSuite,
  padding: paddingSuite,
  latency: latencySuite,
  pgbench: pgbenchSuite,
  calendar: calendarSuite,
  groups: groupsSuite,
  keys: publicKeysSuite,
  growth: growthSuite,
  accuracy: accuracySuite,
  ...RELEASE_SUITES,
};

const SPEED = ['tpch', 'dp', 'totals', 'events', 'groups', 'keys', 'calendar', 'release-speed', 'latency', 'pgbench'];

/** Plain queries get what the proxy sets on its measuring connections. With fsync on, the ledger's commit costs what it would. */
const SETTINGS = {
  shared_buffers: '2GB',
  work_mem: `${DEFAULT_LIMITS.workMemMb}MB`,
  jit: 'off',
  join_collapse_limit: 16,
  from_collapse_limit: 16,
  maintenance_work_mem: '512MB',
  fsync: 'on',
  wal_level: 'minimal',
  max_wal_senders: 0,
};

interface Flags {
  readonly scale: number;
  readonly runs: number;
  readonly queries?: string[];
  readonly keep?: string;
  readonly pgBin?: string;
  readonly set?: Record<string, string>;
  readonly profile?: string;
}

function parseScale(text: string): number {
  if (Number(text) >= 0.01 && Number(text) <= 300) return Number(text);
  throw new InvalidArgumentError('Use a number from 0.01 to 300.');
}

function addSetting(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([\w.]+)=(.*)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use name=value.');
  return { ...earlier, [name]: value! };
}

async function runSuites(names: readonly string[], flags: Flags): Promise<void> {
  const settings = { ...SETTINGS, ...flags.set };
  const server = await startScratchServer({ keepIn: flags.keep, binDirectory: flags.pgBin, settings });
  try {
    const wants = (query: string): boolean => flags.queries?.includes(query) ?? true;
    const bench: Bench = { server, scale: flags.scale, runs: flags.runs, profileDirectory: flags.profile, wants };
    const rows: string[][] = [];
    for (const name of names.includes('all') ? Object.keys(SUITES) : names) {
      const report: Parameters<Suite>[1] = (line) => {
        rows.push([name, ...cellsOf(line)]);
        console.error(rows.at(-1)!.join('  '));
        if (line.failed) process.exitCode = 1;
      };
      await SUITES[name]!(bench, report).catch((error: unknown) => report(failure('the suite', error)));
    }
    if (rows.length === 0) throw new Error('--queries names no query of these suites');

    const { server_version } = (await withClient(server.url, (client) => client.query('SHOW server_version'))).rows[0];
    const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
    console.log(`\nScale ${flags.scale}, medians of ${flags.runs}. Targets are for scale 1.`);
    console.log(`${machine}; Node ${process.versions.node}; PostgreSQL ${server_version}`);
    console.log(
      `${Object.entries(settings)
        .map((setting) => setting.join('='))
        .join(' ')}\n`,
    );
    console.log(markdownTable(['Suite', 'Work', 'Baseline', 'Through pacsql', 'Figure', 'Target'], rows));
  } finally {
    await server.stop();
  }
}

await new Command('npm run bench --')
  .description('Times queries through the proxy against plain PostgreSQL, in alternation.')
  .addArgument(new Argument('[suites...]').choices([...Object.keys(SUITES), 'all']).default(SPEED))
  .option('--scale <factor>', 'TPC-H scale; the other data sets grow in step', parseScale, 1)
  .option('--runs <n>', 'timed runs of each query, after one to warm up', wholeNumber(1, 1000), 5)
  .option('--queries <names>', 'only these, such as q1,q6,orders,e3,simple', (text) => text.toLowerCase().split(','))
  .option('--keep <folder>', 'keep the loaded data here, and reuse it next time')
  .option('--pg-bin <folder>', "folder with PostgreSQL's initdb, or the word embedded")
  .option('--set <name=value>', 'a server setting; may be repeated', addSetting)
  .option('--profile <folder>', "write the proxy's CPU profiles here")
  .action(runSuites)
  .parseAsync()
  .catch((error: unknown) => {
    process.stderr.write(describeFailure(error));
    process.exitCode = 1;
  });
