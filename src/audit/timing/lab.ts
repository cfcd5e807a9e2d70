import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { install } from '../../ddl/install.js';
import { startProxy } from '../../proxy/server.js';
import { connect } from '../../scratch/connect.js';
import { startScratchServer } from '../../scratch/server.js';
import { changeUrl } from '../../scratch/url.js';
import { SqlState } from '../../sql/refusal.js';
import { addTarget, POLICY, REMOVE_TARGET, STRATEGIES, type Strategy, TABLES } from './strategies.js';

/** A tenth of the default budget, and queries so dear that about four of them spend it. Otherwise a trial would take hours. */
export const BUDGET_NATS = 0.025;
const DEAR = ["privacy_mode = 'dp_standard'", 'dp_delta = 1e-6', 'privacy_answer_ttl = 0'];
const EPSILON = { broad: 1, narrow: 1.75 };

export interface Attempt {
  readonly milliseconds: number;
  readonly timedOut: boolean;
}

/** Asks one query again and again, from a full budget until that is spent. A timeout of 0 is none. */
export type Seat = (strategy: Strategy, timeoutMs: number) => Promise<Attempt[]>;

export interface TimingLab {
  seats(count: number, padded: boolean): Promise<Seat[]>;
  load(strategy: Strategy, withTarget: boolean): Promise<void>;
}

/** A throwaway database behind a real proxy. Its tables are analysed once, without the target. */
export async function withTimingLab<T>(work: (lab: TimingLab) => Promise<T>): Promise<T> {
  const cleanups: (() => Promise<unknown>)[] = [];
  const open = async (url: string): Promise<pg.Client> => {
    const client = await connect(url);
    cleanups.push(() => client.end());
    return client;
  };
  try {
    // Random pages are as cheap as on an SSD, which favours merge joins.
    const settings = { jit: 'off', max_parallel_workers_per_gather: 0, random_page_cost: 1.1 };
    const server = await startScratchServer({ settings });
    cleanups.push(() => server.stop());
    const { serviceUrl } = await install(server.url);
    const direct = await open(server.url);
    await direct.query(TABLES);
    await direct.query('VACUUM ANALYZE');
    const servicePool = Math.max(...STRATEGIES.map(({ together }) => together));
    const proxy = await startProxy({ upstream: serviceUrl, port: 0, limits: { servicePool, connections: 100 } });
    cleanups.push(() => proxy.close());
    const adminUrl = changeUrl(server.url, { port: proxy.port });
    const admin = await open(adminUrl);
    await admin.query(POLICY);

    let refilled: Promise<unknown> = Promise.resolve();
    const takeSeat = async (padded: boolean): Promise<Seat> => {
      const [user, password] = [`analyst_${randomBytes(6).toString('hex')}`, randomBytes(16).toString('hex')];
      await admin.query(`CREATE ROLE ${user} LOGIN PASSWORD '${password}' IN ROLE pacsql_analyst`);
      const terms = [
        ...DEAR,
        `dp_epsilon = ${EPSILON.narrow}`,
        `privacy_timing = ${padded}`,
        `PRIVACY BUDGET ${BUDGET_NATS} NATS`,
      ];
      await admin.query(terms.map((term) => `ALTER ROLE ${user} SET ${term};`).join('\n'));
      const client = await open(changeUrl(adminUrl, { user, password }));
      return async ({ sql, narrow, together, held = false }, timeoutMs) => {
        await (refilled = refilled.then(() => admin.query(`ALTER ROLE ${user} RESET PRIVACY SPENT`)));
        await client.query(`SET dp_epsilon = ${narrow ? EPSILON.narrow : EPSILON.broad}; SET privacy_hold = ${held}`);
        // A timeout costs the proxy a connection, and a cold one would time out whoever is in the table.
        const isAlone = !padded || together === 1;
        return untilSpent(client, sql, timeoutMs, async () => isAlone && admin.query(sql));
      };
    };
    const seated = { padded: [] as Seat[], unpadded: [] as Seat[] };
    return await work({
      async seats(count, padded) {
        const seats = padded ? seated.padded : seated.unpadded;
        while (seats.length < count) seats.push(await takeSeat(padded));
        return seats.slice(0, count);
      },
      async load(strategy, withTarget) {
        await direct.query(REMOVE_TARGET);
        await direct.query('VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) person, visit');
        if (withTarget) await direct.query(addTarget(strategy));
      },
    });
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

const MOST_ATTEMPTS = 100;

async function untilSpent(
  client: pg.Client,
  sql: string,
  timeoutMs: number,
  warmUp: () => Promise<unknown>,
): Promise<Attempt[]> {
  await client.query(`SET statement_timeout = ${Math.round(timeoutMs)}`);
  const attempts: Attempt[] = [];
  // A timeout that comes before the payment costs nothing, so the budget alone need not end this.
  while (attempts.length < MOST_ATTEMPTS) {
    const start = performance.now();
    const code = await client.query(sql).then(
      () => undefined,
      (error: unknown) => {
        const expected: unknown[] = [SqlState.queryCanceled, SqlState.configurationLimitExceeded];
        if (error instanceof pg.DatabaseError && expected.includes(error.code)) return error.code;
        throw error;
      },
    );
    if (code === SqlState.configurationLimitExceeded) break;
    attempts.push({ milliseconds: performance.now() - start, timedOut: code !== undefined });
    if (code !== undefined) await warmUp();
  }
  if (attempts.length === 0) throw new Error('the budget does not pay for one query');
  return attempts;
}
