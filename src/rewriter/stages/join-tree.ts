import type { JoinKey, JoinTree } from '../../measure/model.js';
import { nth } from '../plan/build.js';
import { dependenciesIn, flatten, isFixed } from '../plan/join-block.js';
import type { Column, Plan, Scan } from '../plan/nodes.js';
import { subplansOf } from '../plan/traverse.js';

/** A partition or child goes by the table whose rows it shares, so that a join of the two is seen as a self-join. */
function leafOf({ relation: { oid, exposure } }: Scan): JoinTree {
  return exposure.kind === 'private'
    ? { kind: 'scan', table: exposure.policy.declaredOn, private: true }
    : { kind: 'scan', table: oid, private: false };
}

/** The plan as inner equijoins of tables, if it is one. `maxFrequency` spells the query that a `JoinKey` needs. */
export function joinTreeOf(
  rows: Plan,
  maxFrequency: (scan: Scan, columns: readonly Column[]) => string,
): JoinTree | undefined {
  const { leaves, operators, conjuncts } = flatten(rows);
  const scans = leaves.filter((leaf) => leaf.kind === 'scan');
  const isSimple = (operator: Plan): boolean =>
    subplansOf(operator).length === 0 &&
    operator.kind !== 'window' &&
    (operator.kind !== 'join' || operator.type === 'inner');
  if (scans.length < leaves.length || !operators.every(isSimple)) return undefined;

  const equalities = conjuncts.flatMap(dependenciesIn);
  const nodes = new Map(scans.map((scan) => [scan, leafOf(scan)]));
  const keyOf = (scan: Scan, columns: readonly Column[]): JoinKey => ({
    scan: nodes.get(scan) as JoinTree,
    maxFrequency: isFixed(scan, new Set(columns)) ? undefined : maxFrequency(scan, columns),
  });
  const joined = scans.slice(0, 1);
  let tree = nodes.get(nth(scans, 0)) as JoinTree;
  while (joined.length < scans.length) {
    const options = joined.flatMap((left) =>
      scans
        .filter((right) => !joined.includes(right))
        .map((right) => {
          const pairs = equalities.flatMap(({ column, expr }) =>
            left.columns.includes(column) && expr.kind === 'column' && right.columns.includes(expr.column)
              ? [[column, expr.column] as const]
              : [],
          );
          const [leftKey, rightKey] = [pairs.map(([column]) => column), pairs.map(([, column]) => column)];
          return {
            left,
            right,
            leftKey,
            rightKey,
            unique: Number(isFixed(left, new Set(leftKey))) + 2 * Number(isFixed(right, new Set(rightKey))),
          };
        }),
    );
    const [best] = options.filter(({ leftKey }) => leftKey.length > 0).toSorted((a, b) => b.unique - a.unique);
    if (!best) return undefined;
    const on = [keyOf(best.left, best.leftKey), keyOf(best.right, best.rightKey)] as const;
    tree = { kind: 'join', left: tree, right: nodes.get(best.right) as JoinTree, on };
    joined.push(best.right);
  }
  return tree;
}
