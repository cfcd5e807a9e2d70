import { columnNamed, nth } from './build.js';
import type { Column, Definition, Expr, Plan, PlanOf } from './nodes.js';
import { columnsOf, columnsRead, identityOf, outerColumns } from './traverse.js';
import { hasOneSpelling, isBuiltIn, isInteger, withoutLosslessCasts } from './types.js';

/** Columns that an outer join may blank. They have no one value until its left row is fixed, and all else that it reads. */
interface Blank {
  readonly columns: ReadonlySet<Column>;
  readonly left: readonly Plan[];
  readonly outer: readonly Column[];
}

/** A tree of inner and left joins, filters and computed columns, laid flat to reason about which rows fix which. */
export interface JoinBlock {
  readonly leaves: readonly Plan[];
  /** Each gives a column at most one value once the columns that its expression reads have one. */
  readonly dependencies: readonly Definition[];
  readonly blanks: readonly Blank[];
  /** Conditions that every row of the block meets. */
  readonly conjuncts: readonly Expr[];
  /** The operators that were laid flat. */
  readonly operators: readonly Plan[];
}

export function sidesOfEquality(expr: Expr): readonly [Expr, Expr] | undefined {
  if (expr.kind !== 'call' || expr.operator?.name !== '=' || expr.operator.quantifier) return undefined;
  const [left, right] = expr.args;
  if (!left || !right || !(isBuiltIn(expr.operator) || expr.routine.extension === 'citext')) return undefined;
  // Across other types, two different values can equal the same third.
  return left.type === right.type || (isInteger(left.type) && isInteger(right.type)) ? [left, right] : undefined;
}

/** The planner takes a condition out of an OR only if every branch spells it alike, and no proof may rest on more. */
function factoredEqualities(conjunct: Expr): Expr[] {
  if (conjunct.kind === 'form' && conjunct.form === 'and') return conjunct.args.flatMap(factoredEqualities);
  if (conjunct.kind !== 'form' || conjunct.form !== 'or') return sidesOfEquality(conjunct) ? [conjunct] : [];
  const [first = [], ...others] = conjunct.args.map(factoredEqualities);
  const spellings = others.map((branch) => new Set(branch.map(identityOf)));
  return first.filter(
    (equality) =>
      equality.args.every((side) => withoutLosslessCasts(side).kind === 'column') &&
      spellings.every((branch) => branch.has(identityOf(equality))),
  );
}

/** The branches of an OR, with `b = a` turned round wherever an earlier one has `a = b`. */
export function withEqualitiesAlike(branches: readonly Expr[]): Expr[] {
  const first = new Map<string, Expr>();
  const respell = (expr: Expr): Expr => {
    if (expr.kind === 'form' && expr.form === 'and') return { ...expr, args: expr.args.map(respell) };
    const sides = sidesOfEquality(expr);
    if (!sides?.every((side) => withoutLosslessCasts(side).kind === 'column')) return expr;
    const pair = JSON.stringify(sides.map(identityOf).toSorted());
    if (!first.has(pair)) first.set(pair, expr);
    return { ...first.get(pair)!, location: expr.location };
  };
  return branches.map(respell);
}

export function dependenciesIn(conjunct: Expr): Definition[] {
  return factoredEqualities(conjunct).flatMap(({ args }) => {
    const sides = args.map(withoutLosslessCasts);
    return sides.flatMap((side, index) =>
      side.kind === 'column' ? [{ column: side.column, expr: nth(sides, 1 - index) }] : [],
    );
  });
}

export function flatten(plan: Plan): JoinBlock {
  const over = (blocks: JoinBlock[], dependencies: readonly Definition[], conjuncts: readonly Expr[]): JoinBlock => ({
    leaves: blocks.flatMap((block) => block.leaves),
    dependencies: [...blocks.flatMap((block) => block.dependencies), ...dependencies],
    conjuncts: [...blocks.flatMap((block) => block.conjuncts), ...conjuncts],
    operators: [...blocks.flatMap((block) => block.operators), plan],
    blanks: blocks.flatMap((block) => block.blanks),
  });
  switch (plan.kind) {
    case 'filter':
      return over([flatten(plan.input)], plan.conjuncts.flatMap(dependenciesIn), plan.conjuncts);
    case 'extend':
      return over([flatten(plan.input)], plan.definitions, []);
    case 'window':
      return over([flatten(plan.input)], [], []);
    case 'join': {
      if (plan.type === 'full') break;
      const [left, right] = [flatten(plan.left), flatten(plan.right)];
      const fromCondition = plan.on.flatMap(dependenciesIn);
      if (plan.type === 'inner') return over([left, right], fromCondition, plan.on);
      // An outer join's condition says nothing of the rows it keeps unmatched.
      const onRight = [...right.dependencies, ...fromCondition].filter(({ column }) =>
        columnsOf(plan.right).has(column),
      );

      const blanks = [
        ...right.blanks,
        { columns: columnsOf(plan.right), left: left.leaves, outer: outerColumns(plan) },
      ];
      return over([left, { ...right, dependencies: [], conjuncts: [], blanks }], onRight, []);
    }
  }
  return { leaves: [plan], dependencies: [], conjuncts: [], operators: [], blanks: [] };
}

