import type { Catalog, Relation } from '../../catalog/model.js';
import type { Measurement } from '../../measure/model.js';
import { overlaps } from '../../measure/probes/probe.js';
import { quoteQualified } from '../../sql/quote.js';
import type { Plan } from '../plan/nodes.js';
import { operatorsOf } from '../plan/traverse.js';
import { relationOf } from '../privacy/ownership.js';
import type { Extent, StageTable } from './model.js';

export function extentOf(measured: Plan, catalog: Catalog): Pick<Extent, 'tables' | 'hasArms' | 'longestValues'> {
  const operators = operatorsOf(measured, 'closed');
  const scanned = operators.flatMap((plan) => (plan.kind === 'scan' ? withAncestry(plan.relation, catalog) : []));
  return {
    tables: [...new Map(scanned.map((table) => [table.oid, table])).values()],
    hasArms: operators.some(({ kind }) => kind === 'setOperation'),
    longestValues: Math.max(0, ...operators.map((plan) => (plan.kind === 'values' ? plan.rows.length : 0))),
  };
}

/** Totals have a row for the size, one for the group and one for the cell. A search has one for each of a group's bins. */
const SENT_FOR_ONE_GROUP = { totals: 3, search: 64 };

export function mostSent(measurement: Measurement): number | undefined {
  const spreads = (kind: string): boolean =>
    !measurement.unit.oneRowEach && measurement.aggregates.some((aggregate) => aggregate.kind === kind);
  // The proxy draws noise for each distinct value that a unit makes heavy enough.
  if (overlaps(measurement) || spreads('countDistinct')) return undefined;
  return SENT_FOR_ONE_GROUP[spreads('quantile') ? 'search' : 'totals'];
}

/** A table, and those on its path to the unit's. */
function withAncestry(relation: Relation, catalog: Catalog): StageTable[] {
  const { oid, exposure, uniqueKeys } = relation;
  const name = quoteQualified(relation);
  if (exposure.kind !== 'private') return [{ oid, name }];
  const { owner, unitTable } = exposure.policy;
  const { columns } = owner;
  if (owner.kind === 'key') {
    const unique = uniqueKeys.some((key) => key.every((column) => columns.includes(column)));
    return [{ oid, name, owner: { kind: 'key', columns, unique } }];
  }
  const sharedBy = owner.shared ? owner.references : undefined;
  return [
    { oid, name, owner: { kind: 'link', columns, parent: owner.parent, unitTable, sharedBy } },
    ...withAncestry(relationOf(catalog, owner.parent), catalog),
  ];
}
