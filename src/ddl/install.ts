import pg from 'pg';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { requireDirect, withConnection } from './connect.js';
import { withCurrentSchema } from './migrate.js';
import { ensureGroups, ensureServiceLogin, grantReading, serviceLoginName } from './roles.js';

export interface InstallOptions {
  /** Receives what the DBA must know, one paragraph at a time. */
  readonly warn?: (message: string) => void;
  /** Gives the service login a new password. Proxies need the new URL for their next connection. */
  readonly rotatePassword?: boolean;
}

export const UPSTREAM_WARNING =
  "Upstream must admit analysts from the proxy's host only (pg_hba.conf, or a firewall). " +
  'An analyst who connects directly can read views, functions and activity counters that the proxy would stop.';

const OLDEST_SERVER = 140000;
const INVALID_PASSWORD = '28P01';

/** Creates or updates the `pacsql` schema and roles. Safe to repeat, also while proxies are running. */
export async function install(adminUrl: string, options: InstallOptions = {}): Promise<{ serviceUrl: string }> {
  const { warn = () => undefined, rotatePassword = false } = options;
  const url = parseUrl(adminUrl);

  const { database, login, readsAll } = await withConnection(adminUrl, async (client) => {
    await requireDirect(client);
    const database = await supportedDatabase(client);
    await client.query("SELECT pg_advisory_lock(hashtext('pacsql init'))");
    await ensureGroups(client);
    return withCurrentSchema(client, warn, async () => {
      const login = await ensureServiceLogin(client, serviceLoginName(database), rotatePassword);
      return { database, login, readsAll: await grantReading(client, login.name) };
    });
  });

  warn(UPSTREAM_WARNING);
  if (!readsAll) {
    warn(
      'This login may not grant pg_read_all_data, so the service login can read only the tables this login owns. ' +
        `For the rest, have a superuser run: GRANT pg_read_all_data TO ${quoteName(login.name)};`,
    );
  }
  const serviceUrl = withLogin(url, database, login.name, login.password);
  if (!(await rejectsPassword(serviceUrl))) return { serviceUrl };
  warn(`The password of ${login.name} was changed outside pacsql. Add it to the URL, or have init rotate it.`);
  return { serviceUrl: withLogin(url, database, login.name, '') };
}

function parseUrl(text: string): URL {
  // libpq allows a user with no host, which URL does not. The user is replaced anyway.
  const url = URL.parse(text.replace(/^(\w+:\/\/)[^/]*@(?=\/)/, '$1'));
  if (url && /^postgres(ql)?:$/.test(url.protocol)) return url;
  throw new Refusal('the upstream address is not a PostgreSQL URL', {
    sqlstate: SqlState.invalidParameterValue,
    hint: 'Write it as postgres://user:password@host:5432/database.',
  });
}

async function supportedDatabase(client: pg.ClientBase): Promise<string> {
  const { rows } = await client.query<{ name: string }>(
    "SELECT current_database() AS name WHERE current_setting('server_version_num')::int >= $1",
    [OLDEST_SERVER],
  );
  if (rows[0]) return rows[0].name;
  throw new Refusal('pacsql needs PostgreSQL 14 or later', { sqlstate: SqlState.featureNotSupported });
}

function withLogin(adminUrl: URL, database: string, user: string, password: string): string {
  const url = new URL(adminUrl);
  // The DBA's own credentials must not travel with the service URL.
  for (const name of ['user', 'password', 'sslcert', 'sslkey', 'sslpassword']) url.searchParams.delete(name);
  if (url.pathname.length <= 1) url.pathname = `/${encodeURIComponent(database)}`;
  if (url.host === '') {
    url.searchParams.set('user', user);
    if (password) url.searchParams.set('password', password);
  } else {
    url.username = user;
    url.password = password;
  }
  return url.href;
}

/** Any other failure is no news: upstream may well admit the service login from the proxy's host only. */
async function rejectsPassword(url: string): Promise<boolean> {
  try {
    return await withConnection(url, () => Promise.resolve(false));
  } catch (error) {
    return error instanceof pg.DatabaseError && error.code === INVALID_PASSWORD;
  }
}
