// A year of a dashboard on views that `suggest --views` drafts, and the speed of a panel that a view answers.
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import type pg from 'pg';
import { suggestViews } from '../src/admin/suggest-views.js';
import { install } from '../src/ddl/install.js';
import { drawsFor } from '../src/demo/draws.js';
import { DEFAULT_BUDGET } from '../src/mechanisms/currency.js';
import { startProxy } from '../src/proxy/server.js';
import { connect } from '../src/scratch/connect.js';
import { startScratchServer } from '../src/scratch/server.js';
import { changeUrl } from '../src/scratch/url.js';
import { splitStatements } from '../src/sql/split.js';
import { interleave, timeQuery } from './harness/compare.js';
import { median, milliseconds, percent, times } from './harness/report.js';
import { POLICY, SHOP } from './harness/shop.js';

const options = new Command('npm run bench:views --')
  .option('--sql <file>', 'make the tables customer and orders with this file instead')
  .option('--rows <n>', 'measure speed on this many rows, and play no year', Number)
  .parse()
  .opts<{ sql?: string; rows?: number }>();

interface Site {
  readonly url: string;
  readonly plain: pg.Client;
  readonly admin: pg.Client;
  readonly analysts: readonly pg.Client[];
}

const MONTH = `date_trunc('month', day)`;
const LABEL = `to_char(${MONTH}, 'YYYY-MM')`;
const REVENUE = `SELECT ${LABEL}, sum(amount) FROM orders GROUP BY ${MONTH}`;
/** Each row has its month first, and its figure last. */
const MONTHLY = [
  REVENUE,
  `SELECT ${MONTH}, count(DISTINCT customer_id) FROM orders GROUP BY 1`,
  `SELECT ${MONTH}, avg(amount) FROM orders GROUP BY 1`,
  `SELECT ${MONTH}, date_trunc('month', joined), count(DISTINCT customer_id)
   FROM orders JOIN customer c ON c.id = customer_id GROUP BY 1, 2`,
];
const dashboard = (today: string): string[] => [
  ...MONTHLY,
  'SELECT count(*), count(DISTINCT customer_id), sum(amount), avg(amount) FROM orders',
  `SELECT date_trunc('week', day), sum(amount) FROM orders GROUP BY 1`,
  `SELECT day, count(*) FROM orders WHERE day >= date '${today}' - 30 GROUP BY 1`,
  'SELECT items, count(*) FROM orders GROUP BY 1',
  'SELECT DISTINCT items FROM orders ORDER BY 1',
  `SELECT DISTINCT ${MONTH} FROM orders ORDER BY 1`,
];

const AS_TEXT = { getTypeParser: () => String } as pg.CustomTypesConfig;
const rowsOf = async (client: pg.Client, text: string): Promise<[string, string][]> =>
  (await client.query<[string, string]>({ text, rowMode: 'array', types: AS_TEXT })).rows;

