import type { Routine } from '../../catalog/model.js';
import { quoteName, quoteQualified } from '../../sql/quote.js';
import { Refusal } from '../../sql/refusal.js';
import { Constants, followsClock, isPassedIn } from '../guard/constants.js';
import { guardOperation } from '../guard/operations.js';
import { collationOf, literal, plain, ref } from '../plan/build.js';
import type { Column, Expr, ExprOf, Plan, Scan, Typed } from '../plan/nodes.js';
import { memoized, operatorsOf, outerColumns, partsOf, readsPrivateRows } from '../plan/traverse.js';
import { hasOneSpelling, isBuiltIn, isNumber, isText, isType, type Types } from '../plan/types.js';
import { typeSql } from '../plan/typmod.js';
import { numbered } from '../print/block.js';
import type { Dialect } from '../print/dialect.js';
import { Printer } from '../print/printer.js';
import { type Operation, operatorSql, spell } from '../print/spell.js';
import { typedValue } from '../print/value.js';
import { HOLE, type Term, type TermType } from './model.js';
import { holdsMeasure, type Lookup, type Rows } from './rows.js';

/** Thrown for what has no description. Such a stage is always measured. */
export class Indescribable extends Error {}

/** Of a plan's nodes, the properties that do not bear on its rows. */
const INCIDENTAL = new Set(['location', 'origin', 'authorized', 'nullsByDefault']);

const tableOf = ({ relation, only }: Scan): string => `${only ? 'ONLY ' : ''}${relation.display}`;
const isTime = ({ type }: Typed): boolean => type.category === 'D' || type.category === 'T';

/** For SQL that reads a relation. It needs no guard of its own, and has a hole for each argument in turn. */
function reading(sql: string | undefined): Pick<Term, 'sql' | 'guarded' | 'readsTables'> {
  const guarded = sql?.split(HOLE).flatMap((part, index) => (index === 0 ? [part] : [index - 1, part]));
  return { sql, guarded, readsTables: sql !== undefined };
}

