/**
 * In PostgreSQL, a LIMIT, a list or a numbering breaks its ties by the order of a sorted subquery, and people rely on
 * it. Rows beside private ones keep no such order, so the operator is given it, wherever that cannot change peers.
 */
import { makesList } from '../guard/lists.js';
import { WHOLE_PARTITION } from '../guard/windows.js';
import type { Plan, SortKey, WindowOutput } from '../plan/nodes.js';

function orderOf(plan: Plan): readonly SortKey[] {
  if (plan.kind === 'extend' || plan.kind === 'filter') return orderOf(plan.input);
  if (plan.kind === 'window' && plan.output.order.length === 0) return orderOf(plan.input);
  return plan.kind === 'sort' ? plan.order : [];
}

const then = (own: readonly SortKey[], inherited: readonly SortKey[]): SortKey[] => [
  ...new Set([...own, ...inherited]),
];

function inWindow(window: WindowOutput, inherited: readonly SortKey[]): WindowOutput {
  const { call, frame } = window;
  const { name } = call.routine;
  const order = then(window.order, inherited);
  if (/^(row_number|ntile|lag|lead)$/.test(name)) return { ...window, order, frame: undefined };
  const seesPeers =
    /^(rank|dense_rank|percent_rank|cume_dist)$/.test(name) || /GROUP|TIES/.test(frame?.exclusion ?? '');
  if (seesPeers) return window;
  if (frame?.mode === 'ROWS') return { ...window, order };
  // With no order of its own, all rows are peers.
  const picksFromAll = name.endsWith('_value') && window.order.length === 0;
  return picksFromAll ? { ...window, order, frame: { ...WHOLE_PARTITION, exclusion: frame?.exclusion ?? '' } } : window;
}

export function withInheritedOrder(plan: Plan): Plan {
  if (plan.kind !== 'sort' && plan.kind !== 'window' && plan.kind !== 'aggregate') return plan;
  const inherited = orderOf(plan.input);
  if (inherited.length === 0) return plan;
  if (plan.kind === 'window') return { ...plan, output: inWindow(plan.output, inherited) };
  if (plan.kind === 'sort') {
    const distinct = plan.distinctOn.map((expr) => ({ expr, descending: false, nullsFirst: false }));
    return plan.withTies ? plan : { ...plan, order: then([...plan.order, ...distinct], inherited) };
  }
  const outputs = plan.outputs.map((output) => {
    const { call } = output;
    return makesList(call) && !call.distinct
      ? { ...output, call: { ...call, order: then(call.order, inherited) } }
      : output;
  });
  return { ...plan, outputs };
}
