import { drawsFor } from '../../src/demo/draws.js';
import { compareAll, type Suite } from '../harness/compare.js';
import type { Dataset } from '../harness/datasets.js';
import { withSite } from '../harness/site.js';

const draw = drawsFor('i');

/** Two years of sales, and a public calendar of 200 years. */
function sales(rows: number): Dataset {
  return {
    name: `calendar_${rows}`,
    policy: `ALTER TABLE sales ADD PRIVACY_KEY (person); ALTER TABLE sales SET PU;
      GRANT SELECT ON calendar TO pacsql_analyst`,
    async load(client) {
      await client.query(`
        CREATE TABLE calendar AS
        SELECT day, i / 7 AS week, extract(year FROM day)::int AS year, to_char(day, 'Dy') AS weekday
        FROM generate_series(0, 73048) i, LATERAL (SELECT date '1900-01-01' + i AS day) dated;
        ALTER TABLE calendar ADD PRIMARY KEY (day);
        CREATE TABLE sales AS
        SELECT ${draw.integer('person', 1, rows)} AS person,
          date '2023-01-01' + ${draw.integer('day', 0, 730)} AS day, ${draw.integer('amount', 1, 200)} AS amount
        FROM generate_series(1, ${rows}) i`);
      await client.query('VACUUM (FREEZE, ANALYZE)');
    },
  };
}

const yearOf = (year: number): string =>
  `(SELECT weekly.*, weekday FROM weekly JOIN calendar USING (week) WHERE year = ${year} AND revenue > 0)`;

/** Each week beside the same week a year later. */
const YEAR_ON_YEAR = `
  WITH weekly AS (SELECT week, sum(amount) AS revenue FROM sales JOIN calendar USING (day) GROUP BY 1)
  SELECT earlier.week, later.revenue::float8 / earlier.revenue
  FROM ${yearOf(2023)} earlier JOIN ${yearOf(2024)} later ON earlier.week = later.week - 52 ORDER BY 1`;

export const calendarSuite: Suite = (bench, report) =>
  withSite(bench, sales(Math.ceil(20_000 * bench.scale)), async ({ plain, analyst }) => {
    const rivals = { plain, analyst: await analyst() };
    const timed = (name: string): Promise<void> =>
      compareAll(bench, rivals, { queries: [{ name, sql: YEAR_ON_YEAR, limit: 3 }] }, report);
    await timed('afresh');
    // This leaves out the measuring, which other suites time.
    await rivals.analyst.client.query('RESET privacy_answer_ttl');
    await timed('stored');
  });
