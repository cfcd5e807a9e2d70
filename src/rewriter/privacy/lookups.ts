import { nth, plain, ref, SINGLE_ROW } from '../plan/build.js';
import { flatten, hasAtMostOneRow, sidesOfEquality } from '../plan/join-block.js';
import type { Expr, Join, Plan, PlanOf, Measure } from '../plan/nodes.js';
import { publicRowsFor } from '../plan/public-rows.js';
import { isConstant, mapOwnExprs, operatorsOf, ownExprs, rewrite } from '../plan/traverse.js';
import { withoutLosslessCasts } from '../plan/types.js';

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
    if (right.kind !== 'measure' || !hasAtMostOneRow(plan)) return undefined;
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

/** A guard turns an extreme value into NULL, which here could drop a group that the outer query does look up. */
function needsNoGuard(written: Expr): boolean {
  const expr = withoutLosslessCasts(written);
  if (expr.kind === 'column' || isConstant(expr)) return true;
  const isPlain =
    expr.kind === 'subquery'
      ? expr.test !== 'scalar' &&
        operatorsOf(expr.plan).every(
          (part) => ['scan', 'filter'].includes(part.kind) && ownExprs(part).every(needsNoGuard),
        )
      : expr.kind === 'form'
        ? /^(and|or|not|is .*)$/.test(expr.form)
        : expr.kind === 'call' &&
          (/^(=|<>|[<>]=?)$/.test(expr.operator?.name ?? '') ||
            (expr.operator?.name === '~~' && isShortPattern(nth(expr.args, 1))));
  return isPlain && expr.args.every(needsNoGuard);
}

const isShortPattern = (pattern: Expr): boolean =>
  pattern.kind === 'literal' && /^[^\\]{0,200}$/.test(pattern.text ?? '');

/** If the outer rows take their keys from a filtered public table, no other group need be measured. */
function wantedGroups(lookup: Join, measure: Measure, outerRows: Plan): Expr | undefined {
  const pairs = lookup.on.flatMap((condition) => {
    const columns = (sidesOfEquality(condition) ?? []).flatMap((side) => (side.kind === 'column' ? [side.column] : []));
    const key = measure.keys.find(({ column }) => columns.includes(column));
    const outer = columns.find((column) => column !== key?.column);
    return key && outer && condition.kind === 'call' ? [{ condition, inner: key.expr, outer }] : [];
  });
  const outputs = pairs.map(({ outer }) => outer);
  const block = flatten(outerRows);
  const plan = pairs[0] && publicRowsFor({ ...block, conjuncts: block.conjuncts.filter(needsNoGuard) }, outputs);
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
