import type { Catalog, Relation } from '../../catalog/model.js';
import type { Plan } from '../plan/nodes.js';
import { operatorsOf } from '../plan/traverse.js';
import { relationOf } from '../privacy/ownership.js';
import type { Extent, StageTable } from './model.js';

export function extentOf(measured: Plan, catalog: Catalog): Pick<Extent, 'tables' | 'hasArms'> {
  const operators = operatorsOf(measured, 'closed');
  const scanned = operators.flatMap((plan) => (plan.kind === 'scan' ? withAncestry(plan.relation, catalog) : []));
  return {
    tables: [...new Map(scanned.map((table) => [table.oid, table])).values()],
    hasArms: operators.some(({ kind }) => kind === 'setOperation'),
  };
}

/** A table, and those on its path to the unit's. */
function withAncestry({ oid, exposure, uniqueKeys }: Relation, catalog: Catalog): StageTable[] {
  if (exposure.kind !== 'private') return [{ oid }];
  const { owner, unitTable } = exposure.policy;
  const { columns } = owner;
  if (owner.kind === 'key') {
    const unique = uniqueKeys.some((key) => key.every((name) => columns.includes(name)));
    return [{ oid, owner: { kind: 'key', columns, unique } }];
  }
  return [
    { oid, owner: { kind: 'link', columns, parent: owner.parent, unitTable } },
    ...withAncestry(relationOf(catalog, owner.parent), catalog),
  ];
}
