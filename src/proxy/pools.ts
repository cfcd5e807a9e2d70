import pg from 'pg';
import type { Logger } from 'pino';
import { Refusal } from '../sql/refusal.js';
import { pgConfig } from '../wire/pg-config.js';

export interface PoolLimits {
  readonly max: number;
  /** The longest wait for a connection, and then for a word from it. */
  readonly waitMs: number;
}

// Apart, so that a queue at the ledger never holds up the check that every statement waits for.
export const CATALOG_POOL: PoolLimits = { max: 3, waitMs: 60_000 };
export const LEDGER_POOL: PoolLimits = { max: 4, waitMs: 30_000 };

const SETTINGS = { search_path: 'pg_catalog', default_transaction_isolation: 'read committed' };

export function openPool(url: string, { max, waitMs }: PoolLimits, logger: Logger): pg.Pool {
  const pool = new pg.Pool({
    ...pgConfig(url, { settings: SETTINGS, silenceMs: waitMs }),
    max,
    connectionTimeoutMillis: waitMs,
    idleTimeoutMillis: 60_000,
  });
  // The pool replaces a lost connection, and whoever was using it gets the error from their query.
  pool.on('error', (error) => logLoss(logger, error));
  pool.on('connect', (client) => client.on('error', () => undefined));
  return pool;
}

/** Closes the idle connections, ahead of anyone who asks for one later. */
export function discardIdle(pool: pg.Pool): void {
  for (let left = pool.idleCount; left > 0; left--) {
    pool.connect().then(
      (client) => client.release(true),
      () => undefined,
    );
  }
}

export function logLoss(logger: Logger, error: unknown): void {
  const code = error instanceof Refusal ? error.fields.sqlstate : (error as NodeJS.ErrnoException).code;
  logger.warn({ code }, 'lost a service connection');
}
