import { randomBytes, randomInt } from 'node:crypto';
import { serialize } from 'pg-protocol';
import type { Role } from '../catalog/model.js';
import { shownId } from '../gate/process-ids.js';
import { DEFAULTS_QUERY, objectionToDefaults } from '../gate/server-settings.js';
import { Refusal } from '../sql/refusal.js';
import { decodeParameterStatus, encodeAuthentication, encodeBackendKey, encodeNegotiation } from '../wire/backend.js';
import { UpstreamConnection } from '../wire/connection.js';
import { message } from '../wire/fields.js';
import { Authentication, Backend, ConnectionState, TransactionStatus } from '../wire/protocol.js';
import { hangUp, type Dialogue } from '../wire/socket.js';
import type { CancelKey, Startup } from '../wire/startup.js';
import type { Target } from '../wire/target.js';
import { admit } from './admission.js';
import { clientAuthenticator, type Peer } from './authentication.js';
import { logRefusedLogin } from './logging.js';
import type { Services } from './services.js';
import { PROTOCOL_OPTION_PREFIX, startupSettings, type StartupSettings } from './startup-settings.js';
import type { Survey } from './survey.js';

const NEWEST_MINOR_VERSION = 2;
const MAX_USER_BYTES = 63;

export interface Upstream extends Pick<Survey, 'userSuffix'> {
  readonly target: Target;
}

export interface LoginRequest {
  readonly client: Dialogue;
  readonly peer: Peer;
  readonly startup: Startup;
  readonly signal: AbortSignal;
}

export interface Login {
  readonly role: Role;
  readonly upstream: UpstreamConnection;
  /** The client's key. Its secret is the proxy's own, so that a cancel must come by way of the proxy. */
  readonly key: CancelKey;
  /** What to send the client once its session is ready. */
  readonly welcome: Buffer;
  readonly encoding: StartupSettings['encoding'];
}

/** Logs the client in upstream, as itself. */
export async function logIn(
  request: LoginRequest,
  { target, userSuffix }: Upstream,
  services: Services,
): Promise<Login> {
  const { client, peer, startup, signal } = request;
  const { parameters, minorVersion } = startup;
  const unknownOptions = [...parameters.keys()].filter((name) => name.startsWith(PROTOCOL_OPTION_PREFIX));
  if (minorVersion > NEWEST_MINOR_VERSION || unknownOptions.length > 0) {
    client.socket.write(encodeNegotiation(Math.min(minorVersion, NEWEST_MINOR_VERSION), unknownOptions));
  }
  const user = userOf(startup, userSuffix);
  const catalog = await services.catalog.fresh();
  // The proxy's own objections wait until the password is checked: before that they would tell which roles exist.
  let checked: ({ role: Role } & StartupSettings) | { objection: unknown };
  try {
    checkDatabase(parameters.get('database') || user, target);
    const role = admit(user, catalog);
    checked = { role, ...startupSettings(parameters, role) };
  } catch (objection) {
    checked = { objection };
  }
  const settings = 'settings' in checked ? checked.settings : {};
  const authenticator = clientAuthenticator(client, peer, user);
  const questions = 'role' in checked && !checked.role.admin ? [shownId(), DEFAULTS_QUERY] : [];
  const upstream = await UpstreamConnection.open(target, {
    user: user + userSuffix,
    settings,
    questions,
    authenticator,
    signal,
  });
  const accepted = encodeAuthentication(Authentication.ok);
  const [[shownProcessId] = [], defaults] = upstream.answers;
  const objection = isSessionOf(user, upstream) ? defaults && objectionToDefaults(defaults, user) : wrongSession(user);
  if (objection) checked = { objection };
  if ('objection' in checked) {
    upstream.socket.write(serialize.end());
    hangUp(upstream.socket);
    client.socket.write(accepted);
    if (catalog.roles.has(user)) await logRefusedLogin(services, user, checked.objection);
    throw checked.objection;
  }
  // Some tools give this id to pg_cancel_backend.
  const processId = checked.role.admin ? upstream.processId : Number(shownProcessId ?? randomInt(2, 2 ** 31));
  // Protocol 3.0 has room for four bytes of secret.
  const key = { processId, secret: randomBytes(minorVersion >= 2 ? 32 : 4) };
  const ready = message(Backend.readyForQuery, [Buffer.of(TransactionStatus.idle)]);
  return {
    role: checked.role,
    encoding: checked.encoding,
    upstream,
    key,
    welcome: Buffer.concat([accepted, ...upstream.greeting, encodeBackendKey(key), ready]),
  };
}

/** A pooler can be set to give every client the same role. */
function isSessionOf(user: string, { greeting }: UpstreamConnection): boolean {
  const statuses = new Map(greeting.filter(([type]) => type === Backend.parameterStatus).map(decodeParameterStatus));
  return (statuses.get('session_authorization') ?? user) === user;
}

function wrongSession(user: string): Refusal {
  return new Refusal(`the upstream server logged "${user}" in as another role`, {
    sqlstate: ConnectionState.invalidAuthorization,
    hint: 'A pooler between pacsql and PostgreSQL must keep each user name.',
  });
}

function userOf({ parameters }: Startup, suffix: string): string {
  const typed = parameters.get('user') ?? '';
  const user = suffix && typed.endsWith(suffix) ? typed.slice(0, -suffix.length) : typed;
  // Postgres would shorten a longer name, and log in another role than the one checked here.
  if (user !== '' && Buffer.byteLength(user) <= MAX_USER_BYTES) return user;
  throw new Refusal(`the startup packet must name a user, in at most ${MAX_USER_BYTES} bytes`, {
    sqlstate: ConnectionState.invalidAuthorization,
  });
}

function checkDatabase(database: string, target: Target): void {
  if (database === target.database) return;
  throw new Refusal(`database "${database}" is not served by this proxy`, {
    sqlstate: ConnectionState.unknownDatabase,
    hint: `Connect to the database "${target.database}".`,
  });
}
