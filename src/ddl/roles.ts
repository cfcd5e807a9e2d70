import { createHash, randomBytes } from 'node:crypto';
import pg from 'pg';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';

export const GROUPS = ['pacsql_admin', 'pacsql_analyst', 'pacsql_service'] as const;

export interface ServiceLogin {
  readonly name: string;
  readonly password: string;
}

/** Roles belong to the whole server, so each database gets a login of its own. */
export function serviceLoginName(database: string): string {
  const plain = /^[a-z0-9_]{1,48}$/.test(database);
  return `pacsql_service_${plain ? database : createHash('sha256').update(database).digest('hex').slice(0, 16)}`;
}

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
    for (const { name } of rows) await client.query(once(`CREATE ROLE ${name} NOLOGIN`));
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

/** Keeps the password that running proxies use, unless told to rotate it. */
export async function ensureServiceLogin(client: pg.ClientBase, name: string, rotate: boolean): Promise<ServiceLogin> {
  const { rows } = await client.query<{ password: string | null }>(
    'SELECT password FROM pg_roles LEFT JOIN pacsql.service_login ON name = rolname WHERE rolname = $1',
    [name],
  );
  const [existing] = rows;
  if (existing?.password && !rotate) return { name, password: existing.password };

  const password = randomBytes(24).toString('base64url');
  await client.query('DELETE FROM pacsql.service_login');
  await client.query('INSERT INTO pacsql.service_login VALUES ($1, $2)', [name, password]);
  if (!existing) await client.query(`CREATE ROLE ${quoteName(name)} LOGIN IN ROLE pacsql_service`);
  // The ledger's row locks rely on these, whatever the database's own defaults are.
  await client.query(`ALTER ROLE ${quoteName(name)} SET default_transaction_isolation = 'read committed'`);
  await client.query(`ALTER ROLE ${quoteName(name)} SET default_transaction_read_only = off`);
  // Read back on the server, so that the password is in no statement's text.
  await client.query(`DO $$ BEGIN
    EXECUTE (SELECT format('ALTER ROLE %I LOGIN PASSWORD %L', name, password) FROM pacsql.service_login);
  END $$`);
  return { name, password };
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
  await client.query('SAVEPOINT reading');
  try {
    await client.query(`GRANT pg_read_all_data TO ${grantee}`);
    return true;
  } catch (error) {
    if (!isDenied(error)) throw error;
    await client.query('ROLLBACK TO reading');
  }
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
