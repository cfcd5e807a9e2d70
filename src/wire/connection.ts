import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { serialize } from 'pg-protocol';
import { quoteLiteral } from '../sql/quote.js';
import { SqlState } from '../sql/refusal.js';
import { UpstreamError, decodeAuthentication, decodeBackendKey, decodeReport, isFatal } from './backend.js';
import { DataRowReader } from './data-row.js';
import { guarded, openSocket, unreachableServer } from './dial.js';
import type { MessageReader } from './framing.js';
import { LoginWatch } from './login-rules.js';
import { passwordAuthenticator, type Authenticator } from './password.js';
import { Backend, ConnectionState, protocolViolation } from './protocol.js';
import type { Dialogue } from './socket.js';
import type { CancelKey } from './startup.js';
import { CONNECT_TIMEOUT_MS, type Target } from './target.js';
import type { TlsOptions } from './tls-options.js';

export const MAX_LOGIN_MESSAGE_BYTES = 65_535;

type Settings = Readonly<Record<string, string>>;
type TextRow = readonly (string | undefined)[];

export interface UpstreamLogin {
  readonly user: string;
  /** Settings for the session. They are also what RESET goes back to. */
  readonly settings: Settings;
  /** Settings made once logged in, which RESET would undo. A pooler refuses most settings in a startup packet. */
  readonly laterSettings?: Settings;
  /** Queries for one row each, run once logged in. The login outlives their failure. */
  readonly questions?: readonly string[];
  readonly authenticator: Authenticator;
  readonly signal?: AbortSignal;
}

/** A logged-in connection to Postgres, speaking protocol 3.0 in UTF-8. Its socket starts paused. */
export class UpstreamConnection {
  private constructor(
    private readonly target: Target,
    readonly key: CancelKey,
    readonly socket: Duplex,
    readonly reader: MessageReader,
    /** The parameter statuses and notices that the server sent at login. */
    readonly greeting: readonly Buffer[],
    /** To the login's questions. One that failed has no values. */
    readonly answers: readonly TextRow[],
  ) {}

  /** Every connection that pacsql makes to a server begins here, so that the target's options bind them all. */
  static async open(target: Target, login: UpstreamLogin): Promise<UpstreamConnection> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), target.connectMs);
    const signal = login.signal ? AbortSignal.any([login.signal, deadline.signal]) : deadline.signal;
    const { tls } = target;
    const attempt = async (transport: TlsOptions | undefined, mayRetry: boolean): Promise<UpstreamConnection> => {
      const dialogue = await openSocket(target, transport, signal);
      const { socket, reader } = dialogue;
      const encrypted = socket instanceof TLSSocket;
      const watch = new LoginWatch(target.loginRules, encrypted);
      try {
        return await guarded(socket, signal, async () => {
          const { key, greeting } = await logIn(dialogue, target, login, watch);
          await checkServerKind(dialogue, target);
          await applySettings(dialogue, login.laterSettings ?? {});
          const answers: TextRow[] = [];
          for (const question of login.questions ?? []) answers.push(await tryAsking(dialogue, question));
          return new UpstreamConnection(target, key, socket, reader, greeting, answers);
        });
      } catch (error) {
        // pg_hba.conf may admit only the other kind of connection.
        const turnedAway = error instanceof UpstreamError && error.report.C === ConnectionState.invalidAuthorization;
        if (!mayRetry || !turnedAway || watch.challenged || (transport && !encrypted)) throw error;
        return attempt(encrypted ? undefined : tls, false);
      }
    };
    const eitherWillDo = tls !== undefined && tls.use !== 'require';
    return attempt(tls?.use === 'allow' ? undefined : tls, eitherWillDo).finally(() => clearTimeout(timer));
  }

  /** Logs in as the target's own user. Of `settings`, only `application_name` survives RESET. */
  static openOwn(target: Target, settings: Settings, signal?: AbortSignal): Promise<UpstreamConnection> {
    const { application_name = 'pacsql', ...laterSettings } = settings;
    return UpstreamConnection.open(target, {
      user: target.user,
      settings: { application_name: target.applicationName ?? application_name },
      laterSettings,
      authenticator: passwordAuthenticator(target.user, target.password),
      signal,
    });
  }

  get processId(): number {
    return this.key.processId;
  }

  /** Resolves once the server has taken the request, or cannot be reached: a cancel has no outcome to report. */
  async cancel(): Promise<void> {
    const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    try {
      const tls = this.socket instanceof TLSSocket ? this.target.tls : undefined;
      const dialogue = await openSocket(this.target, tls, signal);
      dialogue.socket.resume().write(serialize.cancel(this.key.processId | 0, this.key.secret.readInt32BE()));
      await guarded(dialogue.socket, signal, () => dialogue.event('end'));
      dialogue.socket.destroy();
    } catch {
      // A server that is down is running nothing.
    }
  }
}

