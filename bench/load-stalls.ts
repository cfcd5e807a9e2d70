import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { atMost, megabytes, milliseconds, type Line } from './harness/report.js';
import type { Trial } from './load-trials.js';

const list = (count: number, item: (n: number) => string, separator = ', '): string =>
  Array.from({ length: count }, (_, n) => item(n)).join(separator);

const selfJoin = (count: number): string =>
  `SELECT count(*) FROM members m ${list(count - 1, (n) => `JOIN members m${n} ON m${n}.person = m.person`, ' ')}`;

const doubling = (levels: number): string =>
  `WITH t0 AS (SELECT * FROM members), ${list(levels, (n) => `t${n + 1} AS (TABLE t${n} UNION ALL TABLE t${n})`)}
   SELECT count(*) FROM t${levels}`;

/** Statements at the stated limits, and past them. */
const STATEMENTS: Readonly<Record<string, () => string>> = {
  'a join of 32 tables': () => selfJoin(32),
  'a join of 400 tables': () => selfJoin(400),
  '900 tables in FROM': () => `SELECT count(*) FROM ${list(900, (n) => `members m${n}`)}`,
  '100 aggregates': () => `SELECT ${list(100, (n) => `sum(spent + ${n})`)} FROM members`,
  '500 aggregates': () => `SELECT ${list(500, (n) => `sum(spent + ${n})`)} FROM members`,
  '300 subqueries': () => `SELECT ${list(300, (n) => `(SELECT count(*) FROM members WHERE spent > ${n})`)}`,
  '400 branches of a UNION': () => `SELECT count(*) FROM (${list(400, () => 'TABLE members', ' UNION ALL ')}) u`,
  'a CTE that doubles 30 times': () => doubling(30),
  'a CUBE of 12': () => `SELECT count(*) FROM members GROUP BY CUBE (${list(12, (n) => `spent % ${n + 2}`)})`,
  'a CASE of 5,000 arms': () =>
    `SELECT sum(CASE ${list(5000, (n) => `WHEN spent = ${n} THEN 1`, ' ')} END) FROM members`,
  '20,000 conditions': () => `SELECT count(*) FROM members WHERE ${list(20_000, (n) => `spent = ${n}`, ' OR ')}`,
  'a private IN list of 2 MB': () => `SELECT count(*) FROM members WHERE spent IN (${list(270_000, String, ',')})`,
  'a public IN list of 2 MB': () => `SELECT count(*) FROM numbers WHERE n IN (${list(270_000, String, ',')})`,
  'a string of 2 MB': () => `SELECT length('${'x'.repeat(2_000_000)}');`,
  '100,000 statements in one string': () => list(100_000, (n) => `SELECT ${n}`, ';'),
  '900 masked catalogs': () => `SELECT FROM ${list(900, (n) => `pg_class c${n}`)} WHERE false`,
  'a query of 30 MB': () => `SELECT ${'1,'.repeat(15_000_000)}1`,
};

export async function timed(work: Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work;
  return performance.now() - start;
}

export async function longestWaitDuring(bystander: pg.Client, work: Promise<unknown>): Promise<number> {
  let [running, longest] = [true, 0];
  void work.finally(() => (running = false));
  while (running) longest = Math.max(longest, await sleep(2).then(() => timed(bystander.query('SELECT 1'))));
  return longest;
}

/** One analyst sends each heavy statement while another keeps asking for `SELECT 1`. */
export async function heavyStatements({ site }: Trial): Promise<Line[]> {
  const { client } = await site.analyst();
  await site.admin.query('ALTER ROLE analyst_pac SET PRIVACY BUDGET 1000000');
  await client.query("SET statement_timeout = '5s'");
  const lines: Line[] = [];
  for (const [name, sql] of Object.entries(STATEMENTS)) {
    const outcome = client.query(sql()).then(
      () => 'answered',
      (error: pg.DatabaseError) => error.code,
    );
    const took = timed(outcome);
    const wait = await longestWaitDuring(site.admin, outcome);
    lines.push({
      work: `${name} (${await outcome} in ${milliseconds(await took)})`,
      ...atMost(wait, 100, milliseconds),
    });
  }
  return [...lines, { work: 'peak resident', ...atMost(site.proxy.peakResidentBytes(), 1e9, megabytes) }];
}
