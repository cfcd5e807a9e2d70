import { connect as connectTcp, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { parse } from 'pg-connection-string';
import { serialize } from 'pg-protocol';
import { Refusal, SqlState } from '../sql/refusal.js';
import { ALPN_PROTOCOL, ConnectionState, protocolViolation } from './protocol.js';
import { Dialogue, PeerClosed } from './socket.js';

export const CONNECT_TIMEOUT_MS = 10_000;

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** A server, and how to reach it. */
export interface Target {
  /** A host name, an address, or the directory of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string;
  readonly tls?: { readonly required: boolean; readonly direct: boolean; readonly options: ConnectionOptions };
}

function badUrl(detail: string): Refusal {
  return new Refusal('invalid database URL', {
    sqlstate: SqlState.invalidParameterValue,
    detail,
    hint: 'Write it as postgres://user:password@host:port/database?sslmode=verify-full.',
  });
}

/** Reads a URL as libpq does, with its meanings of `sslmode` and its commonest environment variables. */
export function parseTarget(url: string): Target {
  try {
    return readTarget(url);
  } catch (error) {
    throw error instanceof Refusal ? error : badUrl((error as Error).message);
  }
}

function readTarget(url: string): Target {
  if (!/^postgres(ql)?:\/\//.test(url)) throw badUrl('It does not start with postgres://.');
  const { env } = process;
  const query = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]);
  const mode = query.get('sslmode') ?? (query.get('ssl') === 'true' ? 'require' : (env.PGSSLMODE ?? 'prefer'));
  if (!SSL_MODES.includes(mode)) throw badUrl(`sslmode must be one of ${SSL_MODES.join(', ')}.`);
  const required = mode !== 'allow' && mode !== 'prefer';
  query.set('sslmode', mode === 'allow' ? 'prefer' : mode);
  query.delete('uselibpqcompat');
  if (query.get('sslrootcert') === 'system') query.delete('sslrootcert');

  const config = parse(`${url.replace(/\?.*/s, '')}?${query.toString()}`, { useLibpqCompat: true });
  const host = config.host || env.PGHOST || 'localhost';
  const user = config.user || env.PGUSER || env.USER;
  if (!user) throw badUrl('It names no user.');
  // The library leaves escaped punctuation in the path as it is.
  const database = query.get('dbname') ?? decodeURIComponent(/^[^/]*\/\/[^/?]*\/([^?]*)/.exec(url)?.[1] ?? '');
  const direct = config.sslnegotiation === 'direct';
  const options = config.ssl as ConnectionOptions;
  return {
    host,
    port: Number(config.port || env.PGPORT || 5432),
    database: database || env.PGDATABASE || user,
    user,
    password: config.password || env.PGPASSWORD || '',
    tls: mode === 'disable' || host.startsWith('/') ? undefined : { required, direct, options },
  };
}

/** Opens a connection, with TLS if the target asks for it, ready for a startup or cancel packet. */
export async function openSocket({ host, port, tls }: Target, signal: AbortSignal): Promise<Dialogue> {
  const socket = host.startsWith('/')
    ? connectTcp({ path: `${host}/.s.PGSQL.${port}` })
    : connectTcp({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 });
  const plain = new Dialogue(socket);
  return guarded(socket, signal, async () => {
    await plain.event('connect');
    if (!tls || !(tls.direct || (await offersTls(plain, tls.required)))) return plain;
    const servername = isIP(host) ? undefined : host;
    const secure = new Dialogue(
      connectTls({ ...tls.options, socket, host, servername, ALPNProtocols: [ALPN_PROTOCOL] }),
    );
    await secure.event('secureConnect');
    return secure;
  });
}

async function offersTls(dialogue: Dialogue, required: boolean): Promise<boolean> {
  dialogue.socket.write(serialize.requestSsl());
  // Anything after the one letter came in the clear, and must not pass for part of the encrypted stream.
  const answer = (await dialogue.chunk()).toString('latin1');
  if (answer === 'S') return true;
  if (answer !== 'N') throw protocolViolation('the database server gave an invalid answer to a request for TLS');
  if (required) throw unreachableServer('It does not offer TLS, which sslmode requires.');
  return false;
}

function unreachableServer(detail: string): Refusal {
  return new Refusal('cannot connect to the database server', { sqlstate: ConnectionState.failure, detail });
}

/** Runs a step of connecting. The socket is destroyed if the step fails or `signal` aborts meanwhile. */
export async function guarded<T>(socket: Duplex, signal: AbortSignal, step: () => Promise<T>): Promise<T> {
  const abort = (): void => void socket.destroy();
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();
  try {
    return await step();
  } catch (error) {
    socket.destroy();
    if (!(error instanceof PeerClosed)) throw error;
    // The code says what went wrong without telling a stranger the server's address.
    const code = (error.cause as NodeJS.ErrnoException | null)?.code;
    throw unreachableServer(signal.aborted ? 'It did not answer in time.' : `The connection ended (${code ?? 'EOF'}).`);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** Settings under which node-postgres reaches the server of a URL as libpq would. */
export async function pgConfig(url: string): Promise<ClientConfig> {
  const target = parseTarget(url);
  const { tls, ...address } = target;
  const config = { ...address, connectionTimeoutMillis: CONNECT_TIMEOUT_MS };
  if (!tls) return { ...config, ssl: false };
  if (tls.required) return { ...config, ssl: { ...tls.options, host: target.host } };
  // node-postgres cannot fall back to plain TCP, so find out first.
  const { socket } = await openSocket(target, AbortSignal.timeout(CONNECT_TIMEOUT_MS));
  socket.destroy();
  return { ...config, ssl: 'encrypted' in socket && { ...tls.options } };
}
