import pg from 'pg';
import { isInstalled } from '../catalog/format.js';
import { serviceLoginName } from '../catalog/names.js';
import { currentDatabase, requireDirect, withConnection } from '../ddl/connect.js';
import { GROUPS } from '../ddl/roles.js';
import { forgetPassword } from '../ddl/workers.js';
import { quoteName } from '../sql/quote.js';
import { Refusal } from '../sql/refusal.js';

const DEPENDENT_OBJECTS_EXIST = '2BP01';

const OUTSIDE_DEPENDENTS = `
  SELECT DISTINCT pg_describe_object(classid, objid, objsubid) AS name FROM pg_depend
  WHERE deptype = 'n' AND (pg_identify_object(refclassid, refobjid, 0)).schema = 'pacsql'
    AND (pg_identify_object_as_address(classid, objid, 0)).object_names[1] !~ '^pacsql([.]|$)'
  ORDER BY 1`;

const STAND_INS = 'SELECT relation::text AS name FROM pacsql.stand_in JOIN pg_class ON oid = relation ORDER BY 1';

const OTHER_DATABASES = `
  SELECT DISTINCT datname AS name FROM pg_shdepend JOIN pg_database d ON d.oid = dbid
  WHERE refobjid IN (SELECT oid FROM pg_roles WHERE rolname = ANY ($1)) AND datname <> current_database()
  ORDER BY 1`;

/**
 * Removes the policy, the ledger, the releases and the roles, and says what it did. No other object is dropped. The
 * groups stay while another database on the server uses them.
 */
export function uninstall(adminUrl: string): Promise<string[]> {
  return withConnection(adminUrl, async (client) => {
    await requireDirect(client);
    await client.query('BEGIN');
    const report = (await isInstalled(client)) ? await dropSchema(client) : ['The schema pacsql was not there.'];
    const login = serviceLoginName(await currentDatabase(client));
    await forgetPassword(client, login);
    report.push(...(await dropRoles(client, [login])));
    const others = await names(client, OTHER_DATABASES, [GROUPS]);
    if (others.length === 0) report.push(...(await dropRoles(client, GROUPS)));
    else report.push(`Kept ${GROUPS.join(', ')} and their grants: they are in use in ${others.join(', ')}.`);
    await client.query('COMMIT');
    return report;
  });
}

async function names(client: pg.ClientBase, query: string, values?: unknown[]): Promise<string[]> {
  return (await client.query<{ name: string }>(query, values)).rows.map(({ name }) => name);
}

async function dropSchema(client: pg.ClientBase): Promise<string[]> {
  const dependents = await names(client, OUTSIDE_DEPENDENTS);
  if (dependents.length > 0) {
    throw new Refusal('cannot uninstall because other objects depend on the schema pacsql', {
      sqlstate: DEPENDENT_OBJECTS_EXIST,
      detail: `They are: ${dependents.join('; ')}.`,
      hint: 'Drop or change them first.',
    });
  }
  const releases: string[] = [];
  for (const table of await names(client, STAND_INS)) {
    // A stand-in is empty. After a restore, the oid of one dropped by hand may belong to a real table.
    if ((await client.query(`SELECT FROM ${table} LIMIT 1`)).rowCount === 0) releases.push(table);
  }
  if (releases.length > 0) await client.query(`DROP TABLE ${releases.join(', ')}`);
  await client.query('DROP SCHEMA pacsql CASCADE');
  return [
    ...releases.map((name) => `Dropped the release ${name}.`),
    'Dropped the schema pacsql: policy, ledger and log.',
  ];
}

async function dropRoles(client: pg.ClientBase, wanted: readonly string[]): Promise<string[]> {
  const roles = await names(client, 'SELECT rolname AS name FROM pg_roles WHERE rolname = ANY ($1) ORDER BY 1', [
    wanted,
  ]);
  if (roles.length === 0) return [];
  const list = roles.map(quoteName).join(', ');
  await client.query('SAVEPOINT roles');
  try {
    // DROP OWNED needs the role's privileges. After REASSIGN it only revokes.
    const foreign = await names(
      client,
      "SELECT name FROM unnest($1::name[]) name WHERE NOT pg_has_role(name, 'USAGE')",
      [roles],
    );
    for (const role of foreign) await client.query(`GRANT ${quoteName(role)} TO CURRENT_USER`);
    // Citus 14.0 crashes the server if this says CURRENT_USER.
    const heir = (await names(client, 'SELECT quote_ident(current_user) AS name')).join();
    await client.query(`REASSIGN OWNED BY ${list} TO ${heir}; DROP OWNED BY ${list}; DROP ROLE ${list}`);
    return roles.map((role) => `Dropped the role ${role}.`);
  } catch (error) {
    if (!(error instanceof pg.DatabaseError)) throw error;
    await client.query('ROLLBACK TO roles');
    return [
      `Could not drop ${roles.join(', ')} (${error.message}). As a superuser, run: DROP OWNED BY ${list}; DROP ROLE ${list};`,
    ];
  }
}
