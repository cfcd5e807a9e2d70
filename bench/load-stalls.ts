import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createConnection } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { serialize } from 'pg-protocol';
import { connect } from '../src/scratch/connect.js';
import { atMost, megabytes, milliseconds, type Line } from './harness/report.js';
import type { Analyst, Site } from './harness/site.js';
import type { Trial } from './load-trials.js';

const list = (count: number, item: (n: number) => string, separator = ', '): string =>
  Array.from({ length: count }, (_, n) => item(n)).join(separator);

const selfJoin = (count: number): string =>
  `SELECT count(*) FROM members m ${list(count - 1, (n) => `JOIN members m${n} ON m${n}.person = m.person`, ' ')}`;

const doubling = (levels: number, table = 'members'): string =>
  `WITH t0 AS (SELECT * FROM ${table}), ${list(levels, (n) => `t${n + 1} AS (TABLE t${n} UNION ALL TABLE t${n})`)}
   SELECT count(*) FROM t${levels}`;

const conditions = (count: number, table: string): string =>
  `SELECT count(*) FROM ${table} WHERE ${list(count, (n) => `spent = ${n}`, ' OR ')}`;

const byPublicKeys = (count: number): string =>
  `SELECT n, avg(spent) FROM keys JOIN spread USING (n) WHERE n <= ${count} GROUP BY n`;

/** At this ε, seven people are enough for a group to be shown. */
const SETUP = `
  ALTER ROLE analyst_dp_standard SET PRIVACY BUDGET 1000000;
  ALTER ROLE analyst_dp_standard SET dp_epsilon = 2000;
  CREATE TABLE IF NOT EXISTS keys AS SELECT generate_series(1, 240000) AS n;
  CREATE TABLE IF NOT EXISTS spread AS SELECT 7 * n + i AS person, n, n % 97 AS spent FROM keys, generate_series(1, 7) i;
  CREATE UNIQUE INDEX IF NOT EXISTS keys_n ON keys (n);
  CREATE UNIQUE INDEX IF NOT EXISTS spread_person ON spread (person);
  ALTER TABLE spread ALTER person SET NOT NULL;
  ANALYZE keys, spread;
  GRANT SELECT ON keys TO pacsql_analyst;
  ALTER TABLE spread ADD PRIVACY_KEY (person), SET PU;
  DROP TABLE IF EXISTS summary, fine; COMMIT;
  CREATE PRIVATE RELEASE summary ON members (TREE plan HIERARCHY (plan), TREE spent RANGE (spent, 0, 500));
  CREATE PRIVATE RELEASE fine ON spread (TREE n RANGE (n, 0, 20000))`;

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
  '20,000 conditions': () => conditions(20_000, 'members'),
  'a private IN list of 2 MB': () => `SELECT count(*) FROM members WHERE spent IN (${list(270_000, String, ',')})`,
  'three such lists at once': () => STATEMENTS['a private IN list of 2 MB']!(),
  'a public IN list of 2 MB': () => `SELECT count(*) FROM numbers WHERE n IN (${list(270_000, String, ',')})`,
  'a string of 2 MB': () => `SELECT length('${'x'.repeat(2_000_000)}');`,
  '100,000 statements in one string': () => list(100_000, (n) => `SELECT ${n}`, ';'),
  '900 masked catalogs': () => `SELECT FROM ${list(900, (n) => `pg_class c${n}`)} WHERE false`,
  'a refusal of 2 MB that says "password"': () =>
    `SELECT 'password', * FROM members WHERE 0 IN (${list(270_000, String, ',')})`,
  'a privacy statement of 2 MB': () => `SHOW PRIVACY${';'.padStart(2_000_000)}`,
  'a privacy statement with 200,000 names': () =>
    `ALTER TABLE members ADD PROTECTED (${list(200_000, (n) => `c${n}`)})`,
  '1,000 conditions on a release': () => conditions(1000, 'summary'),
  '20,000 conditions on a release': () => conditions(20_000, 'summary'),
  'an IN list of 2 MB on a release': () =>
    `SELECT count(*) FROM summary WHERE spent IN (${list(270_000, String, ',')})`,
  '1,000 counts of a release': () => `SELECT ${list(1000, (n) => `count(*) FILTER (WHERE spent > ${n})`)} FROM summary`,
  'a CTE over a release that doubles 30 times': () => doubling(30, 'summary'),
  'a release in 20,000 groups': () => 'SELECT n, count(*) FROM fine GROUP BY 1',
  'avg by 20,000 public keys': () => byPublicKeys(20_000),
  'avg by 240,000 public keys': () => byPublicKeys(240_000),
  'COPY of avg by 240,000 public keys': () => `COPY (${byPublicKeys(240_000)}) TO STDOUT`,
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

/** A worker can end at any moment. */
function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** Of the proxy and its workers together. Linux only. */
function sumOverProcesses(pid: number, file: string, read: (text: string) => number): number {
  const family = `${pid} ${textOf(`/proc/${pid}/task/${pid}/children`)}`.trim().split(' ');
  return family.reduce((sum, each) => sum + (read(textOf(`/proc/${each}/${file}`)) || 0), 0);
}

