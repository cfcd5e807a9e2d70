import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { changeUrl } from '../../src/scratch/url.js';
import { TypeOid, allRows, textParameter, type SqlRunner } from '../../src/sql/values.js';
import { MeasureFault } from '../../src/wire/measure-fault.js';
import { type PoolOptions, ServicePool } from '../../src/wire/service-pool.js';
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
const CANCEL_REQUEST_BYTES = 16;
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

function poolWith(options: Partial<PoolOptions>, url = database.url) {
  const other = new ServicePool(url, options);
  onTestFinished(() => other.close());
  return (sql: string, who: object = {}, signal = never) =>
    other.withSnapshot({ ...session, ...who }, signal, (runner) => first(runner, sql));
}

test("the time limit binds an analyst whatever their own, and the service login's timeout binds an admin too", async () => {
  const run = poolWith({ queryMs: 200 });
  for (const statementTimeout of [0, 3_600_000]) {
    await expect(run('SELECT pg_sleep(600)', { statementTimeout })).rejects.toThrow('at most 0.2 s');
  }
  expect(await run('SELECT pg_sleep(0.3)::text', { admin: true })).toBe('');

  const login = await database.createLogin('service');
  await database.client.query(`ALTER ROLE ${login.user} SET statement_timeout = 900`);
  await expect(poolWith({}, login.url)('SELECT pg_sleep(600)', { admin: true })).rejects.toThrow('at most 0.9 s');
  await untilSleeping(0);
});

test("temporary space is limited by the proxy and by the analyst's role, to a size that differs each time", async () => {
  const run = poolWith({ tempFileMb: 100, workMemMb: 1 });
  const limit = async (who = {}) =>
    Number(await run(`SELECT setting FROM pg_settings WHERE name = 'temp_file_limit'`, who));
  const limits = [await limit(), await limit(), await limit()];
  expect(new Set(limits).size).toBeGreaterThan(1);
  for (const each of limits) expect(each / 1024).toSatisfy((megabytes: number) => megabytes >= 50 && megabytes <= 100);

  const { user: loginRole } = await database.createLogin('analyst');
  await database.client.query(`ALTER ROLE ${loginRole} SET temp_file_limit = '1MB'`);
  const spill = 'SELECT count(*)::text FROM generate_series(1, 200000)';
  await expect(run(spill, { loginRole })).rejects.toBeInstanceOf(MeasureFault);
  expect(await run(spill)).toBe('200000');
});

test('a query gives way to a migration', async () => {
  const reading = ask('SELECT pg_sleep(600) FROM public.secrets').catch((caught) => caught);
  await untilSleeping(1);
  await database.client.query('ALTER TABLE secrets ADD COLUMN noted date');
  expect((await reading).message).toContain('waiting to lock one of its tables');
});

/** A way to the server that keeps both ends of each connection. */
async function openRelay() {
  const sockets: Socket[] = [];
  const { hostname: host, port } = new URL(database.url);
  const relay = createServer((near) => {
    const far = connect({ host, port: Number(port) });
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on('error', () => undefined);
    near.pipe(far).pipe(near);
  });
  await new Promise<void>((resolve) => relay.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void (sockets.forEach((socket) => socket.destroy()), relay.close()));
  const url = changeUrl(database.url, { host: '127.0.0.1', port: (relay.address() as AddressInfo).port });
  return { sockets, url };
}

test('an aborted snapshot sends as many cancels whether or not it was at work', async () => {
  const cancels = async (sql: string, sleepers: number) => {
    const { sockets, url } = await openRelay();
    const other = new ServicePool(url);
    const stop = new AbortController();
    const aborted = other.withSnapshot(session, stop.signal, async (runner) => {
      await first(runner, 'SELECT 1');
      const running = first(runner, sql);
      await (sleepers ? untilSleeping(sleepers) : running);
      stop.abort(new Error('enough'));
      await running;
    });
    await aborted.catch(() => undefined);
    await other.close();
    await untilSleeping(0);
    return sockets.filter((socket) => socket.bytesRead === CANCEL_REQUEST_BYTES).length;
  };
  expect([await cancels('SELECT 1', 0), await cancels('SELECT pg_sleep(600)', 1)]).toEqual([2, 2]);
});

test('a connection is kept when its snapshot ends with a setting', async () => {
  const pid = 'SELECT pg_backend_pid()::text';
  const before = await pool.withSnapshot(session, never, async (snapshot) => {
    const own = await first(snapshot, pid);
    snapshot.send('SET LOCAL enable_sort = off');
    return own;
  });
  expect([await ask(pid), await ask('SHOW enable_sort')]).toEqual([before, 'on']);
});

test('a query ends when its proxy dies, and a connection that has gone silent is replaced', async () => {
  const { sockets, url } = await openRelay();
  const orphan = poolWith({}, url)('SELECT pg_sleep(600)').catch((caught) => caught);
  await untilSleeping(1);
  for (const socket of sockets.splice(0)) socket.destroy();
  expect((await orphan).fields.sqlstate).toBe('08006');
  await untilSleeping(0);

  const run = poolWith({ size: 1, queryMs: 1000 }, url);
  await run('SELECT 1');
  for (const socket of sockets) socket.unpipe();
  await expect(run('SELECT 1')).rejects.toThrow('at most 1 s');
  expect(await run(`SELECT 'next'`, { admin: true })).toBe('next');
});

test("one role's slow queries leave room for another's", async () => {
  const run = poolWith({ size: 4 });
  const stop = new AbortController();
  const slow = Array.from({ length: 6 }, () => run('SELECT pg_sleep(600)', { loginRole: 'a' }, stop.signal));
  await untilSleeping(3);
  expect(await run(`SELECT 'prompt'`, { loginRole: 'b' })).toBe('prompt');
  stop.abort(new Error('enough'));
  await Promise.allSettled(slow);
  await untilSleeping(0);
});
