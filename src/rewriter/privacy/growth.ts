import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Oid } from '../../sql/values.js';
import { MAX_REPEATS } from '../guard/limits.js';
import { filter, firstArgument, form } from '../plan/build.js';
import { flatten, type JoinBlock } from '../plan/join-block.js';
import type { Column, Expr, ExprOf, Plan, Scan } from '../plan/nodes.js';
import { conjunctsOn } from '../plan/public-rows.js';
import {
  columnsRead,
  inputsOf,
  isConstant,
  mapInputs,
  mapOwnExprs,
  operatorsOf,
  outerColumns,
  ownExprs,
  partsOf,
  readsPrivateRows,
  rewrite,
  standsAlone,
  subplansOf,
} from '../plan/traverse.js';
import { conditionsOn, hasManyRowsPerUnit, stepsThrough, subsumedLeaves } from './join-order.js';
import { isStored } from './lists.js';
import { policyOf } from './ownership.js';

/**
 * Bounds how far a query can multiply one unit's rows, from the statement and public data alone. A unit yields, and
 * costs, at most `fanOut` rows, in which its own numbers of rows are multiplied together `degree` times.
 */

export const MAX_FAN_OUT = 1000;
const MAX_DEGREE = 3;
const MAX_JOINED_TABLES = 32;

/** A unit's rows in a private table, all of them or those of one parent row; or the items of one stored list. */
export type OwnRows = { readonly rowsOf: Oid; readonly perParent: boolean } | { readonly rowsOf: 'list' };

export type FanOut<Frequency> =
  | number
  | OwnRows
  | { readonly frequency: Frequency }
  | { readonly combine: 'product' | 'sum' | 'max'; readonly terms: readonly FanOut<Frequency>[] };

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
const STORED_LIST: Growth = { degree: 1, fanOut: { rowsOf: 'list' } };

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

const greatest = (parts: readonly Growth[]): Growth => ({
  degree: Math.max(...parts.map(({ degree }) => degree)),
  fanOut: { combine: 'max', terms: parts.map(({ fanOut }) => fanOut) },
});

/** The joins just beneath a block's topmost windows. No condition from above can thin them out before their rows meet. */
function joinedUnderWindows(plan: Plan, operators: readonly Plan[]): Plan[] {
  if (!operators.includes(plan)) return [];
  if (plan.kind !== 'window') return inputsOf(plan).flatMap((input) => joinedUnderWindows(input, operators));
  return flatten(plan.input).leaves.length > 1 && !standsAlone(plan.input) ? [plan.input] : [];
}

const joinsOwnLists = (plan: Plan): boolean => flatten(plan).leaves.filter(readsPrivateRows).length > 1;

/** The right sides of a block's topmost left joins. Each may be joined in itself before any condition of its ON. */
function outerJoinedSides(plan: Plan, operators: readonly Plan[]): Plan[] {
  if (!operators.includes(plan)) return [];
  if (plan.kind === 'join' && plan.type === 'left') return [...outerJoinedSides(plan.left, operators), plan.right];
  return inputsOf(plan).flatMap((input) => outerJoinedSides(input, operators));
}

/** So may an EXISTS or IN, which becomes a join, before any condition on the outer row. */
function uncorrelated(plan: Plan, outer: readonly Column[] = outerColumns(plan)): Plan {
  const isOwn = (conjunct: Expr): boolean => !columnsRead(conjunct).some((column) => outer.includes(column));
  if (plan.kind !== 'filter' && plan.kind !== 'extend' && plan.kind !== 'join') return plan;
  const below = mapInputs(plan, (input) => uncorrelated(input, outer));
  if (below.kind === 'filter') return { ...below, conjuncts: below.conjuncts.filter(isOwn) };
  return below.kind === 'join' ? { ...below, on: below.on.filter(isOwn) } : below;
}

/** The plan itself shows whether public rows are met too early. */
function ownPart(fanOut: Growth['fanOut']): Growth['fanOut'] {
  if (typeof fanOut === 'number' || 'frequency' in fanOut) return 1;
  return 'terms' in fanOut ? { ...fanOut, terms: fanOut.terms.map(ownPart) } : fanOut;
}

export function amplified(detail: string, hint: string, location?: number): Refusal {
  return new Refusal("this query could multiply one individual's rows too many times", {
    sqlstate: SqlState.programLimitExceeded,
    detail,
    hint,
    location,
  });
}

const tooManyJoins = (): Refusal =>
  amplified(`It joins more than ${MAX_JOINED_TABLES} tables, or nests too many full joins.`, 'Join fewer.');

/** The same limit, ahead of the passes whose work grows with its cube. */
export function checkJoinWidth(plan: Plan): void {
  const { leaves, operators } = flatten(plan);
  const isPrivate = (leaf: Plan): boolean => leaf.kind === 'scan' && leaf.relation.exposure.kind === 'private';
  if (leaves.length > MAX_JOINED_TABLES && leaves.some(isPrivate)) throw tooManyJoins();
  for (const next of [...leaves.flatMap(inputsOf), ...[...leaves, ...operators].flatMap(subplansOf)])
    checkJoinWidth(next);
}

function ownRows({ relation }: Scan, fixed: readonly Expr[]): Growth {
  const isFixed = (name: string): boolean => fixed.some((expr) => expr.kind === 'column' && expr.column.name === name);
  return { degree: 1, fanOut: { rowsOf: relation.oid, perParent: policyOf(relation).owner.columns.every(isFixed) } };
}