const peakBytes = (pid: number): number =>
  sumOverProcesses(pid, 'status', (text) => 1024 * Number(/VmHWM:\s+(\d+)/.exec(text)?.[1]));

/** Of their main threads. */
const busyMs = (pid: number): number => sumOverProcesses(pid, 'schedstat', (text) => parseInt(text) / 1e6);

async function heavyAnalyst(site: Site): Promise<Analyst> {
  const analyst = await site.analyst('dp_standard');
  await site.admin.query(SETUP);
  const { rows } = await analyst.client.query(byPublicKeys(1000));
  if (rows.length < 990)
    throw new Error(`only ${rows.length} of 1000 groups are shown, which would make the trial easy`);
  return analyst;
}

const outcomeOf = (query: Promise<unknown>): Promise<string | undefined> =>
  query.then(
    () => 'answered',
    (error: pg.DatabaseError) => error.code,
  );

/** One analyst sends each heavy statement while another keeps asking for `SELECT 1`. */
export async function heavyStatements({ site, only }: Trial): Promise<Line[]> {
  const { url } = await heavyAnalyst(site);
  const lines: Line[] = [];
  let peak = 0;
  const sampling = setInterval(() => (peak = Math.max(peak, peakBytes(site.proxy.pid))), 50);
  for (const [name, sql] of Object.entries(STATEMENTS).filter(([name]) => name.includes(only))) {
    const copies = Array.from({ length: name.startsWith('three') ? 3 : 1 }, (_, n) => `/* ${n} */ ${sql()}`);
    const outcome = Promise.all(copies.map((copy) => runPsql(url, copy)));
    const took = timed(outcome);
    const wait = await longestWaitDuring(site.admin, outcome);
    lines.push({
      work: `${name} (${await outcome} in ${milliseconds(await took)})`,
      ...atMost(wait, 100, milliseconds),
    });
  }
  clearInterval(sampling);
  return [...lines, { work: 'peak resident, with the workers', ...atMost(peak, 1e9, megabytes) }];
}

/** In a process of its own, since reading a long answer here would itself keep the bystander waiting. */
async function runPsql(url: string, sql: string): Promise<string> {
  const psql = spawn('psql', ['-Xq', '--set=VERBOSITY=sqlstate', '--output=/dev/null', url]);
  // So that it sends several statements as one string.
  psql.stdin.end(`SET privacy_answer_ttl = 0; SET statement_timeout = '5min';\n${sql.replaceAll(';', '\\;')}`);
  return /ERROR: +(\w+)/.exec(await text(psql.stderr))?.[1] ?? 'answered';
}

const QUIET_MS = 100;
const LOCKS = "SELECT FROM pg_locks WHERE relation IN ('members'::regclass, 'spread'::regclass)";

/** Until the proxy and its workers have gone quiet, and nothing holds a lock on a private table. */
async function untilIdle({ proxy, plain }: Site): Promise<number> {
  for (;;) {
    const [since, before] = [performance.now(), busyMs(proxy.pid)];
    const isLocked = (await plain.query(LOCKS)).rowCount !== 0;
    await sleep(QUIET_MS);
    if (!isLocked && Math.abs(busyMs(proxy.pid) - before) < QUIET_MS / 20) return since;
  }
}

const STOPPED = ['a private IN list of 2 MB', '20,000 conditions on a release', 'avg by 240,000 public keys'];
const SHARES_OF_THE_WAY = [0.2, 0.5, 0.8];

/** Stops heavy statements part of the way through, in each of three ways, and times how long their work goes on. */
export async function stoppedStatements({ site, only }: Trial): Promise<Line[]> {
  const { url } = await heavyAnalyst(site);
  let runs = 0;
  const start = async (sql: string, timeout: number) => {
    const client = await connect(url);
    await client.query(`SET privacy_answer_ttl = 0; SET statement_timeout = ${timeout}`);
    // Each text is new, so that none has been prepared before.
    return { client, outcome: outcomeOf(client.query(`SELECT count(*) FROM (${sql}) run_${runs++}`)) };
  };
  const lines: Line[] = [];
  for (const name of STOPPED.filter((name) => name.includes(only))) {
    const sql = STATEMENTS[name]!();
    const whole = await start(sql, 0);
    const wholeMs = await timed(whole.outcome);
    await whole.client.end();
    for (const way of ['timeout', 'cancel', 'disconnect'] as const) {
      let longest = 0;
      for (const share of SHARES_OF_THE_WAY) {
        const after = Math.ceil(share * wholeMs);
        const { client, outcome } = await start(sql, way === 'timeout' ? after : 0);
        await sleep(after);
        const stopped = performance.now();
        if (way === 'cancel') await cancel(client);
        if (way === 'disconnect') await client.end();
        await outcome;
        longest = Math.max(longest, (await untilIdle(site)) - stopped);
        await client.end();
      }
      lines.push({ work: `${name} (${milliseconds(wholeMs)}): ${way}`, ...atMost(longest, 1000, milliseconds) });
    }
  }
  return lines;
}

async function cancel(client: pg.Client): Promise<void> {
  const { host, port, processID, secretKey } = client as pg.Client & { processID: number; secretKey: number };
  await once(createConnection(port, host).resume().end(serialize.cancel(processID, secretKey)), 'close');
}
