import type { Catalog, Relation } from '../catalog/model.js';
import { displayName } from '../catalog/names.js';
import { denied } from '../gate/model.js';
import type { Query, Scan } from '../rewriter/plan/nodes.js';
import { liveColumns } from '../rewriter/plan/prune.js';
import { operatorsOf } from '../rewriter/plan/traverse.js';
import type { Oid } from '../sql/values.js';

/**
 * Refuses a query unless the role may aggregate every private table that it names, and every column of them that its
 * result depends on. Views are written out by now, and the links that lead to the unit are not yet followed.
 */
export function checkGrants(query: Query, catalog: Catalog, role: string): void {
  const scans = operatorsOf(query.plan).filter(
    (operator): operator is Scan => operator.kind === 'scan' && operator.relation.exposure.kind === 'private',
  );
  const { rights } = catalog;
  const limited = scans.filter(({ relation }) => !rights.meets(role, rights.toUse(relation, 'whole')));
  if (limited.length === 0) return;

  const live = liveColumns(query);
  for (const { relation, columns, location } of limited) {
    const { exposure } = relation;
    const declared = (exposure.kind === 'private' && catalog.relations.get(exposure.policy.declaredOn)) || relation;
    const refusal = (what: string, list: string): Error =>
      denied(
        `permission denied for ${what}`,
        `${displayName(role)} has not been granted AGGREGATE on it.`,
        `Ask the DBA to run: GRANT AGGREGATE ${list}ON ${declared.display} TO ${displayName(role)};`,
        location,
      );
    for (const table of [relation, declared]) checkSchema(table, catalog, role, location);
    if (!rights.meets(role, rights.toUse(relation, 'any'))) throw refusal(`table ${relation.name}`, '');
    const { name } =
      columns.find((it) => live.has(it) && !rights.meets(role, rights.toUse(relation, { column: it.name }))) ?? {};
    if (name !== undefined) throw refusal(`column "${name}" of table ${relation.name}`, `(${displayName(name)}) `);
  }
}

/** A private one of these tables that the role may not aggregate in whole. */
export function restrictedAmong(
  tables: readonly Oid[],
  role: string,
  { relations, rights }: Catalog,
): Relation | undefined {
  return tables
    .flatMap((oid) => relations.get(oid) ?? [])
    .find((table) => table.exposure.kind === 'private' && !rights.meets(role, rights.toUse(table, 'whole')));
}

export function checkSchema({ schema }: Relation, { rights }: Catalog, role: string, location?: number): void {
  if (rights.meets(role, rights.toEnter(schema))) return;
  throw denied(
    `permission denied for schema ${schema}`,
    'Aggregating a private table or view takes USAGE on its schema.',
    `Ask the DBA to run: GRANT USAGE ON SCHEMA ${displayName(schema)} TO ${displayName(role)};`,
    location,
  );
}
