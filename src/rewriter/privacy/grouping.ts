import { Refusal } from '../../sql/refusal.js';
import { resolveOperator } from '../bind/resolve.js';
import { define, extend, filter, form, literal, newColumn, ref, SINGLE_ROW } from '../plan/build.js';
import type { AggregateCall, AggregateOutput, Definition, Expr, Plan, PlanOf, Measure } from '../plan/nodes.js';
import { unlessNull } from '../plan/nullability.js';
import { operatorsOf, outerColumns, readsPrivateRows } from '../plan/traverse.js';
import { decorrelate } from './correlation.js';
import { sameGroups } from './groups.js';
import { locate } from './locate.js';
import {
  asInnerJoin,
  needsOnlyMatches,
  publicSide,
  roleOf,
  skipsUnmatched,
  valueWhenUnmatched,
  withUnmatchedOnly,
} from './outer-join.js';
import { anchorsAmong, anchorsOfGroups, both, isUnitKey, type Knowledge, NOBODY } from './ownership.js';
import { byParts, distributed } from './parts.js';
import { impliedKeys, keyWithinUnit, type Owned, type Pass, soleStrand } from './pass.js';
import { withRatiosOf } from './ratios.js';
import { acrossUnits, individualRows, ProtectedKey, PublicRowsKept, Separable, SharedRowsKept } from './refusals.js';
import { asDistinctCount, withArrayKeysAsText, withMergedKeysDefined } from './restatements.js';
import { visitExprs } from './subqueries.js';
import { withValueAggregates } from './value-aggregates.js';

type Aggregate = PlanOf<'aggregate'>;

/** Groups that each lie within one unit stay exact. Any others become a measure. */
export function visitAggregate(original: Aggregate, outer: Knowledge, pass: Pass): Owned {
  const poolingsBefore = pass.poolings;
  let input: Owned;
  try {
    input = pass.visit(original.input, outer);
  } catch (error) {
    const restated = error instanceof Refusal && despite(error, original, outer, pass);
    if (!restated) throw error;
    return restated;
  }
  const written = visitExprs({ ...original, input: input.plan }, both(outer, input.own), pass);
  const implied = impliedKeys(written.keys.map(({ expr }) => expr)).filter(
    (expr) => anchorsAmong(input.own, [define('key', expr)]).length > 0,
  );
  const aggregate = { ...written, keys: [...written.keys, ...implied.map((expr) => define('key', expr))] };
  const strand = soleStrand(input.own);
  const groupedBy = strand && keyWithinUnit(input, aggregate.keys, pass);
  if (!strand || groupedBy) {
    const anchors = anchorsOfGroups(input.own, aggregate.keys);
    if (operatorsOf(aggregate, 'closed').some(({ kind }) => kind === 'measure')) {
      for (const { column } of aggregate.outputs) pass.noise.set(column, 'inherited');
    }
    const outputs = aggregate.outputs.filter(({ part, denominator }) => part === 'value' && !denominator);
    return { plan: { ...aggregate, outputs }, own: { strands: input.own.strands, anchors, equalities: [], groupedBy } };
  }

  if (outerColumns(original).length > 0) {
    const split = decorrelate(original, pass);
    if (split) return lookUp(split.aggregate, split.conditions, original, pass);
    throw acrossUnits(
      'an aggregate that depends on an outer row in this way',
      strand,
      'Relate it to a private outer row with = alone, in its own WHERE.',
    );
  }
  const shown = aggregate.keys.find(({ column }) => column.shows !== undefined);
  const merged = shown && withMergedKeysDefined(original);
  if (merged) return pass.visit(merged, outer);
  if (shown) throw new ProtectedKey(shown);
  const spelled = withArrayKeysAsText(original, pass.binder);
  if (spelled) return pass.visit(spelled, outer);
  const overValues = withValueAggregates(original, pass);
  if (overValues) return { plan: overValues, own: NOBODY };
  const { plan, unit, hasOneStray } = pass.needsUnits
    ? locate(input.plan, input.own, pass.binder)
    : { plan: input.plan, unit: { table: strand.unitTable, key: [] }, hasOneStray: false };
  const pooled = pass.poolings > poolingsBefore;
  const namesUnit = (expr: Expr): boolean =>
    anchorsAmong(input.own, [define('key', expr)]).some((anchor) => anchor.strand === strand && isUnitKey(anchor));
  const marked = (call: AggregateCall): AggregateCall => ({
    ...call,
    ofUnits: pass.needsUnits && call.distinct && call.args.map(unlessNull).every(namesUnit),
  });
  const outputs = withRatiosOf(
    aggregate.outputs.map((output) => ({
      ...output,
      call: marked(output.call),
      denominator: output.denominator && marked(output.denominator),
    })),
    ({ distinct, ofUnits }) => ofUnits || !distinct,
  );
  for (const { column } of outputs) pass.noise.set(column, 'own');
  const measure: Measure = {
    ...aggregate,
    kind: 'measure',
    input: plan,
    outputs,
    unit: pooled || hasOneStray ? { ...unit, stray: undefined } : unit,
  };
  return { plan: measure, own: NOBODY };
}

