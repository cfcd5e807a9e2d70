import type { Node } from '@pgsql/types';
import type { Relation } from '../catalog/model.js';
import { quoteName } from '../sql/quote.js';
import { isBuiltIn, visible, type GateContext } from './model.js';
import { referencesOf } from './references.js';

function isPublicView(relation: Relation): boolean {
  return relation.kind === 'view' && relation.exposure.kind === 'public' && !isBuiltIn(relation);
}

/**
 * A view runs with its owner's rights, and can be redefined between a verdict and the statement's start. Parsing this
 * query locks the public views that an analyst's statement names, and those beneath them, until the transaction ends.
 * A verdict on them holds only under a catalog that was checked after that. Undefined if the statement names none.
 */
export function viewLockingQuery(statement: Node, { catalog, role }: GateContext): string | undefined {
  if (role.admin) return undefined;
  const names = referencesOf(statement)
    .relations.filter(({ schemaname, relname = '' }) =>
      visible(catalog.relationsByName.get(relname), schemaname, undefined).some(isPublicView),
    )
    .map(({ schemaname, relname = '' }) => [...(schemaname ? [schemaname] : []), relname].map(quoteName).join('.'));
  if (names.length === 0) return undefined;
  return `SELECT FROM ${[...new Set(names)].map((name, at) => `${name} v${at}`).join(', ')}`;
}
