import { columnNamed, ref } from '../plan/build.js';
import { dependenciesIn, flatten, follow, isFixed, type JoinBlock } from '../plan/join-block.js';
import type { Column, Expr, Join, Plan, Scan } from '../plan/nodes.js';
import {
  columnsOf,
  columnsRead,
  identityOf,
  outerColumns,
  partsOf,
  readsPrivateRows,
  rewrite,
} from '../plan/traverse.js';
import { isBuiltIn } from '../plan/types.js';

/** A leaf that can match many rows, and what of it the leaves before have fixed. */
export interface Step {
  readonly leaf: Plan;
  readonly by: readonly Expr[];
}

/** Takes a block's leaves in an order that leaves the most others fixed. */
export function stepsThrough(block: JoinBlock): Step[] {
  const steps: Step[] = [];
  for (;;) {
    const chosen = steps.map(({ leaf }) => leaf);
    const { open, known, isIdentical } = follow(block, [], chosen);
    const options = open.map((leaf) => {
      const own = [...columnsOf(leaf)];
      const fixed = [
        ...own.filter((column) => known.has(column)).map((column) => ref(column)),
        ...matchedValues(block, leaf, isIdentical),
      ];
      const by = [...new Map(fixed.map((expr) => [identityOf(expr), expr])).values()];
      const waits =
        !outerColumns(leaf).every(isIdentical) ||
        block.blanks.some(
          ({ columns, left }) =>
            own.some((column) => columns.has(column)) && left.some((other) => open.includes(other)),
        );
      const precedence = waits ? 3 : readsPrivateRows(leaf) ? 0 : by.length > 0 ? 1 : 2;
      return { leaf, by, rank: precedence * block.leaves.length + follow(block, [], [...chosen, leaf]).open.length };
    });
    const [best] = options.toSorted((a, b) => a.rank - b.rank);
    if (!best) return steps;
    steps.push(best);
  }
}

/** Those that can decide which rows of a leaf are joined. Any above its nearest outer join come too late. */
export function conditionsOn(block: JoinBlock, leaf: Plan): readonly Expr[] {
  const nearest = block.operators.find(
    (join): join is Join =>
      join.kind === 'join' &&
      join.type === 'left' &&
      [...columnsOf(leaf)].some((column) => columnsOf(join.right).has(column)),
  );
  return nearest ? [...nearest.on, ...flatten(nearest.right).conjuncts] : block.conjuncts;
}

/** Expressions over a leaf alone that the block's conditions set equal to something already fixed. */
function matchedValues(block: JoinBlock, leaf: Plan, isIdentical: (column: Column) => boolean): Expr[] {
  const definitions = block.operators.flatMap((operator) => (operator.kind === 'extend' ? operator.definitions : []));
  const expand = (expr: Expr, depth = 0): Expr =>
    rewrite(expr, (part) => {
      const definition =
        part.kind === 'column' && depth < 3 && definitions.find(({ column }) => column === part.column);
      return definition ? expand(definition.expr, depth + 1) : undefined;
    });
  const isOwn = (expr: Expr): boolean =>
    columnsRead(expr).length > 0 &&
    columnsRead(expr).every((column) => columnsOf(leaf).has(column)) &&
    partsOf(expr).every(({ kind }) => kind !== 'subquery');
  return conditionsOn(block, leaf).flatMap((condition) => {
    const isEquality =
      condition.kind === 'call' &&
      condition.operator?.name === '=' &&
      !condition.operator.quantifier &&
      isBuiltIn(condition.operator);
    if (!isEquality) return [];
    return condition.args.flatMap((side, index) => {
      const other = condition.args[1 - index] as Expr;
      return isOwn(expand(side)) && columnsRead(other).every(isIdentical) ? [expand(side)] : [];
    });
  });
}

export function hasManyRowsPerUnit(scan: Scan): boolean {
  const { exposure } = scan.relation;
  if (exposure.kind !== 'private') return false;
  const { owner } = exposure.policy;
  return owner.kind !== 'key' || !isFixed(scan, new Set(owner.columns.map((name) => columnNamed(scan, name))));
}

/** `orders LEFT JOIN lines` has about as many rows as `lines`, so the orders need not be counted as well. */
export function subsumedLeaves(block: JoinBlock, steps: readonly Step[]): Set<Plan> {
  const counted = steps.map(({ leaf }) => leaf);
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
