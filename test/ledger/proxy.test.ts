import { fork } from 'node:child_process';
import { once } from 'node:events';
import type pg from 'pg';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { type Stack, startStack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE person (id int PRIMARY KEY, age int);
      INSERT INTO person SELECT id, 20 + id % 40 FROM generate_series(1, 400) id;
      CREATE TABLE town (name text);
      GRANT SELECT ON town TO pacsql_analyst`,
    policy: 'ALTER TABLE person ADD PRIVACY_KEY (id); ALTER TABLE person SET PU',
  });
});
afterAll(() => stack.close());

const olderThan = (age: number) => `SELECT sum(age) FROM person WHERE age > ${age}`;
const balance = async (role: string) => (await stack.admin.query(`SHOW PRIVACY BUDGET FOR ${role}`)).rows[0];
const logOf = async (role: string) => (await stack.admin.query(`SHOW PRIVACY LOG FOR ${role} LIMIT 10000`)).rows;

/** Spends all but `share` of a budget of 0.25 nats. */
const leave = (role: string, share: number) =>
  stack.direct.query(
    'UPDATE pacsql.spending SET since = now(), rho = 1 - $2::numeric FROM pacsql.budget b WHERE id = budget AND role_name = $1',
    [role, share],
  );

function noticesOf(client: pg.Client) {
  const notices: string[] = [];
  client.on('notice', (notice) => notices.push(notice.message ?? ''));
  return notices;
}

test('a charge survives rollback and disconnection', async () => {
  const { client, user } = await stack.addAnalyst();
  await client.query(`BEGIN; ${olderThan(1)}; ROLLBACK`);
  await client.query(`BEGIN; ${olderThan(2)}`);
  await client.end();
  const { spent, queries } = await balance(user);
  expect(spent).toBeGreaterThan(0);
  expect(queries).toBe('2');
});

test('while a question runs, no statement with its fingerprint reaches the table unpaid', async () => {
  const { client, user, url } = await stack.addAnalyst();
  const sql = `SELECT count(*) FROM person WHERE age > extract(microseconds FROM now())::int % 7`;
  const waiting = `SELECT FROM pg_locks WHERE relation = 'person'::regclass AND NOT granted`;
  const readers = async () => (await stack.database.client.query(waiting)).rowCount;
  await stack.direct.query('BEGIN; LOCK person');
  onTestFinished(async () => void (await stack.direct.query('ROLLBACK')));
  const first = client.query(sql);
  await vi.waitUntil(readers, 4000);

  const twin = await stack.connect(url);
  await twin.query(`SET statement_timeout = '700ms'`);
  let ending: unknown;
  void twin.query(sql).catch((error) => (ending = error));
  while (!ending) {
    const reading = await readers();
    expect(reading).toBeLessThanOrEqual((await logOf(user)).filter(({ nats }) => nats > 0).length);
  }
  expect(ending).toMatchObject({ code: '57014' });
  await stack.direct.query('ROLLBACK');
  await first;
});

test('a failure on the server suspends the role, with a line in the log and a metric, until it is resumed', async () => {
  const lines: string[] = [];
  const logger = pino({}, { write: (line) => lines.push(line) });
  const proxy = await startProxy({ upstream: stack.serviceUrl, port: 0, logger });
  const { user, url } = await stack.addAnalyst();
  const client = await stack.connect(changeUrl(url, { port: proxy.port }));
  onTestFinished(() => client.end().then(() => proxy.close()));
  await stack.admin.query(`
    CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE visit (person int) SERVER files OPTIONS (filename '/dev/null');
    ALTER TABLE visit ADD PRIVACY_LINK (person) REFERENCES person;
    ALTER FOREIGN TABLE visit OPTIONS (SET filename 'broken')`);

  const suspended = { code: '42501', message: expect.stringContaining('suspended') };
  await expect(client.query('SELECT count(*) FROM visit')).rejects.toMatchObject(suspended);
  await expect(client.query(olderThan(1))).rejects.toMatchObject(suspended);
  await client.query('TABLE town');
  const log = await logOf(user);
  expect(log.map(({ outcome }) => outcome)).toEqual(['refused', 'failed']);
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ role: user, entry: log[1].id }),
  );
  expect(JSON.stringify([lines, log])).not.toContain('broken');
  expect(proxy.stats().suspensions).toBe(1);
  await stack.admin.query(`ALTER ROLE ${user} RESUME PRIVACY`);
  expect((await client.query(olderThan(1))).rowCount).toBe(1);
});

test('a query that times out upstream pays', async () => {
  const { client, user } = await stack.addAnalyst();
  await client.query(`SET statement_timeout = '300ms'`);
  await stack.direct.query('BEGIN; LOCK person');
  await expect(client.query(olderThan(1))).rejects.toMatchObject({ code: '57014' });
  await stack.direct.query('ROLLBACK');
  await vi.waitFor(async () => expect(await logOf(user)).toMatchObject([{ outcome: 'failed' }]));
  expect((await balance(user)).spent).toBeGreaterThan(0);
});

test('the same plan is replayed however it is spelled, and in a time zone that it does not read, but not with another parameter or ttl', async () => {
  const { client, user } = await stack.addAnalyst();
  const notices = noticesOf(client);
  const first = await client.query('SELECT sum(age) FROM person WHERE age > $1', [1]);
  const again = await client.query('select SUM(p.age)\nfrom public.person p where p.age>$1 -- again', [1]);
  expect(again.rows).toEqual(first.rows);
  expect(notices.join()).toMatch(/ago|old/);
  await client.query('SELECT sum(age) FROM person WHERE age > $1', [2]);
  await client.query(`SET TIME ZONE 'Asia/Tokyo'`);
  await client.query('SELECT sum(age) FROM person WHERE age > $1', [1]);
  await client.query('SET privacy_answer_ttl = 0');
  await client.query('SELECT sum(age) FROM person WHERE age > $1', [1]);
  const outcomes = (await logOf(user)).map((entry) => entry.outcome).reverse();
  expect(outcomes).toEqual(['answered', 'replayed', 'answered', 'replayed', 'answered']);
});

test('a stored answer outlives a change of the data, but not one of the policy', async () => {
  const { client, user } = await stack.addAnalyst();
  const { rows } = await client.query(olderThan(1));
  onTestFinished(async () => void (await stack.direct.query('DELETE FROM person WHERE id > 400')));
  await stack.direct.query('INSERT INTO person SELECT id, 50 FROM generate_series(401, 800) id; ANALYZE person');
  expect((await client.query(olderThan(1))).rows).toEqual(rows);
  await stack.admin.query('ALTER TABLE person ADD PROTECTED (age)');
  await client.query(olderThan(1));
  expect((await logOf(user)).map((entry) => entry.outcome).reverse()).toEqual(['answered', 'replayed', 'answered']);
});

test('running out is a clear error, public queries go on, and a DBA can refill', async () => {
  const { client, user } = await stack.addAnalyst();
  await stack.admin.query(`ALTER ROLE ${user} SET PRIVACY BUDGET 0.25`);
  await leave(user, 0.03);
  const drain = async () => {
    for (let age = 1; age < 1000; age += 1) await client.query(olderThan(-age));
  };
  await expect(drain()).rejects.toMatchObject({
    code: '53400',
    message: `privacy budget of role "${user}" is exhausted`,
  });
  expect((await client.query('SELECT count(*) FROM town')).rows).toEqual([{ count: '0' }]);
  expect((await client.query('SHOW PRIVACY BUDGET')).rows).toMatchObject([{ exhausted: true }]);
  await expect(client.query(`ALTER ROLE ${user} RESET PRIVACY SPENT`)).rejects.toMatchObject({ code: '42501' });
  await stack.admin.query(`ALTER ROLE ${user} RESET PRIVACY SPENT`);
  expect((await client.query(olderThan(1))).rowCount).toBe(1);
});

test.each([
  'SELECT rho FROM pacsql.spending',
  'SELECT b.role_name, count(*) FROM person, pacsql.budget b GROUP BY 1',
  'SELECT count(*), (SELECT max(nats) FROM pacsql.query_log) FROM person',
  'SELECT count(*), (SELECT max(length(answer)) FROM pacsql.stored_answer) FROM person',
  `SELECT count(*) FROM person WHERE age > (SELECT count(*) FROM pacsql.budget)`,
])('an analyst cannot read the ledger: %s', async (sql) => {
  await expect(stack.analyst.query(sql)).rejects.toMatchObject({ code: expect.stringMatching(/42501|0A000/) });
});

async function startProxyProcess() {
  const script = new URL('proxy-process.ts', import.meta.url);
  const child = fork(script, { execArgv: ['--import', 'tsx'], env: { ...process.env, UPSTREAM: stack.serviceUrl } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [port] = await once(child, 'message');
  return { child, port: port as number };
}

test('fifty connections on two proxies, one killed midway, never overspend or get an unpaid answer', async () => {
  const { user, url } = await stack.addAnalyst();
  await stack.admin.query(`ALTER ROLE ${user} SET PRIVACY BUDGET 0.25`);
  const [doomed, survivor] = await Promise.all([startProxyProcess(), startProxyProcess()]);
  const clients = await Promise.all(
    Array.from({ length: 50 }, (_, index) =>
      stack.connect(changeUrl(url, { port: (index % 2 ? doomed : survivor).port })),
    ),
  );

  const delivered: string[] = [];
  let asked = 0;
  const endings = await Promise.all(
    clients.map(async (client) => {
      try {
        while (asked < 5000) {
          const sql = olderThan(-(asked += 1));
          await client.query(sql);
          if (delivered.push(sql) === 50) doomed.child.kill('SIGKILL');
        }
      } catch (error) {
        return (error as pg.DatabaseError).code === '53400' ? 'refused' : 'cut off';
      }
    }),
  );
  expect(endings).toEqual(clients.map((_, index) => (index % 2 ? 'cut off' : 'refused')));

  const log = await logOf(user);
  const paid = log.filter((entry) => entry.outcome === 'answered' && entry.nats > 0).map((entry) => entry.question);
  expect(paid).toEqual(expect.arrayContaining(delivered));
  const { spent } = await balance(user);
  expect(log.reduce((total, entry) => total + entry.nats, 0)).toBeCloseTo(spent, 8);
  expect(spent).toBeLessThanOrEqual(0.25);
  // The last refusal came with at most 25 ceilings still to be settled.
  expect(spent).toBeGreaterThan(0.25 * (1 - 26 / 100));
}, 120_000);
