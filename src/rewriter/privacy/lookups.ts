import { nth, plain, ref, SINGLE_ROW } from '../plan/build.js';
import { flatten, hasAtMostOneRow, publicRowsFor, sidesOfEquality } from '../plan/join-block.js';
import type { Expr, Join, Plan, PlanOf, Release } from '../plan/nodes.js';
import { mapOwnExprs, rewrite } from '../plan/traverse.js';

/**
 * A subquery that looks up one released cell becomes a join under the operator that uses it, so that Postgres can hash
 * the cells once and need not scan them for each row.
 */
export function withLookupsJoined(operator: PlanOf<'filter' | 'extend'>): Plan {
  let { input } = operator;
  const graft = (plan: Plan): Plan | undefined => {
    if (plan.kind === 'extend') {
      const grafted = graft(plan.input);
      return grafted && { ...plan, input: grafted };
    }
    if (plan.kind !== 'join' || plan.left !== SINGLE_ROW || plan.type !== 'left') return undefined;
    const { right } = plan;
    if (right.kind !== 'release' || !hasAtMostOneRow(plan)) return undefined;
    return { ...plan, left: input, right: { ...right, wanted: wantedGroups(plan, right, operator) } };
  };
  const joined = new Set<Plan>();
  const result = mapOwnExprs(operator, (expr) =>
    rewrite(expr, (part) => {
      if (part.kind !== 'subquery' || part.test !== 'scalar') return undefined;
      const grafted = joined.has(part.plan) ? input : graft(part.plan);
      if (!grafted) return undefined;
      input = grafted;
      joined.add(part.plan);
      return ref(nth(part.outputs, 0), part.location);
    }),
  );
  return { ...result, input };
}

/** If the outer rows take their keys from a filtered public table, no other group need be measured. */
function wantedGroups(lookup: Join, release: Release, outerRows: Plan): Expr | undefined {
  const pairs = lookup.on.flatMap((condition) => {
    const columns = (sidesOfEquality(condition) ?? []).flatMap((side) => (side.kind === 'column' ? [side.column] : []));
    const key = release.keys.find(({ column }) => columns.includes(column));
    const outer = columns.find((column) => column !== key?.column);
    return key && outer && condition.kind === 'call' ? [{ condition, inner: key.expr, outer }] : [];
  });
  const outputs = pairs.map(({ outer }) => outer);
  const plan = pairs[0] && publicRowsFor(flatten(outerRows), outputs);
  if (plan?.kind !== 'filter') return undefined;
  const comparison = nth(pairs, 0).condition;
  return {
    kind: 'subquery',
    test: 'ANY',
    comparison,
    args: pairs.map(({ inner }) => inner),
    plan,
    outputs,
    ...plain(comparison.type),
  };
}
