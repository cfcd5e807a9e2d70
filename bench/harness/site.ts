import { randomBytes } from 'node:crypto';
import type pg from 'pg';
import { install } from '../../src/ddl/install.js';
import { connect, withClient } from '../../src/scratch/connect.js';
import type { ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import type { PrivacyMode } from '../../src/settings/model.js';
import { type Dataset, ensureLoaded } from './datasets.js';
import { type ProxyProcess, spawnProxy } from './proxy-process.js';

export interface Bench {
  readonly server: ScratchServer;
  readonly scale: number;
  readonly runs: number;
  readonly profileDirectory?: string;
  /** Whether the query of this name was asked for. */
  wants(query: string): boolean;
}

export interface Analyst {
  readonly client: pg.Client;
  readonly url: string;
  /** Empties the ledger's account, so that every run has the default budget before it. */
  refill(): Promise<unknown>;
}

/** A data set with a fresh proxy in front of it. */
export interface Site {
  readonly proxy: ProxyProcess;
  readonly plain: pg.Client;
  readonly admin: pg.Client;
  /** At default settings, except that answers are never replayed. */
  analyst(mode?: PrivacyMode): Promise<Analyst>;
}

export async function withSite<T>(bench: Bench, dataset: Dataset, work: (site: Site) => Promise<T>): Promise<T> {
  const url = await ensureLoaded(bench.server, dataset);
  // Kept data may hold the policy and ledger of an earlier run.
  await withClient(url, (client) => client.query('DROP SCHEMA IF EXISTS pacsql CASCADE'));
  const { serviceUrl } = await install(url, { rotatePassword: true });
  const proxy = await spawnProxy(serviceUrl, bench.profileDirectory);
  const clients: pg.Client[] = [];
  const open = async (target: string): Promise<pg.Client> => clients[clients.push(await connect(target)) - 1]!;
  try {
    const plain = await open(url);
    const admin = await open(changeUrl(url, { port: proxy.port }));
    await admin.query(dataset.policy);

    const analyst = async (mode: PrivacyMode = 'pac'): Promise<Analyst> => {
      const [user, password] = [`analyst_${mode}`, randomBytes(8).toString('hex')];
      const { rowCount } = await plain.query('SELECT FROM pg_roles WHERE rolname = $1', [user]);
      await plain.query(`${rowCount ? 'ALTER' : 'CREATE'} ROLE ${user} LOGIN PASSWORD '${password}'`);
      await admin.query(`GRANT pacsql_analyst TO ${user}; ALTER ROLE ${user} SET privacy_mode = '${mode}'`);
      const analystUrl = changeUrl(url, { user, password, port: proxy.port });
      const client = await open(analystUrl);
      await client.query('SET privacy_answer_ttl = 0');
      return { client, url: analystUrl, refill: () => admin.query(`ALTER ROLE ${user} RESET PRIVACY SPENT`) };
    };
    return await work({ proxy, plain, admin, analyst });
  } finally {
    await Promise.all(clients.map((client) => client.end()));
    await proxy.stop();
  }
}
