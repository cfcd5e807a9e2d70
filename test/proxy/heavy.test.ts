import { expect, onTestFinished, test, vi } from 'vitest';
import { Workers } from '../../src/proxy/workers.js';
import { MAX_SHORT_TEXT } from '../../src/proxy/readings.js';
import { BY_TOWN, POLICY, REFUSED, SETUP, eventually, useStack } from './fixture.js';
import { bind, cancelPacket, execute, parse, query, sync } from './wire-client.js';

const context = useStack({
  setup: `${SETUP}
    CREATE SCHEMA other; CREATE TABLE other.people AS SELECT 7 AS id;
    GRANT USAGE ON SCHEMA other TO PUBLIC; GRANT SELECT ON other.people TO PUBLIC`,
  policy: `${POLICY}; COMMIT; CREATE PRIVATE RELEASE ages ON people (TREE age RANGE (age, 0, 120))`,
});

const list = (count: number, item: (n: number) => string, separator = ', ') =>
  Array.from({ length: count }, (_, n) => item(n)).join(separator);
const lengthen = (sql: string) => sql.replace(/;|$/, ` /* é${' '.repeat(MAX_SHORT_TEXT)}*/$&`);

function watchJobs() {
  const run = vi.spyOn(Workers.prototype, 'run');
  onTestFinished(() => run.mockRestore());
  return () => run.mock.calls.map(([, , name]) => name);
}

test.each([
  ['TABLE towns'],
  ["SELECT relname, reltuples FROM pg_class WHERE relname = 'towns'"],
  [BY_TOWN],
  [REFUSED],
  ['SELECT 1; SELECT 2'],
  ['SELECT 1; SELEC 2'],
  [`SELECT 1; ${BY_TOWN}; SET pac_mi = 0`],
  ['SET search_path = other', 'TABLE people'],
  [
    'SELECT age / 30, count(*) FROM ages WHERE age > 20 GROUP BY 1 ORDER BY 1',
    'SELECT count(*) FROM ages WHERE age > 1 / 0',
  ],
  ['EXPLAIN SELECT count(*) FROM ages', 'TABLE ages'],
  ['PREPARE p (int) AS SELECT count(*) FROM ages WHERE age > $1', 'EXECUTE p (30)', 'EXECUTE p (NULL)'],
  ['SHOW pac_mi'],
  ['SELECT * INTO TEMP copy FROM towns'],
  ['CREATE TABLE copy AS TABLE people'],
  [`COPY (${BY_TOWN}) TO STDOUT (FORMAT csv)`],
  ['BEGIN', `DECLARE c CURSOR FOR ${BY_TOWN}`, 'FETCH 2 c', 'COMMIT'],
  ['PREPARE p (int) AS SELECT count(*) FROM people WHERE age > $1', 'EXECUTE p (30)', 'EXECUTE p (1, 2)'],
])('a worker reads a long text as the proxy reads a short one: %s', async (...statements) => {
  const [short, long] = await Promise.all([context.exact(), context.exact()]);
  const jobs = watchJobs();
  for (const sql of statements) {
    const expected = await short.ask(query(sql));
    const before = jobs().length;
    expect(await long.ask(query(lengthen(sql)))).toEqual(expected);
    expect(jobs().length).toBeGreaterThan(before);
  }
});

test('a long prepared statement is judged under the catalog of each Bind', async () => {
  const client = await context.connect();
  await context.stack.direct.query('CREATE VIEW later AS SELECT name FROM towns; GRANT SELECT ON later TO PUBLIC');
  const run = () => client.ask(bind({ statement: 'p' }), execute(), sync);
  await client.ask(parse(lengthen('TABLE later'), 'p'), sync);
  expect(await run()).toContain('Complete SELECT 3');
  await context.stack.direct.query('CREATE OR REPLACE VIEW later AS SELECT town AS name FROM people');
  expect(await run()).toContain('ERROR 42501');
});

test('a short statement that grows large is compiled by a worker, and an ordinary one is not', async () => {
  const [client, plain] = await Promise.all([context.exact(), context.direct()]);
  const jobs = watchJobs();
  await client.ask(query(`${BY_TOWN} LIMIT 2`));
  expect(jobs()).toEqual([]);
  const doubled = `WITH t0 AS (SELECT age FROM people), ${list(4, (n) => `t${n + 1} AS (TABLE t${n} UNION ALL TABLE t${n})`)}
    SELECT count(*) FROM t4`;
  expect(await client.ask(query(doubled))).toEqual(await plain.ask(query(doubled)));
  expect(jobs()).toContain('compile');
});

test("a worker answers a large question about a release, under the client's own rights", async () => {
  const client = await context.connect();
  const jobs = watchJobs();
  const counts = query(`SELECT ${list(100, (n) => `count(*) FILTER (WHERE age > ${n})`)} FROM ages`);
  expect(await client.ask(counts)).toContain('Complete SELECT 1');
  expect(jobs()).toEqual(['question']);
  await context.stack.direct.query('REVOKE SELECT ON ages FROM pacsql_analyst');
  expect(await client.ask(counts)).toContain('ERROR 42501');
});

test("an analyst's privacy statement is short", async () => {
  const client = await context.connect();
  expect(await client.ask(query(`SHOW /*${' '.repeat(20_000)}*/ PRIVACY BUDGET`))).toEqual(['ERROR 54000', 'Ready I']);
});

const ENDLESS = `SELECT count(*) FROM people WHERE age IN (${list(250_000, String, ',')})`;

test('others are served while a worker is busy, and a cancel stops it', async () => {
  const [heavy, light] = await Promise.all([context.connect(), context.connect()]);
  const jobs = watchJobs();
  const answer = heavy.ask(query(ENDLESS));
  await eventually(jobs).toEqual(['split']);
  expect(await light.ask(query('SELECT 1'))).toContain('Complete SELECT 1');
  await context.open().ask(cancelPacket(heavy.key));
  expect(await answer).toEqual(['ERROR 57014', 'Ready I']);
  expect(jobs()).not.toContain('compile');
  expect(await heavy.ask(query(lengthen('SELECT 2')))).toContain('Complete SELECT 1');
});

test('statement_timeout stops a worker, and leaves SET TRANSACTION possible', async () => {
  const client = await context.connect();
  const block = `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT length('${'x'.repeat(100_000)}'); COMMIT`;
  expect(await client.ask(query(block))).toContain('Row 100000');
  await client.ask(query("SET statement_timeout = '300ms'"));
  const jobs = watchJobs();
  expect(await client.ask(query(ENDLESS))).toEqual(['ERROR 57014', 'Ready I']);
  expect(jobs()).not.toContain('compile');
});

test('a wide join is compiled by a worker', async () => {
  const jobs = watchJobs();
  const client = await context.exact();
  const joins = list(13, (n) => `JOIN people p${n} USING (id)`, ' ');
  expect(await client.ask(query(`SELECT count(*) FROM people ${joins}`))).toContain('Row 600');
  expect(jobs()).toContain('compile');
});
