/**
 * A verdict is about what a statement names, and a migration can change that while the statement waits: for the
 * migration's own lock, or behind a `pg_sleep` of the analyst's. So a query that names the same relations is parsed
 * first. Its reply shows that nothing is ahead of the statement, and that they are locked until the transaction ends,
 * with those beneath views. The verdict holds only under a catalog that was checked after that.
 */
import type { Node, RangeVar } from '@pgsql/types';
import { mentionsIn, NO_MENTIONS } from '../catalog/mentions.js';
import type { Relation } from '../catalog/model.js';
import { quoteName } from '../sql/quote.js';
import { isBuiltIn, visible, type GateContext } from './model.js';
import { referencesOf } from './references.js';

/** The query to parse first, by the statement's verdict. */
export interface Locks {
  readonly ifPublic?: string;
  /** Only views, which run with their owners' rights. A lock on a table would keep a migration waiting for the padding. */
  readonly ifPrivate?: string;
}

const QUERIES = ['SelectStmt', 'ExplainStmt', 'DeclareCursorStmt', 'CopyStmt', 'ExecuteStmt'];

export function locksOf(statement: Node, { catalog, role }: GateContext): Locks {
  if (role.admin || !QUERIES.some((kind) => kind in statement) || mentionsIn(statement).key === NO_MENTIONS.key)
    return {};
  const naming = (test: (relation: Relation) => boolean): RangeVar[] =>
    referencesOf(statement).relations.filter(({ schemaname, relname = '' }) =>
      visible(catalog.relationsByName.get(relname), schemaname, undefined).some(test),
    );
  const views = naming((relation) => isLockable(relation) && relation.kind === 'view');
  return { ifPublic: queryOf(naming(isLockable)), ifPrivate: views.length > 0 ? queryOf(views) : undefined };
}

const isLockable = (relation: Relation): boolean => relation.exposure.kind === 'public' && !isBuiltIn(relation);

function queryOf(relations: readonly RangeVar[]): string {
  const names = relations.map(({ schemaname, relname = '' }) =>
    [...(schemaname ? [schemaname] : []), relname].map(quoteName).join('.'),
  );
  const sources = [...new Set(names)].map((name, at) => `${name} v${at}`);
  return sources.length > 0 ? `SELECT FROM ${sources.join(', ')}` : 'SELECT';
}