/** An equality that the planner cannot see is tested only after the rows have met, so it counts for nothing. */
function withoutHidden(given: Plan, hidden: ReadonlySet<Expr>): Plan {
  const opaque = (part: Expr): Expr | undefined => {
    if (part.kind === 'subquery') return { ...part, plan: visit(part.plan) };
    return hidden.has(part) ? form('is true', part.type, [part]) : undefined;
  };
  const visit = (plan: Plan): Plan =>
    plan.kind === 'measure' ? plan : mapOwnExprs(mapInputs(plan, visit), (expr) => rewrite(expr, opaque));
  return hidden.size === 0 ? given : visit(given);
}

/** The conditions that thin a leaf out before it is joined. One with a subquery may come after. */
function filtersOf(block: JoinBlock, leaf: Plan): Expr[] {
  const conjuncts = conditionsOn(block, leaf).filter((each) => partsOf(each).every(({ kind }) => kind !== 'subquery'));
  return conjunctsOn({ ...block, conjuncts }, [leaf]);
}

/** With a unit's own rows taken as one, each fan-out in the result must be at most `MAX_FAN_OUT`. */
export function fanOutsOf(written: Plan, hidden: ReadonlySet<Expr>): FanOut<FrequencyQuestion>[] {
  const measured = withoutHidden(written, hidden);
  const operators = operatorsOf(measured, 'closed');
  const apart: Growth[] = [];

  /** A part that is computed once for the whole query is checked by itself. */
  const nested = (growth: Growth, multiplies: boolean): Growth[] => {
    if (!multiplies) apart.push(growth);
    return multiplies ? [growth] : [];
  };

  const inside = (leaf: Plan, fixed: readonly Expr[]): Growth => {
    if (leaf.kind === 'scan') return hasManyRowsPerUnit(leaf) ? ownRows(leaf, fixed) : NONE;
    if (leaf.kind === 'measure') return NONE;
    const alone = standsAlone(leaf);
    const asInnerJoin: Plan[] = leaf.kind === 'join' ? [{ ...leaf, type: 'inner' }] : [];
    const rows = [...inputsOf(leaf), ...asInnerJoin].map((input) => growthOf(input, alone));
    if (leaf.kind === 'functions' && !alone) rows.push(...leaf.calls.map((call) => listGrowth(call, operators)));
    // Its length is in no plan, so it is looked up, however few of its rows a join keeps.
    if (leaf.kind === 'functions' && alone && !leaf.calls.every(isConstant))
      apart.push({ degree: 0, fanOut: { frequency: { plan: leaf, by: [] } } });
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
    if (block.leaves.length > MAX_JOINED_TABLES || (joined += block.leaves.length) > MAX_JOINED_TABLES ** 2)
      throw tooManyJoins();
    const steps = stepsThrough(block);
    const subsumed = subsumedLeaves(block, steps);
    const parts = block.leaves.flatMap((leaf) => {
      const step = steps.find((each) => each.leaf === leaf);
      if (leaf.kind === 'scan' && (!step || subsumed.has(leaf))) return [];
      const fixed = step && subsumed.size === 0 ? step.by : [];
      const own = nested(
        inside(leaf, fixed),
        outerColumns(leaf).length > 0 || (step !== undefined && readsPrivateRows(leaf)),
      );
      if (!step || !standsAlone(leaf) || (free && step === steps[0])) return own;
      return [
        ...own,
        { degree: 0, fanOut: { frequency: { plan: filter(leaf, filtersOf(block, leaf)), by: step.by } } },
      ];
    });
    const whole = product([...parts, subqueries(block.operators)]);
    const tested = block.operators
      .flatMap(ownExprs)
      .flatMap(partsOf)
      .flatMap((part) => (part.kind === 'subquery' && part.test !== 'scalar' ? part.plan : []));
    const early = [...outerJoinedSides(plan, block.operators), ...tested].filter(joinsOwnLists).map((side): Growth => {
      const { degree, fanOut } = growthOf(uncorrelated(side), false);
      return { degree, fanOut: ownPart(fanOut) };
    });
    const isLateral = (input: Plan): boolean =>
      outerColumns(input).some((column) => !outerColumns(plan).includes(column));
    return joinedUnderWindows(plan, block.operators).reduce(
      (growth, input) => (isLateral(input) ? product : greatest)([growth, growthOf(input, false)]),
      early.length > 0 ? greatest([whole, ...early]) : whole,
    );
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
function isHashable({ test, comparison, meetsNull }: ExprOf<'subquery'>): boolean {
  return !comparison || (!meetsNull && comparison.operator?.name === (test === 'ANY' ? '=' : '<>'));
}

/** A list stored in a row is like a child table. */
function listGrowth(call: Expr, operators: readonly Plan[]): Growth {
  if (call.kind !== 'call' || !call.routine.returnsSet) return NONE;
  const list = firstArgument(call);
  if (list.kind === 'form' && list.form === 'array') return { degree: 0, fanOut: list.args.length };
  if (call.routine.name === 'generate_series') return { degree: 0, fanOut: MAX_REPEATS };
  if (isStored(list, operators)) return STORED_LIST;
  throw amplified(
    `${call.routine.name} here yields a number of rows that is not known until rows are read.`,
    'Expand a stored array, or join to a series with constant bounds and filter it.',
    call.location,
  );
}

/** The value of a fan-out whose frequencies have been looked up. */
export function rowsYielded(fanOut: FanOut<number>, count: (own: OwnRows) => number): number {
  if (typeof fanOut === 'number') return fanOut;
  if ('rowsOf' in fanOut) return count(fanOut);
  if ('frequency' in fanOut) return fanOut.frequency;
  const values = fanOut.terms.map((term) => rowsYielded(term, count));
  if (fanOut.combine === 'max') return Math.max(...values);
  return fanOut.combine === 'sum' ? values.reduce((a, b) => a + b, 0) : values.reduce((a, b) => a * b, 1);
}
