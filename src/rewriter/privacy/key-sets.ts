import { Refusal } from '../../sql/refusal.js';
import { define, filter, nth, ref } from '../plan/build.js';
import type { Column, Expr, ExprOf, Plan, PlanOf } from '../plan/nodes.js';
import { columnsRead, operatorsOf, outerColumns } from '../plan/traverse.js';
import { withoutLosslessCasts } from '../plan/types.js';
import { type Decorrelated, decorrelate, splitCorrelation } from './correlation.js';
import { type Knowledge, NOBODY } from './ownership.js';
import type { Pass } from './pass.js';

/** Where private rows matter only as a set of values, that set is released, as SELECT DISTINCT would measure it. */

export const RARE_VALUES = 'values that few individuals share were withheld, and count as absent';

export function distinctOf(input: Plan, exprs: readonly Expr[]): PlanOf<'aggregate'> {
  return { kind: 'aggregate', input, keys: exprs.map((expr) => define('key', expr)), outputs: [] };
}

/** Undefined if the groups are individuals, or show a protected column. */
export function tryMeasure(aggregate: PlanOf<'aggregate'>, pass: Pass): Plan | undefined {
  try {
    const { plan, own } = pass.visit(aggregate, NOBODY);
    if (own.strands.length > 0) return undefined;
    if (!pass.exact) pass.notices.add(RARE_VALUES);
    return plan;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** The distinct values that an EXISTS, ANY or ALL tests, for each value of what it is correlated on. */
export function valuesTested(
  { plan, test, outputs }: ExprOf<'subquery'>,
  separate = splitCorrelation,
): Decorrelated | undefined {
  if (test === 'scalar' || test === 'array') return undefined;
  const rows = plan.kind === 'sort' && !plan.limit && !plan.offset && plan.distinctOn.length === 0 ? plan.input : plan;
  const definitions = rows.kind === 'extend' ? rows.definitions : [];
  const exprs = outputs.map((column) => definitions.find((each) => each.column === column)?.expr ?? ref(column));
  const aggregate = distinctOf(rows.kind === 'extend' ? rows.input : rows, exprs);
  const split = outerColumns(aggregate).length > 0 ? separate(aggregate) : { aggregate, conditions: [] };
  return split && split.aggregate.keys.length > 0 ? split : undefined;
}

export function overReleasedValues(
  subquery: ExprOf<'subquery'>,
  row: Knowledge,
  pass: Pass,
): ExprOf<'subquery'> | undefined {
  const tested = valuesTested(subquery, (aggregate) => decorrelate(aggregate, pass));
  if (!tested) return undefined;
  const { aggregate, conditions } = tested;
  // Values that a private row is identified by are each one individual's, so all of them would be withheld.
  const identifies =
    columnsRead(subquery).some(({ shows }) => shows !== undefined) ||
    (row.anchors.length > 0 && aggregate.keys.some(({ expr }) => isInUniqueKey(withoutLosslessCasts(expr), aggregate)));
  const released = identifies ? undefined : tryMeasure(aggregate, pass);
  const outputs = subquery.outputs.map((_, index): Column => nth(aggregate.keys, index).column);
  return released && { ...subquery, plan: filter(released, conditions), outputs };
}

function isInUniqueKey(expr: Expr, plan: Plan): boolean {
  return operatorsOf(plan, 'closed').some(
    (scan) =>
      scan.kind === 'scan' &&
      scan.relation.exposure.kind === 'private' &&
      expr.kind === 'column' &&
      scan.columns.includes(expr.column) &&
      scan.relation.uniqueKeys.some((key) => key.includes(expr.column.name)),
  );
}
