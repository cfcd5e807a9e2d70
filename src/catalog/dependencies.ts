import { parseStatements } from '../sql/parse.js';
import { Refusal } from '../sql/refusal.js';
import type { Oid } from '../sql/values.js';
import { isUnread } from './exposure.js';
import { FIRST_USER_OID } from './fingerprint.js';
import { allOf, mentionsIn, type Mentions } from './mentions.js';
import type { Catalog, Relation, Routine, Type } from './model.js';
import { isSystem } from './names.js';
import { groupBy, reach } from './rows.js';

/** A name as that of relations, or as that of types, functions and operators. */
type Key = `relation ${string}` | `word ${string}` | typeof EVERYTHING;

const EVERYTHING = 'everything';
/** Built-in functions that describe other objects. Their masks list every relation. */
const READS_CATALOG = /^(pg|has)_/;

const isUsers = ({ oid }: { readonly oid: Oid }): boolean => oid >= FIRST_USER_OID;

/** Part of it was locked when the catalog was read. */
export function isIncomplete(relation: Relation): boolean {
  return isUnread(relation) || relation.columns.some(({ generated }) => generated?.virtual && !generated.expression);
}

/**
 * Finds the objects on which the treatment of a statement can depend. Any new dependency is a change to an object
 * that is already among them, so while none of them changes, neither does the list.
 */
export class Dependencies {
  private readonly steps = new Map<Key, readonly Key[]>();
  private readonly children: ReadonlyMap<Oid, readonly { readonly child: Oid }[]>;
  private readonly linked: ReadonlyMap<Oid | undefined, readonly Oid[]>;
  private readonly ambient: readonly Key[];

  constructor(private readonly catalog: Catalog) {
    const { relations, declarations, casts, operatorsByName } = catalog;
    const edges = [...relations.values()].flatMap(({ oid, parents }) => parents.map((of) => ({ of, child: oid })));
    this.children = groupBy(edges, ({ of }) => of);
    const tableOf = new Map(declarations.map(({ id, relation }) => [id, relation]));
    this.linked = new Map(
      declarations.map(({ relation, clauses }) => [
        relation,
        clauses.flatMap(({ parent = 0 }) => tableOf.get(parent) ?? []),
      ]),
    );
    // Casts and operators run unnamed. Their own rows are always checked, but not what their functions refer to.
    const unnamed = [...casts.values(), ...[...operatorsByName.values()].flat()].flatMap(
      ({ routine }) => routine ?? [],
    );
    this.ambient = [...new Set(unnamed.filter(isUsers).flatMap((routine) => this.ofRoutine(routine)))];
  }

  /** Their names, or undefined if the statement can depend on anything in the catalog. */
  of(statement: Mentions): string[] | undefined {
    const keys = reach([...keysOf(statement), ...this.ambient], (key) => this.step(key));
    if (keys.has(EVERYTHING)) return undefined;
    const names = [...new Set([...keys].map((key) => key.slice(key.indexOf(' ') + 1)))];
    // Another encoding may have no way to write such a name, or may fold it by other rules.
    return this.catalog.serverEncoding !== 'UTF8' && /\P{ASCII}/u.test(names.join()) ? undefined : names;
  }

  private step(key: Key): readonly Key[] {
    let next = this.steps.get(key);
    if (next) return next;
    const name = key.slice(key.indexOf(' ') + 1);
    if (key.startsWith('word')) next = this.ofWord(name);
    else next = this.catalog.relationsByName.get(name)?.flatMap((relation) => this.ofRelation(relation)) ?? [];
    // Clients can make up names without end, and those lead nowhere.
    if (next.length > 0) this.steps.set(key, next);
    return next;
  }

  private ofRelation(relation: Relation): Key[] {
    const { oid, kind, columns, definition, exposure } = relation;
    // A sequence is as private as any table that uses it. A row policy runs with every right that its reader has.
    const isOpenEnded = kind === 'sequence' || (relation.rowPolicies !== undefined && exposure.kind === 'public');
    if (isSystem(relation) || isOpenEnded || isIncomplete(relation)) return [EVERYTHING];
    const related = [
      ...relation.parents,
      ...(this.children.get(oid) ?? []).map(({ child }) => child),
      ...relation.foreignKeys.map(({ parent }) => parent),
      ...(this.linked.get(oid) ?? []),
    ];
    return [
      ...related.flatMap((other) => this.catalog.relations.get(other) ?? []).map(({ name }): Key => `relation ${name}`),
      ...this.ofTypes(columns.map(({ type }) => type)),
      ...columns.flatMap(({ generated }) => (generated?.expression ? ofSql(`SELECT ${generated.expression}`) : [])),
      ...(definition === undefined ? [] : ofSql(definition)),
    ];
  }

  private ofWord(name: string): Key[] {
    const routines = this.catalog.functionsByName.get(name) ?? [];
    if (READS_CATALOG.test(name) && !routines.every(isUsers)) return [EVERYTHING];
    const types = this.catalog.typesByName.get(name) ?? [];
    return [
      ...routines.filter(isUsers).flatMap((routine) => this.ofRoutine(routine)),
      ...types.filter(isUsers).flatMap((type) => this.ofType(type)),
    ];
  }

  private ofRoutine({ argumentTypes, returnType, outputColumns, body }: Routine): Key[] {
    return [
      ...this.ofTypes([...argumentTypes, returnType, ...outputColumns.map(({ type }) => type)]),
      ...(body === undefined ? [] : ofSql(body.replace(/^RETURN /, 'SELECT '))),
    ];
  }

  private ofType({ base, element, array, rangeSubtype, fields = [], checks = [] }: Type): Key[] {
    return [
      ...this.ofTypes([base, element, array, rangeSubtype, ...fields]),
      ...checks.flatMap((check) => ofSql(`SELECT ${check}`)),
    ];
  }

  private ofTypes(oids: readonly Oid[]): Key[] {
    const types = oids.flatMap((oid) => this.catalog.types.get(oid) ?? []);
    return types.filter(isUsers).map(({ name }): Key => `word ${name}`);
  }
}

function keysOf({ relations, words }: Mentions): Key[] {
  return [...relations.map((name): Key => `relation ${name}`), ...words.map((name): Key => `word ${name}`)];
}

function ofSql(sql: string): Key[] {
  try {
    return keysOf(allOf(parseStatements(sql).map(({ node }) => mentionsIn(node))));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [EVERYTHING];
  }
}
