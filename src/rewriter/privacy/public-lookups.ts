import { extend, form, literal, newColumn, nth, ref } from '../plan/build.js';
import { hasAtMostOneRow } from '../plan/join-block.js';
import type { Definition, Expr, ExprOf, Plan, PlanOf } from '../plan/nodes.js';
import { mapOwnExprs, operatorsOf, outerColumns, readsPrivateRows, rewrite } from '../plan/traverse.js';
import { hasOneSpelling, isBuiltIn, isNumber } from '../plan/types.js';
import { type Decorrelated, splitCorrelation } from './correlation.js';
import { distinctOf, valuesTested } from './key-sets.js';

/**
 * A subquery over public rows that is correlated by equalities would go through them again for each private row.
 * Grouped once and joined, it pairs each with one row.
 */
export function withPublicLookupsJoined(operator: PlanOf<'filter' | 'extend' | 'aggregate' | 'measure'>): Plan {
  let { input } = operator;
  const join = ({ aggregate, conditions }: Decorrelated, definitions: readonly Definition[]): void => {
    input = extend({ kind: 'join', type: 'left', left: input, right: aggregate, on: conditions }, definitions);
  };
  const joined = new Map<Plan, Expr | undefined>();
  const restate = (part: Expr): Expr | undefined => {
    if (part.kind !== 'subquery' || readsPrivateRows(part.plan)) return undefined;
    if (operatorsOf(part.plan).some(({ kind }) => kind === 'measure')) return undefined;
    if (outerColumns(part.plan).length === 0)
      return asSet({ ...part, args: part.args.map((arg) => rewrite(arg, restate)) });
    if (!joined.has(part.plan)) joined.set(part.plan, (part.test === 'exists' ? asMatch : asCell)(part, join));
    return joined.get(part.plan);
  };
  const result = mapOwnExprs(operator, (expr) => rewrite(expr, restate));
  return { ...result, input };
}

type Join = (lookup: Decorrelated, definitions: readonly Definition[]) => void;

function canGroup(lookup: Decorrelated | undefined): lookup is Decorrelated {
  const keys = lookup?.aggregate.keys ?? [];
  return keys.length > 0 && keys.every(({ column }) => hasOneSpelling(column) || isNumber(column.type));
}

/** Equal rows of an IN would fill one bucket of a hash join, which the reply would have to wait for. */
function asSet(subquery: ExprOf<'subquery'>): Expr {
  const { test, plan, outputs, comparison } = subquery;
  if (test !== 'ANY' || comparison?.operator?.name !== '=' || hasAtMostOneRow(plan, outputs)) return subquery;
  const aggregate = distinctOf(
    plan,
    outputs.map((column) => ref(column)),
  );
  if (!canGroup({ aggregate, conditions: [] })) return subquery;
  return { ...subquery, plan: aggregate, outputs: aggregate.keys.map(({ column }) => column) };
}

function asMatch(subquery: ExprOf<'subquery'>, join: Join): Expr | undefined {
  const lookup = hasAtMostOneRow(subquery.plan) ? undefined : valuesTested(subquery);
  if (!canGroup(lookup)) return undefined;
  join(lookup, []);
  return form('is not null', subquery.type, [ref(nth(lookup.aggregate.keys, 0).column)]);
}

function asCell({ test, plan, outputs }: ExprOf<'subquery'>, join: Join): Expr | undefined {
  const cells = plan.kind === 'extend' ? plan.input : plan;
  const lookup =
    test === 'scalar' && cells.kind === 'aggregate' && cells.keys.length === 0 ? splitCorrelation(cells) : undefined;
  if (!canGroup(lookup)) return undefined;
  const zeros: Definition[] = [];
  const counted = lookup.aggregate.outputs.map((output) => {
    const { column, call } = output;
    if (!isBuiltIn(call.routine) || !/^(regr_)?count$/.test(call.routine.name)) return output;
    const raw = newColumn(column.name, column);
    zeros.push({ column, expr: form('coalesce', column.type, [ref(raw), literal(column.type, '0')]) });
    return { ...output, column: raw };
  });
  join({ ...lookup, aggregate: { ...lookup.aggregate, outputs: counted } }, zeros);
  const output = nth(outputs, 0);
  return (plan.kind === 'extend' && plan.definitions.find(({ column }) => column === output)?.expr) || ref(output);
}
