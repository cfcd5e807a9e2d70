import type pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';

/** The layout of the `pacsql` schema that this release reads and writes. */
const FORMAT_VERSION = 1;

// Not to_regclass, which fails for a login that may not use the schema.
const FORMAT_TABLE = `
  SELECT pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT') AS readable
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE nspname = 'pacsql' AND relname = 'format'`;

/** Throws if the schema is closed to this login, or was written by a later release. */
export async function isInstalled(client: pg.ClientBase): Promise<boolean> {
  const [format] = (await client.query<{ readable: boolean }>(FORMAT_TABLE)).rows;
  if (!format) return false;
  if (!format.readable) {
    throw new Refusal('this login may not read the privacy policy', {
      sqlstate: SqlState.insufficientPrivilege,
      hint: 'Connect as a member of pacsql_admin or, to serve, with the URL that pacsql init prints.',
    });
  }
  const { rows } = await client.query<{ version: number }>('SELECT version FROM pacsql.format');
  const newer = rows.find(({ version }) => version > FORMAT_VERSION);
  if (!newer) return true;
  throw new Refusal(`the pacsql schema has format version ${newer.version}`, {
    sqlstate: SqlState.objectNotInPrerequisiteState,
    detail: `This release of pacsql knows versions up to ${FORMAT_VERSION}.`,
    hint: 'Upgrade pacsql.',
  });
}

export async function requireInstalled(client: pg.ClientBase): Promise<void> {
  if (await isInstalled(client)) return;
  throw new Refusal('pacsql is not installed in this database', {
    sqlstate: SqlState.objectNotInPrerequisiteState,
    hint: 'Run pacsql init first.',
  });
}