/** The shop's last twelve months arrive a day at a time. The first day's dashboards are what the views are drafted from. */
async function playYear({ url, plain, admin, analysts }: Site): Promise<void> {
  await plain.query(`CREATE TEMP TABLE coming AS SELECT * FROM orders WHERE day >= '2024-07-01'`);
  await plain.query(`DELETE FROM orders WHERE day >= '2024-07-01'`);
  const closed = new Map<string, string>();
  const [errors, waits] = [new Array<number>(), new Array<number>()];
  let [refused, changed, closedUntil] = [0, 0, ''];
  let refreshes: string[] = [];

  for (let day = 0; day < 365; day += 1) {
    const today = new Date(Date.UTC(2024, 6, 1 + day)).toISOString().slice(0, 10);
    await plain.query(`
      INSERT INTO orders SELECT * FROM coming WHERE day = '${today}';
      CREATE OR REPLACE FUNCTION pacsql.local_time() RETURNS timestamp LANGUAGE sql RETURN '${today} 12:00'::timestamp;
      UPDATE pacsql.private_view SET built_at = built_at - interval '1 day';
      UPDATE pacsql.released_keys SET released_at = released_at - interval '1 day';
      UPDATE pacsql.stored_answer SET answered_at = answered_at - interval '1 day'`);
    if (day === 1) {
      const draft = await suggestViews(url);
      console.log(draft);
      for (const { text } of splitStatements(draft)) await admin.query(text);
      refreshes = draft.match(/REFRESH PRIVATE .*/g) ?? [];
    } else if (today.endsWith('-02')) {
      for (const refresh of refreshes) await admin.query(refresh);
    }
    if (today.endsWith('-02')) closedUntil = today.slice(0, 7);

    const exact = new Map(today.endsWith('-02') ? await rowsOf(plain, REVENUE) : []);
    for (const analyst of analysts) {
      for (const sql of dashboard(today)) {
        const start = performance.now();
        const rows = await rowsOf(analyst, sql).catch(() => ((refused += 1), []));
        waits.push(performance.now() - start);
        const panel = MONTHLY.indexOf(sql);
        for (const row of panel < 0 ? [] : rows.filter(([month]) => month.slice(0, 7) < closedUntil)) {
          const [place, figure] = [[panel, ...row.slice(0, -1)].join(), row.at(-1)!];
          if (closed.has(place)) changed += Number(closed.get(place) !== figure);
          else if (sql === REVENUE) errors.push(Math.abs(Number(figure) / Number(exact.get(row[0])) - 1));
          closed.set(place, figure);
        }
      }
    }
  }
  const [[published]] = (await rowsOf(plain, 'SELECT sum(rho) FROM pacsql.release_spending')) as [[string, string]];
  const [[most]] = (await rowsOf(plain, 'SELECT max(rho) FROM pacsql.spending')) as [[string, string]];
  const [[paid]] = (await rowsOf(plain, 'SELECT count(*) FROM pacsql.query_log WHERE rho > 0')) as [[string, string]];
  console.log(
    `${waits.length} queries: ${paid} paid for, ${refused} refused, the median in ${milliseconds(median(waits))}`,
  );
  console.log(`the analyst who spent most used ${percent(Number(most) / DEFAULT_BUDGET.rho)} of a budget`);
  console.log(`${closed.size} figures of ${errors.length} closed months: ${changed} changes`);
  console.log(`median error of monthly revenue: ${percent(median(errors))}`);
  console.log(`published: ${(Number(published) / DEFAULT_BUDGET.rho).toFixed(2)} default budgets`);
}

const draw = drawsFor('i');
const largeShop = (rows: number): string => `
  CREATE TABLE customer AS SELECT i AS id FROM generate_series(1, ${Math.ceil(rows / 20)}) i;
  CREATE UNLOGGED TABLE orders AS
  SELECT 1 + i / 21 AS customer_id, date '2024-01-01' + i % 547 AS day, ${draw.integer('amount', 1, 200)} AS amount,
    1 + i % 7 AS items
  FROM generate_series(1, ${rows}) i;
  ANALYZE`;

async function timePanels({ plain, admin, analysts: [analyst] }: Site): Promise<void> {
  await admin.query(
    `CREATE PRIVATE MATERIALIZED VIEW sales AS SELECT ${MONTH}, items, sum(amount) FROM orders GROUP BY 1, 2`,
  );
  for (const sql of [
    `SELECT ${MONTH}, sum(amount) FROM orders GROUP BY 1`,
    `SELECT items, sum(amount) FROM orders WHERE day >= '2025-01-01' GROUP BY 1 ORDER BY 2 DESC LIMIT 3`,
  ]) {
    const [[plan]] = (await rowsOf(analyst!, `EXPLAIN ${sql}`)) as [[string, string]];
    if (!plan.includes('from the view')) throw new Error(`the view does not answer ${sql}`);
    const [before, after] = await interleave(9, [() => timeQuery(plain, sql), () => timeQuery(analyst!, sql)]);
    console.log(
      `${sql}\n  plain ${milliseconds(before!)}, from the view ${milliseconds(after!)}: ${times(before! / after!)} faster`,
    );
  }
}

const server = await startScratchServer();
const closers: (() => Promise<unknown>)[] = [server.stop];
try {
  const open = async (url: string): Promise<pg.Client> => {
    const client = await connect(url);
    closers.push(() => client.end());
    return client;
  };
  const { url } = server;
  const plain = await open(url);
  await plain.query(options.rows ? largeShop(options.rows) : options.sql ? readFileSync(options.sql, 'utf8') : SHOP);
  const proxy = await startProxy({ upstream: (await install(url)).serviceUrl, port: 0 });
  closers.push(() => proxy.close());
  const admin = await open(changeUrl(url, { port: proxy.port }));
  await admin.query(POLICY);
  const analysts = [];
  for (let index = 1; index <= 10; index += 1) {
    const user = `analyst_${index}`;
    await plain.query(`CREATE ROLE ${user} LOGIN PASSWORD '${user}' IN ROLE pacsql_analyst`);
    analysts.push(await open(changeUrl(url, { user, password: user, port: proxy.port })));
  }
  await (options.rows ? timePanels : playYear)({ url, plain, admin, analysts });
} finally {
  for (const close of closers.reverse()) await close();
}
