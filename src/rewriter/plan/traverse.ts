import { unreachable } from '../../sql/refusal.js';
import type { AggregateCall, Column, Definition, Expr, Plan, SortKey, WindowOutput } from './nodes.js';

type ExprMap = (expr: Expr) => Expr;

export const mapOrder = (order: readonly SortKey[], map: ExprMap): SortKey[] =>
  order.map((key) => ({ ...key, expr: map(key.expr) }));

const mapDefinitions = (definitions: readonly Definition[], map: ExprMap): Definition[] =>
  definitions.map(({ column, expr }) => ({ column, expr: map(expr) }));

export function mapCall(call: AggregateCall, map: ExprMap): AggregateCall {
  return {
    ...call,
    args: call.args.map(map),
    filter: call.filter && map(call.filter),
    order: mapOrder(call.order, map),
  };
}

export function mapWindow(window: WindowOutput, map: ExprMap): WindowOutput {
  const { frame } = window;
  return {
    ...window,
    call: mapCall(window.call, map),
    partition: window.partition.map(map),
    order: mapOrder(window.order, map),
    frame: frame && {
      ...frame,
      start: { ...frame.start, offset: frame.start.offset && map(frame.start.offset) },
      end: { ...frame.end, offset: frame.end.offset && map(frame.end.offset) },
    },
  };
}

/** Maps the expressions of one operator, not those of its inputs. */
export function mapOwnExprs<P extends Plan>(plan: P, map: ExprMap): P;
export function mapOwnExprs(plan: Plan, map: ExprMap): Plan {
  switch (plan.kind) {
    case 'scan':
    case 'setOperation':
      return plan;
    case 'values':
      return { ...plan, rows: plan.rows.map((row) => row.map(map)) };
    case 'functions':
      return { ...plan, calls: plan.calls.map(map) };
    case 'extend':
      return { ...plan, definitions: mapDefinitions(plan.definitions, map) };
    case 'filter':
      return { ...plan, conjuncts: plan.conjuncts.map(map) };
    case 'join':
      return { ...plan, on: plan.on.map(map) };
    case 'aggregate':
    case 'measure':
      return {
        ...plan,
        keys: mapDefinitions(plan.keys, map),
        outputs: plan.outputs.map((output) => ({
          ...output,
          call: mapCall(output.call, map),
          denominator: output.denominator && mapCall(output.denominator, map),
        })),
      };
    case 'window':
      return { ...plan, output: mapWindow(plan.output, map) };
    case 'sort':
      return {
        ...plan,
        order: mapOrder(plan.order, map),
        distinctOn: plan.distinctOn.map(map),
        limit: plan.limit && map(plan.limit),
        offset: plan.offset && map(plan.offset),
      };
    default:
      return unreachable(plan);
  }
}

export function mapInputs(plan: Plan, map: (input: Plan) => Plan): Plan {
  switch (plan.kind) {
    case 'scan':
    case 'values':
    case 'functions':
      return plan;
    case 'join':
      return { ...plan, left: map(plan.left), right: map(plan.right) };
    case 'setOperation':
      return { ...plan, arms: plan.arms.map((arm) => ({ ...arm, plan: map(arm.plan) })) };
    default:
      return { ...plan, input: map(plan.input) };
  }
}

/** What a mapping function would be called with. */
export function visited<T>(run: (map: (item: T) => T) => unknown): T[] {
  const items: T[] = [];
  run((item) => (items.push(item), item));
  return items;
}

export const ownExprs = (plan: Plan): Expr[] => visited((map) => mapOwnExprs(plan, map));
export const inputsOf = (plan: Plan): Plan[] => visited((map) => mapInputs(plan, map));

/** Replaces the outermost parts of `expr` for which `replace` gives something. Does not enter subqueries' plans. */
export function rewrite(expr: Expr, replace: (part: Expr) => Expr | undefined): Expr {
  const replaced = replace(expr);
  if (replaced || expr.args.length === 0) return replaced ?? expr;
  return { ...expr, args: expr.args.map((arg) => rewrite(arg, replace)) };
}

export function partsOf(expr: Expr): Expr[] {
  return [expr, ...expr.args.flatMap(partsOf)];
}

export function subplansOf(plan: Plan): Plan[] {
  return ownExprs(plan)
    .flatMap(partsOf)
    .flatMap((part) => (part.kind === 'subquery' ? [part.plan] : []));
}

