// How far the default budget goes: different dashboard queries on the demo shop, asked by its analyst.
import type pg from 'pg';
import { startDemo } from '../src/demo/demo.js';
import { withClient } from '../src/scratch/connect.js';
import { markdownTable, percent } from './harness/report.js';

const QUERIES = 1000;
const CELLS = 5;
const LEAST_UNITS = 10_000;
const EARLIEST_REFUSAL = 0.9;
/** Charges come in random ticks, so some of the queries are also priced exactly. */
const PRICED_EVERY = 11;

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

function select(cells: string, { from, where, group }: Source, step: number): string {
  return `SELECT ${cells} FROM ${from} WHERE ${where(step)} ${group === '()' ? '' : `GROUP BY ${group}`}`;
}

async function values(client: pg.Client, text: string): Promise<unknown[]> {
  return (await client.query<unknown[]>({ text, rowMode: 'array' })).rows.flat();
}

async function priceOf(admin: pg.Client, sql: string): Promise<number> {
  return Number(/^Price: (.+) nats$/m.exec((await values(admin, `EXPLAIN (UTILITY) ${sql}`)).join('\n'))?.[1]);
}

async function measure(analyst: pg.Client, admin: pg.Client, direct: pg.Client): Promise<void> {
  const balance = async (): Promise<{ budget: number; spent: number; queries: string }> =>
    (await admin.query('SHOW PRIVACY BUDGET FOR alice')).rows[0];
  // A larger budget changes no price, and lets a miss be measured instead of ending the run.
  const { budget } = await balance();
  await admin.query(`ALTER ROLE alice SET PRIVACY BUDGET ${100 * budget}`);
  const rows: string[][] = [];
  for (const [name, cells, source] of PANELS) {
    const units = (await values(direct, select(`count(DISTINCT ${source.unit})`, source, STEPS - 1))).map(Number);
    if (Math.min(...units) < LEAST_UNITS) throw new Error(`"${name}" has a cell of ${Math.min(...units)} units`);
    const before = await balance();
    const prices: number[] = [];
    for (let step = 0; step < STEPS; step += 1) {
      const sql = select(cells, source, step);
      const shown = (await values(analyst, sql)).filter((value) => value !== null);
      if (shown.length !== CELLS) throw new Error(`"${name}" showed ${shown.length} cells at step ${step}`);
      if (step % PRICED_EVERY === 0) prices.push(await priceOf(admin, sql));
    }
    const price = prices.toSorted((one, other) => one - other)[prices.length >> 1]!;
    const charged = (await balance()).spent - before.spent;
    rows.push([name, `${Math.min(...units)}`, price.toExponential(1), charged.toFixed(3)]);
    console.error(rows.at(-1)!.join('  '));
  }
  const { spent, queries } = await balance();
  console.log(markdownTable(['Panel', 'Units in the narrowest cell', 'Median price', `Charged for ${STEPS}`], rows));
  console.log(`\n${queries} paid queries spent ${spent.toPrecision(3)} of ${budget} nats: ${percent(spent / budget)}.`);
  if (spent > EARLIEST_REFUSAL * budget) process.exitCode = 1;
}

const demo = await startDemo({ port: 0, httpPort: 0 });
try {
  await withClient(demo.analystUrl, (analyst) =>
    withClient(demo.adminUrl, (admin) => withClient(demo.upstreamUrl, (direct) => measure(analyst, admin, direct))),
  );
} finally {
  await demo.close();
}
