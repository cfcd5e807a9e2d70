import { describe, expect, test } from 'vitest';
import { BY_TOWN, eventually, useStack } from './fixture.js';
import { bind, cancelPacket, execute, parse, query, run, sync, type WireClient } from './wire-client.js';

const context = useStack();
const rowsOf = (lines: string[]) => lines.filter((line) => /^(Row|ERROR|FATAL)/.test(line));
const rows = async (client: WireClient, ...messages: Buffer[]) => rowsOf(await client.ask(...messages));
const again = (statement: string) => [bind({ statement }), execute(), sync];

async function createTable(name: string) {
  await context.stack.admin.query(`CREATE TABLE ${name} AS SELECT generate_series(1, 3) AS id`);
  await context.stack.admin.query(`GRANT SELECT ON ${name} TO pacsql_analyst`);
}

const makePrivate = (name: string) =>
  `REVOKE SELECT ON ${name} FROM pacsql_analyst; ALTER TABLE ${name} ADD PRIVACY_KEY (id); ALTER TABLE ${name} SET PU`;

describe('a prepared statement is judged again', () => {
  test('when its table becomes private, at once and on every proxy', async () => {
    await createTable('visits');
    const other = await context.stack.addProxy();
    const client = await context.connect(other.urlFor(context.stack.adminUrl));
    await client.ask(parse('SELECT id FROM visits', 'ids'), parse('SELECT count(*) FROM visits', 'count'), sync);
    await client.ask(query('PREPARE also_ids AS SELECT id FROM visits'));
    expect(await rows(client, ...again('count'))).toEqual(['Row 3']);

    await context.stack.admin.query(makePrivate('visits'));
    expect(await rows(client, ...again('ids'))).toEqual(['ERROR 42501']);
    expect(await rows(client, query('EXECUTE also_ids'))).toEqual(['ERROR 42501']);
    expect(await rows(client, ...again('count'))).toEqual(['Row NULL']);
  });

  test('when an admin turns noise off and on', async () => {
    const client = await context.connect(context.stack.adminUrl);
    await client.ask(parse('SELECT count(*) FROM people WHERE id = 1', 'one'), sync);
    await client.ask(query('SET privacy_noise = off'));
    expect(await rows(client, ...again('one'))).toEqual(['Row 1']);
    await client.ask(parse('SELECT id FROM people WHERE id = 7', 'raw'), sync);
    expect(await rows(client, ...again('raw'))).toEqual(['Row 7']);
    await client.ask(query('RESET privacy_noise'));
    expect(await rows(client, ...again('raw'))).toEqual(['ERROR 42501']);
    expect(await rows(client, ...again('one'))).toEqual(['Row NULL']);
  });

  test('when the search path changes, even within one pipeline', async () => {
    await context.stack.admin.query('CREATE SCHEMA open; CREATE TABLE open.people AS SELECT 1 AS id');
    const client = await context.connect(context.stack.adminUrl, { search_path: 'open' });
    await client.ask(parse('SELECT id FROM people', 'ids'), sync);
    expect(await rows(client, ...again('ids'))).toEqual(['Row 1']);
    expect(await rows(client, run('SET search_path = public'), ...again('ids'))).toEqual(['ERROR 42501']);
    await context.stack.admin.query('DROP SCHEMA open CASCADE');
  });

  test('and says so if its columns have changed type', async () => {
    await createTable('orders');
    await context.stack.admin.query(makePrivate('orders'));
    const client = await context.connect();
    await client.ask(parse('SELECT sum(id) FROM orders', 'total'), sync);
    await context.stack.admin.query('ALTER TABLE orders ALTER id TYPE bigint');
    expect(await rows(client, ...again('total'))).toEqual(['ERROR 0A000']);
    expect(client.error.R).toBe('RevalidateCachedQuery');
  });
});

