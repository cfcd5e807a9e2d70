import type { Column, Expr, Plan, Query } from '../plan/nodes.js';
import { nth, ref } from '../plan/build.js';
import { memoized, operatorsOf } from '../plan/traverse.js';

/** A `statistic` is made from an aggregate, a `bar` from `pacsql.low`, `high` or `stderr`, and a `key` from neither. */
export type ColumnRole = 'key' | 'statistic' | 'bar';

/** Follows columns back through CTEs, views and set operations. What a later aggregate groups by is a key again. */
export function roleFinder(plan: Plan): (column: Column) => ColumnRole {
  const aggregated = new Set<Column>();
  const sources = new Map<Column, readonly Expr[]>();
  for (const operator of operatorsOf(plan)) {
    if (operator.kind === 'extend') {
      for (const { column, expr } of operator.definitions) sources.set(column, [expr]);
    } else if (operator.kind === 'window') {
      const { column, call, order } = operator.output;
      sources.set(column, [...call.args, ...order.map(({ expr }) => expr)]);
    } else if (operator.kind === 'setOperation') {
      for (const [index, column] of operator.columns.entries()) {
        const inArms = operator.arms.map((arm) => ref(nth(arm.columns, index)));
        sources.set(column, inArms);
      }
    } else if (operator.kind === 'aggregate') {
      for (const { column } of operator.outputs) aggregated.add(column);
      // With no aggregate it only removes duplicates.
      if (operator.outputs.length === 0) for (const { column, expr } of operator.keys) sources.set(column, [expr]);
    }
  }
  const combined = (roles: readonly ColumnRole[]): ColumnRole =>
    roles.includes('bar') ? 'bar' : roles.includes('statistic') ? 'statistic' : 'key';
  const ofExpr = (expr: Expr): ColumnRole => {
    if (expr.kind === 'column') return ofColumn(expr.column);
    if (expr.kind === 'ifNoised' && expr.args.length === 3) return 'bar';
    return combined([...expr.args.map(ofExpr), ...(expr.kind === 'subquery' ? expr.outputs.map(ofColumn) : [])]);
  };
  const ofColumn: (column: Column) => ColumnRole = memoized((column: Column) =>
    aggregated.has(column) ? 'statistic' : combined((sources.get(column) ?? []).map(ofExpr)),
  );
  return ofColumn;
}

export function rolesOf({ plan, fields }: Query): ColumnRole[] {
  const roleOf = roleFinder(plan);
  return fields.map(({ column }) => roleOf(column));
}
