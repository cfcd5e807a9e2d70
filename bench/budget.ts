// How far the default budget goes: different dashboard queries on the demo shop, asked by its analyst.
import { Command } from 'commander';
import type pg from 'pg';
import { wholeNumber } from '../src/cli/flags.js';
import { startDemo } from '../src/demo/demo.js';
import { withClient } from '../src/scratch/connect.js';
import { rowsOf, spentShare } from './harness/answers.js';
import { markdownTable, percent } from './harness/report.js';

const QUERIES = 1000;
const CELLS = 5;
const LEAST_UNITS = 10_000;
const MOST_SHARE = 0.5;

interface Source {
  readonly from: string;
  readonly unit: string;
  /** Each step is a little narrower than the one before, so no two queries are the same. */
  readonly where: (step: number) => string;
  readonly group: string;
}

const byChannel: Source = {
  from: 'customer',
  unit: 'c_custkey',
  where: (step) => `c_signup >= date '2023-01-01' + ${step}`,
  group: 'c_channel',
};
const byQuarter: Source = {
  from: 'orders',
  unit: 'o_custkey',
  where: (step) => `o_orderdate >= date '2024-10-01' AND o_totalprice > ${step / 10}`,
  group: `date_trunc('quarter', o_orderdate)`,
};
const byAge: Source = {
  from: 'orders JOIN customer ON c_custkey = o_custkey',
  unit: 'o_custkey',
  where: (step) => `o_orderdate >= date '2024-01-01' + ${step}`,
  group: `CASE WHEN c_age < 30 THEN 1 WHEN c_age < 35 THEN 2 WHEN c_age < 40 THEN 3 WHEN c_age < 50 THEN 4 ELSE 5 END`,
};
const overall: Source = { ...byAge, from: 'orders', group: '()' };

const PANELS: readonly (readonly [name: string, cells: string, source: Source])[] = [
  ['sign-ups by channel', 'count(*)', byChannel],
  ['average age by channel', 'avg(c_age)', byChannel],
  ['orders by quarter', 'count(*)', byQuarter],
  ['buyers by quarter', 'count(DISTINCT o_custkey)', byQuarter],
  ['revenue by quarter', 'sum(o_totalprice)', byQuarter],
  ['average order by quarter', 'avg(o_totalprice)', byQuarter],
  ['orders by age band', 'count(*)', byAge],
  ['revenue by age band', 'sum(o_totalprice)', byAge],
  ['average order by age band', 'avg(o_totalprice)', byAge],
  [
    'five headline figures',
    `count(*), count(DISTINCT o_custkey), sum(o_totalprice), avg(o_totalprice),
     sum(o_totalprice) FILTER (WHERE o_status = 'delivered')`,
    overall,
  ],
];
const STEPS = QUERIES / PANELS.length;

const { runs } = new Command('npm run bench:budget --')
  .option('--runs <n>', `ask only this many of each panel's ${STEPS}, and scale up`, wholeNumber(1, STEPS), STEPS)
  .parse()
  .opts<{ runs: number }>();

function select(cells: string, { from, where, group }: Source, step: number): string {
  return `SELECT ${cells} FROM ${from} WHERE ${where(step)} ${group === '()' ? '' : `GROUP BY ${group}`}`;
}

async function values(client: pg.Client, text: string): Promise<unknown[]> {
  return (await rowsOf(client, text)).flat();
}

async function measure(analyst: pg.Client, admin: pg.Client, direct: pg.Client): Promise<void> {
  const rows: string[][] = [];
  let whole = 0;
  for (const [name, cells, source] of PANELS) {
    const units = (await values(direct, select(`count(DISTINCT ${source.unit})`, source, STEPS - 1))).map(Number);
    if (Math.min(...units) < LEAST_UNITS) throw new Error(`"${name}" has a cell of ${Math.min(...units)} units`);
    // No price depends on the balance, so a refill for each panel lets a miss be measured instead of ending the run.
    await admin.query('ALTER ROLE alice RESET PRIVACY SPENT');
    for (let run = 0; run < runs; run += 1) {
      const step = Math.floor((run * STEPS) / runs);
      const shown = (await values(analyst, select(cells, source, step))).filter((value) => value !== null);
      if (shown.length !== CELLS) throw new Error(`"${name}" showed ${shown.length} cells at step ${step}`);
    }
    const share = ((await spentShare(analyst)) * STEPS) / runs;
    whole += share;
    rows.push([name, `${Math.min(...units)}`, percent(share)]);
    console.error(rows.at(-1)!.join('  '));
  }
  console.log(markdownTable(['Panel', 'Units in the narrowest cell', `Share of the budget for ${STEPS}`], rows));
  console.log(`\n${QUERIES} queries cost ${percent(whole)} of the default budget. ${runs * PANELS.length} were asked.`);
  if (whole > MOST_SHARE) process.exitCode = 1;
}

const demo = await startDemo({ port: 0, httpPort: 0 });
try {
  await withClient(demo.analystUrl, (analyst) =>
    withClient(demo.adminUrl, (admin) => withClient(demo.upstreamUrl, (direct) => measure(analyst, admin, direct))),
  );
} finally {
  await demo.close();
}
