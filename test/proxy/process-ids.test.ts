import { expect, test } from 'vitest';
import { decodeReport, encodeReport, withoutProcessIds } from '../../src/wire/backend.js';
import { Backend } from '../../src/wire/protocol.js';
import { SETUP, eventually, useStack } from './fixture.js';
import { query, type WireClient } from './wire-client.js';

const context = useStack({
  setup: `${SETUP}
    CREATE VIEW whoami AS SELECT pg_backend_pid() AS id;
    CREATE VIEW whence AS SELECT inet_client_port() AS id;
    GRANT SELECT ON whoami, whence TO pacsql_analyst;`,
});

const rows = async (client: WireClient, sql: string) =>
  (await client.ask(query(sql))).flatMap((line) => /^(?:Row |(?=ERROR))(.*)/.exec(line)?.[1] ?? []);

/** With no session open yet. */
async function newLogin() {
  const { url, user } = await context.stack.database.createLogin('analyst', 'IN ROLE pacsql_analyst');
  return { url: context.stack.proxy.urlFor(url), user };
}

async function realIds(user: string) {
  const sql = 'SELECT pid FROM pg_stat_activity WHERE usename = $1';
  return (await context.stack.direct.query(sql, [user])).rows.map(({ pid }) => pid as number);
}

test("an analyst's sessions go by one id everywhere, which is not the server's", async () => {
  const { url, user } = await newLogin();
  const clients = [await context.connect(url), await context.connect(url), await context.connect(url)];
  const ids = clients.map(({ key }) => key.processId);
  const client = clients[0]!;
  expect(new Set([...ids, ...(await realIds(user))]).size).toBe(6);
  expect(await rows(client, 'SELECT pg_backend_pid(), inet_client_port()')).toEqual([`${ids[0]}|NULL`]);
  for (const view of ['activity', 'ssl', 'gssapi']) {
    expect(await rows(client, `SELECT pid FROM pg_stat_${view}`)).toEqual(ids.toSorted((a, b) => a - b).map(String));
  }
  expect(await rows(client, 'SELECT DISTINCT client_port, leader_pid FROM pg_stat_activity')).toEqual(['NULL|NULL']);
  const [real] = await realIds(user);
  expect(await rows(client, `SELECT pg_cancel_backend(${real}), pg_cancel_backend(${ids[1]})`)).toEqual(['NULL|t']);
  expect(await client.ask(query('SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)'))).toContain('ERROR 57014');
});

test('sessions are not listed in the order of their slots, which hidden ones share', async () => {
  const { url } = await newLogin();
  const client = await context.connect(url);
  for (let more = 0; more < 7; more++) await context.connect(url);
  const ids = (await rows(client, 'SELECT pid FROM pg_stat_activity')).map(Number);
  expect(ids).toHaveLength(8);
  expect(ids).toEqual(ids.toSorted((a, b) => a - b));
});

test('an admin sees real ids', async () => {
  const client = await context.connect(context.stack.adminUrl);
  expect(await realIds(new URL(context.stack.adminUrl).username)).toContain(client.key.processId);
  expect(await rows(client, 'SELECT pg_backend_pid()')).toEqual([String(client.key.processId)]);
});

test.each([
  'SELECT * FROM pg_backend_pid()',
  'SELECT * FROM inet_client_port()',
  'TABLE whoami',
  'TABLE whence',
  'EXPLAIN SELECT pg_backend_pid()',
  'SELECT count(*), pg_backend_pid() FROM people',
  'SELECT count(*) FROM people WHERE age > inet_client_port()',
  'SELECT count(*) FROM people, whoami WHERE age > whoami.id',
])('%s is refused', async (sql) => {
  expect((await rows(await context.connect(), sql)).join()).toMatch(/^ERROR (42501|0A000)$/);
});

test('after SET ROLE a session still finds its own row', async () => {
  const { url } = await newLogin();
  const [client] = [await context.connect(url), await context.connect(url)];
  await client.ask(query('SET ROLE pacsql_analyst'));
  expect(await rows(client, 'SELECT pid, pg_backend_pid() FROM pg_stat_activity')).toEqual(['1|1']);
});

test('a login outlives the shortest timeout', async () => {
  const { url, user } = await newLogin();
  const client = await context.connect(url, { statement_timeout: '1' });
  expect(await realIds(user)).not.toContain(client.key.processId);
});

test('the warnings of a signal name no process', async () => {
  const { url, user } = await newLogin();
  const { processId } = (await context.connect(url)).key;
  const client = await context.stack.connect(url);
  const warnings: unknown[] = [];
  client.on('notice', ({ message }) => warnings.push(message));
  // A transaction goes on seeing a session that has ended.
  await client.query('BEGIN');
  await client.query('SELECT pg_terminate_backend($1, 1)', [processId]);
  await eventually(() => realIds(user)).toHaveLength(1);
  await client.query('SELECT pg_cancel_backend($1)', [processId]);
  expect(warnings.at(-1)).toMatch(/^PID \? is not/);
  expect(warnings.join()).not.toMatch(/\d/);
});

test.each([
  { R: 'DeadLockReport', M: 'deadlock detected', D: 'Process 4321 waits for a lock; blocked by process 4321.' },
  { R: 'BufFileDumpBuffer', M: 'could not write to file "base/pgsql_tmp/pgsql_tmp4321.0"' },
])('an error from $R names no process', (report) => {
  const shown = decodeReport(withoutProcessIds(encodeReport(Backend.errorResponse, report)));
  expect(JSON.stringify(shown)).toBe(JSON.stringify(report).replaceAll('4321', '?'));
});
