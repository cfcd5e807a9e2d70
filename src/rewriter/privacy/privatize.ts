import { Refusal, SqlState, unreachable } from '../../sql/refusal.js';
import type { Binder } from '../bind/scope.js';
import { define } from '../plan/build.js';
import type { Expr, Plan, PlanOf } from '../plan/nodes.js';
import { columnsOf } from '../plan/traverse.js';
import { visitAggregate } from './grouping.js';
import { visitJoin } from './joins.js';
import { withLookupsJoined } from './lookups.js';
import { both, equalitiesIn, type Knowledge, NOBODY, ownershipOfScan, unite, withDefinitions } from './ownership.js';
import { keyWithinUnit, type Owned, type Pass, type PassOptions, soleStrand } from './pass.js';
import { acrossUnits } from './refusals.js';
import { visitSetOperation } from './set-operations.js';
import { visitExprs } from './subqueries.js';
import { trackNoise, withheldLast } from './withheld.js';

/** Some aggregates are rewritten and then walked again, which nesting multiplies. */
const MAX_STEPS = 10_000;

/**
 * Works out whose each relation's rows are, turns every aggregate across units into a release, and refuses any other
 * operator that would let one unit's rows affect another's or a public row.
 */
export function privatize(plan: Plan, binder: Binder, options: PassOptions): Owned & { readonly pooled: boolean } {
  let steps = 0;
  const pass: Pass = {
    ...options,
    binder,
    noise: new Map(),
    poolings: 0,
    visit(operator, outer) {
      if (++steps > MAX_STEPS) {
        throw new Refusal('this query on private tables is too complex', {
          sqlstate: SqlState.statementTooComplex,
          hint: 'Nest fewer aggregates, or split the query.',
        });
      }
      const owned = visit(operator, outer, pass);
      trackNoise(owned.plan, pass);
      return owned;
    },
  };
  return { ...pass.visit(plan, NOBODY), pooled: pass.poolings > 0 };
}

function visit(plan: Plan, outer: Knowledge, pass: Pass): Owned {
  switch (plan.kind) {
    case 'scan':
      return { plan, own: ownershipOfScan(plan, pass.binder.types) };
    case 'release':
      return { plan, own: NOBODY };
    case 'values':
    case 'functions':
      return { plan: visitExprs(plan, outer, pass), own: NOBODY };
    case 'join':
      return visitJoin(plan, outer, pass);
    case 'aggregate':
      return visitAggregate(plan, outer, pass);
    case 'setOperation':
      return visitSetOperation(plan, outer, pass);
    case 'filter':
    case 'extend':
    case 'window':
    case 'sort':
      return visitUnary(plan, outer, pass);
    default:
      return unreachable(plan);
  }
}

function visitUnary(original: PlanOf<'filter' | 'extend' | 'window' | 'sort'>, outer: Knowledge, pass: Pass): Owned {
  const input = pass.visit(original.input, outer);
  const { own } = input;
  const plan = visitExprs({ ...original, input: input.plan }, both(outer, own), pass);
  const requireWithinUnit = (keys: readonly Expr[], operation: string, hint: string, location?: number): void => {
    const strand = soleStrand(own);
    const values = keys.map((key) => define('key', key));
    if (strand && !keyWithinUnit(input, values, pass)) throw acrossUnits(operation, strand, hint, location);
  };
  switch (plan.kind) {
    case 'filter':
      return { plan: withLookupsJoined(plan), own: unite(own, equalitiesIn(plan.conjuncts), outer) };
    case 'extend': {
      const defined = withDefinitions(own, plan.definitions, (column) => columnsOf(plan.input).has(column));
      return { plan: withLookupsJoined(plan), own: defined };
    }
    case 'window': {
      const hint = 'Add % to its PARTITION BY, or apply the window to aggregated results.';
      requireWithinUnit(plan.output.partition, 'this window', hint, plan.output.call.location);
      return {
        plan: { ...plan, output: { ...plan.output, order: withheldLast(plan.output.order, plan.input, pass) } },
        own,
      };
    }
    case 'sort': {
      const cut = plan.limit ?? plan.offset;
      if (cut)
        requireWithinUnit(
          [],
          'LIMIT or OFFSET',
          'Aggregate first, or use row_number() OVER (PARTITION BY %).',
          cut.location,
        );
      if (plan.distinctOn.length > 0) requireWithinUnit(plan.distinctOn, 'DISTINCT ON', 'Add % to its list.');
      // Per-unit rows go on to an aggregate, to which their order means nothing.
      if (own.strands.length > 0 && plan.distinctOn.length === 0) return { plan: plan.input, own };
      return { plan: { ...plan, order: withheldLast(plan.order, plan.input, pass) }, own };
    }
  }
}
