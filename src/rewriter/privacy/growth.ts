import { Refusal, SqlState } from '../../sql/refusal.js';
import { columnNamed, filter, nth } from '../plan/build.js';
import { conjunctsOn, dependenciesIn, flatten, follow, isFixed, type JoinBlock } from '../plan/join-block.js';
import type { Column, Expr, Plan, PlanOf, Scan } from '../plan/nodes.js';
import {
  columnsOf,
  inputsOf,
  isConstant,
  operatorsOf,
  outerColumns,
  readsPrivateRows,
  subplansOf,
} from '../plan/traverse.js';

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
  readonly by: readonly Column[];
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

/** Each fan-out in the result must be at most `MAX_FAN_OUT`. */
export function fanOutsOf(measured: Plan): FanOut<FrequencyQuestion>[] {
  const operators = operatorsOf(measured, 'closed');
  const apart: Growth[] = [];

  /** A part that is computed once for the whole query is checked by itself. */
  const nested = (plan: Plan, growth: Growth, multiplies: boolean): Growth[] => {
    if (multiplies || outerColumns(plan).length > 0) return [growth];
    apart.push(growth);
    return [];
  };

  const inside = (leaf: Plan): Growth => {
    if (leaf.kind === 'functions' && outerColumns(leaf).length > 0)
      return sum(leaf.calls.map((call) => listGrowth(call, operators)));
    if (leaf.kind === 'scan') return hasManyRowsPerUnit(leaf) ? OWN_ROWS : NONE;
    if (leaf.kind === 'release') return NONE;
    const rows =
      leaf.kind === 'values' && outerColumns(leaf).length > 0 ? { degree: 0, fanOut: leaf.rows.length } : NONE;
    return product([rows, sum(inputsOf(leaf).map(growthOf)), subqueries([leaf])]);
  };

  const subqueries = (plans: readonly Plan[]): Growth =>
    sum(plans.flatMap(subplansOf).flatMap((plan) => nested(plan, growthOf(plan), false)));

  const growthOf = (plan: Plan): Growth => {
    const block = flatten(plan);
    if (block.leaves.length > MAX_JOINED_TABLES) {
      throw amplified(`It joins more than ${MAX_JOINED_TABLES} tables.`, 'Join fewer.');
    }
    // With no private or outer row to multiply, one pass over one table is plain linear work.
    const startsFree = !readsPrivateRows(plan) && outerColumns(plan).length === 0;
    const steps = walk(block);
    const subsumed = subsumedLeaves(
      block,
      steps.map(({ leaf }) => leaf),
    );
    const parts = block.leaves.flatMap((leaf) => {
      const step = steps.find((each) => each.leaf === leaf);
      const isMeasurable = !readsPrivateRows(leaf) && outerColumns(leaf).length === 0;
      if (leaf.kind === 'scan' && (!step || subsumed.has(leaf))) return [];
      const own = nested(leaf, inside(leaf), step !== undefined && !isMeasurable);
      if (!step || !isMeasurable || (startsFree && step === steps[0])) return own;
      const frequency = { plan: filter(leaf, conjunctsOn(block, [leaf])), by: step.by };
      return [...own, { degree: 0, fanOut: { frequency } }];
    });
    return product([...parts, subqueries(block.operators)]);
  };

  const all = [growthOf(measured), ...apart];
  if (all.some(({ degree }) => degree > MAX_DEGREE)) {
    throw amplified(
      `It forms every combination of more than ${MAX_DEGREE} lists of one individual's rows.`,
      'Aggregate each list to one row per individual in a CTE, then join those.',
    );
  }
  return all.map(({ fanOut }) => fanOut);
}

function hasManyRowsPerUnit(scan: Scan): boolean {
  const { exposure } = scan.relation;
  if (exposure.kind !== 'private') return false;
  const { owner } = exposure.policy;
  const isUnitKey =
    owner.kind === 'key' && isFixed(scan, new Set(owner.columns.map((name) => columnNamed(scan, name))));
  return !isUnitKey;
}

