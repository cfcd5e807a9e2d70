import { firstArgument } from '../plan/build.js';
import type { AggregateCall, Column, Expr, Plan, WindowOutput } from '../plan/nodes.js';
import { operatorsOf, ownExprs, partsOf } from '../plan/traverse.js';
import { isType } from '../plan/types.js';

/** Where the ranks of a window step up, and what they are between the steps. */
export interface Cuts {
  readonly fractions: readonly number[];
  readonly ranking: AggregateCall['ranking'];
  /** Whether a row that equals a cut has passed it. */
  readonly inclusive: boolean;
  /** By the number of cuts that a row has passed. */
  readonly ranks: readonly number[];
}

/** One measure takes no more aggregates than this. */
const MAX_CUTS = 100;
const GRIDS = [100, 50, 20, 10];
/** Tells "at least" from "more than". It is less than one row's share, and more than a float's rounding. */
const NUDGE = 1e-11;

/** Undefined for a window that is no rank among a bounded number of parts. */
export function cutsOf({ call, column }: WindowOutput, query: Plan): Cuts | undefined {
  const { name } = call.routine;
  if (name === 'ntile') {
    const tiles = numberIn(firstArgument(call));
    if (!(Number.isInteger(tiles) && tiles >= 1 && tiles <= MAX_CUTS)) return undefined;
    const ranks = Array.from({ length: tiles }, (_, index) => index + 1);
    return { fractions: ranks.slice(0, -1).map((tile) => tile / tiles), ranking: { tiles }, inclusive: false, ranks };
  }
  if (name !== 'percent_rank' && name !== 'cume_dist') return undefined;

  // A cut on each side of a threshold makes any comparison with it right. The grid suits floor(percent_rank * n) and
  // ceil(cume_dist * n).
  const inclusive = name === 'cume_dist';
  const { thresholds, hasOtherUses } = usesOf(column, query);
  const around = thresholds.flatMap((at) => [-NUDGE, NUDGE].map((nudge) => [at + nudge, at] as const));
  const gridOf = (steps: number): (readonly [number, number])[] =>
    Array.from({ length: steps }, (_, step) => [step / steps + (inclusive ? NUDGE : -NUDGE), step / steps]);
  const cuts = (hasOtherUses ? GRIDS : [0])
    .map((steps) => [...new Map([...around, ...gridOf(steps).slice(1)])].filter(([cut]) => cut > 0 && cut < 1))
    .find(({ length }) => length <= MAX_CUTS)
    ?.toSorted(([a], [b]) => a - b);
  if (!cuts) return undefined;
  const edges = [0, ...cuts.map(([, at]) => at), 1];
  return {
    fractions: cuts.map(([cut]) => cut),
    ranking: inclusive ? undefined : 'percent_rank',
    inclusive,
    ranks: edges.slice(1).map((edge, index) => Number(((edge + edges[index]!) / 2).toPrecision(15))),
  };
}

function usesOf(rank: Column, query: Plan): { thresholds: number[]; hasOtherUses: boolean } {
  const operators = operatorsOf(query);
  const parts = operators.flatMap(ownExprs).flatMap(partsOf);
  const isRank = (expr: Expr): boolean => expr.kind === 'column' && expr.column === rank;
  const thresholds = parts
    .filter((part) => part.kind === 'call' && /^(=|<>|[<>]=?)$/.test(part.operator?.name ?? ''))
    .filter(({ args }) => args.map(withoutWidening).some(isRank))
    .flatMap(({ args }) => args.map(numberIn).filter(Number.isFinite));
  const isPassedOn =
    parts.some((part) => part.kind === 'subquery' && part.outputs.includes(rank)) ||
    operators.some((each) => each.kind === 'setOperation' && each.arms.some(({ columns }) => columns.includes(rank)));
  return { thresholds, hasOtherUses: isPassedOn || parts.filter(isRank).length > thresholds.length };
}

function withoutWidening(expr: Expr): Expr {
  const widens = expr.kind === 'cast' && expr.typmod === -1 && isType(expr.type, 'numeric', 'float8');
  return widens ? withoutWidening(firstArgument(expr)) : expr;
}

function numberIn(expr: Expr): number {
  const bare = withoutWidening(expr);
  return bare.kind === 'literal' && bare.typmod === -1 && bare.text?.trim() ? Number(bare.text) : NaN;
}
