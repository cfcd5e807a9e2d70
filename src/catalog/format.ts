import { readdirSync } from 'node:fs';
import type pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';

export const SQL_FOLDER = new URL('../../sql/', import.meta.url);

/** Paths under `SQL_FOLDER`. Migration n turns format n − 1 into format n. */
export const MIGRATIONS: readonly string[] = readdirSync(new URL('migrations', SQL_FOLDER))
  .filter((file) => file.endsWith('.sql'))
  .sort()
  .map((file, index) => {
    if (Number.parseInt(file, 10) === index + 1) return `migrations/${file}`;
    throw new Error(`sql/migrations holds ${file} where migration ${index + 1} belongs`);
  });

/** The layout of the `pacsql` schema that this release reads and writes. */
export const FORMAT = MIGRATIONS.length;

// Not to_regclass, which fails for a login that may not use the schema.
const FORMAT_TABLE = `
  SELECT pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AS readable
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE nspname = 'pacsql' AND relname = 'format'`;

/** 0 if pacsql is not installed. Throws if the schema is closed to this login, or was written by a later release. */
export async function storedFormat(client: pg.ClientBase): Promise<number> {
  const [table] = (await client.query<{ readable: boolean }>(FORMAT_TABLE)).rows;
  if (!table) return 0;
  if (!table.readable) {
    throw new Refusal('this login may not read the privacy policy', {
      sqlstate: SqlState.insufficientPrivilege,
      hint: 'Connect as a member of pacsql_admin or, to serve, with the URL that pacsql init prints.',
    });
  }
  const { rows } = await client.query<{ version: number }>('SELECT version FROM pacsql.format ORDER BY 1 DESC');
  const version = rows[0]?.version;
  if (version === undefined) {
    throw new Refusal('the pacsql schema does not say which format it has', {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      detail: 'The table pacsql.format is empty, as it is after a restore without data.',
      hint: 'Restore the data of the schema pacsql too. To start with no policy, drop that schema and run pacsql init.',
    });
  }
  if (version <= FORMAT) return version;
  throw new Refusal(`this pacsql is too old for the database, which has format version ${version}`, {
    sqlstate: SqlState.objectNotInPrerequisiteState,
    detail: `This release knows versions up to ${FORMAT}.`,
    hint: 'Upgrade pacsql to the release that last ran pacsql init, and restart the proxy.',
  });
}

/** In this release's format or an earlier one. */
export async function isInstalled(client: pg.ClientBase): Promise<boolean> {
  return (await storedFormat(client)) > 0;
}

export async function requireInstalled(client: pg.ClientBase): Promise<void> {
  const version = await storedFormat(client);
  if (version === FORMAT) return;
  if (version === 0) {
    throw new Refusal('pacsql is not installed in this database', {
      sqlstate: SqlState.objectNotInPrerequisiteState,
      hint: 'Run pacsql init first.',
    });
  }
  throw new Refusal(`this pacsql is too new for the database, which has format version ${version}`, {
    sqlstate: SqlState.objectNotInPrerequisiteState,
    detail: `This release needs version ${FORMAT}.`,
    hint: "Run this release's pacsql init, which upgrades the database and keeps the policy, budgets and releases.",
  });
}
