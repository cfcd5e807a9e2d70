import { columnNamed, filter, nth } from './build.js';
import type { Column, Definition, Expr, Plan, PlanOf, Scan } from './nodes.js';
import { columnsOf, columnsRead, operatorsOf, outerColumns, partsOf } from './traverse.js';
import { isBuiltIn, isInteger, withoutLosslessCasts } from './types.js';

/** A tree of joins, filters and computed columns, laid flat to reason about which rows fix which. */
export interface JoinBlock {
  readonly leaves: readonly Plan[];
  /** Each gives a column at most one value once the columns that its expression reads have one. */
  readonly dependencies: readonly Definition[];
  /** Columns that an outer join may blank, and so have no one value until the row on its left is fixed. */
  readonly blanks: readonly { readonly columns: ReadonlySet<Column>; readonly left: readonly Plan[] }[];
  /** Conditions that every row of the block meets. */
  readonly conjuncts: readonly Expr[];
  /** The operators that were laid flat. */
  readonly operators: readonly Plan[];
}

export function sidesOfEquality(expr: Expr): readonly [Expr, Expr] | undefined {
  if (expr.kind !== 'call' || expr.operator?.name !== '=' || expr.operator.quantifier) return undefined;
  const [left, right] = expr.args;
  if (!left || !right || !isBuiltIn(expr.operator)) return undefined;
  // Across other types, two different values can equal the same third.
  return left.type === right.type || (isInteger(left.type) && isInteger(right.type)) ? [left, right] : undefined;
}

export function dependenciesIn(conjunct: Expr): Definition[] {
  if (conjunct.kind === 'form' && conjunct.form === 'and') return conjunct.args.flatMap(dependenciesIn);
  if (conjunct.kind === 'form' && conjunct.form === 'or') {
    const [first = [], ...others] = conjunct.args.map(dependenciesIn);
    const same = (a: Definition, b: Definition): boolean =>
      a.column === b.column && a.expr.kind === 'column' && b.expr.kind === 'column' && a.expr.column === b.expr.column;
    return first.filter((candidate) => others.every((branch) => branch.some((other) => same(candidate, other))));
  }
  const sides = sidesOfEquality(conjunct)?.map(withoutLosslessCasts) ?? [];
  return sides.flatMap((side, index) =>
    side.kind === 'column' ? [{ column: side.column, expr: sides[1 - index] as Expr }] : [],
  );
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
      const [left, right] = [flatten(plan.left), flatten(plan.right)];
      const fromCondition = plan.on.flatMap(dependenciesIn);
      if (plan.type === 'inner') return over([left, right], fromCondition, plan.on);
      // An outer join's condition says nothing of the rows it keeps unmatched.
      const onRight = [...right.dependencies, ...fromCondition].filter(({ column }) =>
        columnsOf(plan.right).has(column),
      );
      const kept = plan.type === 'left' ? left : { ...left, conjuncts: [] };
      const blanks = [...right.blanks, { columns: columnsOf(plan.right), left: left.leaves }];
      return over([kept, { ...right, dependencies: [], conjuncts: [], blanks }], onRight, []);
    }
    default:
      return { leaves: [plan], dependencies: [], conjuncts: [], operators: [], blanks: [] };
  }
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
    case 'release':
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
  readonly known: ReadonlySet<Column>;
  /** Leaves that may still match many rows. */
  readonly open: readonly Plan[];
}

/** What is fixed once `start` is, the enclosing rows are, and one row of each `chosen` leaf is. */
export function follow(block: JoinBlock, start: Iterable<Column>, chosen: readonly Plan[] = []): Reach {
  const own = new Set([...block.leaves, ...block.operators].flatMap((plan) => [...columnsOf(plan)]));
  const known = new Set([...start, ...chosen.flatMap((leaf) => [...columnsOf(leaf)])]);
  const isKnown = (column: Column): boolean => known.has(column) || !own.has(column);
  const open = new Set(block.leaves.filter((leaf) => !chosen.includes(leaf)));
  const isSettled = (column: Column): boolean =>
    block.blanks.every(({ columns, left }) => !columns.has(column) || !left.some((leaf) => open.has(leaf)));
  for (let progress = -1; progress !== known.size - open.size + block.leaves.length;) {
    progress = known.size - open.size + block.leaves.length;
    for (const { column, expr } of block.dependencies) {
      if (columnsRead(expr).every(isKnown) && isSettled(column)) known.add(column);
    }
    for (const leaf of open) {
      const columns = [...columnsOf(leaf)];
      if (!isFixed(leaf, known) || !outerColumns(leaf).every(isKnown) || !columns.slice(0, 1).every(isSettled))
        continue;
      open.delete(leaf);
      for (const column of columns) known.add(column);
    }
  }
  return { known, open: [...open] };
}

/** For any non-null values of the known columns. */
export function hasAtMostOneRow(plan: Plan, known: Iterable<Column> = []): boolean {
  const block = flatten(plan);
  return !hasFullJoin(block) && follow(block, known).open.length === 0;
}

export function hasFullJoin(block: JoinBlock): boolean {
  return block.operators.some((operator) => operator.kind === 'join' && operator.type === 'full');
}

export const isPublicScan = (plan: Plan): plan is Scan =>
  plan.kind === 'scan' && plan.relation.exposure.kind === 'public';

/** The block's conditions that can be tested on these leaves alone, from public data. */
export function conjunctsOn(block: JoinBlock, leaves: readonly Plan[]): Expr[] {
  const isOwn = (column: Column): boolean => leaves.some((leaf) => columnsOf(leaf).has(column));
  const readsOnlyPublic = (part: Expr): boolean =>
    part.kind !== 'subquery' ||
    operatorsOf(part.plan).every((each) => each.kind !== 'release' && (each.kind !== 'scan' || isPublicScan(each)));
  return block.conjuncts.filter(
    (conjunct) => columnsRead(conjunct).every(isOwn) && partsOf(conjunct).every(readsOnlyPublic),
  );
}

/**
 * Public rows among which the block's values of `columns` must be: one table's, narrowed by its own conditions and
 * by those of the tables it looks up.
 */
export function publicRowsFor(block: JoinBlock, columns: readonly Column[]): Plan | undefined {
  const isOptional = (leaf: Plan): boolean =>
    block.operators.some(
      (join) =>
        join.kind === 'join' &&
        join.type !== 'inner' &&
        operatorsOf(join.type === 'left' ? join.right : join).includes(leaf),
    );
  const scans = block.leaves.filter(isPublicScan).filter((scan) => !isOptional(scan));
  const first = scans.find((scan) => columns.every((column) => scan.columns.includes(column)));
  if (!first) return undefined;
  const joined = (leaves: readonly Plan[]): Plan =>
    filter(
      leaves.reduce((left, right): Plan => ({ kind: 'join', type: 'inner', left, right, on: [] })),
      conjunctsOn(block, leaves),
    );
  const included: Plan[] = [first];
  for (;;) {
    const next = scans.find(
      (scan) =>
        !included.includes(scan) && follow(flatten(joined([...included, scan])), [], included).open.length === 0,
    );
    if (!next) return joined(included);
    included.push(next);
  }
}
