import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';

export const GROUPS = ['pacsql_admin', 'pacsql_analyst', 'pacsql_service'] as const;

/** An init of another database on the same server may be doing the same thing at this moment. */
function once(statement: string): string {
  return `DO ${quoteLiteral(`BEGIN ${statement}; EXCEPTION WHEN duplicate_object OR unique_violation THEN END`)}`;
}

function isDenied(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && error.code === SqlState.insufficientPrivilege;
}

/** Creates the groups, and makes the DBA an admin. */
export async function ensureGroups(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query<{ name: string }>(
    'SELECT name FROM unnest($1::text[]) name WHERE to_regrole(name) IS NULL',
    [GROUPS],
  );
  try {
    for (const { name } of rows)
      await client.query(once(`CREATE ROLE ${name} NOLOGIN${name === 'pacsql_admin' ? ' NOINHERIT' : ''}`));
    const member = await client.query("SELECT WHERE pg_has_role('pacsql_admin', 'USAGE')");
    if (member.rowCount === 0) await client.query(once('GRANT pacsql_admin TO CURRENT_USER'));
  } catch (error) {
    if (!isDenied(error)) throw error;
    throw new Refusal('this login may not set up the pacsql roles', {
      sqlstate: SqlState.insufficientPrivilege,
      detail: error.message,
      hint: `Connect as a superuser, or as a role with CREATEROLE (and ADMIN OPTION on ${GROUPS.join(', ')}, if they exist).`,
    });
  }
}

/** It has a character of each class, as a provider's password policy may demand. */
export function newPassword(): string {
  for (;;) {
    const password = randomBytes(24).toString('base64url');
    if ([/[a-z]/, /[A-Z]/, /\d/, /[-_]/].every((kind) => kind.test(password))) return password;
  }
}

/** Gives the password that it set: `password`, or a new one for a new login. PostgreSQL alone keeps it. */
export async function ensureServiceLogin(
  client: pg.ClientBase,
  name: string,
  password: string | undefined,
): Promise<string | undefined> {
  const exists = (await client.query('SELECT FROM pg_roles WHERE rolname = $1', [name])).rowCount !== 0;
  if (exists && password === undefined) return undefined;
  password ??= newPassword();
  const login = quoteName(name);
  // As a parameter, the password is in no statement's text. A hash would not pass a provider's password policy.
  await client.query("SELECT set_config('pacsql.new_password', $1, true)", [password]);
  const setPassword = `${exists ? 'ALTER' : 'CREATE'} ROLE ${login} LOGIN PASSWORD `;
  try {
    await client.query(
      `DO ${quoteLiteral(`BEGIN EXECUTE ${quoteLiteral(setPassword)} || quote_literal(current_setting('pacsql.new_password')); END`)}`,
    );
  } catch (error) {
    if (!isDenied(error)) throw error;
    throw new Refusal(`this login may not set the password of ${name}`, {
      sqlstate: SqlState.insufficientPrivilege,
      detail: error.message,
      hint: 'Connect as a superuser, or as a member of pacsql_admin that has CREATEROLE.',
    });
  }
  // The ledger's row locks rely on these, whatever the database's own defaults are.
  await client.query(`ALTER ROLE ${login} SET default_transaction_isolation = 'read committed'`);
  await client.query(`ALTER ROLE ${login} SET default_transaction_read_only = off`);
  return password;
}

/** Runs a statement inside a transaction, and says whether this login was allowed to. */
export async function ifAllowed(client: pg.ClientBase, statement: string): Promise<boolean> {
  await client.query('SAVEPOINT attempt');
  try {
    await client.query(statement);
    return true;
  } catch (error) {
    if (!isDenied(error)) throw error;
    await client.query('ROLLBACK TO attempt');
    return false;
  }
}

const HAS_TEMP_LIMIT = `
  SELECT WHERE current_setting('temp_file_limit') <> '-1'
    OR EXISTS (SELECT FROM pg_roles, unnest(rolconfig) setting WHERE rolname = $1 AND setting ^@ 'temp_file_limit=')`;

