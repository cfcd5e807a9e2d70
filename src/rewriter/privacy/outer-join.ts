import { extend, filter, form, literal, nth, plain, ref } from '../plan/build.js';
import { hasAtMostOneRow } from '../plan/join-block.js';
import type { AggregateCall, Column, Expr, Join, Plan, PlanOf } from '../plan/nodes.js';
import { branchesOf, isNeverNull, requiredBy, strictIn } from '../plan/nullability.js';
import { columnsOf, columnsRead, mapCall, mapInputs, outerColumns, visited } from '../plan/traverse.js';
import type { Types } from '../plan/types.js';

export function asInnerJoin(plan: Plan, join: Join): Plan {
  return plan === join ? { ...join, type: 'inner' } : mapInputs(plan, (input) => asInnerJoin(input, join));
}

/** The plan for just the rows that the join leaves unmatched. */
export function withUnmatchedOnly(plan: Plan, join: Join, types: Types): Plan {
  if (plan !== join) return mapInputs(plan, (input) => withUnmatchedOnly(input, join, types));
  const { left, right, on, location } = join;
  const matches = right.kind === 'filter' ? filter(right.input, [...right.conjuncts, ...on]) : filter(right, on);
  const exists: Expr = {
    kind: 'subquery',
    test: 'exists',
    plan: matches,
    outputs: [],
    args: [],
    ...plain(types.bool),
    location,
  };
  const blanks = [...columnsOf(right)].map((column) => ({
    column,
    expr: { ...literal(column.type, null), typmod: column.typmod },
  }));
  return extend(filter(left, [form('not', types.bool, [exists])]), blanks);
}

/** `LEFT JOIN .. WHERE x IS NULL` keeps no matched row, if `x` is never NULL in one. */
export function asAntiJoin(kept: PlanOf<'filter'>, join: Join, types: Types): Plan | undefined {
  const matched = asInnerJoin(join, join);
  const dropsMatches = ({ args: [tested], ...conjunct }: Expr): boolean =>
    conjunct.kind === 'form' && conjunct.form === 'is null' && tested !== undefined && isNeverNull(tested, matched);
  const isAbove = (plan: Plan): boolean =>
    plan === join ||
    ((plan.kind === 'extend' || plan.kind === 'filter') && isAbove(plan.input)) ||
    (plan.kind === 'join' && plan.type !== 'full' && isAbove(plan.left));
  return isAbove(kept) && kept.conjuncts.some(dropsMatches) ? withUnmatchedOnly(kept, join, types) : undefined;
}

/** What is left of a plan for the public rows that find no match. */
interface Unmatched {
  readonly plan: Plan;
  /** Columns that are NULL in those rows. */
  readonly blank: ReadonlySet<Column>;
}

/**
 * The public rows whose keys an aggregate over an outer join lists, if each of its calls can be put together; 'none'
 * if a condition drops those rows anyway.
 */
export function publicSide(aggregate: PlanOf<'aggregate'>, join: Join): Unmatched | 'none' | undefined {
  const side = unmatched(aggregate.input, join);
  if (!side || side === 'none') return side;
  const fits =
    aggregate.keys.every(({ expr }) => readsOnly(expr, side.plan)) &&
    aggregate.outputs.every(({ call }) => roleOf(call, aggregate, side) !== undefined);
  return fits ? side : undefined;
}

/** Whether the rows that the join leaves unmatched add to none of the aggregate's calls. */
export function needsOnlyMatches(aggregate: PlanOf<'aggregate'>, join: Join): boolean {
  const side = unmatched(aggregate.input, join);
  return side === 'none' || (side !== undefined && aggregate.outputs.every(({ call }) => skipsUnmatched(call, side)));
}

