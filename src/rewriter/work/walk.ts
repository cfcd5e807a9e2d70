import { sum } from '../../mechanisms/sums.js';
import { makesList } from '../guard/lists.js';
import { ref } from '../plan/build.js';
import type { AggregateCall, Column, Expr, Plan } from '../plan/nodes.js';
import { columnsOf, isConstant, operatorsOf, outerColumns, ownExprs, partsOf } from '../plan/traverse.js';
import { isFloat, isType } from '../plan/types.js';
import type { Dialect } from '../print/dialect.js';
import { Estimates, repeatsOf, timeOf } from './estimates.js';
import { LONG_FRAME, passesOf } from './frames.js';
import type { Ask } from './questions.js';
import { COPY, largest } from './rules.js';
import { hasFixedSize, ORDINARY_BYTES } from './sizes.js';
import { columnsUsed } from './width.js';

/** The most time that a query's expressions can take, in microseconds, if its private values are of ordinary size. */
export interface RowCost {
  /** For one row, after joins have multiplied them. */
  readonly perRow: number;
  /** For each pair of rows in a partition, where a window's frame moves and has no small bound. */
  readonly perPair: number;
  /** For each search of an index that meets a key with the letters that it looks for. */
  readonly perDescent: number;
  /** The bytes of the longest list that a row is expanded by. */
  readonly listBytes: number;
  /** The bytes of one row's values that are sorted, hashed or stored. */
  readonly keptBytes: number;
  /** What Postgres sets up at the first row that needs it. */
  readonly once: number;
  /** Where the dearest operation stands in the statement. */
  readonly location?: number;
}

/** What a sort takes for a row, and how often it compares it. */
const SORT_STEP = 0.2;
const COMPARISONS = 20;
/** To start the sort that an aggregate has for each group. */
const NEW_SORT = 3;
/** To start a function that returns rows. */
const NEW_LIST = 1;
/** To prepare one operation, with its guard. */
const PREPARING = 3;
/** A row holds only a pointer to any longer stored value. */
const PAGE_BYTES = 8192;

const sortedBy = (call: AggregateCall): readonly Expr[] => [
  ...call.order.map(({ expr }) => expr),
  ...(call.distinct || makesList(call) ? call.args : []),
];

/** The sides of what the planner may take for equalities, as it does `NOT (a <> b)`. */
function equated(expr: Expr): readonly Expr[] {
  if (expr.kind === 'subquery') return expr.comparison ? [...expr.args, ...expr.outputs.map((each) => ref(each))] : [];
  return expr.kind === 'call' && /^(=|<>)$/.test(expr.operator?.name ?? '') ? expr.args : [];
}

const sidesIn = (whole: Plan): Expr[] =>
  operatorsOf(whole, 'closed')
    .flatMap((plan) => (plan.kind === 'measure' ? [] : ownExprs(plan)))
    .flatMap(partsOf)
    .flatMap(equated);

/** Adds up what each of a stage's operators does with one row. */
export class Walk {
  private readonly used: ReadonlySet<Column>;
  private readonly estimates: Estimates;
  private readonly sides: readonly Expr[];
  private perPair = 0;
  private listBytes = 0;
  private keptBytes = 0;

  constructor(
    private readonly measured: Plan,
    private readonly dialect: Dialect,
    private readonly hasBytewiseKeys: boolean,
    ask: Ask,
  ) {
    const operators = operatorsOf(measured, 'closed');
    this.used = columnsUsed(operators);
    this.sides = sidesIn(measured);
    const timeOfSubquery = (plan: Plan): number => this.plan(plan) + this.inferredFromOuter(plan, sidesIn(plan));
    this.estimates = new Estimates(operators, dialect.copies, ask, timeOfSubquery);
  }

  total(): RowCost {
    const fixed = this.sides.filter((side) => !this.estimates.varies(side));
    const perRow = this.plan(this.measured) + this.inferred(fixed, this.sides);
    const { perPair, listBytes, keptBytes } = this;
    const { setup, dearest, perDescent } = this.estimates;
    return {
      perRow,
      perPair,
      perDescent,
      listBytes,
      keptBytes,
      once: setup.total(this.dialect.patterns.size),
      location: dearest.location,
    };
  }

