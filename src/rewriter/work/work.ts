import { Refusal, SqlState } from '../../sql/refusal.js';
import { isPassedIn } from '../guard/constants.js';
import { MAX_REPEATS } from '../guard/limits.js';
import { isMeasuredInBytes } from '../guard/sizes.js';
import { isRegexCall } from '../guard/texts.js';
import { collationOf, literal, mergeCollations, newColumn, nth, ref, SINGLE_ROW } from '../plan/build.js';
import type { AggregateCall, Column, Expr, ExprOf, Plan } from '../plan/nodes.js';
import { columnsOf, columnsRead, identityOf, isConstant, memoized, operatorsOf, ownExprs } from '../plan/traverse.js';
import { isFloat, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import type { Dialect } from '../print/dialect.js';
import { Printer } from '../print/printer.js';
import { LONG_FRAME, passesOf } from './frames.js';
import { Marks } from './marks.js';
import { COPY, costOf } from './operations.js';
import { regexCost, type RegexCost } from './regex.js';
import { rehearsalsOf } from './rehearsals.js';
import { hasFixedSize, ordinarySize, sizeOfType, sizeSql, writtenSize } from './sizes.js';

/** The most time that a query's expressions can take, in microseconds, if its private values are of ordinary size. */
export interface RowCost {
  /** For one row, after joins have multiplied them. */
  readonly perRow: number;
  /** For each pair of rows in a partition, where a window's frame moves and has no small bound. */
  readonly perPair: number;
  /** The bytes of the longest list that a row is expanded by. */
  readonly listBytes: number;
  /** The bytes of one row's values that are sorted, hashed or stored. */
  readonly keptBytes: number;
  /** What Postgres sets up at the first row that needs it. */
  readonly once: number;
  /** Where the dearest operation stands in the statement. */
  readonly location?: number;
}

/** The cost depends on the sizes of constants and of public and released values, which are looked up first. */
export interface Work {
  /** Each is a SELECT of one text, and reads nothing private. */
  readonly questions: readonly string[];
  /** Each works out some part of the stage that reads nothing private. */
  readonly rehearsals: readonly string[];
  /** A promise if the statement was compiled in another process, which keeps the plan. */
  cost(answers: readonly string[]): RowCost | Promise<RowCost>;
}

/** A public column whose type allows no more than this is not worth a scan. */
const SMALL_BYTES = 1024;
/** Postgres keeps 32 compiled patterns. With more, a row could have each compiled afresh. */
export const MAX_PATTERNS = 24;
/** Microseconds to compile the longest that a guard adds. */
const GUARD_PATTERN = 2000;
/** Each of a list's rows pays for this many items. That covers the longest list, even where the work is quadratic. */
const ITEMS_FOR_A_ROW = Math.ceil(Math.sqrt(MAX_REPEATS));
/** What a sort takes for a row, and how often it compares it. */
const SORT_STEP = 0.2;
const COMPARISONS = 20;
const MAX_COMPUTED_TEXTS = 200;

/** What is asked of each value, and how the answers become one. */
const QUESTIONS = {
  size: { each: sizeSql, all: 'max(answer)::text' },
  json: { each: (value: string) => `to_json(${value})::text`, all: 'max(answer)' },
  beyondAscii: {
    each: (value: string) => `${value}::text`,
    all: `string_agg(answer, '') FILTER (WHERE octet_length(answer) > length(answer))`,
  },
};

type Ask = (what: keyof typeof QUESTIONS, plan: Plan, expr: Expr) => string;

/** `dialect` must have printed the plan already. */
export function workOf(measured: Plan, dialect: Dialect): Work {
  checkWidth(measured);
  const questions: string[] = [];
  const positions = new Map<string, number>();
  const positionOf = (...[what, plan, expr]: Parameters<Ask>): number => {
    const key = `${what} ${identityOf(expr)}`;
    if (!positions.has(key)) {
      const sql = new Printer(dialect).select(plan, [expr], (row) => {
        const value = row.sql(expr);
        return [{ sql: QUESTIONS[what].each(value, expr), name: 'answer' }];
      });
      positions.set(key, questions.push(`SELECT ${QUESTIONS[what].all} FROM (${sql}) answers`) - 1);
    }
    return positions.get(key) as number;
  };
  const cost = (answers: readonly string[]): RowCost =>
    new Walk(measured, dialect, (...question) => answers[positionOf(...question)] ?? '').total();
  cost([]);
  return { questions, rehearsals: rehearsalsOf(measured, dialect), cost };
}

/** A row of a gigabyte is an error, and each computed text, array or document can have a few megabytes. */
function checkWidth(measured: Plan): void {
  const exprs = operatorsOf(measured, 'closed').flatMap((operator) =>
    operator.kind === 'measure' || operator.kind === 'values' ? [] : ownExprs(operator),
  );
  const wide = exprs.filter((expr) => isMeasuredInBytes(expr.type) && expr.kind !== 'column' && !isConstant(expr));
  if (wide.length <= MAX_COMPUTED_TEXTS) return;
  throw new Refusal(`a query may compute at most ${MAX_COMPUTED_TEXTS} columns of text from private rows`, {
    sqlstate: SqlState.statementTooComplex,
    hint: 'Split the query.',
  });
}

interface Estimate {
  readonly size: number;
  readonly time: number;
}

const sumOf = (estimates: readonly Estimate[]): number => estimates.reduce((total, { time }) => total + time, 0);

/** Postgres writes a computed column out wherever it is used, so each use pays for it in full. */
class Walk {
  private readonly origins = new Map<Column, Plan>();
  private readonly used = new Set<Column>();
  private readonly known = new Map<Expr | Column, Estimate>();
  private readonly regexes = new Map<string, number>();
  private readonly listItems: number;
  private readonly marks: Marks;
  private hashing = 0;
  private perPair = 0;
  private listBytes = 0;
  private keptBytes = 0;
  private dearest: { time: number; location?: number } = { time: 0 };

  constructor(
    private readonly measured: Plan,
    private readonly dialect: Dialect,
    private readonly ask: Ask,
  ) {
    const operators = operatorsOf(measured, 'closed');
    // Public rows can fill a list, or have it read again and again, without paying their share.
    const isPublic = (plan: Plan): boolean =>
      plan.kind === 'scan' ? plan.relation.exposure.kind !== 'private' : /^(values|functions|measure)$/.test(plan.kind);
    this.listItems = operators.some(isPublic) ? MAX_REPEATS : ITEMS_FOR_A_ROW;
    for (const operator of operators) {
      for (const column of columnsOf(operator)) this.origins.set(column, operator);
      if (operator.kind !== 'measure')
        for (const column of ownExprs(operator).flatMap(columnsRead)) this.used.add(column);
    }
    const textOf = (expr: Expr): string => {
      if (expr.kind !== 'column') return this.ask('json', SINGLE_ROW, expr);
      const origin = this.origins.get(expr.column);
      return origin?.kind === 'measure' ? this.ask('beyondAscii', origin, expr) : '';
    };
    const inStage = operators.filter(({ kind }) => kind !== 'measure');
    this.marks = new Marks(inStage, (column) => this.isStored(column), textOf);
  }

  total(): RowCost {
    const time = this.plan(this.measured);
    const { patterns } = this.dialect;
    const compiling = [...this.regexes.values()].reduce((total, each) => total + each, GUARD_PATTERN * patterns.size);
    const once = this.regexes.size + patterns.size > MAX_PATTERNS ? Infinity : compiling + this.hashing;
    const { perPair, listBytes, keptBytes } = this;
    return { perRow: time, perPair, listBytes, keptBytes, once, location: this.dearest.location };
  }

  private isStored(column: Column): boolean {
    return this.origins.get(column)?.kind === 'scan';
  }

  /** Of comparing each of some values once. */
  private ordering(exprs: readonly Expr[]): number {
    return exprs.reduce((total, expr) => total + this.marks.costOf(expr, this.expr(expr).size), 0);
  }

  private plan(plan: Plan): number {
    const sorted = (): number => COMPARISONS * this.ordering(ownExprs(plan));
    const own = (): number => sumOf(ownExprs(plan).map((expr) => this.expr(expr)));
    switch (plan.kind) {
      case 'scan':
      case 'measure':
        return 0;
      case 'values':
        return own() / plan.rows.length;
      case 'functions':
        if (plan.calls.every(isConstant)) return 0;
        for (const list of plan.calls.flatMap(({ args }) => args.slice(0, 1)))
          this.listBytes = Math.max(this.listBytes, this.expr(list).size);
        return own();
      case 'extend':
        return this.plan(plan.input);
      case 'filter':
        return this.plan(plan.input) + own();
      case 'join':
        return this.plan(plan.left) + this.plan(plan.right) + own();
      case 'setOperation':
        return plan.arms.reduce(
          (total, arm) =>
            total +
            this.plan(arm.plan) +
            sumOf(arm.columns.map((column) => this.column(column))) +
            COMPARISONS * this.ordering(arm.columns.map((column) => ref(column))),
          0,
        );
      case 'aggregate':
        return (
          this.plan(plan.input) +
          sorted() +
          plan.keys.reduce((total, { expr }) => total + this.taken(expr), 0) +
          plan.outputs
            .flatMap(({ call, denominator }) => [call, denominator ?? []].flat())
            .reduce((total, call) => total + this.call(call), 0)
        );
      case 'window': {
        const [passes, call] = [passesOf(plan.output, (column) => this.isStored(column)), this.call(plan.output.call)];
        if (passes === LONG_FRAME) this.perPair += call;
        return this.plan(plan.input) + this.sorting(plan.input) + sorted() + own() + passes * call;
      }
      case 'sort':
        return this.plan(plan.input) + this.sorting(plan.input) + sorted() + own();
    }
  }

  /** A row is copied and compared several times. */
  private sorting(input: Plan): number {
    const carried = [...columnsOf(input)]
      .filter((column) => this.used.has(column))
      .map((column) => this.column(column));
    this.keptBytes += carried.reduce((total, { size }) => total + size, 0);
    return SORT_STEP + carried.reduce((total, { size, time }) => total + time + 10 * COPY * size, 0);
  }

  /** A key or an aggregate's argument. The guards of floats and intervals repeat it. */
  private taken(expr: Expr): number {
    const { size, time } = this.expr(expr);
    this.keptBytes += size;
    if (isType(expr.type, 'interval')) return 10 * (time + 0.2);
    return isFloat(expr.type) ? 2 * time + 0.1 : time + (hasFixedSize(expr) ? 0 : COPY * size);
  }

  private call({ args, order, filter, distinct }: AggregateCall): number {
    const exprs = [...args, ...order.map(({ expr }) => expr), ...(filter ? [filter] : [])];
    // A variance squares its argument.
    const squares = args.filter(({ type }) => isType(type, 'numeric')).map((arg) => 2e-5 * this.expr(arg).size ** 2);
    const sorting = distinct || order.length > 0 ? SORT_STEP : 0;
    return [...exprs.map((expr) => this.taken(expr)), ...squares, sorting, this.ordering(exprs)].reduce(
      (total, time) => total + time,
      0.02,
    );
  }

  private column(column: Column): Estimate {
    const estimate = this.known.get(column) ?? this.fromOrigin(column);
    this.known.set(column, estimate);
    return estimate;
  }

  private fromOrigin(column: Column): Estimate {
    const origin = this.origins.get(column) as Plan;
    const widest = (estimates: readonly Estimate[], time: number): Estimate => ({
      size: hasFixedSize(column) ? sizeOfType(column) : estimates.reduce((most, { size }) => Math.max(most, size), 0),
      time,
    });
    const aggregated = ({ routine, args, order }: AggregateCall): Estimate => {
      const { size } = widest(
        [...args, ...order.map(({ expr }) => expr)].map((arg) => this.expr(arg)),
        0,
      );
      if (hasFixedSize(column) || /^(min|max|mode|lag|lead|.*_value|.*_disc)$/.test(routine.name))
        return { size, time: 0 };
      return { size: isType(column.type, 'numeric') ? 2 * size + 40 : this.listItems * size, time: 0 };
    };
    const looksUp = (): Estimate => ({ size: this.sizeOf(origin, ref(column)), time: 0 });
    switch (origin.kind) {
      case 'scan':
        return origin.relation.exposure.kind === 'private' ? { size: ordinarySize(column), time: 0 } : looksUp();
      case 'measure':
        return looksUp();
      case 'functions':
        return origin.calls.every(isConstant)
          ? looksUp()
          : widest(
              origin.calls.map((call) => this.expr(call)),
              0,
            );
      case 'values':
        return widest(
          origin.rows.map((row) => this.expr(nth(row, origin.columns.indexOf(column)))),
          0,
        );
      case 'setOperation': {
        const arms = origin.arms.map((arm) => this.column(nth(arm.columns, origin.columns.indexOf(column))));
        return widest(arms, Math.max(...arms.map(({ time }) => time)));
      }
      case 'window':
        return aggregated(origin.output.call);
      case 'aggregate':
      case 'extend': {
        const definitions = origin.kind === 'extend' ? origin.definitions : origin.keys;
        const definition = definitions.find((each) => each.column === column);
        if (definition) return this.expr(definition.expr);
        const outputs = origin.kind === 'aggregate' ? origin.outputs : [];
        return aggregated(
          nth(
            outputs.filter((each) => each.column === column),
            0,
          ).call,
        );
      }
      default:
        throw new Error(`column ${column.name} has no origin`);
    }
  }

  private sizeOf(plan: Plan, expr: Expr): number {
    const [length = Infinity] = modifiersOf(expr);
    if (sizeOfType(expr) <= SMALL_BYTES)
      return isText(expr.type) ? Math.min(length, sizeOfType(expr)) : sizeOfType(expr);
    return Number(this.ask('size', plan, expr));
  }

  private expr(expr: Expr): Estimate {
    const estimate = this.known.get(expr) ?? this.fromParts(expr);
    this.known.set(expr, estimate);
    return estimate;
  }

  private fromParts(expr: Expr): Estimate {
    if (expr.kind === 'column') return this.column(expr.column);
    if (isPassedIn(expr) || expr.kind === 'parameter' || expr.kind === 'ifNoised')
      return { size: writtenSize(expr) ?? this.sizeOf(SINGLE_ROW, expr), time: 0 };
    const args = expr.args.map((arg) => this.expr(arg));
    const below = args.reduce(
      (total, { time }, index) => total + time * this.dialect.copiesOf(nth(expr.args, index)),
      0,
    );
    if (expr.kind === 'subquery') {
      const outputs = expr.outputs.map((column) => this.column(column));
      const compared = [...args, ...outputs].reduce((total, { size }) => total + COPY * size, 0);
      const size = expr.test === 'scalar' ? nth(outputs, 0).size : sizeOfType(expr);
      return {
        size,
        time:
          0.2 +
          below +
          compared +
          this.ordering([...expr.args, ...expr.outputs.map((column) => ref(column))]) +
          sumOf(outputs) +
          this.plan(expr.plan),
      };
    }
    const sizes = args.map(({ size }) => size);
    if (expr.kind === 'call' && this.isHashed(expr)) {
      this.hashing += 20 * COPY * nth(sizes, 1);
      sizes[1] = Math.min(nth(sizes, 1), 8 * nth(sizes, 0));
    }
    const regex = expr.kind === 'call' && isRegexCall(expr) ? this.regex(expr) : undefined;
    const { size, time: linear } = costOf(expr, sizes, regex);
    const time = linear + (ordersValues(expr) ? this.ordering(expr.args) : 0);
    const weight = time + (regex?.compile ?? 0) / 100;
    if (weight > this.dearest.time) this.dearest = { time: weight, location: expr.location };
    return { size, time: time + below };
  }

  private regex(call: ExprOf<'call'>): RegexCost {
    const pattern = nth(call.args, 1);
    const texts =
      pattern.kind === 'literal' && isText(pattern.type)
        ? [pattern.text]
        : [JSON.parse(this.ask('json', SINGLE_ROW, pattern) || 'null') as unknown];
    const patterns = texts.flat(6).filter((text) => typeof text === 'string');
    const use = [
      call.routine.oid,
      mergeCollations(call.args.map(collationOf)),
      ...call.args.slice(2).map(identityOf),
    ].join();
    const costs = patterns.map(regexCost);
    for (const [index, text] of patterns.entries()) this.regexes.set(`${use} ${text}`, nth(costs, index).compile);
    // Asking this has the connection compile the pattern whether or not a row will need it.
    this.ask('json', ...onNoText(call));
    return costs.reduce((a, b) => ({ compile: a.compile + b.compile, step: a.step + b.step }), { compile: 0, step: 0 });
  }

  /** Postgres hashes the constant list of an IN or NOT IN, if it is of the type that is looked up. */
  private isHashed({ operator, args: [value, list] }: ExprOf<'call'>): boolean {
    if (!value || !list || !isPassedIn(list) || !operator?.quantifier) return false;
    const hashes = !isType(value.type, 'money', 'bit', 'varbit') && list.type.element === value.type.oid;
    return hashes && operator.name === (operator.quantifier === 'ANY' ? '=' : '<>');
  }
}

function ordersValues(expr: Expr): boolean {
  if (expr.kind === 'form') return expr.form === 'greatest' || expr.form === 'least';
  return expr.kind === 'call' && /^([<>]=?|width_bucket)$/.test(expr.operator?.name ?? expr.routine.name);
}

const onNoText = memoized((call: ExprOf<'call'>): readonly [Plan, Expr] => {
  const subject = nth(call.args, 0);
  const column = newColumn('subject', subject);
  const text = literal(subject.type, '');
  return [
    { kind: 'values', columns: [column], rows: [[text]] },
    { ...call, args: call.args.with(0, ref(column)) },
  ];
});
