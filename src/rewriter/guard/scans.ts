import type { Catalog, Relation } from '../../catalog/model.js';
import { quoteName, quoteQualified } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Column, Scan } from '../plan/nodes.js';
import { checkForeignParts, foreignParts } from './foreign.js';
import { cannotGuard } from './tools.js';

const JOIN_AFTERWARDS = 'Aggregate the private rows in a subquery, and join it to the result.';

/** Refuses a scan that would run anything but a plain read, since a private row can decide which rows it reads. */
export function checkScan(scan: Scan, columns: readonly Column[], catalog: Catalog): void {
  const { relation, location } = scan;
  if (relation.kind === 'view') throw cannotGuard(`view "${relation.name}"`, location);
  const computed = relation.columns.find(
    ({ name, generated }) => generated?.virtual && columns.some((column) => column.name === name),
  );
  if (computed) throw cannotGuard(`generated column "${computed.name}"`, location);
  if (relation.exposure.kind === 'private') return checkForeignParts(scan, catalog);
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
  if (foreignParts(relation, catalog).length > 0) {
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
