import type { Relation } from '../catalog/model.js';
import type { Binder } from './bind/scope.js';
import { extend, nth, ref } from './plan/build.js';
import type { Plan } from './plan/nodes.js';
import { transform } from './plan/traverse.js';
import { privatize } from './privacy/privatize.js';

/**
 * Writes out the public views in a plan that will run beside private rows, where their expressions need guards like
 * any other. `onRead` is told each view on which the client's rights must be checked.
 */
export function withViewsInlined(plan: Plan, binder: Binder, onRead: (view: Relation) => void): Plan {
  return transform(plan, (scan) => {
    if (scan.kind !== 'scan' || scan.relation.kind !== 'view') return scan;
    onRead(scan.relation);
    const view = binder.expandView(scan.relation);
    const checked = privatize(view.plan, binder, { exact: false, needsUnits: true }).plan;
    const body = transform(
      withViewsInlined(checked, binder, () => undefined),
      (inner) => (inner.kind === 'scan' ? { ...inner, authorized: true } : inner),
    );
    return extend(
      body,
      scan.columns.map((column, index) => ({ column, expr: ref(nth(view.fields, index).column) })),
    );
  });
}