/** The aggregate in a form that does without the operator below it that was refused, if it has one. */
function despite(refusal: Refusal, original: Aggregate, outer: Knowledge, pass: Pass): Owned | undefined {
  if (refusal instanceof ProtectedKey) {
    const counted = asDistinctCount(original, pass.binder);
    return counted && pass.visit(counted, outer);
  }
  // A shared row that nobody points at is in no unit, so a group of such rows alone would be withheld.
  if (refusal instanceof SharedRowsKept && needsOnlyMatches(original, refusal.join))
    return pass.visit({ ...original, input: asInnerJoin(original.input, refusal.join) }, outer);
  if (!(refusal instanceof Separable)) return undefined;
  const listed = refusal instanceof PublicRowsKept && overOuterJoin(original, refusal, outer, pass);
  if (listed) return listed;
  const inputs = distributed(original.input, refusal.whole, refusal.parts);
  const plan = inputs && byParts(original, inputs, pass);
  return plan && { plan, own: NOBODY };
}

/** A correlated aggregate is released once for every value, and each outer row picks its own. */
function lookUp(grouped: Aggregate, conditions: readonly Expr[], original: Aggregate, pass: Pass): Owned {
  const isOneRow = original.keys.length === 0;
  const { outputs, zeros } = withZeros(grouped.outputs, pass, () => undefined);
  const { plan, own } = pass.visit(isOneRow ? { ...grouped, outputs } : grouped, NOBODY);
  if (own.strands.length > 0) throw individualRows(own);
  if (!isOneRow) return { plan: filter(plan, conditions), own: NOBODY };
  return {
    plan: extend({ kind: 'join', type: 'left', left: SINGLE_ROW, right: plan, on: conditions }, zeros),
    own: NOBODY,
  };
}

/**
 * `public LEFT JOIN private ... GROUP BY` becomes the public keys, left joined to a measure of the inner join. A count or
 * sum that takes in the unmatched rows adds those that no released value matches.
 */
function overOuterJoin(original: Aggregate, kept: PublicRowsKept, outer: Knowledge, pass: Pass): Owned | undefined {
  const { binder } = pass;
  const side = publicSide(original, kept.join);
  if (!side) return undefined;
  const outputs = withRatiosOf(original.outputs, (call) => side === 'none' || skipsUnmatched(call, side));
  const inner = { ...original, outputs, input: asInnerJoin(original.input, kept.join) };
  if (side === 'none') return pass.visit(inner, outer);
  const having = (role: ReturnType<typeof roleOf>): AggregateOutput[] =>
    outputs.filter(({ call }) => roleOf(call, original, side) === role);
  if (original.keys.length === 0 && having('matched').length === outputs.length) return pass.visit(inner, outer);

  const freshKeys = (): Definition[] => original.keys.map(({ column, expr }) => define(column.name, expr));
  const fresh = (output: AggregateOutput, name: string): AggregateOutput => ({
    ...output,
    column: newColumn(output.column.name, output.column),
    origin: `${output.origin}.${name}`,
  });
  const sums = having('both')
    .filter(({ part }) => part === 'value')
    .map((output) => ({ output, matched: fresh(output, 'matched'), unmatched: fresh(output, 'unmatched') }));
  const keys = freshKeys();
  const cells = [...having('matched'), ...sums.map(({ matched }) => matched)];
  const everyKey = pass.visit({ ...original, input: side.plan, outputs: having('public') }, outer).plan;
  if (everyKey.kind !== 'aggregate' || readsPrivateRows(everyKey)) return undefined;
  if (cells.length === 0) return { plan: everyKey, own: NOBODY };
  const { outputs: raw, zeros } = withZeros(cells, pass, (call) =>
    roleOf(call, original, side) === 'both' ? undefined : valueWhenUnmatched(call, (column) => side.blank.has(column)),
  );
  const released = pass.visit({ ...inner, keys, outputs: raw }, outer).plan;
  if (readsPrivateRows(released)) return undefined;
  const plan = extend(
    { kind: 'join', type: 'left', left: everyKey, right: released, on: sameGroups(original.keys, keys, binder) },
    zeros,
  );
  if (sums.length === 0) return { plan, own: NOBODY };

  const rest = {
    ...original,
    keys: freshKeys(),
    input: withUnmatchedOnly(original.input, kept.join, binder.types),
    outputs: sums.map(({ unmatched }) => unmatched),
  };
  const right = pass.visit(rest, outer).plan;
  const totals = sums.map(({ output: { column }, matched, unmatched }): Definition => {
    const [some, others] = [ref(matched.column), ref(unmatched.column)];
    pass.noise.set(column, 'inherited');
    const total = resolveOperator(['pg_catalog', '+'], [some, others], binder);
    return { column, expr: form('coalesce', column.type, [total, some, ...(pass.exact ? [others] : [])]) };
  });
  const joined: Plan = {
    kind: 'join',
    type: 'left',
    left: plan,
    right,
    on: sameGroups(original.keys, rest.keys, binder),
  };
  return { plan: extend(joined, totals), own: NOBODY };
}

/** A missing group may be empty or withheld, so its cells are NULL. Only with the guards off is it known to be empty. */
function withZeros(
  cells: readonly AggregateOutput[],
  pass: Pass,
  whenMissing: (call: AggregateCall) => string | undefined,
): { readonly outputs: AggregateOutput[]; readonly zeros: Definition[] } {
  const zeros: Definition[] = [];
  const outputs = cells.map((output) => {
    const value = whenMissing(output.call) ?? (/^(regr_)?count$/.test(output.call.routine.name) ? '0' : undefined);
    if (!pass.exact || value === undefined || output.denominator) return output;
    const { column } = output;
    const raw = newColumn(column.name, column);
    pass.noise.set(column, 'own');
    zeros.push({ column, expr: form('coalesce', column.type, [ref(raw), literal(column.type, value)]) });
    return { ...output, column: raw };
  });
  return { outputs, zeros };
}
