import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { install } from '../ddl/install.js';
import { startProxy } from '../proxy/server.js';
import { connect } from '../scratch/connect.js';
import { startScratchServer } from '../scratch/server.js';
import { changeUrl } from '../scratch/url.js';
import type { Analyst, Experiment, Reply, Terms } from './model.js';
import { loadPopulation, POLICY, TABLES } from './tables.js';

export interface Seat extends Analyst {
  refill(): Promise<unknown>;
}

/** A throwaway database behind a real proxy. */
export interface Lab {
  /** Two analysts on these terms, so that one's query can run while the other's is noised. */
  seatsFor(terms: Terms): Promise<readonly Seat[]>;
  load(experiment: Experiment, parity: number): Promise<void>;
}

/** Values stay as Postgres spelled them. */
const AS_TEXT: pg.CustomTypesConfig = { getTypeParser: () => (text: unknown) => text };

export async function withLab<T>(work: (lab: Lab) => Promise<T>): Promise<T> {
  const cleanups: (() => Promise<unknown>)[] = [];
  try {
    const server = await startScratchServer({ settings: { jit: 'off', max_parallel_workers_per_gather: 0 } });
    cleanups.push(() => server.stop());
    const { serviceUrl } = await install(server.url);
    const direct = await connect(server.url);
    cleanups.push(() => direct.end());
    await direct.query(TABLES);
    const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
    cleanups.push(() => proxy.close());
    const adminUrl = changeUrl(server.url, { port: proxy.port });
    const admin = await connect(adminUrl);
    cleanups.push(() => admin.end());
    await admin.query(POLICY);

    const takeSeat = async (terms: Terms): Promise<Seat> => {
      const login = await createAnalyst(admin, terms);
      const client = await connect(changeUrl(adminUrl, login), { types: AS_TEXT });
      cleanups.push(() => client.end());
      const refill = (): Promise<unknown> => admin.query(`ALTER ROLE ${login.user} RESET PRIVACY SPENT`);
      return { ask: (sql) => ask(client, sql), refill };
    };
    const seated = new Map<string, Seat[]>();
    return await work({
      load: (experiment, parity) => loadPopulation(direct, experiment, parity),
      async seatsFor(wanted) {
        const terms = { settings: wanted.settings, budget: wanted.budget, admin: wanted.admin };
        const seats = seated.get(JSON.stringify(terms)) ?? [await takeSeat(terms), await takeSeat(terms)];
        seated.set(JSON.stringify(terms), seats);
        return seats;
      },
    });
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

async function createAnalyst(admin: pg.Client, terms: Terms): Promise<{ user: string; password: string }> {
  const user = `analyst_${randomBytes(6).toString('hex')}`;
  const password = randomBytes(16).toString('hex');
  const kind = terms.admin ? 'pacsql_admin' : 'pacsql_analyst';
  await admin.query(`CREATE ROLE ${user} LOGIN PASSWORD '${password}' IN ROLE ${kind}`);
  const settings = { privacy_answer_ttl: '0', privacy_timing: 'off', ...terms.settings };
  const changes = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  if (terms.budget) changes.push(`PRIVACY BUDGET ${terms.budget} NATS`);
  await admin.query(changes.map((change) => `ALTER ROLE ${user} SET ${change};`).join('\n'));
  return { user, password };
}

async function ask(client: pg.Client, text: string): Promise<Reply> {
  const notices: string[] = [];
  const onNotice = (notice: object): void => void notices.push(JSON.stringify(notice));
  client.on('notice', onNotice);
  try {
    const { rows } = await client.query<(string | null)[]>({ text, rowMode: 'array' });
    return { rows, notices };
  } catch (error) {
    if (!(error instanceof pg.DatabaseError)) throw error;
    const shown = [error.message, error.detail, error.hint, error.where].filter(Boolean).join(' ');
    return { rows: [], notices, error: { sqlstate: error.code ?? '', text: shown } };
  } finally {
    client.off('notice', onNotice);
  }
}