/** Whether a leaf has at most one row for any non-null values of the known columns. */
export function isFixed(leaf: Plan, known: ReadonlySet<Column>): boolean {
  switch (leaf.kind) {
    case 'scan':
      return leaf.relation.uniqueKeys.some((key) => key.every((name) => known.has(columnNamed(leaf, name))));
    case 'values':
      return leaf.rows.length <= 1;
    case 'functions':
      if (isSeries(leaf) && known.has(nth(leaf.columns, 0))) return true;
      return leaf.calls.every((call) => call.kind !== 'call' || !call.routine.returnsSet);
    case 'aggregate':
    case 'measure':
      return leaf.keys.every(({ column }) => known.has(column));
    case 'sort':
      return (
        (leaf.limit?.kind === 'literal' && leaf.limit.text === '1' && !leaf.withTies) ||
        (leaf.distinctOn.length > 0 &&
          leaf.distinctOn.every((key) => key.kind === 'column' && known.has(key.column))) ||
        hasAtMostOneRow(leaf.input, known)
      );
    default:
      return false;
  }
}

export function isSeries({ calls: [call, more] }: PlanOf<'functions'>): boolean {
  return !more && call?.kind === 'call' && call.routine.name === 'generate_series' && isBuiltIn(call.routine);
}

export interface Reach {
  /** Columns whose values are all equal. */
  readonly known: ReadonlySet<Column>;
  /** Whether they are also spelled alike, so that any expression over them has one value too. */
  readonly isIdentical: (column: Column) => boolean;
  /** Leaves that may still match many rows. */
  readonly open: readonly Plan[];
}

/** What is fixed once `start` is, the enclosing rows are, and one row of each `chosen` leaf is. */
export function follow(block: JoinBlock, start: Iterable<Column>, chosen: readonly Plan[] = []): Reach {
  const own = new Set([...block.leaves, ...block.operators].flatMap((plan) => [...columnsOf(plan)]));
  const pinned = new Set(chosen.flatMap((leaf) => [...columnsOf(leaf)]));
  const known = new Set([...start, ...pinned]);
  const open = new Set(block.leaves.filter((leaf) => !chosen.includes(leaf)));
  const isIdentical = (column: Column): boolean =>
    !own.has(column) || pinned.has(column) || (known.has(column) && hasOneSpelling(column));
  const isSettled = (column: Column): boolean =>
    block.blanks.every(
      ({ columns, left, outer }) =>
        !columns.has(column) || (!left.some((leaf) => open.has(leaf)) && outer.every(isIdentical)),
    );
  const hasOneValue = (expr: Expr): boolean =>
    (expr.kind === 'column' && known.has(expr.column)) || columnsRead(expr).every(isIdentical);
  const progress = (): number => known.size + block.leaves.length - open.size;
  for (let before = -1; before !== progress();) {
    before = progress();
    for (const { column, expr } of block.dependencies) if (hasOneValue(expr) && isSettled(column)) known.add(column);
    for (const leaf of open) {
      const columns = [...columnsOf(leaf)];
      if (!isFixed(leaf, known) || !outerColumns(leaf).every(isIdentical) || !columns.slice(0, 1).every(isSettled))
        continue;
      open.delete(leaf);
      for (const column of columns) pinned.add(column);
      for (const column of columns) known.add(column);
    }
  }
  return { known, isIdentical, open: [...open] };
}

/** For any non-null values of the known columns. */
export function hasAtMostOneRow(plan: Plan, known: Iterable<Column> = []): boolean {
  return follow(flatten(plan), known).open.length === 0;
}
