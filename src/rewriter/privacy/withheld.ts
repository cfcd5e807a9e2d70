import { nth } from '../plan/build.js';
import type { Column, Expr, Plan, SortKey } from '../plan/nodes.js';
import { columnsRead, mapCall, partsOf, readsPrivateRows, visited } from '../plan/traverse.js';
import type { Pass } from './pass.js';

function isNoised(expr: Expr, { noise }: Pass): boolean {
  const outputs = partsOf(expr).flatMap((part) => (part.kind === 'subquery' ? part.outputs : []));
  return [...columnsRead(expr), ...outputs].some((column) => noise.has(column));
}

/** Notes the columns that an operator makes from noised cells. */
export function trackNoise(plan: Plan, pass: Pass): void {
  const note = (column: Column, inherits: boolean): void => {
    if (inherits && !pass.noise.has(column)) pass.noise.set(column, 'inherited');
  };
  const definitions = plan.kind === 'extend' ? plan.definitions : plan.kind === 'aggregate' ? plan.keys : [];
  for (const { column, expr } of definitions) note(column, isNoised(expr, pass));
  if (plan.kind === 'window') {
    const { column, call } = plan.output;
    note(
      column,
      visited<Expr>((map) => mapCall(call, map)).some((expr) => isNoised(expr, pass)),
    );
  }
  if (plan.kind !== 'setOperation') return;
  for (const [index, column] of plan.columns.entries())
    note(
      column,
      plan.arms.some((arm) => pass.noise.has(nth(arm.columns, index))),
    );
}

/** A withheld cell is NULL, and would head a descending order. So it comes last, unless the query says otherwise. */
export function withheldLast(order: readonly SortKey[], rows: Plan, pass: Pass): readonly SortKey[] {
  if (pass.exact || readsPrivateRows(rows)) return order;
  return order.map((key) => (key.nullsByDefault && isNoised(key.expr, pass) ? { ...key, nullsFirst: false } : key));
}
