import { timingSafeEqual } from 'node:crypto';
import type { Duplex } from 'node:stream';
import type { SecureContext } from 'node:tls';
import { Refusal } from '../sql/refusal.js';
import { encodeError } from '../wire/backend.js';
import { ConnectionState } from '../wire/protocol.js';
import { PeerClosed, hangUp, isLoopback } from '../wire/socket.js';
import type { CancelKey } from '../wire/startup.js';
import { attach } from './attach.js';
import type { Peer } from './authentication.js';
import { shuttingDown, toRefusal } from './errors.js';
import { Handshake } from './handshake.js';
import { logIn, type Upstream } from './login.js';
import type { Room } from './room.js';
import type { Services } from './services.js';
import type { Session } from './session.js';

export interface Door extends Upstream {
  readonly room: Room;
  readonly secureContext?: SecureContext;
  readonly allowPlaintext: boolean;
}

export interface ConnectionCounts {
  readonly open: number;
  readonly accepted: number;
  readonly rejected: number;
}

/** Classes of SQLSTATE about the connection and the login. Other errors may quote the value of a setting. */
const QUOTES_NO_VALUE = /^(08|28|3D|53|57)/;

const LEAST_SPARE_SOCKETS = 100;

/** Every client of one proxy, from its first byte to its last. */
export class Clients {
  private readonly sockets = new Set<Duplex>();
  /** Two analysts' keys may have the same id. */
  private readonly sessions = new Set<{ readonly key: CancelKey; readonly session: Session }>();
  /** Work that outlives its client. */
  private readonly settling = new Set<Promise<void>>();
  private readonly tally = { accepted: 0, rejected: 0 };
  private onEmpty?: () => void;

  constructor(
    private readonly door: Door,
    private readonly services: Services,
  ) {}

  get counts(): ConnectionCounts {
    return { open: this.sessions.size, ...this.tally };
  }

  get closing(): boolean {
    return this.onEmpty !== undefined;
  }

  async accept(socket: Duplex, peer: Peer): Promise<void> {
    const { limits, counters } = this.services;
    const handshake = new Handshake(socket, this.door.secureContext);
    // Some are let in beyond the limit, to be told why they are refused or to cancel a query.
    if (this.sockets.size >= limits.connections + Math.max(limits.connections, LEAST_SPARE_SOCKETS)) {
      this.tally.rejected++;
      return void socket.destroy();
    }
    const gone = new AbortController();
    const timer = setTimeout(() => socket.destroy(), limits.loginMs);
    this.sockets.add(socket);
    socket.once('close', () => {
      clearTimeout(timer);
      gone.abort();
      this.sockets.delete(socket);
      if (this.sockets.size === 0) this.onEmpty?.();
    });
    const logger = this.services.logger.child({ peer: peer.address });
    try {
      await this.serve(handshake, peer, gone.signal);
      clearTimeout(timer);
    } catch (error) {
      const client = handshake.dialogue.socket;
      // libpq hangs up to ask its user for a password, and health checks say nothing at all.
      if (error instanceof PeerClosed || !client.writable) return void socket.destroy();
      const refusal = toRefusal(error, { logger, counters });
      this.tally.rejected++;
      const { sqlstate } = refusal.fields;
      const reason = QUOTES_NO_VALUE.test(sqlstate) ? refusal.message : undefined;
      logger.warn({ sqlstate, reason, user: handshake.user }, 'connection refused');
      client.write(encodeError(refusal, 'FATAL'));
      hangUp(client);
    }
  }

  async cancel({ processId, secret }: CancelKey): Promise<void> {
    const client = [...this.sessions].find(
      ({ key }) =>
        key.processId === processId && key.secret.length === secret.length && timingSafeEqual(key.secret, secret),
    );
    await client?.session.cancel();
  }

  /** Lets each client finish its transaction, and ends those that have not after `graceMs`. */
  async close(graceMs: number): Promise<void> {
    const empty = new Promise<void>((resolve) => (this.onEmpty = resolve));
    const timer = setTimeout(() => {
      for (const { session } of this.sessions) session.end(shuttingDown());
      for (const socket of this.sockets) hangUp(socket);
    }, graceMs);
    for (const { session } of this.sessions) session.shutDown();
    if (this.sockets.size > 0) await empty;
    clearTimeout(timer);
    await Promise.all([...this.settling, ...[...this.sessions].map(({ session }) => session.settled())]);
  }

  private async serve(handshake: Handshake, origin: Peer, signal: AbortSignal): Promise<void> {
    const startup = await handshake.run();
    const client = handshake.dialogue;
    if (startup.kind === 'cancel') {
      // Clients wait for the close, and take it to mean that the cancel can no longer strike a later statement.
      await this.cancel(startup.key);
      return hangUp(client.socket);
    }
    const peer = { address: origin.address, confidential: origin.confidential || handshake.encrypted };
    if (!peer.confidential && !this.door.allowPlaintext && !isLoopback(peer.address)) throw tlsRequired();
    if (this.closing) throw shuttingDown();
    const login = await this.door.room.enter(signal, () =>
      logIn({ client, peer, startup, signal }, this.door, this.services),
    );
    if (this.closing) {
      hangUp(login.upstream.socket);
      throw shuttingDown();
    }

    const { role, key, upstream } = login;
    const logger = this.services.logger.child({ peer: peer.address, user: role.name, pid: upstream.processId });
    const entry = { key, session: attach(client, login, this.services, logger) };
    this.tally.accepted++;
    if (client.socket.destroyed) return;
    this.sessions.add(entry);
    logger.info({ tls: handshake.encrypted }, 'session started');
    client.socket.once('close', () => {
      this.sessions.delete(entry);
      const settled = entry.session.settled().finally(() => this.settling.delete(settled));
      this.settling.add(settled);
      logger.info('session closed');
    });
  }
}

function tlsRequired(): Refusal {
  return new Refusal('pacsql requires TLS from other hosts', {
    sqlstate: ConnectionState.invalidAuthorization,
    hint: 'Connect with sslmode=require, or better verify-full.',
  });
}
