import type pg from 'pg';
import type { Catalog } from '../catalog/model.js';
import type { SessionState } from '../settings/model.js';
import type { SqlRunner, Statement } from '../sql/values.js';
import type { ServicePool } from '../wire/service-pool.js';

export interface CommandExecution {
  readonly session: SessionState;
  readonly signal: AbortSignal;
  /** The client's own upstream connection, inside whatever transaction it has open. */
  readonly client: SqlRunner;
  /** Reports progress. Nothing in it comes from a private row. */
  notice(message: string): void;
}

/** A statement that the proxy itself carries out. */
export interface Command {
  readonly tag: string;
  readonly changesPolicy: boolean;
  /** Yields the result's columns and no rows. Absent if there is no result. */
  readonly shape?: string;
  /** Does the long work, and gives the one statement that finishes it on the client's own connection. */
  run(execution: CommandExecution): Promise<Statement>;
}

export interface ReleaseServices {
  readonly pool: pg.Pool;
  readonly snapshots: Pick<ServicePool, 'withSnapshot'>;
}

export type Work = ReleaseServices & CommandExecution & { readonly catalog: Catalog };
