import { randomBytes } from 'node:crypto';
import type pg from 'pg';
import { inject } from 'vitest';
import { connect, withClient } from '../../src/scratch/connect.js';
import { changeUrl } from '../../src/scratch/url.js';
import { quoteLiteral, quoteName } from '../../src/sql/quote.js';

export interface Login {
  readonly user: string;
  readonly password: string;
  /** Straight to the database. */
  readonly url: string;
}

export interface TestDatabase {
  readonly name: string;
  /** Straight to the database, as a superuser. */
  readonly url: string;
  /** Connected to `url`. */
  readonly client: pg.Client;
  /** Another connection, which `close` ends. */
  connect(url?: string, config?: pg.ClientConfig): Promise<pg.Client>;
  /** `options` is the tail of CREATE ROLE, such as `IN ROLE pacsql_analyst`. */
  createLogin(label: string, options?: string): Promise<Login>;
  /** Runs `work` while no other test's `exclusively` does: for changes to roles that all databases share. */
  exclusively<T>(work: () => Promise<T>): Promise<T>;
  disconnect(): Promise<void>;
  /** Ends the connections and drops the database. */
  close(): Promise<void>;
}

/** Roles and databases are shared by the whole server, so each test makes up its own names. */
export function uniqueName(label: string): string {
  return `${inject('namePrefix')}_${randomBytes(3).toString('hex')}_${label}`;
}

/** A fresh, empty database on the run's server, or on the one at `serverUrl`. */
export async function createDatabase(serverUrl = inject('serverUrl'), encoding = 'UTF8'): Promise<TestDatabase> {
  const name = uniqueName('db');
  await withClient(serverUrl, (server) =>
    server.query(`CREATE DATABASE ${name} TEMPLATE template0 ENCODING '${encoding}'`),
  );
  const url = changeUrl(serverUrl, { database: name });
  const client = await connect(url);
  const clients = [client];
  const disconnect = async () => void (await Promise.all(clients.splice(0).map((each) => each.end())));
  return {
    name,
    url,
    client,
    async connect(target = url, config) {
      const another = await connect(target, config);
      clients.push(another);
      return another;
    },
    async createLogin(label, options = '') {
      const login = { user: uniqueName(label), password: randomBytes(8).toString('hex') };
      const create = `CREATE ROLE ${quoteName(login.user)} LOGIN PASSWORD ${quoteLiteral(login.password)} ${options}`;
      await withClient(url, (superuser) => superuser.query(create));
      return { ...login, url: changeUrl(url, login) };
    },
    exclusively: (work) =>
      withClient(serverUrl, async (server) => {
        await server.query(`SELECT pg_advisory_lock(hashtext('pacsql tests'))`);
        return work();
      }),
    disconnect,
    async close() {
      await disconnect();
      await withClient(serverUrl, (server) => server.query(`DROP DATABASE IF EXISTS ${name} WITH (FORCE)`));
    },
  };
}
