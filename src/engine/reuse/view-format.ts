/** What `pacsql.private_view` keeps of a view's cells. Later releases must be able to read it. */
import type { Catalog } from '../../catalog/model.js';
import type { ReleasedRows } from '../../measure/model.js';
import type { Oid } from '../../sql/values.js';
import { cellFrom } from '../released.js';
import { digest } from './labels.js';
import type { StoredStage } from './match.js';

export interface ViewLabels {
  readonly scopes: readonly string[];
  readonly stages: readonly StoredStage[];
  /** `policyOver` its sources. */
  readonly policy: string;
  /** What was paid for each stage. */
  readonly rho: number;
  /** The columns that its keys are made from. */
  readonly listed: readonly { readonly table: string; readonly column: string }[];
}

/** Keys are in Postgres's binary format, as base64. A cell is its value, standard error and interval. */
type EncodedRow = readonly [key: readonly (string | null)[], cells: readonly (readonly (number | null)[] | null)[]];

export interface ViewContent {
  readonly stages: readonly (readonly EncodedRow[])[];
  /** With APPEND BY: the periods that are closed, and what their rows were measured as. */
  readonly closed?: { readonly periods: readonly string[]; readonly layout: string; readonly meaning: string };
}

export function encodeRows(rows: ReleasedRows): EncodedRow[] {
  return rows.map(({ key, cells }) => [
    key.map((part) => part && part.toString('base64')),
    cells.map((cell) => cell && [cell.value, cell.stderr, cell.low, cell.high]),
  ]);
}

/** JSON has made each infinity null. */
export function decodeRows(rows: readonly EncodedRow[]): ReleasedRows {
  return rows.map(([key, cells]) => ({
    key: key.map((part) => (part === null ? null : Buffer.from(part, 'base64'))),
    cells: cells.map((cell) => cellFrom(cell ?? [])),
  }));
}

/** The table's name and how its rows lead to their unit. */
export function ownershipOf(table: Oid, catalog: Catalog): unknown {
  const { display, exposure } = catalog.relations.get(table) ?? {};
  if (exposure?.kind !== 'private') return [display, exposure?.kind];
  const { owner } = exposure.policy;
  const link = owner.kind === 'link' && [owner.references, owner.nullsOwnUnit, ownershipOf(owner.parent, catalog)];
  return [display, owner.columns, link];
}

/** Changes if one of the tables is renamed or replaced, or if its key, its links or its protected columns change. */
export function policyOver(tables: readonly Oid[], catalog: Catalog): string {
  const guarded = tables.map((table) => {
    const exposure = catalog.relations.get(table)?.exposure;
    return exposure?.kind === 'private' && [...exposure.policy.protectedColumns].sort();
  });
  return digest(
    tables.map((table) => ownershipOf(table, catalog)),
    guarded,
  );
}
