import { readdir, readFile } from 'node:fs/promises';
import pg from 'pg';
import { isInstalled } from '../catalog/format.js';
import { quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { requireDirect, withConnection } from './connect.js';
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

const SCRIPT_FOLDER = new URL('../../sql/', import.meta.url);
/** Each part is `part.sql` followed by any `part_*.sql`. */
const PARTS = ['policy', 'ledger', 'release'];
const OLDEST_SERVER = 140000;
const INVALID_PASSWORD = '28P01';

/** A restore with --no-owner gives the schema to whoever ran it. Sequences and row types follow their tables. */
const RECLAIM = `
  SELECT format('ALTER %s %s OWNER TO pacsql_admin', kind, name) AS sql FROM (
    SELECT 'SCHEMA', nspname::text, oid, nspowner FROM pg_namespace
    UNION ALL
    SELECT CASE relkind WHEN 'c' THEN 'TYPE' ELSE 'TABLE' END, oid::regclass::text, relnamespace, relowner
    FROM pg_class WHERE relkind IN ('r', 'v', 'c')
    UNION ALL
    SELECT 'TYPE', oid::regtype::text, typnamespace, typowner FROM pg_type WHERE typtype IN ('d', 'e')
    UNION ALL
    SELECT 'ROUTINE', oid::regprocedure::text, pronamespace, proowner FROM pg_proc
  ) object (kind, name, schema, owner)
  WHERE schema = 'pacsql'::regnamespace AND owner <> 'pacsql_admin'::regrole
  ORDER BY kind <> 'SCHEMA'`;

/** Creates or updates the `pacsql` schema and roles. Safe to repeat, also while proxies are running. */
export async function install(adminUrl: string, options: InstallOptions = {}): Promise<{ serviceUrl: string }> {
  const { warn = () => undefined, rotatePassword = false } = options;
  const url = parseUrl(adminUrl);
  const scripts = await readScripts();

  const { database, login, readsAll } = await withConnection(adminUrl, async (client) => {
    await requireDirect(client);
    const database = await supportedDatabase(client);
    await client.query("SELECT pg_advisory_lock(hashtext('pacsql init'))");
    await ensureGroups(client);
    await client.query('BEGIN');
    if (!(await isInstalled(client))) await client.query('CREATE SCHEMA pacsql AUTHORIZATION pacsql_admin');
    // The group owns everything, so that any admin can repeat this and no function runs as a superuser.
    for (const { sql } of (await client.query<{ sql: string }>(RECLAIM)).rows) await client.query(sql);
    await client.query('SET LOCAL ROLE pacsql_admin');
    for (const script of scripts) await client.query(script);
    await client.query('CALL pacsql.remember(true); SET LOCAL ROLE NONE');
    const login = await ensureServiceLogin(client, serviceLoginName(database), rotatePassword);
    const readsAll = await grantReading(client, login.name);
    await client.query('COMMIT');
    return { database, login, readsAll };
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

async function readScripts(): Promise<string[]> {
  const files = (await readdir(SCRIPT_FOLDER)).filter((file) => file.endsWith('.sql')).sort();
  const ordered = PARTS.flatMap((part) => files.filter((file) => file.startsWith(part)));
  return Promise.all(ordered.map((file) => readFile(new URL(file, SCRIPT_FOLDER), 'utf8')));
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