describe('changes', () => {
  test.each([
    ['a_pipeline', (sql: string) => [query(sql)]],
    ['a_chain', (sql: string) => [query(`BEGIN; ${sql}`), query('COMMIT AND CHAIN')]],
  ])('a policy binds the statement right behind its commit, in %s', async (name, commit) => {
    await createTable(name);
    const client = await context.connect(context.stack.adminUrl);
    const read = query(`SELECT id FROM ${name}`);
    client.send(read, ...commit(makePrivate(name)), read, query(`ROLLBACK; SELECT 'the end'`));
    expect(rowsOf(await client.until('Row the end')).slice(3)).toEqual(['ERROR 42501', 'Row the end']);
  });

  test('a policy that is rolled back leaves the table public', async () => {
    await createTable('drafts');
    const client = await context.connect(context.stack.adminUrl);
    await client.ask(query(`${makePrivate('drafts')}; SELECT 1/0`));
    expect((await context.stack.analyst.query('TABLE drafts')).rowCount).toBe(3);
  });

  test('a release can be read right behind its commit, and not before', async () => {
    const client = await context.connect(context.stack.adminUrl);
    await client.ask(query('BEGIN; CREATE PRIVATE RELEASE ages ON people (RANGE (age, 0, 120)); SAVEPOINT s'));
    const count = 'SELECT count(*) > 300 FROM ages';
    expect(await rows(client, query(`COPY (${count}) TO STDOUT`))).toEqual(['ERROR 25001']);
    expect(await rows(client, query(`ROLLBACK TO s; ${count}`))).toEqual(['ERROR 25001']);
    expect(await rows(client, query(`ROLLBACK TO s; COMMIT; ${count}`))).toEqual(['Row t']);
  });

  test('a table made past the proxy can be read at once', async () => {
    await context.stack.analyst.query('TABLE towns');
    await context.stack.direct.query('CREATE TABLE brand_new (); GRANT SELECT ON brand_new TO pacsql_analyst');
    expect((await context.stack.analyst.query('TABLE brand_new')).rowCount).toBe(0);
  });

  test('an analyst who gains a grant, or leaves the group, is turned away in mid-session', async () => {
    const { client, user } = await context.stack.addAnalyst();
    const outcome = () =>
      client.query('SELECT 1').then(
        () => 'answered',
        (error) => error.hint,
      );
    await context.stack.direct.query(`GRANT SELECT ON people TO ${user}`);
    await context.stack.admin.query('SHOW PRIVACY');
    expect(await outcome()).toMatch(/REVOKE .* ON .*people.* FROM/);
    await context.stack.admin.query(`REVOKE SELECT ON people FROM ${user}`);
    expect(await outcome()).toBe('answered');
    await context.stack.admin.query(`REVOKE pacsql_analyst FROM ${user}`);
    expect(await outcome()).toMatch(/GRANT pacsql_analyst TO/);
  });

  test('with noise off an admin may run what needs a batch of its own', async () => {
    const client = await context.connect(context.stack.adminUrl, { privacy_noise: 'off' });
    expect(await client.ask(query('VACUUM people'))).toEqual(['Complete VACUUM', 'Ready I']);
    expect(await client.ask(query('CREATE TEMP TABLE copied AS TABLE people'))).toContain('Complete SELECT 600');
  });

  test('a change of encoding that no statement spells out ends the session', async () => {
    const client = await context.connect(context.stack.adminUrl);
    const hidden = query(`DO $$ BEGIN SET client_encoding = 'SJIS'; END $$`);
    expect((await client.ask(hidden)).slice(-2)).toEqual(['FATAL 0A000', 'closed']);
  });
});

test("a private query honours the client's time zone and date style", async () => {
  const [proxied, direct] = await Promise.all([context.exact(), context.direct()]);
  const sql = `SET TimeZone = 'Pacific/Auckland'; SET DateStyle = 'SQL, DMY';
    SELECT joined::timestamptz, count(*) FROM people WHERE joined = '02/01/2020' GROUP BY 1`;
  expect(await rows(proxied, query(sql))).toEqual(['Row 02/01/2020 00:00:00 NZDT|300']);
  expect(await rows(direct, query(sql))).toEqual(['Row 02/01/2020 00:00:00 NZDT|300']);
});