async function nextMessage(dialogue: Dialogue): Promise<Buffer> {
  const message = await dialogue.read((reader) => reader.next(MAX_LOGIN_MESSAGE_BYTES));
  if (message[0] === Backend.errorResponse) throw new UpstreamError(decodeReport(message));
  return message;
}

async function logIn(
  dialogue: Dialogue,
  target: Target,
  { user, settings, authenticator }: UpstreamLogin,
  watch: LoginWatch,
): Promise<{ key: CancelKey; greeting: Buffer[] }> {
  const { socket } = dialogue;
  const { database, loginRules } = target;
  const greeting: Buffer[] = [];
  let key: CancelKey | undefined;
  socket.write(
    serialize.startup({ ...target.settings, ...settings, standard_conforming_strings: 'on', user, database }),
  );
  for (;;) {
    const message = await nextMessage(dialogue);
    const type = message[0];
    if (type === Backend.readyForQuery && key) {
      watch.onReady();
      return { key, greeting };
    }
    if (type === Backend.backendKeyData) key = decodeBackendKey(message);
    else if (type === Backend.parameterStatus || type === Backend.noticeResponse) greeting.push(message);
    else if (type === Backend.authentication) {
      const request = decodeAuthentication(message);
      watch.onRequest(request);
      const tls = socket instanceof TLSSocket ? socket : undefined;
      const answer = await authenticator(request, tls, loginRules.channelBinding);
      if (!answer) continue;
      watch.onAnswer(request, answer);
      socket.write(answer);
    } else throw protocolViolation('the database server sent an unexpected message during login');
  }
}

/** The first row of a query, as text. */
async function ask(dialogue: Dialogue, sql: string): Promise<TextRow> {
  dialogue.socket.write(serialize.query(sql));
  let row: TextRow | undefined;
  for (;;) {
    const message = await nextMessage(dialogue);
    if (message[0] === Backend.readyForQuery) return row ?? [];
    if (message[0] === Backend.dataRow)
      row ??= new DataRowReader()
        .read(message)
        .fields()
        .map((value) => value?.toString());
  }
}

/** The client's own statement_timeout is lifted, and can only strike before that. */
async function tryAsking(dialogue: Dialogue, sql: string): Promise<TextRow> {
  try {
    return await ask(dialogue, `SET LOCAL statement_timeout = 0; ${sql}`);
  } catch (error) {
    if (!(error instanceof UpstreamError) || isFatal(error.report)) throw error;
    while ((await nextMessage(dialogue))[0] !== Backend.readyForQuery);
    return error.report.C === SqlState.queryCanceled ? tryAsking(dialogue, sql) : [];
  }
}

async function checkServerKind(dialogue: Dialogue, { serverKind }: Target): Promise<void> {
  if (serverKind === 'any' || serverKind === 'prefer-standby') return;
  const [standby, readOnly] = await ask(
    dialogue,
    "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')",
  );
  const kinds = [standby === 't' ? 'standby' : 'primary', readOnly === 'on' ? 'read-only' : 'read-write'];
  if (kinds.includes(serverKind)) return;
  throw unreachableServer(`It is a ${kinds.toReversed().join(' ')}, and target_session_attrs asks for ${serverKind}.`);
}

async function applySettings(dialogue: Dialogue, settings: Settings): Promise<void> {
  const calls = Object.entries(settings).map(
    ([name, value]) => `pg_catalog.set_config(${quoteLiteral(name)}, ${quoteLiteral(value)}, false)`,
  );
  if (calls.length > 0) await ask(dialogue, `SELECT ${calls.join(', ')}`);
}
