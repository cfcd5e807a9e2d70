import type pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';

/** The layout of the `pacsql` schema that this release reads and writes. */
export const FORMAT_VERSION = 1;

/** Throws if the schema was written by a later release. */
export async function isInstalled(client: pg.ClientBase): Promise<boolean> {
  const present = await client.query("SELECT WHERE pg_catalog.to_regclass('pacsql.format') IS NOT NULL");
  if (present.rowCount === 0) return false;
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