describe('stopping a query', () => {
  const cancel = async (key: WireClient['key']) =>
    expect(await context.open().ask(cancelPacket(key))).toEqual(['closed']);

  async function blockedQuery(parameters?: Record<string, string>) {
    const [client, lock] = await Promise.all([
      context.connect(context.stack.adminUrl, parameters),
      context.blockMeasuring(),
    ]);
    client.send(query(BY_TOWN));
    return { client, lock };
  }

  test('cancel ends a private query and its measure step, while other clients are served', async () => {
    const { client, lock } = await blockedQuery();
    await lock.waiting();
    expect((await context.stack.analyst.query('TABLE towns')).rowCount).toBe(3);
    await cancel(client.key);
    expect(await client.until('Ready')).toEqual(['ERROR 57014', 'Ready I']);
    await context.untilMeasuring(0);
  });

  test('cancel ends a public query', async () => {
    const client = await context.connect(context.stack.adminUrl);
    client.send(query('SELECT pg_sleep(600)'));
    const waitOf = 'SELECT wait_event FROM pg_stat_activity WHERE pid = $1';
    await eventually(async () => (await context.stack.direct.query(waitOf, [client.key.processId])).rows).toEqual([
      { wait_event: 'PgSleep' },
    ]);
    await cancel(client.key);
    expect(await client.until('Ready')).toContain('ERROR 57014');
  });

  test('cancel with a wrong key, or while idle, does nothing', async () => {
    const { client, lock } = await blockedQuery();
    await lock.waiting();
    await cancel({ ...client.key, secret: Buffer.from(client.key.secret.map((byte) => ~byte)) });
    await cancel({ ...client.key, secret: Buffer.alloc(0) });
    lock.release();
    expect(await client.until('Ready')).toContain('Complete SELECT 3');
    await cancel(client.key);
    expect(await client.ask(query(BY_TOWN))).toContain('Complete SELECT 3');
  });

  test("a cancelled private query is charged, and pg_cancel_backend does not reach one's measure step", async () => {
    const { url, user } = await context.stack.addAnalyst();
    const [client, lock] = await Promise.all([context.connect(url), context.blockMeasuring()]);
    client.send(query(BY_TOWN));
    await lock.waiting();
    await cancel(client.key);
    expect(await client.until('Ready')).toEqual(['ERROR 57014', 'Ready I']);
    const { rows } = await context.stack.admin.query(`SHOW PRIVACY LOG FOR ${user}`);
    expect(rows.map(({ outcome, nats }) => [outcome, nats > 0])).toEqual([['failed', true]]);

    await context.untilMeasuring(0);
    client.send(query(BY_TOWN));
    await lock.waiting();
    await context.stack.direct.query('SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = $1', [user]);
    lock.release();
    expect(await client.until('Ready')).toContain('Complete SELECT 3');
  });

  test('statement_timeout ends a private query', async () => {
    const { client } = await blockedQuery({ statement_timeout: '300' });
    expect(await client.until('Ready')).toEqual(['ERROR 57014', 'Ready I']);
    expect(client.error.M).toContain('statement timeout');
    await context.untilMeasuring(0);
  });

  test('a client that leaves, or whose backend is terminated, takes its measure step with it', async () => {
    const leaving = await blockedQuery();
    await leaving.lock.waiting();
    leaving.client.close();
    await context.untilMeasuring(0);

    const client = (await context.connect(context.stack.adminUrl)).send(query(BY_TOWN));
    await leaving.lock.waiting();
    await context.stack.direct.query('SELECT pg_terminate_backend($1)', [client.key.processId]);
    expect(await client.until('Ready')).toEqual(['FATAL 57P01', 'closed']);
    await context.untilMeasuring(0);
  });
});
