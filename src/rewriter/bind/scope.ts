import type { ColumnRef, CommonTableExpr, Node, SelectStmt } from '@pgsql/types';
import type { Catalog, Relation, Routine, Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type {
  AggregateOutput,
  Column,
  Definition,
  Expr,
  NamedColumn,
  Query,
  Scan,
  WindowOutput,
} from '../plan/nodes.js';
import type { Types } from '../plan/types.js';
import { type Candidate, unknownColumn } from './unknown-column.js';

/** Says whether the client may run a function, or read a public view, on its own connection. Throws if not. */
export interface Vetting {
  routine(routine: Routine): void;
  /** Reading a value of a type from text runs the checks of any domain in it. */
  type(type: Type): void;
  /** A public view, or a public table with row policies. */
  publicQuery(relation: Relation): void;
  privateView(view: Relation): void;
  /** The whole statement, before any link is followed. */
  query(query: Query): void;
}

export interface BoundQuery extends Query {
  /** For an arm of a set operation: the outputs whose type the other arm decides. */
  readonly untyped?: readonly (Expr | undefined)[];
}

/** What is shared while one statement, or one view's definition, is bound. */
export interface Binder {
  readonly catalog: Catalog;
  readonly types: Types;
  readonly schemas: readonly string[];
  readonly vetting: Vetting;
  readonly hasWritten: boolean;
  /** Whether a private release may be scanned. The caller must then replace each such scan. */
  readonly readsReleases: boolean;
  readonly parameterTypes: (Type | undefined)[];
  /** Set inside a view, whose locations mean nothing to the client. */
  readonly view?: Relation;
  expr(node: Node, scope: Scope): Expr;
  query(select: SelectStmt, outer: Scope, options?: { readonly setArm: boolean }): BoundQuery;
  expandView(view: Relation): Query;
  /** The expression of a virtual generated column. */
  expandColumn(scan: Scan, column: Column): Expr;
}

/** One item of a FROM clause. */
export interface Source {
  readonly name?: string;
  readonly schema?: string;
  readonly fields: readonly NamedColumn[];
  /** For a function of one column: its name alone means that column. */
  readonly value?: Column;
  /** A column that is NULL only where an outer join has blanked the whole row. */
  readonly witness?: Column;
  /** False for the sides of a join, whose columns are found through the join unless they are qualified. */
  readonly unqualified: boolean;
}

/** Calls met in one SELECT's outputs, which become operators of their own. */
export interface Collected {
  readonly aggregates: AggregateOutput[];
  readonly windows: WindowOutput[];
  readonly setCalls: Definition[];
  readonly groupings: { readonly column: Column; readonly args: readonly Expr[] }[];
}

export type CallKind = 'aggregate' | 'window' | 'set-returning';

/** The rows of a recursive CTE so far, inside its own definition. */
export interface WorkTable {
  readonly workTable: Relation;
  readonly names: readonly string[];
}

export interface Scope {
  readonly binder: Binder;
  readonly outer?: Scope;
  readonly sources: readonly Source[];
  readonly ctes: ReadonlyMap<
    string,
    { readonly definition: CommonTableExpr; readonly scope: Scope | 'recursive' | WorkTable }
  >;
  readonly namedWindows: readonly Node[];
  readonly collected: Collected;
  /** The clause being bound, and the calls it may hold. */
  readonly clause: string;
  readonly allows: readonly CallKind[];
}

export function newScope(binder: Binder, outer?: Scope): Scope {
  return {
    binder,
    outer,
    sources: [],
    ctes: outer?.ctes ?? new Map(),
    namedWindows: [],
    collected: { aggregates: [], windows: [], setCalls: [], groupings: [] },
    clause: 'FROM',
    allows: [],
  };
}

export function inClause(scope: Scope, clause: string, ...allows: CallKind[]): Scope {
  return { ...scope, clause, allows };
}

export function locationOf(node: { readonly location?: number }, scope: Scope): number | undefined {
  return scope.binder.view || node.location === undefined || node.location < 0 ? undefined : node.location;
}

export function namesOf(nodes: readonly Node[] | undefined): string[] {
  return (nodes ?? []).map((node) => ('String' in node ? (node.String.sval ?? '') : '*'));
}

export function itemsOf(node: Node | undefined): Node[] {
  return node && 'List' in node ? (node.List.items ?? []) : [];
}

/** For the parts of a parse tree that the grammar always fills. */
export function required<T>(part: T | undefined): T {
  if (part === undefined) throw new Error('the parse tree lacks a required part');
  return part;
}

export function findSource(qualifier: readonly string[], scope: Scope, location?: number): Source {
  const [name, schema] = qualifier.toReversed();
  for (let level: Scope | undefined = scope; level; level = level.outer) {
    const matches = level.sources.filter((source) => source.name === name && (!schema || source.schema === schema));
    if (matches.length > 1) {
      throw new Refusal(`table reference "${name}" is ambiguous`, { sqlstate: SqlState.duplicateAlias, location });
    }
    if (matches[0]) return matches[0];
  }
  throw new Refusal(`missing FROM-clause entry for table "${name}"`, { sqlstate: SqlState.undefinedTable, location });
}

export function visibleFields(sources: readonly Source[]): NamedColumn[] {
  return sources.filter((source) => source.unqualified).flatMap((source) => source.fields);
}

export function fieldNamed(name: string, fields: readonly NamedColumn[], location?: number): Column | undefined {
  const matches = fields.filter((field) => field.name === name);
  if (matches.length > 1) {
    throw new Refusal(`column reference "${name}" is ambiguous`, { sqlstate: SqlState.ambiguousColumn, location });
  }
  return matches[0]?.column;
}

export function findColumn(reference: ColumnRef, scope: Scope): Column {
  const location = locationOf(reference, scope);
  const names = namesOf(reference.fields);
  const name = required(names.at(-1));
  let isWholeRow = 'A_Star' in required(reference.fields?.at(-1));
  if (names.length > 1) {
    const column = fieldNamed(name, findSource(names.slice(0, -1), scope, location).fields, location);
    if (column && !isWholeRow) return column;
  } else {
    for (let level: Scope | undefined = scope; level; level = level.outer) {
      const column = fieldNamed(name, visibleFields(level.sources), location);
      const source = level.sources.find((each) => each.name === name);
      const found = column ?? source?.value;
      if (found) return found;
      isWholeRow ||= source !== undefined;
    }
  }
  if (isWholeRow) throw unsupported('a whole-row reference', 'Name the columns you need.', location);
  throw unknownColumn(names, columnsInReach(scope), { location, hasWritten: scope.binder.hasWritten });
}

function columnsInReach({ sources, outer }: Scope): Candidate[] {
  const named = sources.filter(({ name }) => name !== undefined);
  const own = (named.length > 0 ? named : sources).flatMap(({ name: table, fields }) =>
    fields.map(({ name }) => ({ table, name })),
  );
  return [...own, ...(outer ? columnsInReach(outer) : [])];
}

/** For `count(t.*)`: a column that is NULL exactly when the row is. */
export function rowWitness(reference: ColumnRef, scope: Scope): Column | undefined {
  const path = reference.fields ?? [];
  const isStar = path.length > 1 && 'A_Star' in required(path.at(-1));
  return isStar ? findSource(namesOf(path.slice(0, -1)), scope, locationOf(reference, scope)).witness : undefined;
}

export function unsupported(what: string, hint: string, location?: number): Refusal {
  return new Refusal(`${what} is not supported in a query on private tables`, {
    sqlstate: SqlState.featureNotSupported,
    hint,
    location,
  });
}
