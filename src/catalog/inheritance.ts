import type { Oid } from '../sql/values.js';
import type { RelationFacts } from './objects.js';
import { reach } from './rows.js';

/** A scan of a table reads its children too, which need not have its NOT NULL constraints. */
export function withChildrensNulls(relations: readonly RelationFacts[]): RelationFacts[] {
  const byOid = new Map(relations.map((relation) => [relation.oid, relation]));
  const parentsOf = ({ parents }: RelationFacts): RelationFacts[] => parents.flatMap((oid) => byOid.get(oid) ?? []);
  const nullable = new Map<Oid, Set<string>>();
  for (const child of relations.filter(({ parents }) => parents.length > 0)) {
    const names = child.columns.filter(({ notNull }) => !notNull).map(({ name }) => name);
    for (const { oid } of reach(parentsOf(child), parentsOf)) {
      const known = nullable.get(oid) ?? nullable.set(oid, new Set()).get(oid)!;
      for (const name of names) known.add(name);
    }
  }
  return relations.map((relation) => {
    const names = nullable.get(relation.oid);
    const columns = names && relation.columns.map((it) => (names.has(it.name) ? { ...it, notNull: false } : it));
    return columns ? { ...relation, columns } : relation;
  });
}
