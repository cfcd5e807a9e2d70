import { isIP } from 'node:net';
import { homedir, userInfo } from 'node:os';
import path from 'node:path';
import { readLoginRules, type LoginRules } from './login-rules.js';
import { ConnectionOptions } from './options.js';
import { findPassword } from './password-file.js';
import { readTlsOptions, type TlsOptions } from './tls-options.js';
import { badUrl } from './url.js';

export const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_SECONDS = 60;
/** Node's timers go no further. */
const MAX_SECONDS = 2_147_483;

const SERVER_KINDS = ['any', 'read-write', 'read-only', 'primary', 'standby', 'prefer-standby'] as const;

/** A server, and how to reach it. */
export interface Target {
  /** A host name, an address, or the directory of a Unix socket. A certificate must name it. */
  readonly host: string;
  /** Where to connect, if not to `host`. */
  readonly address?: string;
  readonly port: number;
  readonly database: string;
  readonly user: string;
  readonly password: string;
  readonly tls?: TlsOptions;
  readonly loginRules: LoginRules;
  /** `target_session_attrs`. */
  readonly serverKind: (typeof SERVER_KINDS)[number];
  /** For the startup packet of every connection. */
  readonly settings: Readonly<Record<string, string>>;
  /** For the connections that pacsql opens in its own name. */
  readonly applicationName?: string;
  readonly connectMs: number;
  /** Undefined for no keepalives. */
  readonly keepAliveMs?: number;
}

/** Reads a URL and the environment as libpq does, and refuses whatever in them cannot be honoured. */
export function parseTarget(url: string, env: NodeJS.ProcessEnv = process.env): Target {
  const options = new ConnectionOptions(url, env);
  const list = ['host', 'hostaddr', 'port'].find((name) => options.text(name)?.includes(','));
  if (list) throw badUrl(`${options.source(list)} is a list, and pacsql connects to one server.`, 'Name only one.');
  const address = options.text('hostaddr');
  if (address && !isIP(address)) throw badUrl(`${options.source('hostaddr')} must be an IP address.`);
  const host = options.text('host') ?? address ?? 'localhost';
  if (host.includes('@')) throw badUrl('Its host holds an @.', 'In a user name or password, write @ as %40.');
  const port = options.integer('port', 1, 65_535) ?? 5432;
  const user = options.text('user') ?? userInfo().username;
  const database = options.text('dbname') ?? user;

  const tls = readTlsOptions(options, !address && host.startsWith('/'));
  if (tls?.verify === 'host' && address && !options.text('host')) {
    throw badUrl('sslmode=verify-full needs a host to look for in the certificate.', 'Give host as well as hostaddr.');
  }
  const passwordFile = options.text('passfile') ?? path.join(env.HOME || homedir(), '.pgpass');
  const connectSeconds = options.integer('connect_timeout', -MAX_SECONDS, MAX_SECONDS) ?? CONNECT_TIMEOUT_MS / 1000;
  const idleSeconds = options.integer('keepalives_idle', 0, 32_767) || KEEP_ALIVE_SECONDS;
  return {
    host,
    address,
    port,
    database,
    user,
    password: options.text('password') ?? findPassword(passwordFile, [host, String(port), database, user]) ?? '',
    tls,
    loginRules: readLoginRules(options),
    serverKind: options.choice('target_session_attrs', SERVER_KINDS) ?? 'any',
    settings: options.settings(),
    applicationName: options.text('application_name') ?? options.text('fallback_application_name'),
    connectMs: 1000 * (connectSeconds > 0 ? connectSeconds : MAX_SECONDS),
    keepAliveMs: options.integer('keepalives', 0, 1) === 0 ? undefined : 1000 * idleSeconds,
  };
}