/** Which rows give an aggregate its value: the matched ones, the public side as it stands, or matched and unmatched. */
export function roleOf(
  call: AggregateCall,
  aggregate: PlanOf<'aggregate'>,
  side: Unmatched,
): 'matched' | 'public' | 'both' | undefined {
  if (skipsUnmatched(call, side)) return 'matched';
  const { name } = call.routine;
  const isPublic = visited<Expr>((map) => mapCall(call, map)).every((expr) => readsOnly(expr, side.plan));
  if (isPublic && (call.distinct || /^(min|max|bool_and|bool_or)$/.test(name))) return 'public';
  const keys = aggregate.keys.flatMap(({ expr }) => (expr.kind === 'column' ? [expr.column] : []));
  const isSet = (column: Column): boolean => isNeverNull(ref(column), side.plan);
  // With one public row to a group, an unmatched row is the whole of a group that the measure does not have.
  const isAlone = keys.length > 0 && hasAtMostOneRow(side.plan, keys.filter(isSet));
  if (isAlone && valueWhenUnmatched(call, (column) => side.blank.has(column)) !== undefined) return 'matched';
  return !call.distinct && (name === 'count' || name === 'sum') ? 'both' : undefined;
}

export function skipsUnmatched(call: AggregateCall, { blank }: Pick<Unmatched, 'blank'>): boolean {
  const exprs = [...call.args, ...(call.withinGroup ? call.order.map(({ expr }) => expr) : [])];
  const required = [...exprs.flatMap(strictIn), ...(call.filter ? requiredBy(call.filter) : [])];
  return required.some((column) => blank.has(column));
}

/** What an aggregate yields for a group of one unmatched row, if that is a constant other than NULL. */
export function valueWhenUnmatched(call: AggregateCall, isBlank: (column: Column) => boolean): string | undefined {
  const [arg] = call.args;
  if (call.filter || call.distinct) return undefined;
  if (!arg) return call.routine.name === 'count' ? '1' : undefined;
  if (call.routine.name !== 'sum' || arg.kind !== 'form') return undefined;
  const fallback = nth(arg.args, arg.args.length - 1);
  const isSet = (expr: Expr): boolean => expr.kind === 'literal' && expr.text !== null;
  const fallsBack =
    arg.form === 'coalesce'
      ? arg.args.slice(0, -1).every((choice) => strictIn(choice).some(isBlank))
      : arg.form === 'case' &&
        branchesOf(arg).branches.every(([condition, result]) => isSet(result) && requiredBy(condition).some(isBlank));
  return fallsBack && fallback.kind === 'literal' ? (fallback.text ?? undefined) : undefined;
}

function readsOnly(expr: Expr, ...plans: Plan[]): boolean {
  return columnsRead(expr).every((column) => plans.some((plan) => columnsOf(plan).has(column)));
}

function unmatched(plan: Plan, join: Join): Unmatched | 'none' | undefined {
  if (plan === join) return { plan: join.left, blank: columnsOf(join.right) };
  if (plan.kind !== 'filter' && plan.kind !== 'extend' && (plan.kind !== 'join' || plan.type === 'full'))
    return undefined;
  const below = unmatched(plan.kind === 'join' ? plan.left : plan.input, join);
  if (!below || below === 'none') return below;
  const withBlank = (more: Iterable<Column>): Set<Column> => new Set([...below.blank, ...more]);
  if (plan.kind === 'extend') {
    const blank = plan.definitions.filter(({ expr }) => strictIn(expr).some((column) => below.blank.has(column)));
    const kept = plan.definitions.filter(({ expr }) => readsOnly(expr, below.plan));
    return { plan: extend(below.plan, kept), blank: withBlank(blank.map(({ column }) => column)) };
  }
  const conditions = plan.kind === 'join' ? plan.on : plan.conjuncts;
  const rejectsThem = conditions.flatMap(requiredBy).some((column) => below.blank.has(column));
  if (rejectsThem)
    return plan.kind === 'join' && plan.type === 'left'
      ? { ...below, blank: withBlank(columnsOf(plan.right)) }
      : 'none';
  const inputs = plan.kind === 'join' ? [below.plan, plan.right] : [below.plan];
  if (!conditions.every((condition) => readsOnly(condition, ...inputs))) return undefined;
  if (plan.kind === 'filter') return { ...below, plan: filter(below.plan, conditions) };
  return outerColumns(plan.right).length === 0 ? { ...below, plan: { ...plan, left: below.plan } } : undefined;
}
