import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { install } from '../../src/ddl/install.js';
import { handOver, serverAccount, writePrivateFile } from '../../src/scratch/account.js';
import { withClient } from '../../src/scratch/connect.js';
import { freePort } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { parseTarget } from '../../src/wire/target.js';
import { BY_TOWN, POLICY, SETUP } from '../proxy/fixture.js';
import { startStack, type Stack } from '../support/stack.js';

const folder = mkdtempSync(path.join(tmpdir(), 'pacsql-pooler-'));
let stack: Stack;
let pooler: ChildProcess;
let port: number;

const pooled = (url: string, database: string) => changeUrl(url, { port, database });

beforeAll(async () => {
  stack = await startStack({ setup: SETUP, policy: POLICY });
  const [account, service] = [await serverAccount(), parseTarget(stack.serviceUrl)];
  port = await freePort();
  const server = `host=${service.host} port=${service.port} dbname=${service.database}`;
  const logins = [stack.serviceUrl, stack.analystUrl, stack.adminUrl].map((url) => parseTarget(url));
  const files = {
    users: logins.map(({ user, password }) => `"${user}" "${password}"`),
    ini: [
      '[databases]',
      `sessions = ${server} pool_mode=session`,
      `transactions = ${server} pool_mode=transaction`,
      `one_role = ${server} pool_mode=session user=${service.user}`,
      '[pgbouncer]',
      ...[`listen_port = ${port}`, 'listen_addr = 127.0.0.1', 'unix_socket_dir ='],
      ...['auth_type = scram-sha-256', 'auth_file = users'],
    ],
  };
  await handOver(folder, account);
  for (const [name, lines] of Object.entries(files)) {
    await writePrivateFile(path.join(folder, name), `${lines.join('\n')}\n`, account);
  }
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  pooler = spawn('pgbouncer', ['ini'], { cwd: folder, env, stdio: 'ignore', ...account });
  await vi.waitFor(() => withClient(pooled(stack.serviceUrl, 'sessions'), async () => 0), 30_000);
});

afterAll(async () => {
  await stack.close();
  pooler.kill();
  await once(pooler, 'exit');
  rmSync(folder, { recursive: true });
});

const through = (proxy: { port: number }, database: string) =>
  changeUrl(stack.analystUrl, { port: proxy.port, database });

test('in session mode, init, public and private statements and a cancel work', async () => {
  const { serviceUrl } = await stack.database.exclusively(() => install(pooled(stack.directUrl, 'sessions')));
  expect(parseTarget(serviceUrl).port).toBe(port);
  const proxy = await stack.addProxy({ upstream: pooled(stack.serviceUrl, 'sessions') });
  const analyst = await stack.connect(through(proxy, 'sessions'));
  expect((await analyst.query('TABLE towns')).rowCount).toBe(3);
  expect((await analyst.query(BY_TOWN)).rowCount).toBe(3);

  const sleeping = analyst.query('SELECT pg_sleep(60)').catch((error) => error.code);
  const running =
    "SELECT FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(60)' AND usename = $1 AND state = 'active'";
  const count = async () => (await stack.direct.query(running, [stack.analystName])).rowCount;
  await vi.waitUntil(count, 30_000);
  await analyst.end();
  await sleeping;
  await vi.waitUntil(async () => (await count()) === 0, 30_000);
});

test('transaction mode is refused, by name', async () => {
  const upstream = pooled(stack.serviceUrl, 'transactions');
  await expect(stack.addProxy({ upstream })).rejects.toThrow('a pooler in transaction mode');
});

test('a client is not given the session of another role', async () => {
  const proxy = await stack.addProxy({ upstream: pooled(stack.serviceUrl, 'one_role') });
  await expect(stack.connect(through(proxy, 'one_role'))).rejects.toThrow('as another role');
});
