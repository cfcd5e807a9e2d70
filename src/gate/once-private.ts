/** A table that is public now still has the statistics, and in old snapshots the rows, from when it was private. */
import type { Node } from '@pgsql/types';
import { Dependencies } from '../catalog/dependencies.js';
import { mentionsIn } from '../catalog/mentions.js';
import type { Relation } from '../catalog/model.js';
import { type GateContext, type Mask, perCatalog } from './model.js';

const opened = perCatalog((catalog) => {
  const relations = [...catalog.relations.values()].filter((it) => it.wasPrivate && it.exposure.kind === 'public');
  return relations.length > 0 ? { relations, dependencies: new Dependencies(catalog) } : undefined;
});

/** Those that an analyst's statement may read, at any depth. */
function oncePrivateIn(statement: Node, { catalog, role }: GateContext): Relation[] {
  const found = role.admin ? undefined : opened(catalog);
  if (!found) return [];
  const names = found.dependencies.of(mentionsIn(statement));
  return found.relations.filter(({ name }) => names?.includes(name) ?? true);
}

/** Changes nothing, but that no form of EXPLAIN takes a masked statement. */
export function maskOncePrivate(statement: Node, context: GateContext): Mask[] {
  const [first] = oncePrivateIn(statement, context);
  if (!first) return [];
  const edits: Mask['edits'] = (tokens) => tokens.slice(-1).map(({ end }) => ({ start: end, end, text: ' ' }));
  return [{ hides: `${first.display}, which has held private rows`, edits }];
}

/** SQL that names one of them which is still private in the snapshot that it runs in. */
export function snapshotCheck(statement: Node, context: GateContext): string | undefined {
  const readsRows = ['SelectStmt', 'DeclareCursorStmt', 'CopyStmt'].some((kind) => kind in statement);
  const oids = readsRows ? oncePrivateIn(statement, context).map(({ oid }) => oid) : [];
  return oids.length > 0 ? `SELECT pacsql.still_private('{${oids.join()}}')` : undefined;
}
