import { Refusal, SqlState } from '../../sql/refusal.js';
import { filter, firstArgument } from '../plan/build.js';
import { flatten } from '../plan/join-block.js';
import type { Expr, ExprOf, Plan } from '../plan/nodes.js';
import { conjunctsOn } from '../plan/public-rows.js';
import { inputsOf, operatorsOf, outerColumns, ownExprs, partsOf, readsPrivateRows } from '../plan/traverse.js';
import { hasManyRowsPerUnit, stepsThrough, subsumedLeaves } from './join-order.js';
import { isStored } from './lists.js';

/**
 * Bounds how far a query can multiply one unit's rows, from the statement and public data alone. A unit with n rows
 * yields, and costs, at most `fanOut` times n to the power `degree`.
 */

export const MAX_FAN_OUT = 1000;
const MAX_DEGREE = 3;
const MAX_JOINED_TABLES = 32;

export type FanOut<Frequency> =
  | number
  | { readonly frequency: Frequency }
  | { readonly combine: 'product' | 'sum'; readonly terms: readonly FanOut<Frequency>[] };

/** The most rows of a public or released relation that share values of `by`. */
export interface FrequencyQuestion {
  readonly plan: Plan;
  readonly by: readonly Expr[];
}

interface Growth {
  readonly degree: number;
  readonly fanOut: FanOut<FrequencyQuestion>;
}

const NONE: Growth = { degree: 0, fanOut: 1 };
const OWN_ROWS: Growth = { degree: 1, fanOut: 1 };

const product = (parts: readonly Growth[]): Growth => ({
  degree: parts.reduce((degree, part) => degree + part.degree, 0),
  fanOut: { combine: 'product', terms: parts.map(({ fanOut }) => fanOut) },
});

const sum = (parts: readonly Growth[]): Growth =>
  parts.length === 0
    ? NONE
    : {
        degree: Math.max(...parts.map(({ degree }) => degree)),
        fanOut: { combine: 'sum', terms: parts.map(({ fanOut }) => fanOut) },
      };

export function amplified(detail: string, hint: string, location?: number): Refusal {
  return new Refusal("this query could multiply one individual's rows too many times", {
    sqlstate: SqlState.programLimitExceeded,
    detail,
    hint,
    location,
  });
}

/** Neither private nor repeated for each outer row, so its size can be looked up. */
const standsAlone = (plan: Plan): boolean => !readsPrivateRows(plan) && outerColumns(plan).length === 0;

/** Each fan-out in the result must be at most `MAX_FAN_OUT`. */
export function fanOutsOf(measured: Plan): FanOut<FrequencyQuestion>[] {
  const operators = operatorsOf(measured, 'closed');
  const apart: Growth[] = [];

  /** A part that is computed once for the whole query is checked by itself. */
  const nested = (growth: Growth, multiplies: boolean): Growth[] => {
    if (!multiplies) apart.push(growth);
    return multiplies ? [growth] : [];
  };

  const inside = (leaf: Plan): Growth => {
    if (leaf.kind === 'scan') return hasManyRowsPerUnit(leaf) ? OWN_ROWS : NONE;
    if (leaf.kind === 'release') return NONE;
    const alone = standsAlone(leaf);
    const asInnerJoin: Plan[] = leaf.kind === 'join' ? [{ ...leaf, type: 'inner' }] : [];
    const rows = [...inputsOf(leaf), ...asInnerJoin].map((input) => growthOf(input, alone));
    if (leaf.kind === 'functions' && !alone) rows.push(...leaf.calls.map((call) => listGrowth(call, operators)));
    if (leaf.kind === 'values' && !alone) rows.push({ degree: 0, fanOut: leaf.rows.length });
    return product([sum(rows), subqueries([leaf])]);
  };

  const subqueries = (plans: readonly Plan[]): Growth => {
    const found = plans
      .flatMap(ownExprs)
      .flatMap(partsOf)
      .filter((part) => part.kind === 'subquery');
    return sum(
      found.flatMap((subquery) => {
        const perRow = outerColumns(subquery.plan).length > 0 || !isHashable(subquery);
        return nested(growthOf(subquery.plan, !perRow && standsAlone(subquery.plan)), perRow);
      }),
    );
  };

  /** With no private or outer row to multiply, one pass over one table is plain linear work, and is `free`. */
  const growthOf = (plan: Plan, free: boolean): Growth => {
    const block = flatten(plan);
    if (block.leaves.length > MAX_JOINED_TABLES || (joined += block.leaves.length) > MAX_JOINED_TABLES ** 2) {
      throw amplified(`It joins more than ${MAX_JOINED_TABLES} tables, or nests too many full joins.`, 'Join fewer.');
    }
    const steps = stepsThrough(block);
    const subsumed = subsumedLeaves(block, steps);
    const parts = block.leaves.flatMap((leaf) => {
      const step = steps.find((each) => each.leaf === leaf);
      if (leaf.kind === 'scan' && (!step || subsumed.has(leaf))) return [];
      const own = nested(inside(leaf), outerColumns(leaf).length > 0 || (step !== undefined && readsPrivateRows(leaf)));
      if (!step || !standsAlone(leaf) || (free && step === steps[0])) return own;
      return [
        ...own,
        { degree: 0, fanOut: { frequency: { plan: filter(leaf, conjunctsOn(block, [leaf])), by: step.by } } },
      ];
    });
    return product([...parts, subqueries(block.operators)]);
  };

  let joined = 0;
  const all = [growthOf(measured, false), ...apart];
  if (all.some(({ degree }) => degree > MAX_DEGREE)) {
    throw amplified(
      `It forms every combination of more than ${MAX_DEGREE} lists of one individual's rows.`,
      'Aggregate each list to one row per individual in a CTE, then join those.',
    );
  }
  return all.map(({ fanOut }) => fanOut);
}

/** Any other comparison with a subquery goes through all of its rows for each outer row. */
function isHashable({ test, comparison }: ExprOf<'subquery'>): boolean {
  return !comparison || comparison.operator?.name === (test === 'ANY' ? '=' : '<>');
}

/** A list stored in a row is like a child table. */
function listGrowth(call: Expr, operators: readonly Plan[]): Growth {
  if (call.kind !== 'call' || !call.routine.returnsSet) return NONE;
  const list = firstArgument(call);
  if (list.kind === 'form' && list.form === 'array') return { degree: 0, fanOut: list.args.length };
  if (call.routine.name !== 'generate_series' && isStored(list, operators)) return OWN_ROWS;
  throw amplified(
    `${call.routine.name} here yields a number of rows that is not known until rows are read.`,
    'Expand a stored array, or join to a series with constant bounds and filter it.',
    call.location,
  );
}
