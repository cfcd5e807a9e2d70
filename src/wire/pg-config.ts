import { Duplex } from 'node:stream';
import type { ClientConfig } from 'pg';
import { Refusal } from '../sql/refusal.js';
import { UpstreamError, encodeAuthentication, encodeBackendKey, encodeReport } from './backend.js';
import { UpstreamConnection } from './connection.js';
import { message } from './fields.js';
import { Authentication, Backend, ConnectionState, TransactionStatus } from './protocol.js';
import { hangUp } from './socket.js';
import { parseTarget, type Target } from './target.js';

export interface PgOptions {
  readonly settings?: Readonly<Record<string, string>>;
  /** A server that owes a reply and says nothing for this long is given up, with its connection. */
  readonly silenceMs?: number;
}

const READY = message(Backend.readyForQuery, [Buffer.of(TransactionStatus.idle)]);
const READY_HEADER = READY.subarray(0, -1);

/** Settings under which node-postgres leaves connecting and logging in to `UpstreamConnection`. */
export function pgConfig(url: string, options: PgOptions = {}): ClientConfig {
  const target = parseTarget(url);
  const { user, database } = target;
  // The last two keep it from acting on the environment a second time.
  return { user, database, stream: () => new LoggedInStream(target, options), ssl: false, sslnegotiation: 'postgres' };
}

export function notAnswering(): Refusal {
  return new Refusal('the database server is not answering', {
    sqlstate: ConnectionState.failure,
    hint: 'Try again shortly.',
  });
}

/** To node-postgres, a socket to a server that asks for no password. */
class LoggedInStream extends Duplex {
  private readonly abandoned = new AbortController();
  private socket?: Duplex;
  private silence?: NodeJS.Timeout;
  /** The last bytes received. node-postgres sends one request at a time, so a ReadyForQuery there settles it. */
  private tail = Buffer.alloc(0);

  constructor(
    private readonly target: Target,
    private readonly options: PgOptions,
  ) {
    super({ allowHalfOpen: false });
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  // node-postgres calls these on a socket.
  setNoDelay(): void {}
  ref(): void {}
  unref(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error | null) => void): void {
    // The first write is node-postgres's own startup packet.
    if (!this.socket) return void this.logIn().then(() => done(), done);
    this.awaitReply();
    this.socket.write(Buffer.concat(chunks.map(({ chunk }) => chunk)), done);
  }

  override _read(): void {
    this.socket?.resume();
  }

  override _final(done: () => void): void {
    if (this.socket) hangUp(this.socket);
    else this.destroy();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.silence);
    this.abandoned.abort();
    this.socket?.destroy();
    done(error);
  }

  private async logIn(): Promise<void> {
    try {
      const { settings = {} } = this.options;
      const { socket, key, greeting } = await UpstreamConnection.openOwn(this.target, settings, this.abandoned.signal);
      if (this.destroyed) return void socket.destroy();
      this.socket = socket;
      socket.on('data', (chunk: Buffer) => this.receive(chunk)).on('close', () => this.destroy());
      this.push(Buffer.concat([encodeAuthentication(Authentication.ok), ...greeting, encodeBackendKey(key), READY]));
      socket.resume();
    } catch (error) {
      if (!(error instanceof UpstreamError)) throw error;
      this.push(encodeReport(Backend.errorResponse, error.report));
      this.push(null);
    }
  }

  private receive(chunk: Buffer): void {
    this.tail = Buffer.concat([this.tail, chunk.subarray(-READY.length)]).subarray(-READY.length);
    if (this.tail.subarray(0, -1).equals(READY_HEADER)) {
      clearTimeout(this.silence);
      this.silence = undefined;
    } else this.silence?.refresh();
    if (!this.push(chunk)) this.socket?.pause();
  }

  private awaitReply(): void {
    const { silenceMs } = this.options;
    if (silenceMs) this.silence ??= setTimeout(() => this.destroy(notAnswering()), silenceMs);
  }
}
