import { sum } from '../../mechanisms/sums.js';
import { isPassedIn, isShortList } from '../guard/constants.js';
import { MAX_REPEATS, SHORT_LIST } from '../guard/limits.js';
import { isRegexCall } from '../guard/regex.js';
import { C_COLLATION, isRow, nth, ref, SINGLE_ROW } from '../plan/build.js';
import type { AggregateCall, Column, Expr, ExprOf, Plan, Typed } from '../plan/nodes.js';
import { columnsOf, columnsRead, isConstant, memoized, partsOf } from '../plan/traverse.js';
import { hasOneSpelling, isCitext, isFloat, isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import type { Dialect } from '../print/dialect.js';
import type { Operation } from '../print/spell.js';
import { comparing } from './containers.js';
import { costOf } from './operations.js';
import type { Ask } from './questions.js';
import { COPY, type Cost, largest, SCAN } from './rules.js';
import { isCollated, paddingIn, runIn, runOf, runOfText, storedRun, timeToCompare } from './runs.js';
import { Setup } from './setup.js';
import { hasFixedSize, ORDINARY_BYTES, ordinarySize, sizeOfType, writtenSize } from './sizes.js';

/** A public column whose type allows no more than this is not worth a scan. */
const SMALL_BYTES = 1024;
/** Each of a list's rows pays for this many items. That covers the longest list, even where the work is quadratic. */
const ITEMS_FOR_A_ROW = Math.ceil(Math.sqrt(MAX_REPEATS));
/** The same for a run, whose cost is covered for a unit with the square of this many rows. */
const ITEMS_IN_A_RUN = 8;

/** Microseconds for the SQL that restates a released cell, or a float or an interval that stands for many. */
const RESTATING = 0.5;

/** The cost of a value, with that of all it is made from. */
export interface Estimate extends Cost {
  /** Its texts come from stored rows and ASCII literals alone. */
  readonly isPlain?: boolean;
  /** The bytes of its longest run of symbols, if that is less than its size. */
  readonly run?: number;
  /** How many operations its SQL holds. */
  readonly operations?: number;
}

export const timeOf = (estimates: readonly Estimate[]): number => sum(estimates.map(({ time }) => time));

/** Postgres writes a computed column out wherever it is used, so each use pays for it in full. */
export class Estimates {
  readonly setup: Setup;
  /** The dearest comparison by which an index could be searched. */
  perDescent = 0;
  dearest: { time: number; location?: number } = { time: 0 };
  private readonly origins = new Map<Column, Plan>();
  private readonly known = new Map<Expr | Column, Estimate>();
  private readonly listItems: number;

  /** `timeOfPlan` gives the time for one row of a subquery. */
  constructor(
    operators: readonly Plan[],
    private readonly copies: Dialect['copies'],
    private readonly ask: Ask,
    private readonly timeOfPlan: (plan: Plan) => number,
  ) {
    this.setup = new Setup(ask);
    // Public rows can fill a list, or have it read again and again, without paying their share.
    const isPublic = (plan: Plan): boolean =>
      plan.kind === 'scan' ? plan.relation.exposure.kind !== 'private' : /^(values|functions|measure)$/.test(plan.kind);
    this.listItems = operators.some(isPublic) ? MAX_REPEATS : ITEMS_FOR_A_ROW;
    for (const operator of operators) for (const column of columnsOf(operator)) this.origins.set(column, operator);
  }

  isStored(column: Column): boolean {
    return this.origins.get(column)?.kind === 'scan';
  }

  /** It still reads some table or list once the planner has written its computed columns out. */
  varies(expr: Expr): boolean {
    return columnsRead(expr).some(this.columnVaries);
  }

  private readonly columnVaries = memoized((column: Column): boolean => {
    const origin = this.origins.get(column) as Plan;
    if (origin.kind === 'setOperation')
      return origin.arms.every(({ columns }) => this.columnVaries(nth(columns, origin.columns.indexOf(column))));
    if (origin.kind === 'values')
      return origin.rows.length > 1 || this.varies(nth(nth(origin.rows, 0), origin.columns.indexOf(column)));
    const definitions = origin.kind === 'extend' ? origin.definitions : origin.kind === 'aggregate' ? origin.keys : [];
    const definition = definitions.find((each) => each.column === column);
    return !definition || this.varies(definition.expr);
  });

  /** Of comparing each of some values once. */
  ordering(exprs: readonly Expr[]): number {
    const each = (expr: Expr): number => (isRow(expr) ? this.ordering(expr.args) : timeToCompare(this.run(expr)));
    return sum(exprs.filter((expr) => !isBytewise(expr)).map(each));
  }

  /** Of comparing each once in a sort, which an operator's own cost covers for a short value. */
  sorting(exprs: readonly Expr[]): number {
    return this.ordering(exprs) + this.sortingBytes(exprs);
  }

  /** The same where no collation is used. */
  sortingBytes(exprs: readonly Expr[]): number {
    const beyondShort = (expr: Expr): number =>
      comparing(expr.type, { orders: true }) * Math.max(0, this.expr(expr).size - 4 * ORDINARY_BYTES);
    return sum(exprs.map(beyondShort));
  }

  /** No index holds a constant, or what an aggregate makes. */
  private mayBeIndexed(expr: Expr): boolean {
    const mayBeStored = (column: Column): boolean => {
      const origin = this.origins.get(column);
      if (origin?.kind === 'aggregate') return origin.keys.some((key) => key.column === column);
      const definition = origin?.kind === 'extend' && origin.definitions.find((each) => each.column === column);
      return definition ? isConstant(definition.expr) || this.mayBeIndexed(definition.expr) : true;
    };
    return !isConstant(expr) && columnsRead(expr).every(mayBeStored);
  }

  /** Of comparing a value with one item of a list. */
  private orderingItem(list: Expr): number {
    if (list.kind === 'form' && list.form === 'array') return largest(list.args.map((item) => this.ordering([item])));
    if (!isPassedIn(list) || !/^_(text|varchar|bpchar|name|citext)$/.test(list.type.name))
      return /^_(int.|float.|numeric|date|time.*|uuid|bool)$/.test(list.type.name) ? 0 : this.ordering([list]);
    return timeToCompare(Number(this.ask('itemRun', SINGLE_ROW, list)));
  }

  private run(expr: Expr): number {
    return runIn(this.expr(expr), expr);
  }

  column(column: Column): Estimate {
    const estimate = this.known.get(column) ?? this.fromOrigin(column);
    this.known.set(column, estimate);
    return estimate;
  }

  expr(expr: Expr): Estimate {
    const estimate = this.known.get(expr) ?? this.fromParts(expr);
    this.known.set(expr, estimate);
    return estimate;
  }

  private fromOrigin(column: Column): Estimate {
    const origin = this.origins.get(column) as Plan;
    const widest = (estimates: readonly Estimate[], time = 0): Estimate => ({
      size: hasFixedSize(column) ? sizeOfType(column) : largest(estimates.map(({ size }) => size)),
      run: largest(estimates.map((each) => runIn(each, column))),
      time,
    });
    const lookedUp = (time = 0): Estimate => ({ size: this.sizeOf(origin, ref(column)), time });
    switch (origin.kind) {
      case 'scan': {
        if (origin.relation.exposure.kind === 'private')
          return { size: ordinarySize(column), run: storedRun(ordinarySize(column)), time: 0, isPlain: true };
        // The analyst did not write these texts, so a character is taken for a byte.
        const [length = Infinity] = isText(column.type) ? modifiersOf(column) : [];
        const { size } =
          sizeOfType(column) <= SMALL_BYTES ? { size: Math.min(length, sizeOfType(column)) } : lookedUp();
        return { size, run: storedRun(size), time: 0 };
      }
      case 'measure':
        return {
          ...lookedUp(isInteger(column.type) || isFloat(column.type) ? RESTATING / 10 : RESTATING),
          run: this.publicRun(origin, ref(column)),
        };
      case 'functions':
        return origin.calls.every(isConstant) ? lookedUp() : widest(origin.calls.map((call) => this.expr(call)));
      case 'values': {
        const cells = origin.rows.map((row) => this.expr(nth(row, origin.columns.indexOf(column))));
        // One row is written out like any computed column.
        return cells.length === 1 ? nth(cells, 0) : widest(cells);
      }
      case 'setOperation': {
        const arms = origin.arms.map((arm) => this.column(nth(arm.columns, origin.columns.indexOf(column))));
        const { size, run, time } = widest(arms, largest(arms.map((arm) => arm.time)));
        if (origin.operator === 'UNION ALL') return { size, run, time };
        return { size, run, time: repeatsOf(column) * time + restating(column, size) };
      }
      case 'window':
        return this.aggregated(column, origin.output.call);
      case 'extend':
        return this.expr(
          nth(
            origin.definitions.filter((each) => each.column === column),
            0,
          ).expr,
        );
      case 'aggregate': {
        const key = origin.keys.find((each) => each.column === column);
        if (!key)
          return this.aggregated(
            column,
            nth(
              origin.outputs.filter((each) => each.column === column),
              0,
            ).call,
          );
        // A condition on a key is moved below the grouping, and the key's SQL with it.
        const estimate = this.expr(key.expr);
        return { ...estimate, time: this.copies.keys.of(key.expr) * estimate.time + restating(column, estimate.size) };
      }
      default:
        throw new Error(`column ${column.name} has no origin`);
    }
  }

  private aggregated(column: Column, { routine, args, order }: AggregateCall): Estimate {
    const sizes = [...args, ...order.map(({ expr }) => expr)].map((arg) => this.expr(arg).size);
    // A condition on the result is moved into HAVING, and with it the SQL that turns a sum back into this type.
    const time = isFloat(column.type) || isType(column.type, 'interval') ? 4 * RESTATING : 0;
    if (hasFixedSize(column)) return { size: sizeOfType(column), time };
    const runs = [...args, ...order.map(({ expr }) => expr)].map((arg) => this.run(arg));
    if (/^(min|max|mode|lag|lead|.*_value|.*_disc)$/.test(routine.name))
      return { size: largest(sizes), run: largest(runs), time };
    if (isType(column.type, 'numeric')) return { size: 2 * largest(sizes) + 40, time };
    const size = this.listItems * (sum(sizes.slice(0, args.length)) + 3);
    const printed = args.map((arg, index) => nth(runs, index) + paddingIn(nth(sizes, index), arg));
    return { size, run: (this.listItems < MAX_REPEATS ? ITEMS_IN_A_RUN : MAX_REPEATS) * sum(printed), time };
  }

  private sizeOf(plan: Plan, expr: Expr): number {
    return hasFixedSize(expr) || (!isText(expr.type) && sizeOfType(expr) <= SMALL_BYTES)
      ? sizeOfType(expr)
      : Number(this.ask('size', plan, expr));
  }

  /** Of a public value. Any other type than text and jsonb can hold escapes, and so counts in full. */
  private publicRun(plan: Plan, expr: Expr): number | undefined {
    if (!isText(expr.type) && !isType(expr.type, 'jsonb')) return undefined;
    return expr.kind === 'literal' && isText(expr.type)
      ? runOfText(expr.text ?? '')
      : Number(this.ask('run', plan, expr));
  }

  private fromParts(expr: Expr): Estimate {
    if (expr.kind === 'column') return this.column(expr.column);
    if (isPassedIn(expr) || expr.kind === 'parameter' || expr.kind === 'ifNoised') {
      for (const part of partsOf(expr)) if (part.kind === 'collate') this.setup.load(part);
      const isPlain = expr.kind === 'literal' && isText(expr.type) && /^\p{ASCII}*$/u.test(expr.text ?? '');
      const size = writtenSize(expr) ?? this.sizeOf(SINGLE_ROW, expr);
      return { size, run: this.publicRun(SINGLE_ROW, expr), time: 0, isPlain };
    }
    return expr.kind === 'subquery' ? this.subquery(expr) : this.operation(expr);
  }

  private subquery(expr: ExprOf<'subquery'>): Estimate {
    const values = [...expr.args, ...expr.outputs.map((column) => ref(column))];
    const estimates = values.map((value) => this.expr(value));
    const compared = COPY * sum(estimates.map(({ size }) => size)) + this.ordering(values);
    const { size, run } =
      expr.test === 'scalar' ? this.column(nth(expr.outputs, 0)) : { size: sizeOfType(expr), run: undefined };
    return {
      size,
      run,
      time: 0.2 + timeOf(estimates) + compared + this.timeOfPlan(expr.plan),
    };
  }

  private operation(expr: Operation): Estimate {
    const args = expr.args.map((arg) => this.expr(arg));
    const sizes = args.map(({ size }) => size);
    const isPlain =
      expr.kind !== 'collate' && args.every((arg, index) => arg.isPlain ?? hasFixedSize(nth(expr.args, index)));
    let items = expr.kind === 'call' && expr.operator?.quantifier ? itemsIn(nth(expr.args, 1), nth(sizes, 1)) : 0;
    let crowding = 0;
    if (expr.kind === 'call' && mayBeHashed(expr)) {
      crowding = this.setup.hash(nth(expr.args, 1), nth(sizes, 1), items);
      if (isLookedUp(nth(expr.args, 0), nth(expr.args, 1))) {
        sizes[1] = Math.min(nth(sizes, 1), 8 * nth(sizes, 0));
        items = Math.min(items, SHORT_LIST);
      }
    }
    this.setup.load(expr);
    const regex = expr.kind === 'call' && isRegexCall(expr) ? this.setup.regex(expr) : undefined;
    const { size, time: linear } = costOf(expr, { sizes, isPlain, regex, items });
    const time = linear + crowding + this.collating(expr, items, sizes);
    const weight = time + (regex?.compile ?? 0) / 100;
    if (weight > this.dearest.time) this.dearest = { time: weight, location: expr.location };
    // Postgres writes out the body of a function in SQL, and these use an argument again.
    const inlined = expr.kind === 'call' && /^(overlaps|under)$/.test(expr.routine.name) ? 3 : 1;
    const below = sum(args.map((arg, index) => arg.time * this.copies.args.of(expr, index)));
    const operations = 1 + sum(args.map((arg, index) => (arg.operations ?? 0) * this.copies.args.of(expr, index)));
    const runs = expr.args.map((arg) => this.run(arg));
    return { size, run: runOf(expr, runs, sizes, size), time: time + inlined * below, isPlain, operations };
  }

  /** What an operation's comparisons can cost under a collation. */
  private collating(expr: Operation, items: number, sizes: readonly number[]): number {
    if (!comparesByCollation(expr)) return 0;
    if (expr.kind === 'form') return Math.max(1, expr.args.length - 1) * this.ordering(expr.args);
    const [first, second] = [nth(expr.args, 0), nth(expr.args, 1)];
    const isSought = expr.operator?.quantifier
      ? isConstant(second) && this.mayBeIndexed(first)
      : expr.args.some((arg) => this.mayBeIndexed(arg));
    if (expr.operator?.name === '=' && !isSought && !first.type.name.endsWith('jsonb')) return 0;
    const once = expr.operator?.quantifier
      ? this.ordering([first]) + this.orderingItem(second)
      : this.ordering(expr.args);
    this.perDescent = Math.max(this.perDescent, once);
    // Each item of one array may meet each of the other's.
    return once * Math.max(1, items, first.type.name === '_jsonb' ? largest(sizes) / 2 : 0);
  }
}

/** To spell equal values alike. */
function restating(typed: Typed, size: number): number {
  if (hasOneSpelling(typed)) return 0;
  return isType(typed.type, 'interval') ? 4 * RESTATING : 0.05 + (isCitext(typed.type) ? SCAN : COPY) * size;
}

/** The most times that the SQL which restates a value, or makes it a number, writes it out. */
export const repeatsOf = ({ type }: Typed): number => (isType(type, 'interval') ? 10 : isFloat(type) ? 2 : 1);

/** Each item takes a byte and a comma. */
const itemsIn = (list: Expr, size: number): number =>
  list.kind === 'form' && list.form === 'array' && list.args.every(({ type }) => type.element === 0)
    ? list.args.length
    : size / 2;

/** Postgres can hash the constant list of an IN or NOT IN. */
function mayBeHashed({ operator, args: [value, list] }: ExprOf<'call'>): boolean {
  if (!value || !list || !isPassedIn(list) || !operator?.quantifier) return false;
  const hashes = !isType(value.type, 'money', 'bit', 'varbit');
  return hashes && operator.name === (operator.quantifier === 'ANY' ? '=' : '<>');
}

/**
 * Whether a value meets only those items of a list that are about its own size. A long list of its own type is sure to
 * be hashed, but a `bpchar` equals items with any number of spaces after it.
 */
function isLookedUp(value: Expr, list: Expr): boolean {
  return !isShortList(list) && list.type.element === value.type.oid && !isType(value.type, 'bpchar');
}

const isBytewise = (expr: Expr): boolean =>
  !isCollated(expr) || (expr.kind === 'collate' && expr.collation.oid === C_COLLATION);

/** An index finds even an equal text by its order, and jsonb always compares its strings so. */
function comparesByCollation(expr: Operation): expr is ExprOf<'call' | 'form'> {
  const name = expr.kind === 'form' ? expr.form : expr.kind === 'call' && (expr.operator?.name ?? expr.routine.name);
  if (!name) return false;
  if (/^([<>]?=|[<>]|width_bucket|greatest|least)$/.test(name)) return true;
  const type = expr.args[0]?.type.name;
  if (/^(<>|nullif|is distinct from)$/.test(name)) return type === 'jsonb' || type === '_jsonb';
  return type === '_jsonb' && /^(@>|<@|&&|array_position|array_remove)$/.test(name);
}
