import { serialize } from 'pg-protocol';
import { Pool } from 'tarn';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Row } from '../sql/values.js';
import { abortable } from './abortable.js';
import { hasCitus, onCitus } from './citus.js';
import { Exchange } from './exchange.js';
import { FairQueue } from './fair-queue.js';
import { LockWatch } from './lock-watch.js';
import { withoutRowData } from './measure-fault.js';
import { ConnectionState, Frontend } from './protocol.js';
import { abandon, connect, disconnect, type ServiceConnection } from './service-connection.js';
import { beginSql, type QueryLimits, type SnapshotSession, spaceShare, timeLimit } from './service-limits.js';
import type { Snapshot } from './snapshot.js';
import { parseTarget } from './target.js';

export interface PoolOptions extends QueryLimits {
  readonly size: number;
  /** Postgres's `work_mem`. With too little, the table of per-unit totals spills to disk. */
  readonly workMemMb: number;
}

export const DEFAULT_POOL: PoolOptions = { size: 8, workMemMb: 256, queryMs: 300_000, tempFileMb: 10_240 };
const MAX_WAIT_MS = 300_000;
const IDLE_MS = 60_000;

export type { Snapshot };

export interface PoolUse {
  readonly size: number;
  readonly busy: number;
  readonly waiting: number;
}

/** The service role's read-only connections, on which private rows are measured. */
export class ServicePool {
  private readonly options: PoolOptions;
  private readonly pool: Pool<ServiceConnection>;
  private readonly queue: FairQueue;
  private readonly locks: LockWatch;

  constructor(url: string, options: Partial<PoolOptions> = {}) {
    const { size, workMemMb } = (this.options = { ...DEFAULT_POOL, ...options });
    const target = parseTarget(url);
    this.queue = new FairQueue(size);
    this.locks = new LockWatch(target);
    this.pool = new Pool({
      create: () => connect(target, workMemMb),
      destroy: disconnect,
      validate: ({ link }) => link.mode !== 'closed',
      min: 0,
      max: size,
      acquireTimeoutMillis: MAX_WAIT_MS,
      idleTimeoutMillis: IDLE_MS,
      propagateCreateError: true,
    });
  }

  get use(): PoolUse {
    const waiting = this.queue.waiting + this.pool.numPendingAcquires();
    return { size: this.options.size, busy: this.pool.numUsed(), waiting };
  }

  /** Everything that `work` runs sees one snapshot. On abort its statements reject with the signal's reason. */
  async withSnapshot<T>(
    session: SnapshotSession,
    callersSignal: AbortSignal,
    work: (snapshot: Snapshot) => Promise<T>,
  ): Promise<T> {
    const controller = new AbortController();
    const { signal } = controller;
    const abort = (): void => controller.abort(callersSignal.reason);
    callersSignal.throwIfAborted();
    callersSignal.addEventListener('abort', abort);
    try {
      const { connection, leave } = await this.acquire(session, controller);
      const limit = timeLimit(session, connection, this.options);
      const timer = limit > 0 ? setTimeout(() => controller.abort(outOfTime(limit)), limit) : undefined;
      const stopWatching = this.locks.watch(connection.pid, () => controller.abort(gaveWay()));
      try {
        return await inTransaction(connection, beginSql(session, connection, this.options), signal, async (snapshot) =>
          work(connection.mayHaveCitus && (await hasCitus(snapshot)) ? onCitus(snapshot, spaceShare()) : snapshot),
        );
      } finally {
        clearTimeout(timer);
        stopWatching();
        void this.release(connection, signal.aborted).finally(leave);
      }
    } finally {
      callersSignal.removeEventListener('abort', abort);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.locks.close(), this.pool.destroy()]);
  }

  private async acquire(
    { loginRole = '' }: SnapshotSession,
    controller: AbortController,
  ): Promise<{ readonly connection: ServiceConnection; readonly leave: () => void }> {
    const timer = setTimeout(() => controller.abort(tooBusy()), MAX_WAIT_MS);
    const leave = await this.queue.take(loginRole, controller.signal).finally(() => clearTimeout(timer));
    const pending = this.pool.acquire();
    try {
      return { connection: await abortable(pending.promise, controller.signal), leave };
    } catch (error) {
      pending.abort();
      pending.promise.then(
        (late) => this.pool.release(late),
        () => undefined,
      );
      leave();
      throw error;
    }
  }

  private async release(connection: ServiceConnection, aborted: boolean): Promise<void> {
    const { link } = connection;
    if (!aborted && !link.executing) {
      link.send(serialize.sync());
      link.send(serialize.query('ROLLBACK'));
      link.flush();
    } else {
      // It is never used again, so that a late cancel cannot strike someone else's query. Nor does its fate, or
      // the moment at which its place is free, tell whether it was still at work.
      await abandon(connection);
    }
    this.pool.release(connection);
  }
}

async function inTransaction<T>(
  { link, workMemMb }: ServiceConnection,
  begin: string,
  signal: AbortSignal,
  work: (snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  let explaining = false;
  // EXPLAIN does at Execute what any other statement does at Bind.
  const exchange = new Exchange(link, (error, request) =>
    withoutRowData(error, explaining && request === Frontend.execute ? Frontend.bind : request),
  );
  let open = true;
  // Asking the signal takes as long as reading a row.
  let aborted = signal.aborted;
  signal.addEventListener('abort', () => (aborted = true));
  const checkOpen = (): void => {
    if (!open) throw new Error('a statement was run after its snapshot had ended');
    signal.throwIfAborted();
  };
  exchange.post(serialize.query(begin));
  try {
    return await work({
      signal,
      workMemMb,
      send: (sql) => (checkOpen(), exchange.post(serialize.query(sql))),
      prepare: (name, statement) => (checkOpen(), exchange.prepare(name, statement)),
      stream: async (statement, onRow, prepared) => {
        checkOpen();
        explaining = statement.sql.startsWith('EXPLAIN');
        const whileWanted = (row: Row): void => {
          if (open && !aborted) onRow(row);
        };
        return abortable(exchange.stream(statement, whileWanted, prepared), signal);
      },
    });
  } finally {
    open = false;
  }
}

function outOfTime(limitMs: number): Refusal {
  return new Refusal(`canceling statement, since a private query may take at most ${limitMs / 1000} s`, {
    sqlstate: SqlState.queryCanceled,
    detail: 'That includes the wait that hides its timing, which is long for a query about few individuals.',
    hint: "Ask a lighter or broader question. The DBA sets the limit with --query-ms, or the service login's statement_timeout.",
  });
}

function gaveWay(): Refusal {
  return new Refusal('canceling statement, since another session is waiting to lock one of its tables', {
    sqlstate: SqlState.queryCanceled,
    hint: 'Try again when that change of the schema is done.',
  });
}

function tooBusy(): Refusal {
  return new Refusal('too many private queries are running', {
    sqlstate: ConnectionState.tooManyConnections,
    hint: 'Try again later.',
  });
}
