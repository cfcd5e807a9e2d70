import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { serialize } from 'pg-protocol';
import { UpstreamError, decodeAuthentication, decodeBackendKey, decodeReport } from './backend.js';
import type { MessageReader } from './framing.js';
import type { Authenticator } from './password.js';
import { Backend, protocolViolation } from './protocol.js';
import type { Dialogue } from './socket.js';
import type { CancelKey } from './startup.js';
import { CONNECT_TIMEOUT_MS, guarded, openSocket, type Target } from './target.js';

export const MAX_LOGIN_MESSAGE_BYTES = 65_535;

export interface UpstreamLogin {
  readonly user: string;
  /** Settings for the session. They are also what RESET goes back to. */
  readonly settings: Readonly<Record<string, string>>;
  readonly authenticator: Authenticator;
  readonly signal: AbortSignal;
}

/** A logged-in connection to Postgres, speaking protocol 3.0 in UTF-8. Its socket starts paused. */
export class UpstreamConnection {
  private constructor(
    private readonly target: Target,
    private readonly key: CancelKey,
    readonly socket: Duplex,
    readonly reader: MessageReader,
    /** The parameter statuses and notices that the server sent at login. */
    readonly greeting: readonly Buffer[],
  ) {}

  static async open(target: Target, login: UpstreamLogin): Promise<UpstreamConnection> {
    const dialogue = await openSocket(target, login.signal);
    const { socket, reader } = dialogue;
    const { key, greeting } = await guarded(socket, login.signal, () => logIn(dialogue, target.database, login));
    return new UpstreamConnection(target, key, socket, reader, greeting);
  }

  get processId(): number {
    return this.key.processId;
  }

  /** Resolves once the server has taken the request, or cannot be reached: a cancel has no outcome to report. */
  async cancel(): Promise<void> {
    const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    try {
      const dialogue = await openSocket(this.target, signal);
      dialogue.socket.resume().write(serialize.cancel(this.key.processId, this.key.secret.readInt32BE()));
      await guarded(dialogue.socket, signal, () => dialogue.event('end'));
      dialogue.socket.destroy();
    } catch {
      // A server that is down is running nothing.
    }
  }
}

async function logIn(
  dialogue: Dialogue,
  database: string,
  { user, settings, authenticator }: UpstreamLogin,
): Promise<{ key: CancelKey; greeting: Buffer[] }> {
  const { socket } = dialogue;
  const greeting: Buffer[] = [];
  let key: CancelKey | undefined;
  socket.write(serialize.startup({ ...settings, standard_conforming_strings: 'on', user, database }));
  for (;;) {
    const message = await dialogue.read((reader) => reader.next(MAX_LOGIN_MESSAGE_BYTES));
    const type = message[0];
    if (type === Backend.errorResponse) throw new UpstreamError(decodeReport(message));
    if (type === Backend.readyForQuery && key) return { key, greeting };
    if (type === Backend.backendKeyData) key = decodeBackendKey(message);
    else if (type === Backend.parameterStatus || type === Backend.noticeResponse) greeting.push(message);
    else if (type === Backend.authentication) {
      const answer = await authenticator(
        decodeAuthentication(message),
        socket instanceof TLSSocket ? socket : undefined,
      );
      if (answer) socket.write(answer);
    } else throw protocolViolation('the database server sent an unexpected message during login');
  }
}
