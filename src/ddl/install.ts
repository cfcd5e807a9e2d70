import pg from 'pg';
import { serviceLoginName } from '../catalog/names.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { withLogin } from '../wire/url.js';
import { requireDirect, withConnection } from './connect.js';
import { withCurrentSchema } from './migrate.js';
import {
  ensureGroups,
  ensureServiceLogin,
  grantReading,
  limitTemporarySpace,
  newPassword,
  regrantReleases,
  shareWithAdmins,
} from './roles.js';
import { prepareWorkers } from './workers.js';

export interface InstallOptions {
  /** Receives what the DBA must know, one paragraph at a time. */
  readonly warn?: (message: string) => void;
  /** Gives the service login a new password. Proxies need the new URL for their next connection. */
  readonly rotatePassword?: boolean;
  /** Gives it this password, so that every run prints the same URL. */
  readonly servicePassword?: string;
}

export const UPSTREAM_WARNING =
  "Upstream must admit analysts from the proxy's host only (pg_hba.conf, or a firewall). " +
  'An analyst who connects directly can read views, functions and activity counters that the proxy would stop.';

const ADMINS_ARE_MEMBERS =
  'Admins now count as members of pacsql_analyst and pacsql_service, in order to manage them. ' +
  'If pg_hba.conf rejects those groups, put a rule for +pacsql_admin above that one.';

const OLDEST_SERVER = 140000;
const INVALID_PASSWORD = '28P01';

const STORES_PASSWORD = `
  SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = 'pacsql' AND relname = 'service_login' AND has_table_privilege(c.oid, 'SELECT')`;

/**
 * Creates or updates the `pacsql` schema and roles. Safe to repeat, also while proxies are running. The URL holds a
 * password only if this run has set one, since the database does not keep it.
 */
export async function install(adminUrl: string, options: InstallOptions = {}): Promise<{ serviceUrl: string }> {
  const { warn = () => undefined } = options;
  const wanted = wantedPassword(options);

  const { database, login, suffix, stored, password } = await withConnection(adminUrl, async (client) => {
    await requireDirect(client);
    const database = await supportedDatabase(client);
    const login = serviceLoginName(database);
    await client.query("SELECT pg_advisory_lock(hashtext('pacsql init'))");
    await ensureGroups(client);
    const stored = await storedPassword(client, login);
    const { password, readsAll, unshared, lost, limited } = await withCurrentSchema(client, warn, async () => ({
      password: await ensureServiceLogin(client, login, wanted),
      readsAll: await grantReading(client, login),
      unshared: await shareWithAdmins(client, login),
      limited: await limitTemporarySpace(client, login),
      lost: await regrantReleases(client),
    }));
    warn(UPSTREAM_WARNING);
    if (!readsAll) {
      warn(
        'This login may not grant pg_read_all_data, so the service login can read only the tables this login owns. ' +
          `For the rest, have a superuser run: GRANT pg_read_all_data TO ${quoteName(login)};`,
      );
    }
    if (unshared.length > 0) {
      warn(
        'Admins may be unable to add analysts or to rotate the service password. ' +
          `Have a superuser, or whoever first ran init, run: ${unshared.join('; ')};`,
      );
    }
    if (!limited)
      warn(
        `Private queries have no limit on temporary space. Have a superuser run ALTER ROLE ${login} SET temp_file_limit = '10GB', or set it for the server.`,
      );
    await prepareWorkers(client, login, password, warn);
    if (lost > 0) warn('Analysts held grants before the restore that they lack now. pacsql check lists them.');
    if (stored !== undefined) warn(ADMINS_ARE_MEMBERS);
    return { database, login, suffix: await tenantSuffix(client), stored, password };
  });

  const urlWith = (secret: string): string => withLogin(adminUrl, database, login + suffix, secret);
  if (password !== undefined) return { serviceUrl: urlWith(password) };
  if (stored !== undefined && !(await rejectsPassword(urlWith(stored)))) {
    warn(
      'The database no longer keeps the service password, so save this URL: init cannot print it again. ' +
        'Earlier dumps hold the password. Run init with --rotate-password to make them harmless.',
    );
    return { serviceUrl: urlWith(stored) };
  }
  warn(
    `The password of ${login} is unchanged, and is not in this URL, since the database does not keep it. ` +
      'Go on using the URL that you have, or run init with --rotate-password or --service-password.',
  );
  return { serviceUrl: urlWith('') };
}

function wantedPassword({ rotatePassword, servicePassword }: InstallOptions): string | undefined {
  if (servicePassword === undefined) return rotatePassword ? newPassword() : undefined;
  if (servicePassword !== '' && !rotatePassword) return servicePassword;
  throw new Refusal(rotatePassword ? 'a given service password cannot be rotated' : 'the service password is empty', {
    sqlstate: SqlState.invalidParameterValue,
    hint: 'Give the password that it should have, or give none and let init make one.',
  });
}

/** Format 1 kept the password in a table, which the upgrade is about to drop. */
async function storedPassword(client: pg.ClientBase, login: string): Promise<string | undefined> {
  if ((await client.query(STORES_PASSWORD)).rowCount === 0) return undefined;
  const select = 'SELECT password FROM pacsql.service_login WHERE name = $1';
  return (await client.query<{ password: string }>(select, [login])).rows[0]?.password;
}

/** What a pooler took off the user name to route by, as Supavisor does with `.tenant`. */
async function tenantSuffix(client: pg.Client): Promise<string> {
  const { rows } = await client.query<{ suffix: string }>(
    "SELECT substr($1, length(session_user) + 1) AS suffix WHERE $1 ^@ (session_user || '.')",
    [client.user],
  );
  return rows[0]?.suffix ?? '';
}

async function supportedDatabase(client: pg.ClientBase): Promise<string> {
  const { rows } = await client.query<{ name: string }>(
    "SELECT current_database() AS name WHERE current_setting('server_version_num')::int >= $1",
    [OLDEST_SERVER],
  );
  if (rows[0]) return rows[0].name;
  throw new Refusal('pacsql needs PostgreSQL 14 or later', { sqlstate: SqlState.featureNotSupported });
}

/** Any other failure is no news: upstream may well admit the service login from the proxy's host only. */
async function rejectsPassword(url: string): Promise<boolean> {
  try {
    return await withConnection(url, () => Promise.resolve(false));
  } catch (error) {
    return error instanceof pg.DatabaseError && error.code === INVALID_PASSWORD;
  }
}
