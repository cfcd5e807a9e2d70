import type pg from 'pg';
import type { Relation } from '../catalog/model.js';
import { nameList } from '../catalog/names.js';
import type { Unit } from './units.js';

/** Enough to choose a mode by, and quick to count to. */
export const MOST_UNITS_COUNTED = 5_000_000;

/** Undefined if this login may not see every row. */
export async function countUnits(client: pg.ClientBase, { table, key }: Unit): Promise<number | undefined> {
  const units = `SELECT DISTINCT ${nameList(key)} FROM ${table.display} LIMIT ${MOST_UNITS_COUNTED}`;
  const { rows } = await client.query<{ total: number | null }>('SELECT pacsql.count_of($1)::int AS total', [units]);
  return rows[0]?.total ?? undefined;
}

export interface OwnerlessRows {
  readonly message: string;
  /** What each choice means. */
  readonly advice: string;
}

/** Undefined if no row's link is NULL. */
export async function ownerlessRows(
  client: pg.ClientBase,
  table: Relation,
  link: { readonly columns: readonly string[]; readonly nullsOwnUnit?: boolean },
): Promise<OwnerlessRows | undefined> {
  const values = [table.oid, link.columns, link.nullsOwnUnit ?? false];
  return (await client.query<OwnerlessRows>('SELECT * FROM pacsql.ownerless_rows($1::oid, $2, $3)', values)).rows[0];
}
