import pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';
import { notAnswering } from '../wire/pg-config.js';
import { ConnectionState } from '../wire/protocol.js';
import { requireInstalled } from './format.js';
import { PREPARE_MOMENT } from './moment.js';

/** How long a connection that has been idle may take over a quick query, before it is replaced. */
export const SUSPECT_AFTER_MS = 2000;
/** The same for a new connection, and for waiting on locks. After it, the statement fails. */
const GIVE_UP_AFTER_MS = 10_000;
const LOCK_NOT_AVAILABLE = '55P03';

/** A Citus shard has no policy of its own, and would pass for a public table. What the catalog lacks is refused. */
export const HIDE_SHARDS: Readonly<Record<string, string>> = {
  'citus.override_table_visibility': 'on',
  'citus.show_shards_for_app_name_prefixes': "''",
};

// The server gives up on a lock first: a backend that waits for one would outlive its connection.
const SETTINGS = `SET search_path = pg_catalog, pg_temp; SET jit = off; SET plan_cache_mode = force_generic_plan;
  SET enable_seqscan = off; SET max_parallel_workers_per_gather = 0; SET lock_timeout = ${SUSPECT_AFTER_MS / 2}`;

/** Puts a deadline on a query that is quick on a server in good health. */
export type Promptly = <T>(query: Promise<T>) => Promise<T>;

/** The connections on which the catalog is read. */
export class CatalogConnections {
  private readonly prepared = new WeakSet<pg.ClientBase>();

  constructor(
    private readonly pool: pg.Pool,
    private readonly onReplaced: (error: unknown) => void,
  ) {}

  /** A connection can die, hang or outlive a restore, so `work` is repeated until it has failed on a new one. */
  async use<T>(work: (client: pg.ClientBase, promptly: Promptly) => Promise<T>): Promise<T> {
    const began = performance.now();
    for (;;) {
      const client = await this.pool.connect().catch(explainRejection);
      const isNew = !this.prepared.has(client);
      const promptly: Promptly = (query) => within(isNew ? GIVE_UP_AFTER_MS : SUSPECT_AFTER_MS, query);
      // A pool does not listen to a client that is checked out. The query in flight reports the error.
      const ignore = (): void => undefined;
      client.on('error', ignore);
      try {
        if (isNew) await promptly(prepare(client));
        this.prepared.add(client);
        const result = await work(client, promptly);
        client.release();
        return result;
      } catch (error) {
        client.release(true);
        if (error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE) {
          if (performance.now() - began > GIVE_UP_AFTER_MS) throw catalogLocked();
        } else if (isNew) throw error;
        else this.onReplaced(error);
      } finally {
        client.off('error', ignore);
      }
    }
  }
}

export function within<T>(ms: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    // A reply that came while this process was busy is read before the deadline counts.
    const timer = setTimeout(() => setImmediate(() => reject(notAnswering())), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

async function prepare(client: pg.ClientBase): Promise<void> {
  await client.query(
    [SETTINGS, ...Object.entries(HIDE_SHARDS).map(([name, value]) => `SET ${name} = ${value}`)].join(';'),
  );
  await client.query(PREPARE_MOMENT);
  const { rows } = await client.query<{ standby: boolean }>('SELECT pg_is_in_recovery() AS standby');
  if (rows[0]?.standby) {
    throw new Refusal('the upstream server is a standby', {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      detail: 'pacsql must record what each query spends, and a standby takes no writes.',
      hint: 'Give the primary as --upstream, and the standby as --replica.',
    });
  }
  await requireInstalled(client);
}

function catalogLocked(): Refusal {
  return new Refusal('the privacy policy or the system catalog is locked', {
    sqlstate: LOCK_NOT_AVAILABLE,
    detail: 'A restore, an upgrade or VACUUM FULL may be running.',
    hint: 'Try again when it has ended.',
  });
}

/** Clients see this, and must not take it for a fault of their own password, or learn the proxy's address. */
export function explainRejection(error: unknown): never {
  if (!(error instanceof pg.DatabaseError && error.code?.startsWith('28'))) throw error;
  throw new Refusal("PostgreSQL rejects the proxy's service login", {
    sqlstate: ConnectionState.failure,
    detail:
      error.code === '28P01'
        ? 'Its password is wrong, or the role is gone.'
        : 'The role is gone or may not log in, or pg_hba.conf does not admit it.',
    hint: 'The DBA can run pacsql init, and start the proxy with the URL that it prints.',
  });
}