function unlessRefused<Result>(print: () => Result): Result | undefined {
  try {
    return print();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Turns the expressions over one stage's rows into terms. */
export class Terms {
  /** Some term or relation rests on an earlier stage. */
  readsResults: boolean;
  private readonly resultColumns = new Map<Plan, Column[]>();
  private readonly roots = new Map<Plan, { term: Term; places: ReadonlyMap<Column, number> }>();
  /** Only spells them. The stage has listed its constants, and their checks, already. */
  private readonly constants = new Constants();
  private aliases = 0;

  constructor(
    private readonly rows: Rows,
    private readonly types: Types,
    /** A guarded one. */
    private readonly dialect: Dialect,
  ) {
    this.readsResults = rows.results.length > 0;
    const copies = new Map<string, number>();
    for (const root of rows.roots) {
      if (outerColumns(root).length > 0 || holdsMeasure(root)) throw new Indescribable();
      const { term, places } = this.rootTerm(root);
      copies.set(term.head, (copies.get(term.head) ?? 0) + 1);
      this.roots.set(root, { term: { ...term, head: `${copies.get(term.head)} ${term.head}` }, places });
    }
  }

  get source(): Term {
    const roots = [...this.roots.values()].map(({ term }) => term);
    return this.made(
      'rows',
      roots.toSorted((a, b) => (a.head < b.head ? -1 : 1)),
    );
  }

  /** The conditions, and one for each inner lookup that may find nothing. */
  get filters(): Term[] {
    const { rows, types } = this;
    const found = [...rows.lookups]
      .filter(([scan, lookup]) => lookup.isInner && !rows.alwaysFinds(scan, lookup, types.catalog))
      .map(([scan, lookup]) => this.lookedUp(scan, lookup));
    return [...found, ...rows.conditions.map(this.of)];
  }

  /** Ask once every term has been made. */
  get joined(): string[] {
    return this.rows.results.map((result, index) => {
      const select = this.publicSelect(result, this.resultColumns.get(result) ?? []);
      if (select === undefined) throw new Indescribable();
      return `(${select}) joined${index + 1}`;
    });
  }

  readonly of: (expr: Expr) => Term = memoized((expr: Expr): Term => {
    if (isPassedIn(expr)) return this.constant(expr);
    if (expr.kind === 'column') return this.column(expr.column);
    if (expr.kind === 'subquery') return this.subquery(expr);
    if (expr.kind === 'parameter' || expr.kind === 'ifNoised' || expr.kind === 'literal') throw new Indescribable();
    const holes = expr.args.map(() => HOLE);
    const sql = spell(expr, holes, true);
    const head = `${sql} ${expr.kind === 'call' ? this.signature(expr.routine) : ''} ${typeSql(expr)}`;
    const args = expr.args.map(this.of);
    const [name, type, reads] = [nameOf(expr), this.typeOf(expr), this.settingsRead(expr)];
    return { head, args, name, type, reads, sql, guarded: this.guarded(expr) };
  });

  /** A term that is only ever compared with others. */
  made(head: string, args: readonly Term[], more: Partial<Term> = {}): Term {
    return { head, args, type: this.typeOf(literal(this.types.bool, null)), ...more };
  }

  signature({ schema, name, argumentTypes }: Routine): string {
    return `${schema}.${name}(${argumentTypes.map((oid) => this.types.of(oid).name).join()})`;
  }

  private guarded(expr: Operation): Term['guarded'] {
    const holes = expr.args.map((arg, index) => typedValue(`${HOLE}${index}${HOLE}`, arg));
    const value = unlessRefused(() => guardOperation(expr, holes, this.constants, this.types));
    return value?.sql.split(HOLE).map((part, index) => (index % 2 === 0 ? part : Number(part)));
  }

  private typeOf(expr: Expr): TermType {
    const { type } = expr;
    const collation = this.types.catalog.collations.get(collationOf(expr));
    const collate = collation && collation.name !== 'default' ? ` COLLATE ${quoteQualified(collation)}` : '';
    return {
      name: isBuiltIn(type) ? type.name : quoteQualified(type),
      oid: type.oid,
      array: type.array,
      cast: `::${typeSql(expr)}${collate}`,
      isEnum: type.kind === 'e',
      hasOneSpelling: hasOneSpelling(expr),
    };
  }

  private settingsRead(expr: Expr): Term['reads'] {
    if (expr.kind === 'template') return 'locale';
    if (expr.kind !== 'call' && expr.kind !== 'cast') return undefined;
    const from = expr.args[0]?.type ?? expr.type;
    const cast = expr.kind === 'cast' ? this.types.cast(from, expr.type) : undefined;
    const routine = expr.kind === 'call' ? expr.routine : cast?.routine;
    if (routine?.volatility === 'v') throw new Indescribable();
    if (routine?.volatility === 'i' || cast?.method === 'b' || (!routine && from === expr.type)) return undefined;
    const takesUnit = /^(date_trunc|date_part|extract|timezone)$/.test(routine?.name ?? '');
    const isOnTimes = expr.args.every((arg) => isTime(arg) || (takesUnit && isText(arg.type)));
    const givesNoText = isTime(expr) || isNumber(expr.type) || isType(expr.type, 'bool');
    return routine && isBuiltIn(routine) && isOnTimes && givesNoText ? 'zone' : 'locale';
  }

  private constant(expr: Expr): Term {
    if (partsOf(expr).some((part) => part.kind === 'call' && part.routine.volatility === 'v'))
      throw new Indescribable();
    const elements = expr.kind === 'form' && expr.form === 'array' ? expr.args : [expr];
    const written = elements.flatMap((part) => (part.kind === 'literal' && part.text !== null ? [part] : []));
    const isLiteral = written.length === elements.length;
    // The text of '{a,b}' is no element's, and a modifier may round a value or cut it short.
    const isAsWritten = isLiteral && written.every(({ type, typmod }) => type.element === 0 && typmod === -1);
    return {
      head: `constant ${this.typeOf(expr).cast}`,
      args: [],
      type: this.typeOf(expr),
      sql: this.constants.sqlOf(expr),
      constant: {
        followsClock: followsClock(expr),
        isLiteral,
        literals: isAsWritten && expr.typmod === -1 ? written.map(({ text }) => text!) : undefined,
      },
    };
  }

  private readonly column: (column: Column) => Term = memoized((column: Column): Term => {
    const { rows } = this;
    const definition = rows.definitions.get(column);
    if (definition) return this.of(definition);
    const leaf = rows.leafOf(column);
    if (!leaf) throw new Indescribable();
    const lookup = leaf.kind === 'scan' && rows.lookups.get(leaf);
    if (lookup) return this.lookedUp(leaf, lookup, column);
    const type = this.typeOf(ref(column));
    const root = this.roots.get(leaf);
    if (root) {
      const place = root.term.place && { ...root.term.place, column: column.name };
      const head = `column ${place ? quoteName(column.name) : root.places.get(column)} ${type.cast}`;
      return { head, args: [root.term], type, place };
    }
    const read = [...(this.resultColumns.get(leaf) ?? []), column];
    this.resultColumns.set(leaf, read);
    const sql = `joined${rows.results.indexOf(leaf) + 1}.c${read.length}`;
    return { head: sql, args: [], type, ...reading(sql) };
  });

  /** A column of the row that a lookup finds or, without one, whether it finds a row. */
  private lookedUp(scan: Scan, { by, values }: Lookup, column?: Column): Term {
    const alias = `found${++this.aliases}`;
    const match = by.map((name) => `${alias}.${quoteName(name)} OPERATOR(pg_catalog.=) ${HOLE}`).join(' AND ');
    const from = `FROM ${scan.only ? 'ONLY ' : ''}${quoteQualified(scan.relation)} ${alias} WHERE ${match}`;
    const place = { table: tableOf(scan), by, column: column?.name };
    const isReadable = scan.relation.exposure.kind === 'public' && !scan.authorized;
    const args = values.map(this.of);
    const head = `lookup ${JSON.stringify(place)}`;
    if (!column)
      return this.made(head, args, { place, ...reading(isReadable ? `EXISTS (SELECT ${from})` : undefined) });
    const sql = `(SELECT ${alias}.${quoteName(column.name)}::${typeSql(column)} ${from})`;
    const type = this.typeOf(ref(column));
    return { head: `${head} ${type.cast}`, args, type, place, ...reading(isReadable ? sql : undefined) };
  }

  private subquery(expr: ExprOf<'subquery'>): Term {
    const { test, plan, outputs, comparison } = expr;
    const isResult = holdsMeasure(plan);
    this.readsResults ||= isResult;
    const select = test === 'ANY' ? this.publicSelect(plan, outputs) : undefined;
    if (isResult && select === undefined) throw new Indescribable();
    const rows = isResult ? this.made(`result ${select}`, []) : this.opaque(plan, outputs).term;
    const operator = comparison && operatorSql(comparison, true);
    return {
      head: `${test} ${operator} ${comparison && this.signature(comparison.routine)}`,
      args: [...expr.args.map(this.of), rows],
      type: this.typeOf(expr),
      reads: comparison && comparison.routine.volatility !== 'i' ? 'locale' : undefined,
      ...reading(select && `((${expr.args.map(() => HOLE).join(', ')}) ${operator} ANY (${select}))`),
    };
  }

  /** Undefined unless the client could run it by itself. */
  private publicSelect(plan: Plan, outputs: readonly Column[]): string | undefined {
    const isThroughView = operatorsOf(plan, 'closed').some((scan) => scan.kind === 'scan' && scan.authorized);
    if (isThroughView || readsPrivateRows(plan) || outerColumns(plan, outputs).length > 0) return undefined;
    const values = outputs.map((column) => ref(column));
    return unlessRefused(() =>
      new Printer(this.dialect).select(plan, values, (row) => numbered(values.map((value) => row.value(value)))),
    );
  }

  private rootTerm(root: Plan): ReturnType<Terms['opaque']> {
    if (root.kind !== 'scan') return this.opaque(root, []);
    return { term: this.made(`table ${tableOf(root)}`, [], { place: { table: tableOf(root) } }), places: new Map() };
  }

  /** Equal only for plans that are the same node for node. Its arguments are their constants and outer columns. */
  private opaque(plan: Plan, outputs: readonly Column[]): { term: Term; places: ReadonlyMap<Column, number> } {
    const outer = new Set(outerColumns(plan, outputs));
    const places = new Map<Column, number>();
    const args: Term[] = [];
    const reads = new Set<Term['reads']>();
    const head = JSON.stringify([plan, outputs], (key, value: unknown): unknown => {
      if (INCIDENTAL.has(key)) return undefined;
      if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
      if (key === 'type') return typeSql(plain(value as Typed['type']));
      if (key === 'relation') return undefined;
      if (key === 'routine') {
        if ((value as Routine).volatility !== 'i') reads.add('zone');
        return this.signature(value as Routine);
      }
      if ('id' in value) {
        const column = value as Column;
        if (outer.has(column)) return { outer: args.push(this.column(column)) };
        if (!places.has(column)) places.set(column, places.size);
        return places.get(column);
      }
      if ('relation' in value) {
        const scan = value as Scan;
        return { table: tableOf(scan), names: scan.columns.map(({ name }) => name), columns: scan.columns };
      }
      if (!('kind' in value && 'args' in value)) return value;
      const expr = value as Expr;
      if (isPassedIn(expr)) return { constant: args.push(this.constant(expr)) };
      reads.add(this.settingsRead(expr));
      return value;
    });
    const widest = (['locale', 'zone'] as const).find((each) => reads.has(each));
    return { term: this.made(head, args, { reads: widest }), places };
  }
}

function nameOf(expr: Expr): string | undefined {
  if (expr.kind === 'form') return expr.form;
  if (expr.kind === 'cast') return expr.typmod === -1 ? 'cast' : undefined;
  if (expr.kind !== 'call' || !isBuiltIn(expr.routine) || expr.names) return undefined;
  const { operator, routine } = expr;
  if (!operator) return routine.name;
  return isBuiltIn(operator) ? [operator.name, operator.quantifier].join(' ').trim() : undefined;
}
