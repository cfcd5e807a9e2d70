import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { TypeOid, allRows, textParameter, type SqlRunner } from '../../src/sql/values.js';
import { MeasureFault } from '../../src/wire/measure-fault.js';
import { ServicePool } from '../../src/wire/service-pool.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

let database: TestDatabase;
let pool: ServicePool;
beforeAll(async () => {
  database = await createDatabase();
  await database.client.query(`CREATE TABLE secrets (word text); INSERT INTO secrets VALUES ('swordfish')`);
});
beforeEach(() => void (pool = new ServicePool(database.url, { size: 1 })));
afterEach(() => pool.close());
afterAll(() => database.close());

const session = { locale: {}, statementTimeout: 0 };
const never = new AbortController().signal;
const first = async (runner: SqlRunner, sql: string) =>
  String((await allRows(runner, { sql, parameters: [] }))[0]?.[0]);
const ask = (sql: string, signal = never) => pool.withSnapshot(session, signal, (runner) => first(runner, sql));

async function untilSleeping(count: number) {
  const sql = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'`;
  await expect.poll(async () => (await database.client.query(sql)).rowCount, { timeout: 60_000 }).toBe(count);
}

test('streams binary rows for typed parameters', async () => {
  const statement = { sql: 'SELECT generate_series(1, $1), NULL', parameters: [textParameter(TypeOid.int4, '50000')] };
  let sum = 0;
  await pool.withSnapshot(session, never, (runner) =>
    runner.stream(statement, (row) => (sum += row.isNull(1) ? row.int4(0) : NaN)),
  );
  expect(sum).toBe((50000 * 50001) / 2);
});

test('statements share one read-only snapshot', async () => {
  const count = `SELECT count(*)::text FROM public.secrets`;
  await pool.withSnapshot(session, never, async (runner) => {
    const before = await first(runner, count);
    await database.client.query(`INSERT INTO secrets VALUES ('another')`);
    expect(await first(runner, count)).toBe(before);
    expect(await first(runner, 'SHOW transaction_read_only')).toBe('on');
  });
});

test("the client's locale holds for its own query only", async () => {
  const locale = { TimeZone: 'Asia/Tokyo', DateStyle: 'German, DMY' };
  const sql = `SELECT timestamptz '2020-01-31 20:00Z'::text`;
  expect(await pool.withSnapshot({ ...session, locale }, never, (runner) => first(runner, sql))).toBe(
    '01.02.2020 05:00:00 JST',
  );
  expect(await ask(sql)).toMatch(/^2020-0/);
});

test('an error raised on a row loses its text and its code, and one raised on the statement keeps them', async () => {
  const error = await ask('SELECT word::int FROM public.secrets').catch((caught) => caught);
  expect(error.fields.sqlstate).toBe('XX000');
  expect(JSON.stringify([error, error.message, error.cause])).not.toContain('swordfish');
  await expect(ask(`SELECT 'soon'::date`)).rejects.toThrow('invalid input syntax for type date: "soon"');
  expect(await ask(`SELECT 'still here'`)).toBe('still here');
});

test.for([
  ['a bad value', 'SELECT word::int FROM public.secrets', true],
  ['a full stack', `SELECT repeat('[', 99999 * length(word))::jsonb FROM public.secrets`, true],
  ['a bad statement', 'SELECT missing FROM public.secrets', false],
  [
    'a join that cannot be planned',
    'SELECT FROM public.secrets a FULL JOIN public.secrets b ON a.word < b.word',
    false,
  ],
  ['a cancel', 'SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(600)', false],
  ['a lost connection', 'SELECT pg_terminate_backend(pg_backend_pid())', false],
] as const)('whether a row could have caused %s', async ([, sql, expected]) => {
  const error = await ask(sql).catch((caught) => caught);
  expect(error).toBeInstanceOf(Error);
  expect(error instanceof MeasureFault).toBe(expected);
});

test('a timeout says so', async () => {
  const slow = pool.withSnapshot({ ...session, statementTimeout: 20 }, never, (runner) =>
    first(runner, 'SELECT pg_sleep(600)'),
  );
  await expect(slow).rejects.toMatchObject({ fields: { sqlstate: '57014' } });
});

test('abort stops the work upstream, or the wait for a connection', async () => {
  const [running, waiting] = [new AbortController(), new AbortController()];
  const sleeper = ask('SELECT pg_sleep(600)', running.signal);
  await untilSleeping(1);
  const queued = ask('SELECT 1', waiting.signal);
  expect(pool.use).toEqual({ size: 1, busy: 1, waiting: 1 });
  waiting.abort(new Error('tired of waiting'));
  await expect(queued).rejects.toThrow('tired of waiting');
  running.abort(new Error('enough'));
  await expect(sleeper).rejects.toThrow('enough');
  await untilSleeping(0);
  expect(await ask(`SELECT 'next'`)).toBe('next');
});

test('a row callback that throws ends an endless result', async () => {
  const endless = { sql: 'SELECT generate_series(1, 1e15::int8)', parameters: [] };
  const stop = () => {
    throw new Error('seen enough');
  };
  await expect(pool.withSnapshot(session, never, (runner) => runner.stream(endless, stop))).rejects.toThrow(
    'seen enough',
  );
  expect(await ask(`SELECT 'next'`)).toBe('next');
});

test('a lost connection is reported and replaced', async () => {
  await expect(ask('SELECT pg_terminate_backend(pg_backend_pid())')).rejects.toMatchObject({
    fields: { sqlstate: '08006' },
  });
  expect(await ask(`SELECT 'next'`)).toBe('next');
});
