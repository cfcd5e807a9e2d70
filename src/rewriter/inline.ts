import type { Relation } from '../catalog/model.js';
import type { Binder } from './bind/scope.js';
import { withBuiltInOperators } from './extensions.js';
import { withListsCounted } from './guard/lists.js';
import { extend, newColumn, nth, ref } from './plan/build.js';
import type { Column, Plan, Query, Scan } from './plan/nodes.js';
import { liveColumns, prune } from './plan/prune.js';
import { transform } from './plan/traverse.js';
import { privatize } from './privacy/privatize.js';
import { withPublicLookupsJoined } from './privacy/public-lookups.js';

/** Is told each public relation on which the client's rights must be checked, in place of what it is made from. */
type OnRead = (relation: Relation, columns: readonly { readonly name: string }[]) => void;

/** Applies a rewrite to the parts of a plan that will run beside private rows. */
type Within = (plan: Plan, rewrite: (part: Plan) => Plan) => Plan;

export const IN_RELEASES: Within = (plan, rewrite) =>
  transform(plan, (operator) => (operator.kind === 'measure' ? rewrite(operator) : operator));
export const EVERYWHERE: Within = (plan, rewrite) => rewrite(plan);

/**
 * Puts a plan in the form that the guards can bound. Public views and virtual generated columns are written out, since
 * their expressions need guards like any other.
 */
export function inlined({ plan, fields }: Query, within: Within, binder: Binder, onRead: OnRead): Query {
  const query = prune({ plan: within(plan, (part) => withViews(part, binder, onRead)), fields });
  const live = liveColumns(query);
  const computed = (part: Plan): Plan =>
    transform(part, (scan) => (scan.kind === 'scan' ? withGenerated(scan, live, binder, onRead) : scan));
  const bounded = (part: Plan): Plan =>
    transform(part, (operator) => {
      const { kind } = operator;
      if (kind !== 'filter' && kind !== 'extend' && kind !== 'aggregate' && kind !== 'measure') return operator;
      const joined = withPublicLookupsJoined(operator);
      return joined.kind === 'aggregate' ? withListsCounted(joined, binder) : joined;
    });
  return { plan: within(query.plan, (part) => withBuiltInOperators(bounded(computed(part)), binder)), fields };
}

function withViews(plan: Plan, binder: Binder, onRead: OnRead): Plan {
  return transform(plan, (scan) => {
    if (scan.kind !== 'scan' || scan.relation.kind !== 'view') return scan;
    onRead(scan.relation, scan.relation.columns);
    const view = binder.expandView(scan.relation);
    const checked = privatize(view.plan, binder, { exact: false, needsUnits: true }).plan;
    const body = transform(
      withViews(checked, binder, () => undefined),
      (inner) => (inner.kind === 'scan' ? { ...inner, authorized: true } : inner),
    );
    return extend(
      body,
      scan.columns.map((column, index) => ({ column, expr: ref(nth(view.fields, index).column) })),
    );
  });
}

function withGenerated(scan: Scan, live: ReadonlySet<Column>, binder: Binder, onRead: OnRead): Plan {
  const { relation } = scan;
  const virtual = scan.columns.filter(
    (column, index) => live.has(column) && relation.columns[index]?.generated?.virtual,
  );
  if (virtual.length === 0) return scan;
  const read = scan.columns.filter((column) => live.has(column));
  if (relation.exposure.kind === 'public' && !scan.authorized) onRead(relation, read);
  const columns = scan.columns.map((column) => (virtual.includes(column) ? newColumn(column.name, column) : column));
  return extend(
    { ...scan, columns, authorized: true },
    virtual.map((column) => ({ column, expr: binder.expandColumn(scan, column) })),
  );
}
