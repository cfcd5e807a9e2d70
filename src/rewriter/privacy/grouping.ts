import { define, extend, filter, form, literal, newColumn, nth, ref, SINGLE_ROW, template } from '../plan/build.js';
import type { AggregateCall, Definition, Expr, Plan, PlanOf, Release } from '../plan/nodes.js';
import { unlessNull } from '../plan/nullability.js';
import { operatorsOf, outerColumns, readsPrivateRows } from '../plan/traverse.js';
import { splitCorrelation } from './correlation.js';
import { locate } from './locate.js';
import { asInnerJoin, publicSide, skipsUnmatched, valueWhenUnmatched } from './outer-join.js';
import { anchorsAmong, both, isUnitKey, type Knowledge, NOBODY } from './ownership.js';
import { keyWithinUnit, type Owned, type Pass, soleStrand } from './pass.js';
import { withRatiosOf } from './ratios.js';
import { acrossUnits, individualRows, protectedKey, PublicRowsKept } from './refusals.js';
import { visitExprs } from './subqueries.js';

type Aggregate = PlanOf<'aggregate'>;

/** Groups that each lie within one unit stay exact. Any others become a release. */
export function visitAggregate(original: Aggregate, outer: Knowledge, pass: Pass): Owned {
  const poolingsBefore = pass.poolings;
  let input: Owned;
  try {
    input = pass.visit(original.input, outer);
  } catch (error) {
    if (!(error instanceof PublicRowsKept)) throw error;
    return overOuterJoin(original, error, outer, pass);
  }
  const aggregate = visitExprs({ ...original, input: input.plan }, both(outer, input.own), pass);
  const strand = soleStrand(input.own);
  const groupedBy = strand && keyWithinUnit(input, aggregate.keys, pass);
  if (!strand || groupedBy) {
    const anchors = anchorsAmong(input.own, aggregate.keys);
    if (operatorsOf(aggregate, 'closed').some(({ kind }) => kind === 'release')) {
      for (const { column } of aggregate.outputs) pass.noise.set(column, 'inherited');
    }
    const outputs = aggregate.outputs.filter(({ part, denominator }) => part === 'value' && !denominator);
    return { plan: { ...aggregate, outputs }, own: { strands: input.own.strands, anchors, equalities: [], groupedBy } };
  }

  if (outerColumns(original).length > 0) {
    const split = splitCorrelation(original);
    if (split) return lookUp(split.aggregate, split.conditions, original, pass);
    throw acrossUnits(
      'an aggregate that depends on an outer row in this way',
      strand,
      'Relate it to the outer row with = alone, in its own WHERE.',
    );
  }
  const shown = aggregate.keys.find(({ column }) => column.shows !== undefined);
  if (shown) throw protectedKey(shown);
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
  const release: Release = {
    ...aggregate,
    kind: 'release',
    input: plan,
    outputs,
    unit: pooled || hasOneStray ? { ...unit, stray: undefined } : unit,
  };
  return { plan: release, own: NOBODY };
}

/** An aggregate correlated by equalities is released once for every value, and each outer row picks its own. */
function lookUp(grouped: Aggregate, conditions: readonly Expr[], original: Aggregate, pass: Pass): Owned {
  const released = pass.visit(grouped, NOBODY);
  if (released.plan.kind !== 'release') throw individualRows(released.own);
  if (original.keys.length > 0) return { plan: filter(released.plan, conditions), own: NOBODY };
  return { plan: withMissingGroups(SINGLE_ROW, released.plan, conditions, pass, () => undefined), own: NOBODY };
}

/** `public LEFT JOIN private ... GROUP BY` becomes the public keys, left joined to a release of the inner join. */
function overOuterJoin(original: Aggregate, kept: PublicRowsKept, outer: Knowledge, pass: Pass): Owned {
  const side = publicSide(original, kept.join);
  if (!side) throw kept;
  const outputs = withRatiosOf(original.outputs, (call) => side === 'none' || skipsUnmatched(call, side));
  const inner = { ...original, outputs, input: asInnerJoin(original.input, kept.join) };
  if (side === 'none' || original.keys.length === 0) return pass.visit(inner, outer);
  const keys = original.keys.map(({ column, expr }) => define(column.name, expr));
  const released = pass.visit({ ...inner, keys }, outer).plan;
  const everyKey = pass.visit({ ...original, input: side.plan, outputs: [] }, outer).plan;
  if (released.kind !== 'release' || everyKey.kind !== 'aggregate' || readsPrivateRows(everyKey)) throw kept;
  // Arrays compare NULLs as equal and, unlike IS NOT DISTINCT FROM, can be hashed.
  const on = keys.map(({ column }, index) =>
    template(pass.binder.types.bool, '(ARRAY[?] = ARRAY[?])', [ref(nth(original.keys, index).column), ref(column)]),
  );
  return {
    plan: withMissingGroups(everyKey, released, on, pass, (call) =>
      valueWhenUnmatched(call, (column) => side.blank.has(column)),
    ),
    own: NOBODY,
  };
}

/** A missing group may be empty or withheld, so its cells are NULL. Only with the guards off is it known to be empty. */
function withMissingGroups(
  left: Plan,
  release: Release,
  on: readonly Expr[],
  pass: Pass,
  whenMissing: (call: AggregateCall) => string | undefined,
): Plan {
  const zeros: Definition[] = [];
  const outputs = release.outputs.map((output) => {
    const value = whenMissing(output.call) ?? (/^(regr_)?count$/.test(output.call.routine.name) ? '0' : undefined);
    if (!pass.exact || value === undefined || output.denominator) return output;
    const { column } = output;
    const raw = newColumn(column.name, column);
    zeros.push({
      column,
      expr: form('coalesce', column.type, [ref(raw), literal(column.type, value)]),
    });
    return { ...output, column: raw };
  });
  return extend({ kind: 'join', type: 'left', left, right: { ...release, outputs }, on }, zeros);
}
