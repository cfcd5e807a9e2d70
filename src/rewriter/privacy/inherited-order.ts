/**
 * In PostgreSQL, a LIMIT, a list or a numbering with no order of its own follows that of a sorted subquery, and people
 * rely on it. Private rows keep no such order, so the operator is given it.
 */
import { makesList } from '../guard/lists.js';
import { WHOLE_PARTITION } from '../guard/windows.js';
import type { Plan, SortKey } from '../plan/nodes.js';
import { readsPrivateRows } from '../plan/traverse.js';

function orderOf(plan: Plan): readonly SortKey[] {
  if (plan.kind === 'extend' || plan.kind === 'filter') return orderOf(plan.input);
  if (plan.kind === 'window' && plan.output.order.length === 0) return orderOf(plan.input);
  return plan.kind === 'sort' && readsPrivateRows(plan) ? plan.order : [];
}

export function withInheritedOrder(plan: Plan): Plan {
  if (plan.kind !== 'sort' && plan.kind !== 'window' && plan.kind !== 'aggregate') return plan;
  const order = orderOf(plan.input);
  if (order.length === 0) return plan;
  if (plan.kind === 'aggregate') {
    const outputs = plan.outputs.map((output) => {
      const { call } = output;
      return makesList(call) && !call.distinct && call.order.length === 0
        ? { ...output, call: { ...call, order } }
        : output;
    });
    return { ...plan, outputs };
  }
  if (plan.kind === 'sort') {
    const leading = plan.distinctOn.map((expr) => ({ expr, descending: false, nullsFirst: false }));
    return plan.order.length === 0 ? { ...plan, order: [...leading, ...order] } : plan;
  }
  const { call, frame, order: own } = plan.output;
  const isByPosition = frame ? frame.mode === 'ROWS' : /^(row_number|ntile|lag|lead|.*_value)$/.test(call.routine.name);
  return own.length === 0 && isByPosition
    ? { ...plan, output: { ...plan.output, order, frame: frame ?? WHOLE_PARTITION } }
    : plan;
}
