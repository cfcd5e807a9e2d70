import { setTimeout as sleep } from 'node:timers/promises';
import { serialize } from 'pg-protocol';
import { Pool, TimeoutError } from 'tarn';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal } from '../sql/refusal.js';
import type { Row, SqlRunner, Statement } from '../sql/values.js';
import { UpstreamConnection } from './connection.js';
import { Exchange } from './exchange.js';
import { Link } from './link.js';
import { withoutRowData } from './measure-fault.js';
import { ConnectionState, Frontend } from './protocol.js';
import { hangUp } from './socket.js';
import { parseTarget, type Target } from './target.js';

export interface PoolOptions {
  readonly size: number;
  /** Postgres's `work_mem`. With too little, the table of per-unit totals spills to disk. */
  readonly workMemMb: number;
}

export const DEFAULT_POOL: PoolOptions = { size: 8, workMemMb: 256 };
/** After this much of a result, other clients get a turn. */
const YIELD_AFTER_BYTES = 16 * 1024;
const MAX_WAIT_MS = 300_000;
const IDLE_MS = 60_000;
const CANCEL_ATTEMPTS = 20;
const CANCEL_INTERVAL_MS = 100;

const SERVICE_SETTINGS = {
  application_name: 'pacsql measure',
  search_path: 'pg_catalog',
  row_security: 'on',
  lock_timeout: '5s',
  idle_in_transaction_session_timeout: '0',
  jit: 'off',
  join_collapse_limit: '16',
  from_collapse_limit: '16',
};

interface ServiceConnection {
  readonly upstream: UpstreamConnection;
  readonly link: Link;
}

async function connect(target: Target, workMemMb: number): Promise<ServiceConnection> {
  const upstream = await UpstreamConnection.openOwn(target, { ...SERVICE_SETTINGS, work_mem: `${workMemMb}MB` });
  const { socket, reader } = upstream;
  // Notices can quote rows, so nothing is passed on.
  const link = new Link({ write: (bytes) => socket.write(bytes), pass: () => undefined }, reader);
  socket.on('close', () => link.close());
  socket.on('data', (chunk: Buffer) => {
    try {
      link.receive(chunk.subarray(0, YIELD_AFTER_BYTES));
    } catch {
      socket.destroy();
    }
    if (chunk.length < YIELD_AFTER_BYTES) return;
    socket.pause();
    if (chunk.length > YIELD_AFTER_BYTES) socket.unshift(chunk.subarray(YIELD_AFTER_BYTES));
    setImmediate(() => socket.resume());
  });
  socket.resume();
  return { upstream, link };
}

async function disconnect({ upstream, link }: ServiceConnection): Promise<void> {
  // A cancel that arrives between two statements is ignored, so one may not be enough.
  for (let attempt = 0; attempt < CANCEL_ATTEMPTS && !link.idle; attempt++) {
    await upstream.cancel();
    await Promise.race([link.drain(), sleep(CANCEL_INTERVAL_MS)]);
  }
  if (upstream.socket.writable) upstream.socket.write(serialize.end());
  link.close();
  hangUp(upstream.socket);
}

/** What a snapshot takes over from the client's session. */
export interface SnapshotSession {
  readonly locale: Readonly<Record<string, string>>;
  /** Milliseconds; 0 for none. */
  readonly statementTimeout: number;
}

/** One transaction on a service connection. A failure of what is only sent is thrown by the next `stream`. */
export interface Snapshot extends SqlRunner {
  /** Sends SQL of our own that reads no table. */
  send(sql: string): void;
  prepare(name: string, statement: Statement): void;
  stream(statement: Statement, onRow: (row: Row) => void, prepared?: string): Promise<void>;
}

function beginSnapshot({ locale, statementTimeout }: SnapshotSession): Buffer {
  const settings = Object.entries({ ...locale, statement_timeout: String(statementTimeout) }).map(
    ([name, value]) => `SET LOCAL ${quoteName(name)} = ${quoteLiteral(value)}`,
  );
  return serialize.query(['BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', ...settings].join(';'));
}

/** Settles like `promise`, unless `signal` aborts first. */
export function abortable<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export interface PoolUse {
  readonly size: number;
  readonly busy: number;
  readonly waiting: number;
}

/** The service role's read-only connections, on which private rows are measured. */
export class ServicePool {
  private readonly pool: Pool<ServiceConnection>;
  private readonly size: number;

  constructor(url: string, options: Partial<PoolOptions> = {}) {
    const { size, workMemMb } = { ...DEFAULT_POOL, ...options };
    const target = parseTarget(url);
    this.size = size;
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
    return { size: this.size, busy: this.pool.numUsed(), waiting: this.pool.numPendingAcquires() };
  }

  /** Everything that `work` runs sees one snapshot. On abort its statements reject with the signal's reason. */
  async withSnapshot<T>(
    session: SnapshotSession,
    signal: AbortSignal,
    work: (snapshot: Snapshot) => Promise<T>,
  ): Promise<T> {
    const connection = await this.acquire(signal);
    let explaining = false;
    // EXPLAIN does at Execute what any other statement does at Bind.
    const exchange = new Exchange(connection.link, (error, request) =>
      withoutRowData(error, explaining && request === Frontend.execute ? Frontend.bind : request),
    );
    let open = true;
    const checkOpen = (): void => {
      if (!open) throw new Error('a statement was run after its snapshot had ended');
      signal.throwIfAborted();
    };
    exchange.post(beginSnapshot(session));
    try {
      return await work({
        send: (sql) => (checkOpen(), exchange.post(serialize.query(sql))),
        prepare: (name, statement) => (checkOpen(), exchange.prepare(name, statement)),
        stream: async (statement, onRow, prepared) => {
          checkOpen();
          explaining = statement.sql.startsWith('EXPLAIN');
          const whileWanted = (row: Row): void => {
            if (open && !signal.aborted) onRow(row);
          };
          return abortable(exchange.stream(statement, whileWanted, prepared), signal);
        },
      });
    } finally {
      open = false;
      void this.release(connection, signal.aborted);
    }
  }

  async close(): Promise<void> {
    await this.pool.destroy();
  }

  private async acquire(signal: AbortSignal): Promise<ServiceConnection> {
    const pending = this.pool.acquire();
    try {
      return await abortable(pending.promise, signal);
    } catch (error) {
      pending.abort();
      pending.promise.then(
        (late) => this.pool.release(late),
        () => undefined,
      );
      if (!(error instanceof TimeoutError)) throw error;
      throw new Refusal('too many private queries are running', {
        sqlstate: ConnectionState.tooManyConnections,
        hint: 'Try again later.',
      });
    }
  }

  private async release(connection: ServiceConnection, aborted: boolean): Promise<void> {
    const { link } = connection;
    if (link.idle && !aborted) {
      link.send(serialize.sync());
      link.send(serialize.query('ROLLBACK'));
      link.flush();
    } else {
      // It is never used again, so that a late cancel cannot strike someone else's query. Nor does its fate, or
      // the moment at which its place is free, tell whether it was still at work.
      await Promise.all([disconnect(connection), sleep(CANCEL_INTERVAL_MS)]);
    }
    this.pool.release(connection);
  }
}
