import type { Relation, Type } from '../../catalog/model.js';
import type { Oid } from '../../sql/values.js';
import type { Column, Definition, Expr, Form, Plan, Scan, Typed } from './nodes.js';
import { isType, type Types } from './types.js';

export const DEFAULT_COLLATION = 100;
export const C_COLLATION = 950;
/** Stands for two different collations that met in one expression. */
export const MIXED_COLLATION = -1;

let columnsMade = 0;

export function newColumn(
  name: string,
  { type, typmod }: Typed,
  traits: { readonly collation?: Oid; readonly shows?: string } = {},
): Column {
  return { id: ++columnsMade, name, type, typmod, collation: traits.collation ?? 0, shows: traits.shows };
}

export const plain = (type: Type): Typed => ({ type, typmod: -1 });

export function ref(column: Column, location?: number): Expr {
  return { kind: 'column', column, type: column.type, typmod: column.typmod, args: [], location };
}

export function literal(type: Type, text: string | null, location?: number): Expr {
  return { kind: 'literal', text, ...plain(type), args: [], location };
}

export function form(name: Form, type: Type, args: readonly Expr[], location?: number): Expr {
  return { kind: 'form', form: name, ...plain(type), args, location };
}

export const isRow = (expr: Expr): boolean => expr.kind === 'form' && expr.form === 'row';

/** `sql` holds a `?` for each argument, and never any of the user's text. */
export function template(type: Type, sql: string, args: readonly Expr[]): Expr {
  return { kind: 'template', parts: sql.split('?'), ...plain(type), args };
}

export function firstArgument(expr: { readonly args: readonly Expr[] }): Expr {
  return nth(expr.args, 0);
}

/** For positions that the plan's own structure guarantees. */
export function nth<T>(items: readonly T[], index: number): T {
  const item = items[index];
  if (item === undefined) throw new RangeError(`no item ${index} in a list of ${items.length}`);
  return item;
}

/** The collation that Postgres would derive for a value made from these. */
export function mergeCollations(collations: readonly Oid[]): Oid {
  const special = new Set(collations.filter((oid) => oid !== 0 && oid !== DEFAULT_COLLATION));
  return special.size > 1 ? MIXED_COLLATION : ([...special][0] ?? 0);
}

/** That of a parameter, or of a value made from nothing collatable. */
export const naturalCollation = (type: Type): Oid => type.collation || DEFAULT_COLLATION;

export const isCollatable = (type: Type): boolean => type.collation !== 0;

/** A `name` is in "C" only if no part has a collation to pass on, not even the default one. */
export function derivedCollation(type: Type, parts: readonly Expr[]): Oid {
  if (!isCollatable(type)) return 0;
  const collations = parts.map(collationOf);
  const inherits = collations.some((oid) => oid !== 0) || parts.some((part) => isCollatable(part.type));
  return mergeCollations(inherits ? collations : [naturalCollation(type)]);
}

/** A guard's subquery can weaken a COLLATE clause, so here one overrides no other collation beside it. */
export function collationOf(expr: Expr): Oid {
  if (expr.kind === 'column') return expr.column.collation;
  if (expr.kind === 'collate') return expr.collation.oid;
  // Each element of an array is converted apart, and so becomes a name in "C".
  if (expr.kind === 'cast' && isType(expr.type, '_name')) {
    const list = firstArgument(expr);
    if (list.type.element !== 0 && list.type !== expr.type) return mergeCollations([collationOf(list), C_COLLATION]);
  }
  return derivedCollation(expr.type, expr.kind === 'subquery' ? expr.outputs.map((column) => ref(column)) : expr.args);
}

/** That of a COLLATE clause whose force reaches the value. */
export function explicitCollation(expr: Expr): Oid | undefined {
  if (expr.kind === 'collate') return expr.collation.oid;
  return isCollatable(expr.type) ? expr.args.map(explicitCollation).find(Boolean) : undefined;
}

/** The protected column whose values an expression shows. Whether one is NULL, or has a match, is not its value. */
export function shownBy(expr: Expr): string | undefined {
  if (expr.kind === 'column') return expr.column.shows;
  if (expr.kind === 'form' && (expr.form === 'is null' || expr.form === 'is not null')) return undefined;
  if (expr.kind === 'subquery') {
    return expr.test === 'scalar' || expr.test === 'array' ? expr.outputs[0]?.shows : undefined;
  }
  const shown = expr.args.map(shownBy);
  const isMatch = expr.kind === 'call' && ['=', '<>'].includes(expr.operator?.name ?? '') && !shown.includes(undefined);
  return isMatch ? undefined : shown.find((name) => name !== undefined);
}

export function define(name: string, expr: Expr): Definition {
  return { column: newColumn(name, expr, { collation: collationOf(expr), shows: shownBy(expr) }), expr };
}

export const SINGLE_ROW: Plan = { kind: 'values', columns: [], rows: [[]] };

export function extend(input: Plan, definitions: readonly Definition[]): Plan {
  return definitions.length === 0 ? input : { kind: 'extend', input, definitions };
}

export function filter(input: Plan, conjuncts: readonly Expr[]): Plan {
  return conjuncts.length === 0 ? input : { kind: 'filter', input, conjuncts };
}

/** Gives each expression a column; one that already is a column keeps it. */
export function project(input: Plan, exprs: readonly Expr[]): { plan: Plan; columns: Column[] } {
  const definitions: Definition[] = [];
  const columns = exprs.map((expr) => {
    if (expr.kind === 'column') return expr.column;
    const definition = define('?column?', expr);
    definitions.push(definition);
    return definition.column;
  });
  return { plan: extend(input, definitions), columns };
}

export function conjunctsOf(predicate: Expr): Expr[] {
  return predicate.kind === 'form' && predicate.form === 'and' ? predicate.args.flatMap(conjunctsOf) : [predicate];
}

/** A private table's scan also carries the row's address, for rows that no key identifies. */
export function scanOf(relation: Relation, types: Types, place: { only?: boolean; location?: number } = {}): Scan {
  const policy = relation.exposure.kind === 'private' ? relation.exposure.policy : undefined;
  const columns = relation.columns.map(({ name, type, typmod, collation }) =>
    newColumn(name, types.throughDomains(type, typmod), {
      collation,
      shows: policy?.protectedColumns.has(name) ? name : undefined,
    }),
  );
  if (policy) {
    columns.push(newColumn('tableoid', plain(types.named('oid'))), newColumn('ctid', plain(types.named('tid'))));
  }
  return { kind: 'scan', relation, columns, only: place.only ?? false, location: place.location };
}

export function columnNamed(scan: Scan, name: string): Column {
  return nth(
    scan.columns.filter((column) => column.name === name),
    0,
  );
}
