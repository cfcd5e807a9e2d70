import type { Catalog, Relation } from '../../catalog/model.js';
import { quoteName, quoteQualified } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Oid } from '../../sql/values.js';
import type { Column, Scan } from '../plan/nodes.js';
import { memoized } from '../plan/traverse.js';
import { cannotGuard } from './tools.js';

const JOIN_AFTERWARDS = 'Aggregate the private rows in a subquery, and join it to the result.';

/** Foreign tables, and the tables that have one as a partition or child. */
const withForeignRows = memoized(({ relations }: Catalog): ReadonlySet<Oid> => {
  const found = new Set([...relations.values()].filter(({ kind }) => kind === 'foreign').map(({ oid }) => oid));
  for (const oid of found) for (const parent of relations.get(oid)?.parents ?? []) found.add(parent);
  return found;
});

/** Refuses a scan that would run anything but a plain read, since a private row can decide which rows it reads. */
export function checkScan({ relation, location }: Scan, columns: readonly Column[], catalog: Catalog): void {
  if (relation.kind === 'view') throw cannotGuard(`view "${relation.name}"`, location);
  const computed = relation.columns.find(
    ({ name, generated }) => generated?.virtual && columns.some((column) => column.name === name),
  );
  if (computed) throw cannotGuard(`generated column "${computed.name}"`, location);
  if (relation.exposure.kind === 'private') return;
  const refusal = (detail: string, hint: string): Refusal =>
    new Refusal(`cannot read "${relation.name}" together with private rows`, {
      sqlstate: SqlState.insufficientPrivilege,
      detail,
      hint,
      location,
    });
  if (relation.rowPolicies) {
    throw refusal(
      'It has row-level security, and private rows are read by a role to which your policies do not apply.',
      JOIN_AFTERWARDS,
    );
  }
  if (withForeignRows(catalog).has(relation.oid)) {
    throw refusal(
      'Its rows come from another server or a file, where an error would show which of them a private row asked for.',
      `${JOIN_AFTERWARDS} Or use a materialized view of it.`,
    );
  }
}

/** Fails with Postgres's own error unless the client may read these columns. */
export function readCheck(relation: Relation, columns: readonly { readonly name: string }[]): string {
  const list = columns.map(({ name }) => quoteName(name)).join(', ');
  return `(SELECT true FROM (SELECT ${list} FROM ${quoteQualified(relation)} LIMIT 0) readable)`;
}
