import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startProxy, type ProxyOptions } from '../../src/proxy/server.js';
import { connect } from '../../src/scratch/connect.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { startStack, type Stack } from '../support/stack.js';
import { BY_TOWN, POLICY, SETUP, eventually } from './fixture.js';

let server: ScratchServer;
let stack: Stack;

beforeAll(async () => {
  server = await startScratchServer({ settings: { max_connections: 43 } });
  stack = await startStack({ serverUrl: server.url, setup: SETUP, policy: POLICY });
  await Promise.all([stack.admin.end(), stack.analyst.end()]);
  await stack.proxy.close();
});
afterAll(() => stack.close().finally(() => server.stop()));

async function open(url: string) {
  const client = await connect(url);
  onTestFinished(() => client.end());
  return client;
}

async function ownProxy(options: Partial<ProxyOptions> = {}) {
  const log: string[] = [];
  const logger = pino({}, { write: (line) => log.push(JSON.parse(line).msg) });
  const proxy = await startProxy({ upstream: stack.serviceUrl, port: 0, logger, ...options });
  onTestFinished(() => proxy.close());
  return { proxy, log, logIn: () => open(changeUrl(stack.analystUrl, { port: proxy.port })) };
}

test('a catalog connection that hangs is replaced, and meanwhile the proxy says that it is not ready', async () => {
  const { proxy, log, logIn } = await ownProxy();
  const analyst = await logIn();
  const { rows } = await stack.direct.query(
    "SELECT pid FROM pg_stat_activity WHERE application_name = 'pacsql' AND datname = current_database()",
  );
  for (const { pid } of rows) process.kill(pid, 'SIGSTOP');
  try {
    expect(await proxy.ready()).toBe(false);
    expect((await analyst.query('TABLE towns')).rowCount).toBe(3);
    await logIn();
    await eventually(() => proxy.ready()).toBe(true);
    expect(log).toContain('lost a service connection');
  } finally {
    for (const { pid } of rows) process.kill(pid, 'SIGCONT');
  }
});

test('a restore under a running proxy needs no restart, and its midst is explained', async () => {
  const { proxy, logIn } = await ownProxy();
  const analyst = await logIn();
  await analyst.query(BY_TOWN);
  const tool = (name: string) => path.join(process.env.PACSQL_PG_BIN ?? '', name);
  const input = execFileSync(tool('pg_dump'), ['--format=custom', stack.database.url]);
  const restore = () =>
    execFileSync(tool('pg_restore'), ['--clean', '--if-exists', '--exit-on-error', '-d', stack.database.url], {
      input,
    });
  restore();
  expect((await analyst.query(`${BY_TOWN} LIMIT 2`)).rowCount).toBe(2);

  await stack.direct.query('DROP TABLE pacsql.role_setting');
  await expect(analyst.query(BY_TOWN)).rejects.toThrow(/part of the schema pacsql is missing/);
  expect(await proxy.ready()).toBe(false);
  restore();
  expect((await analyst.query(BY_TOWN)).rowCount).toBe(3);
  expect(await proxy.ready()).toBe(true);
  expect(proxy.stats().internalErrors).toBe(0);
});

test('a read-only database is named as the cause', async () => {
  const { logIn } = await ownProxy({ upstream: `${stack.serviceUrl}?options=-cdefault_transaction_read_only%3Don` });
  await expect((await logIn()).query(`${BY_TOWN} LIMIT 1`)).rejects.toThrow(/read-only/);
});

const admitted = async (logins: Promise<unknown>[]) => {
  const outcomes = await Promise.all(
    logins.map((login) =>
      login.then(
        () => 'in',
        (error) => error.message,
      ),
    ),
  );
  expect(new Set(outcomes)).toEqual(new Set(['in', 'sorry, too many clients already']));
  return outcomes.filter((outcome) => outcome === 'in').length;
};

test("a crowd of clients takes only the proxy's share of the server's connections", async () => {
  const { logIn } = await ownProxy();
  expect(await admitted(Array.from({ length: 45 }, logIn))).toBe(10);
});

test('the last free connections are left to the application', async () => {
  const { logIn } = await ownProxy();
  const application = changeUrl(stack.analystUrl, { port: server.port });
  await Promise.all(Array.from({ length: 28 }, () => open(application)));
  await admitted(Array.from({ length: 10 }, logIn));
  await Promise.all(Array.from({ length: 2 }, () => open(application)));
});