  private plan(plan: Plan): number {
    const { estimates } = this;
    const sorted = (keys = ownExprs(plan)): number => COMPARISONS * estimates.sorting(keys);
    const own = (): number =>
      sum(ownExprs(plan).map((expr) => this.dialect.copies.keys.of(expr) * estimates.expr(expr).time));
    switch (plan.kind) {
      case 'scan':
      case 'measure':
        return 0;
      case 'values':
        // A limit may stop at the dearest row.
        return plan.rows.length === 1 ? own() : largest(plan.rows.map((row) => this.listed(row)));
      case 'functions':
        if (plan.calls.every(isConstant)) return this.storing(plan.columns);
        for (const list of plan.calls.flatMap(({ args }) => args.slice(0, 1)))
          this.listBytes = Math.max(this.listBytes, estimates.expr(list).size);
        return NEW_LIST * plan.calls.length + own();
      case 'extend':
        return this.plan(plan.input);
      case 'filter':
        return this.plan(plan.input) + own();
      case 'join': {
        const carried = [...columnsOf(plan)].filter((column) => this.used.has(column));
        // Conditions from above are pushed into a lateral subquery.
        const inferred = this.inferredFromOuter(plan.right, this.sides);
        return this.plan(plan.left) + this.plan(plan.right) + inferred + own() + this.storing(carried);
      }
      case 'setOperation':
        return sum(
          plan.arms.map(
            (arm) =>
              this.plan(arm.plan) +
              timeOf((plan.operator === 'UNION ALL' ? arm : plan).columns.map((column) => estimates.column(column))) +
              (plan.operator === 'UNION ALL' ? 0 : sorted(arm.columns.map((column) => ref(column)))),
          ),
        );
      case 'aggregate': {
        const calls = plan.outputs.flatMap(({ call, denominator }) => [call, denominator ?? []].flat());
        const keys = plan.keys.map(({ expr }) => expr);
        return (
          this.plan(plan.input) +
          (plan === this.measured && this.hasBytewiseKeys ? COMPARISONS * estimates.sortingBytes(keys) : sorted(keys)) +
          sorted(calls.flatMap(sortedBy)) +
          (plan === this.measured ? 0 : NEW_SORT * calls.filter((call) => sortedBy(call).length > 0).length) +
          sum(plan.keys.map(({ expr }) => this.taken(expr, this.dialect.copies.keys.of(expr)))) +
          sum(calls.map((call) => this.call(call)))
        );
      }
      case 'window': {
        const [passes, call] = [
          passesOf(plan.output, (column) => estimates.isStored(column)),
          this.call(plan.output.call),
        ];
        if (passes === LONG_FRAME) this.perPair += call;
        return (
          this.plan(plan.input) +
          this.sorting(plan.input) +
          sorted() +
          this.spellings(plan.output.call) * own() +
          passes * call
        );
      }
      case 'sort':
        return this.plan(plan.input) + this.sorting(plan.input) + sorted() + own();
    }
  }

  /**
   * To the planner, whatever reads no column of its own level is a constant. It restates every equality of a chain as
   * one with that value, and works the value out again for each.
   */
  private inferred(constants: readonly Expr[], chain: readonly Expr[]): number {
    return (chain.length / 2) * largest(constants.map((side) => this.estimates.expr(side).time));
  }

  private inferredFromOuter(inner: Plan, chain: readonly Expr[]): number {
    return outerColumns(inner).length > 0 ? this.inferred(chain, chain) : 0;
  }

  /** Postgres prepares the expressions in a row of a VALUES list each time that it reads it. */
  private listed(row: readonly Expr[]): number {
    return sum(
      row.map((expr) => this.estimates.expr(expr)).map(({ time, operations = 0 }) => time + PREPARING * operations),
    );
  }

  /** To keep long values in a hash table or a list, which may go to disk and back. */
  private storing(columns: readonly Column[]): number {
    const bytes = (column: Column): number =>
      Math.min(this.estimates.column(column).size, this.estimates.isStored(column) ? PAGE_BYTES : Infinity);
    return 4 * COPY * sum(columns.map((column) => Math.max(0, bytes(column) - 4 * ORDINARY_BYTES)));
  }

  /** A row is copied and compared several times. */
  private sorting(input: Plan): number {
    const carried = [...columnsOf(input)]
      .filter((column) => this.used.has(column))
      .map((column) => this.estimates.column(column));
    const bytes = sum(carried.map(({ size }) => size));
    this.keptBytes += bytes;
    return SORT_STEP + timeOf(carried) + 10 * COPY * bytes;
  }

  /** A key or an aggregate's argument. Where it is measured, the SQL that makes it a number repeats a float or an interval. */
  private taken(expr: Expr, copies: number): number {
    const { size, time } = this.estimates.expr(expr);
    this.keptBytes += size;
    const repeats = Math.max(repeatsOf(expr), copies);
    if (isType(expr.type, 'interval')) return repeats * (time + 0.2);
    if (isFloat(expr.type)) return repeats * time + 0.1;
    return copies * time + (hasFixedSize(expr) ? 0 : COPY * size);
  }

  /** How many times a call's clauses are written out. */
  private spellings(call: AggregateCall): number {
    return this.dialect.copies.args.of(call, (call.withinGroup ? call.order : call.args).length);
  }

  private call(call: AggregateCall): number {
    const { args, order, filter, distinct, withinGroup } = call;
    const keys = order.map(({ expr }) => expr);
    const [values, clauses] = withinGroup ? [keys, [...args]] : [args, keys];
    if (filter) clauses.push(filter);
    // A variance squares its argument.
    const squares = args
      .filter(({ type }) => isType(type, 'numeric'))
      .map((arg) => 2e-5 * this.estimates.expr(arg).size ** 2);
    return sum([
      distinct || order.length > 0 ? SORT_STEP + 0.02 : 0.02,
      ...values.map((expr, index) => this.taken(expr, this.dialect.copies.args.of(call, index))),
      ...clauses.map((expr) => this.taken(expr, Math.max(this.spellings(call), values.length))),
      ...squares,
      this.estimates.sorting([...values, ...clauses]),
    ]);
  }
}
