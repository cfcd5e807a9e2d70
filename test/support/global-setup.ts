import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { TestProject } from 'vitest/node';
import { withClient } from '../../src/scratch/connect.js';
import { startScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { quoteName } from '../../src/sql/quote.js';
import { parseTarget } from '../../src/wire/target.js';
import { startDaemon } from './daemon.js';

declare module 'vitest' {
  interface ProvidedContext {
    serverUrl: string;
    /** Starts the name of every database and role that this run makes. */
    namePrefix: string;
  }
}

interface TestServer {
  readonly url: string;
  stop(): Promise<unknown>;
}

/** One server for the whole run: the one at PACSQL_TEST_URL, else a container, else a local throwaway. */
export default async function setup(project: TestProject) {
  const namePrefix = `t${randomBytes(4).toString('hex')}`;
  const server = givenServer(namePrefix) ?? (await startContainer()) ?? (await startScratchServer());
  const pooler = process.env.PACSQL_TEST_PGBOUNCER ? await startPgBouncer(server.url) : undefined;
  project.provide('serverUrl', pooler ? changeUrl(server.url, { host: '127.0.0.1', port: pooler.port }) : server.url);
  project.provide('namePrefix', namePrefix);
  return async () => {
    await pooler?.stop();
    await server.stop();
  };
}

/** In session mode, for every database and login of the server. */
function startPgBouncer(url: string) {
  const { host, port: serverPort, user, password } = parseTarget(url);
  return startDaemon((port) => ({
    command: 'exec pgbouncer ini',
    files: {
      users: [`"${user}" "${password}"`],
      ini: [
        ...['[databases]', `* = host=${host} port=${serverPort} auth_user=${user}`],
        ...['[pgbouncer]', `listen_port = ${port}`, 'listen_addr = 127.0.0.1', 'unix_socket_dir ='],
        ...['auth_type = scram-sha-256', 'auth_file = users', 'pool_mode = session'],
        ...['max_client_conn = 300', 'default_pool_size = 100'],
      ],
    },
  }));
}

function givenServer(namePrefix: string): TestServer | undefined {
  const url = process.env.PACSQL_TEST_URL;
  if (!url) return undefined;
  const stop = () =>
    withClient(url, async (client) => {
      const ours = async (names: string) =>
        (await client.query(`SELECT name FROM (${names}) n (name) WHERE strpos(name, $1) > 0`, [namePrefix])).rows;
      for (const { name } of await ours('SELECT datname FROM pg_database')) {
        await client.query(`DROP DATABASE ${quoteName(name)} WITH (FORCE)`);
      }
      for (const { name } of await ours('SELECT rolname FROM pg_roles')) {
        await client.query(`DROP ROLE ${quoteName(name)}`);
      }
    });
  return { url, stop };
}

async function startContainer(): Promise<TestServer | undefined> {
  const dockerIsConfigured = process.env.DOCKER_HOST || existsSync('/var/run/docker.sock');
  if (process.env.PACSQL_PG_BIN || !dockerIsConfigured) return undefined;
  const { getContainerRuntimeClient } = await import('testcontainers');
  if (!(await getContainerRuntimeClient().catch(() => undefined))) return undefined;
  const { PostgreSqlContainer } = await import('@testcontainers/postgresql');
  const container = await new PostgreSqlContainer('postgres:15')
    .withUsername('postgres')
    .withDatabase('postgres')
    .withEnvironment({ POSTGRES_INITDB_ARGS: '--no-locale --encoding=UTF8' })
    .withCommand(['postgres', '-c', 'fsync=off', '-c', 'max_connections=300', '-c', 'timezone=UTC'])
    .start();
  return { url: container.getConnectionUri(), stop: () => container.stop() };
}
