import { Refusal, SqlState, unreachable } from '../../sql/refusal.js';
import type { Binder } from '../bind/scope.js';
import { MAX_REPEATS } from '../guard/limits.js';
import { define, nth } from '../plan/build.js';
import { isSeries } from '../plan/join-block.js';
import type { Expr, Plan, PlanOf } from '../plan/nodes.js';
import { columnsOf, isConstant, outerColumns } from '../plan/traverse.js';
import { visitAggregate } from './grouping.js';
import { visitJoin } from './joins.js';
import { withLookupsJoined } from './lookups.js';
import { asAntiJoin } from './outer-join.js';
import {
  both,
  equalitiesIn,
  type Knowledge,
  NOBODY,
  ownershipOfScan,
  type Strand,
  unite,
  withDefinitions,
} from './ownership.js';
import { impliedKeys, keyWithinUnit, type Owned, type Pass, type PassOptions, soleStrand } from './pass.js';
import { acrossUnits, PublicRowsKept } from './refusals.js';
import { impliedLinks, matchUnits } from './same-unit.js';
import { withInheritedOrder } from './inherited-order.js';
import { visitSetOperation } from './set-operations.js';
import { visitExprs } from './subqueries.js';
import { overReleased } from './windows.js';
import { trackNoise, withheldLast } from './withheld.js';

/** Some aggregates are rewritten and then walked again, which nesting multiplies. */
const MAX_STEPS = 10_000;

export interface Privatized extends Owned, Pick<Pass, 'notices' | 'zeros'> {
  readonly pooled: boolean;
}

/**
 * Works out whose each relation's rows are, turns every aggregate across units into a measure, and refuses any other
 * operator that would let one unit's rows affect another's or a public row.
 */
export function privatize(plan: Plan, binder: Binder, options: PassOptions): Privatized {
  let steps = 0;
  const pass: Pass = {
    ...options,
    binder,
    query: plan,
    enclosing: [],
    noise: new Map(),
    poolings: 0,
    notices: new Set(),
    zeros: [],
    visit(operator, outer) {
      if (++steps > MAX_STEPS) {
        throw new Refusal('this query on private tables is too complex', {
          sqlstate: SqlState.statementTooComplex,
          hint: 'Nest fewer aggregates, or split the query.',
        });
      }
      const owned = visit(withInheritedOrder(operator), outer, pass);
      trackNoise(owned.plan, pass);
      return owned;
    },
  };
  return { ...pass.visit(plan, NOBODY), pooled: pass.poolings > 0, notices: pass.notices, zeros: pass.zeros };
}

function visit(plan: Plan, outer: Knowledge, pass: Pass): Owned {
  switch (plan.kind) {
    case 'scan':
      return { plan, own: ownershipOfScan(plan, pass.binder.types) };
    case 'measure':
      return { plan, own: NOBODY };
    case 'functions':
      if (isSeries(plan) && outer.anchors.length > 0 && outerColumns(plan).length > 0)
        pass.notices.add(`a series that a private row would make longer than ${MAX_REPEATS} rows has none`);
      return { plan: visitExprs(plan, outer, pass), own: NOBODY };
    case 'values':
      return { plan: visitExprs(plan, outer, pass), own: NOBODY };
    case 'join':
      return visitJoin(plan, outer, pass);
    case 'aggregate':
      return visitAggregate(plan, outer, pass);
    case 'setOperation':
      return visitSetOperation(plan, outer, pass);
    case 'filter':
      return visitFilter(plan, outer, pass);
    case 'extend':
    case 'window':
    case 'sort':
      return visitUnary(plan, outer, pass);
    default:
      return unreachable(plan);
  }
}

function visitFilter(original: PlanOf<'filter'>, outer: Knowledge, pass: Pass): Owned {
  let given: Owned;
  try {
    given = pass.visit(original.input, outer);
  } catch (error) {
    const unmatched = error instanceof PublicRowsKept && asAntiJoin(original, error.join, pass.binder.types);
    if (!unmatched) throw error;
    return pass.visit(unmatched, outer);
  }
  const matched = matchUnits([given], equalitiesIn(original.conjuncts), outer, pass);
  const { plan: input, own } = nth(matched.inputs, 0);
  const links = impliedLinks([given], equalitiesIn(original.conjuncts), pass);
  const conjuncts = [...links, ...original.conjuncts, ...matched.conjuncts];
  const plan = visitExprs({ ...original, input, conjuncts }, both(outer, own), pass);
  return { plan: withLookupsJoined(plan), own: unite(own, equalitiesIn(plan.conjuncts), outer) };
}

function visitUnary(original: PlanOf<'extend' | 'window' | 'sort'>, outer: Knowledge, pass: Pass): Owned {
  const input = pass.visit(original.input, outer);
  const { own } = input;
  const plan = visitExprs({ ...original, input: input.plan }, both(outer, own), pass);
  const strandAcross = (keys: readonly Expr[]): Strand | undefined => {
    const strand = soleStrand(own);
    const values = [...keys, ...impliedKeys(keys)].map((key) => define('key', key));
    return strand && !keyWithinUnit(input, values, pass) ? strand : undefined;
  };
  switch (plan.kind) {
    case 'extend': {
      const defined = withDefinitions(own, plan.definitions, (column) => columnsOf(plan.input).has(column));
      return { plan: withLookupsJoined(plan), own: defined };
    }
    case 'window': {
      const strand = strandAcross(plan.output.partition);
      const restated = strand && original.kind === 'window' && overReleased(original, pass);
      if (restated) return pass.visit(restated, outer);
      const hint = 'Add % to its PARTITION BY, use ntile or percent_rank, or apply the window to aggregated results.';
      if (strand) throw acrossUnits('this window', strand, hint, plan.output.call.location);
      return {
        plan: { ...plan, output: { ...plan.output, order: withheldLast(plan.output.order, plan.input, pass) } },
        own,
      };
    }
    case 'sort': {
      const { limit, offset } = plan;
      const cutStrand = (limit ?? offset) && soleStrand(own);
      if (cutStrand) {
        const hint = 'Aggregate first, or use row_number() OVER (PARTITION BY %).';
        const otherwise = acrossUnits('LIMIT or OFFSET', cutStrand, hint, (limit ?? offset)?.location);
        if (limit || !offset || !isConstant(offset)) throw otherwise;
        pass.zeros.push({ expr: offset, otherwise });
      }
      const strand = plan.distinctOn.length > 0 && strandAcross(plan.distinctOn);
      if (strand) throw acrossUnits('DISTINCT ON', strand, 'Add % to its list.');
      // Per-unit rows go on to an aggregate, or to an operator that has inherited their order.
      if (own.strands.length > 0 && plan.distinctOn.length === 0) return { plan: plan.input, own };
      return {
        plan: { ...plan, offset: cutStrand ? undefined : offset, order: withheldLast(plan.order, plan.input, pass) },
        own,
      };
    }
  }
}
