import type pg from 'pg';
import type { Catalog, Relation } from '../catalog/model.js';
import { reach } from '../catalog/rows.js';
import type { Oid } from '../sql/values.js';
import { columnsNamedAfter, isMarkedPublic, isUniqueOn, userTables } from './guesses.js';
import type { Unit } from './units.js';

export interface CandidateLink {
  readonly table: Relation;
  readonly columns: readonly string[];
  readonly parent: Relation;
  readonly references: readonly string[];
  readonly nullsOwnUnit?: boolean;
  /** `reverse`: the parent has a unique foreign key to this table, as a customer has to an address. */
  readonly basis: 'declared' | 'foreign key' | 'name' | 'reverse';
}

export interface LinkPlan {
  /** One for each table that reaches a unit, parents first. */
  readonly links: readonly CandidateLink[];
  /** Every link that a table could have to a private one. */
  readonly candidates: (table: Relation) => CandidateLink[];
  /** Why a link that would have been chosen cannot be declared. */
  readonly faults: ReadonlyMap<Relation, string>;
}

const LINK_FAULT = "SELECT message || '. ' || hint AS text FROM pacsql.link_faults($1, $2, $3, $4, $5) LIMIT 1";

/** Lower is better. A link that can be NULL leaves rows with no unit, and a guess may be wrong. */
function doubt({ table, columns, basis }: CandidateLink): number {
  const nullable = table.columns.some(({ name, notNull }) => !notNull && columns.includes(name));
  return { declared: -2, 'foreign key': 0, name: 2, reverse: 4 }[basis] + Number(nullable);
}

/** Grows the set of private tables outward from the units, always by the least doubtful links. */
export async function planLinks(client: pg.ClientBase, catalog: Catalog, units: readonly Unit[]): Promise<LinkPlan> {
  const keys = new Map(units.map(({ table, key }) => [table, key]));
  const tables = userTables(catalog).filter((table) => !isMarkedPublic(table, catalog));
  const into = new Map<Relation, CandidateLink[]>();
  const foreign = foreignKeyLinks(catalog);
  const admit = (parent: Relation): void => {
    const key = keys.get(parent) ?? parent.primaryKey;
    into.set(parent, [
      ...tables.flatMap((table) => declaredLink(table, parent)),
      ...foreign.filter((link) => link.parent === parent),
      ...tables.flatMap((table) => (table === parent ? [] : guessedLinks(table, parent, key, catalog))),
      ...foreign.filter((link) => link.table === parent).flatMap(reversed),
    ]);
  };
  for (const { table } of units) admit(table);

  const links: CandidateLink[] = [];
  const faults = new Map<Relation, string>();
  const tried = new Set<CandidateLink>();
  const isOpen = (link: CandidateLink): boolean => !tried.has(link) && !into.has(link.table);
  for (;;) {
    const open = [...into.values()].flat().filter((link) => isOpen(link) && tables.includes(link.table));
    const [link] = open.sort((a, b) => doubt(a) - doubt(b));
    if (!link) break;
    tried.add(link);
    const values = [link.table.oid, link.columns, link.parent.oid, link.references, keys.get(link.parent)];
    const [fault] = (await client.query<{ text: string }>(LINK_FAULT, values)).rows;
    if (fault) {
      faults.set(link.table, fault.text);
    } else {
      faults.delete(link.table);
      links.push(link);
      admit(link.table);
    }
  }
  return { links, faults, candidates: (table) => [...into.values()].flat().filter((link) => link.table === table) };
}

/** Keys that are declared on a partition or child count as its topmost table's. */
function foreignKeyLinks(catalog: Catalog): CandidateLink[] {
  const top = (oid: Oid): Relation | undefined =>
    catalog.relations.get([...reach([oid], (it) => catalog.relations.get(it)?.parents ?? [])].at(-1) ?? oid);
  return [...catalog.relations.values()].flatMap(({ oid, foreignKeys }) =>
    foreignKeys.flatMap(({ columns, parent: parentOid, references }) => {
      const [table, parent] = [top(oid), top(parentOid)];
      const fits = columns.every((column) => table?.columns.some(({ name }) => name === column));
      return table && parent && fits ? [{ table, columns, parent, references, basis: 'foreign key' as const }] : [];
    }),
  );
}

function declaredLink(table: Relation, parent: Relation): CandidateLink[] {
  const owner = table.exposure.kind === 'private' ? table.exposure.policy.owner : undefined;
  if (owner?.kind !== 'link' || owner.parent !== parent.oid) return [];
  const { columns, references, nullsOwnUnit } = owner;
  return [{ table, columns, parent, references, nullsOwnUnit, basis: 'declared' }];
}

function guessedLinks(
  table: Relation,
  parent: Relation,
  key: readonly string[] | undefined,
  catalog: Catalog,
): CandidateLink[] {
  if (key?.length !== 1 || key[0] === undefined) return [];
  const columns = columnsNamedAfter(table, parent, key[0], catalog);
  return columns.map((column) => ({ table, columns: [column], parent, references: key, basis: 'name' }));
}

function reversed({ table, columns, parent, references }: CandidateLink): CandidateLink[] {
  return isUniqueOn(table, columns)
    ? [{ table: parent, columns: references, parent: table, references: columns, basis: 'reverse' }]
    : [];
}