/** Rebuilds a plan from the leaves up, the plans of its subqueries included. */
export function transform(plan: Plan, step: (operator: Plan) => Plan): Plan {
  const inSubqueries = (expr: Expr): Expr =>
    rewrite(expr, (part) =>
      part.kind === 'subquery'
        ? { ...part, args: part.args.map(inSubqueries), plan: transform(part.plan, step) }
        : undefined,
    );
  const rebuilt = mapInputs(plan, (input) => transform(input, step));
  return step(mapOwnExprs(rebuilt, inSubqueries));
}

/** Every operator of a plan and of its subqueries. With 'closed', not those behind a measure. */
export function operatorsOf(plan: Plan, measures: 'open' | 'closed' = 'open'): Plan[] {
  if (plan.kind === 'measure' && measures === 'closed') return [plan];
  return [plan, ...[...inputsOf(plan), ...subplansOf(plan)].flatMap((child) => operatorsOf(child, measures))];
}

export function readsPrivateRows(plan: Plan): boolean {
  return operatorsOf(plan, 'closed').some((part) => part.kind === 'scan' && part.relation.exposure.kind === 'private');
}

export function memoized<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const known = new WeakMap<K, V>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as V;
  };
}

export const columnsOf: (plan: Plan) => ReadonlySet<Column> = memoized((plan: Plan) => {
  switch (plan.kind) {
    case 'scan':
    case 'values':
    case 'functions':
    case 'setOperation':
      return new Set(plan.columns);
    case 'aggregate':
    case 'measure':
      return new Set([...plan.keys, ...plan.outputs].map(({ column }) => column));
    case 'extend':
      return new Set([...columnsOf(plan.input), ...plan.definitions.map(({ column }) => column)]);
    case 'window':
      return new Set([...columnsOf(plan.input), plan.output.column]);
    case 'join':
      return new Set([...columnsOf(plan.left), ...columnsOf(plan.right)]);
    case 'filter':
    case 'sort':
      return columnsOf(plan.input);
    default:
      return unreachable(plan);
  }
});

/** The columns an expression reads from its row, or from rows further out. */
export const columnsRead: (expr: Expr) => readonly Column[] = memoized((expr: Expr) => {
  if (expr.kind === 'column') return [expr.column];
  const correlated = expr.kind === 'subquery' ? outerColumns(expr.plan, expr.outputs) : [];
  return [...new Set([...expr.args.flatMap(columnsRead), ...correlated])];
});

const outerColumnsOfPlan: (plan: Plan) => readonly Column[] = memoized((plan: Plan) => {
  const inputs = inputsOf(plan);
  const arms = plan.kind === 'setOperation' ? plan.arms.flatMap((arm) => arm.columns) : [];
  const read = [...ownExprs(plan).flatMap(columnsRead), ...inputs.flatMap(outerColumnsOfPlan), ...arms];
  return [...new Set(read)].filter((column) => !inputs.some((input) => columnsOf(input).has(column)));
});

/** The columns that a plan, or a list of outputs taken from it, reads from enclosing rows. */
export function outerColumns(plan: Plan, outputs: readonly Column[] = []): readonly Column[] {
  return [...outerColumnsOfPlan(plan), ...outputs.filter((column) => !columnsOf(plan).has(column))];
}

/** Has one value for the whole statement, whatever any table holds. */
export const isConstant: (expr: Expr) => boolean = memoized(
  (expr: Expr) => expr.kind !== 'column' && expr.kind !== 'subquery' && expr.args.every(isConstant),
);

let subqueriesSeen = 0;
const subqueryNumber = memoized((): number => ++subqueriesSeen) as (plan: Plan) => number;

/** Equal for expressions that Postgres would take for the same one. */
export const identityOf: (expr: Expr) => string = memoized((expr: Expr) => {
  const head = ((): unknown => {
    switch (expr.kind) {
      case 'column':
        return expr.column.id;
      case 'literal':
        return expr.text;
      case 'parameter':
        return expr.number;
      case 'call':
        return [expr.routine.oid, expr.operator?.quantifier, expr.names];
      case 'form':
        return expr.form;
      case 'template':
        return expr.parts;
      case 'collate':
        return expr.collation;
      case 'subquery':
        return subqueryNumber(expr.plan);
      case 'cast':
      case 'ifNoised':
        return null;
    }
  })();
  return `${expr.kind}${JSON.stringify(head)}:${expr.type.oid}:${expr.typmod}(${expr.args.map(identityOf).join()})`;
});

/** Neither private nor repeated for each outer row, so it can be run by itself. */
export const standsAlone = (plan: Plan): boolean => !readsPrivateRows(plan) && outerColumns(plan).length === 0;
