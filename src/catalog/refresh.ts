import type pg from 'pg';
import type { Oid } from '../sql/values.js';
import type { Type } from './model.js';
import { readObjectsOf, type Objects, type RelationFacts } from './objects.js';

/** Past this many names, reading everything is no slower. */
const MAX_CHANGED_NAMES = 2000;

/**
 * The user's objects, given those of an earlier catalog and the names whose fingerprints have changed since. No schema
 * may have been renamed. Relations and types can be many, so only those that may differ are read again: the changed
 * ones, and those whose description quotes other objects.
 */
export async function refreshObjects(
  client: pg.ClientBase,
  old: Objects,
  changed: ReadonlySet<string>,
): Promise<Objects> {
  if (changed.size > MAX_CHANGED_NAMES) return readObjectsOf(client, 'user');
  const oidsOf = (objects: readonly (RelationFacts | Type)[]): Set<Oid> =>
    new Set(objects.filter(({ name }) => changed.has(name)).map(({ oid }) => oid));
  const [changedRelations, changedTypes] = [oidsOf(old.relations), oidsOf(old.types)];
  const quotesOthers = ({ kind, columns, foreignKeys, rowPolicies }: RelationFacts): boolean =>
    ['view', 'materialized', 'sequence', 'foreign'].includes(kind) ||
    rowPolicies?.some(({ calls }) => calls.length > 0) ||
    columns.some(({ generated }) => generated?.virtual) ||
    foreignKeys.some(({ parent }) => changedRelations.has(parent));
  const namesOf = (objects: readonly { readonly name: string }[]): Set<string> =>
    new Set([...changed, ...objects.map(({ name }) => name)]);
  const relations = namesOf(old.relations.filter(quotesOthers));
  const types = namesOf(old.types.filter(({ checks, element }) => checks?.length || changedTypes.has(element)));

  const read = await readObjectsOf(client, 'user', { relations: [...relations], types: [...types] });
  return {
    ...read,
    relations: byOid([...old.relations.filter(({ name }) => !relations.has(name)), ...read.relations]),
    types: byOid([...old.types.filter(({ name }) => !types.has(name)), ...read.types]),
  };
}

function byOid<Item extends { readonly oid: Oid }>(items: Item[]): Item[] {
  return items.sort((a, b) => a.oid - b.oid);
}