/** Lets the proxy limit each query's temporary space, or else sets one limit. False if there is still none. */
export async function limitTemporarySpace(client: pg.ClientBase, login: string): Promise<boolean> {
  const holds = async (query: string, ...values: string[]): Promise<boolean> =>
    (await client.query(query, values)).rowCount !== 0;
  const maySet = (): Promise<boolean> =>
    holds("SELECT WHERE has_parameter_privilege($1::name, 'temp_file_limit', 'SET')", login);
  if (await holds("SELECT WHERE current_setting('server_version_num')::int >= 150000")) {
    if (!(await maySet())) await ifAllowed(client, once('GRANT SET ON PARAMETER temp_file_limit TO pacsql_service'));
    // A login that holds the right, but may not pass it on, got only a warning.
    if (await maySet()) return true;
  }
  if (await holds(HAS_TEMP_LIMIT, login)) return true;
  return ifAllowed(client, `ALTER ROLE ${quoteName(login)} SET temp_file_limit = '10GB'`);
}

const LOST_RELEASE_GRANTS = `
  SELECT statement FROM pacsql.lost_grants() JOIN pacsql.stand_in s ON s.relation = lost_grants.relation
  JOIN pg_class c ON c.oid = s.relation WHERE relacl IS NULL AND pacsql.stands(s.relation)`;

/** pacsql made the grants on releases, so it makes them again after a restore without any. Counts those still lost. */
export async function regrantReleases(client: pg.ClientBase): Promise<number> {
  const { rows } = await client.query<{ statement: string }>(LOST_RELEASE_GRANTS);
  for (const { statement } of rows) await ifAllowed(client, statement);
  await client.query('CALL pacsql.remember(true)');
  return (await client.query('SELECT FROM pacsql.lost_grants()')).rowCount ?? 0;
}

const UNSHARED = `
  SELECT 'ALTER ROLE pacsql_admin NOINHERIT' AS statement FROM pg_roles
  WHERE rolname = 'pacsql_admin' AND rolinherit AND current_setting('server_version_num')::int < 160000
  UNION ALL
  SELECT format('GRANT %I TO pacsql_admin WITH ADMIN OPTION', rolname)
    || CASE WHEN current_setting('server_version_num')::int < 160000 THEN '' ELSE ', INHERIT FALSE, SET FALSE' END
  FROM pg_roles r WHERE rolname IN ('pacsql_analyst', 'pacsql_service', $1) AND NOT EXISTS (
    SELECT FROM pg_auth_members WHERE roleid = r.oid AND member = 'pacsql_admin'::regrole AND admin_option)`;

/**
 * From PostgreSQL 16 on, only a role's creator may manage it, and after pg_upgrade nobody may. So the admins' group is
 * given that right, on any version, without the roles' privileges. Returns the statements that this login may not run.
 */
export async function shareWithAdmins(client: pg.ClientBase, login: string): Promise<string[]> {
  const left: string[] = [];
  for (const { statement } of (await client.query<{ statement: string }>(UNSHARED, [login])).rows) {
    if (left.length > 0 || !(await ifAllowed(client, once(statement)))) left.push(statement);
  }
  return left;
}

/**
 * From PostgreSQL 16 on, CREATEROLE alone cannot grant `pg_read_all_data`. The login then gets SELECT on what the DBA
 * owns, now and in future, and the result is false.
 */
export async function grantReading(client: pg.ClientBase, login: string): Promise<boolean> {
  const grantee = quoteName(login);
  const { rows: lacking } = await client.query<{ statement: string }>(
    `SELECT format('GRANT pacsql_service TO %I', $1::name) AS statement WHERE NOT pg_has_role($1, 'pacsql_service', 'USAGE')
     UNION ALL
     SELECT format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), $1)
     WHERE NOT has_database_privilege($1, current_database(), 'CONNECT')`,
    [login],
  );
  for (const { statement } of lacking) await client.query(statement);

  const held = await client.query("SELECT WHERE pg_has_role($1, 'pg_read_all_data', 'USAGE')", [login]);
  if (held.rowCount !== 0) return true;
  if (await ifAllowed(client, `GRANT pg_read_all_data TO ${grantee}`)) return true;
  const { rows: owned } = await client.query<{ privilege: string }>(`
    WITH schema AS (SELECT * FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'pacsql'))
    SELECT format('USAGE ON SCHEMA %I', nspname) AS privilege FROM schema WHERE pg_has_role(nspowner, 'USAGE')
    UNION ALL
    SELECT format('SELECT ON %s', c.oid::regclass) FROM pg_class c JOIN schema s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(s.oid, 'USAGE')`);
  for (const { privilege } of owned) await client.query(`GRANT ${privilege} TO ${grantee}`);
  await client.query(`ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${grantee}`);
  await client.query(`ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO ${grantee}`);
  return false;
}
