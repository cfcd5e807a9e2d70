/** Tells the sorts whose time one row could decide from those whose rows come in an order that no query can arrange. */
import { inputsOf, isSecretHash, type PlanNode } from './plan-node.js';
import type { Sources } from './sources.js';

const isSort = (node: PlanNode): boolean => node['Node Type'].endsWith('Sort');

/** `cte` gives the plan that a CTE scan reads. */
export function isArranged(sort: PlanNode, sources: Sources, cte: (scan: PlanNode) => PlanNode | undefined): boolean {
  const isLedBySecret = (node: PlanNode): boolean => isSecretHash(node['Sort Key']?.[0] ?? '');
  const isShuffled = (node: PlanNode): boolean => {
    // However public rows are shuffled, the private ones that each meets come in their own order.
    if (!sources.mayReadPrivateRows(node)) return false;
    if (isSort(node)) return isLedBySecret(node);
    if (node.Strategy === 'Hashed' || node.Strategy === 'Plain') return true;
    const stored = cte(node);
    // A join keeps the order of its outer side.
    const inputs = stored ? [stored] : inputsOf(node).slice(0, node['Join Type'] ? 1 : undefined);
    return inputs.length > 0 && inputs.every(isShuffled);
  };
  return isSort(sort) && !isLedBySecret(sort) && !inputsOf(sort).every(isShuffled);
}