/** `orders LEFT JOIN lines` has about as many rows as `lines`, so the orders need not be counted as well. */
function subsumedLeaves(block: JoinBlock, counted: readonly Plan[]): Set<Plan> {
  const subsumed = new Set<Plan>();
  for (const join of block.operators) {
    if (join.kind !== 'join' || join.type !== 'left' || join.right.kind !== 'scan') continue;
    const child = join.right;
    if (!counted.includes(child) || !hasManyRowsPerUnit(child)) continue;
    const matched = join.on
      .flatMap(dependenciesIn)
      .filter(({ expr }) => expr.kind === 'column' && child.columns.includes(expr.column));
    const known = new Set(matched.map(({ column }) => column));
    const parent = counted.find(
      (leaf) => leaf !== child && readsPrivateRows(leaf) && !subsumed.has(leaf) && isFixed(leaf, known),
    );
    if (parent) subsumed.add(parent);
  }
  return subsumed;
}

/** The leaves that can match many rows, in an order that leaves the most others fixed. */
function walk(block: JoinBlock): { readonly leaf: Plan; readonly by: readonly Column[] }[] {
  const steps: { leaf: Plan; by: Column[] }[] = [];
  for (;;) {
    const chosen = steps.map(({ leaf }) => leaf);
    const { open, known } = follow(block, [], chosen);
    const options = open.map((leaf) => {
      const by = [...columnsOf(leaf)].filter((column) => known.has(column));
      const waits = outerColumns(leaf).some(
        (column) => !known.has(column) && block.leaves.some((other) => columnsOf(other).has(column)),
      );
      const isBlankable = block.blanks.some(
        ({ columns, left }) =>
          [...columnsOf(leaf)].some((column) => columns.has(column)) && left.some((other) => open.includes(other)),
      );
      const precedence = waits || isBlankable ? 3 : readsPrivateRows(leaf) ? 0 : by.length > 0 ? 1 : 2;
      return { leaf, by, rank: precedence * MAX_JOINED_TABLES + follow(block, [], [...chosen, leaf]).open.length };
    });
    const [best] = options.toSorted((a, b) => a.rank - b.rank);
    if (!best) return steps;
    steps.push(best);
  }
}

/** A list stored in a row is like a child table. A list that the query builds could have any length. */
function listGrowth(call: Expr, operators: readonly Plan[]): Growth {
  if (call.kind !== 'call' || !call.routine.returnsSet) return NONE;
  const list = nth(call.args, 0);
  if (list.kind === 'form' && list.form === 'array') return { degree: 0, fanOut: list.args.length };
  const definitions = operators.flatMap((operator) => (operator.kind === 'extend' ? operator.definitions : []));
  const producers = operators.filter(
    (operator): operator is PlanOf<'scan' | 'functions'> =>
      operator.kind === 'scan' || (operator.kind === 'functions' && outerColumns(operator).length > 0),
  );
  const isStored = (expr: Expr): boolean => {
    if (expr.kind === 'column') {
      const definition = definitions.find(({ column }) => column === expr.column);
      if (definition) return isStored(definition.expr);
      const producer = producers.find(({ columns }) => columns.includes(expr.column));
      return producer?.kind === 'scan' || (producer?.calls.every((each) => isStored(nth(each.args, 0))) ?? false);
    }
    const name = expr.kind === 'call' ? (expr.operator?.name ?? expr.routine.name) : expr.kind;
    const [whole, ...rest] = expr.args;
    const takesPart = ['->', '->>', '#>', '#>>', 'string_to_array', 'regexp_split_to_array', 'lower', 'cast'].includes(
      name,
    );
    return takesPart && whole !== undefined && isStored(whole) && rest.every(isConstant);
  };
  if (call.routine.name !== 'generate_series' && isStored(list)) return OWN_ROWS;
  throw amplified(
    `${call.routine.name} here yields a number of rows that the query computes from private values.`,
    'Expand a stored array, or join to a series with constant bounds and filter it.',
    call.location,
  );
}
