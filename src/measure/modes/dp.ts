import { planBudget, type Demand } from '../../mechanisms/dp/budget.js';
import { DpMechanism, FEWEST_UNITS } from '../../mechanisms/dp/mechanism.js';
import type { RandomSource } from '../../mechanisms/random.js';
import type { Settings } from '../../settings/model.js';
import type { JoinTree, Measurement } from '../model.js';
import { planMeasurement, type Plan } from '../plan.js';
import { byRows, frequencyQueries, isElastic, withFrequencies } from './elastic.js';
import type { Mode } from './mode.js';

interface Planned {
  readonly measurement: Measurement;
  readonly plan: Plan;
  readonly demand: Demand;
  /** In `dp_elastic` only. */
  readonly joins: JoinTree | undefined;
  /** Whether a unit may be in several groups. */
  readonly overlapping: boolean;
}

function planFor(original: Measurement, settings: Settings): Planned {
  const elastic = settings.privacy_mode === 'dp_elastic' ? byRows(original) : undefined;
  const measurement = elastic ?? original;
  const { unit, keys, publicKeys } = measurement;
  const plan = planMeasurement(measurement, {
    guarded: true,
    // The budget is split before any data is read. A unit's own attribute is the likeliest to be far from zero.
    centreAverages: unit.oneRowEach && settings.dp_sum_bound === null,
    bounds: { sum: settings.dp_sum_bound, count: settings.dp_count_bound },
  });
  const overlapping = keys.length > 0 && !unit.oneGroupEach && !unit.oneRowEach;
  const needs = plan.stages.map((stage) => stage.needs);
  const demand: Demand = {
    lanes: [...plan.lanes, ...needs.flatMap(({ lanes = [] }) => lanes)],
    searches: needs.reduce((sum, { searches = 0 }) => sum + searches, 0),
    distinctCounts: needs.reduce((sum, { distinctCounts = 0 }) => sum + distinctCounts, 0),
    selectsKeys: keys.length > 0 && publicKeys === undefined,
    groupsPerUnit: overlapping ? (settings.dp_max_groups_contributed ?? undefined) : 1,
    elastic: elastic !== undefined && isElastic(elastic.joins),
  };
  return { measurement, plan, demand, joins: elastic?.joins, overlapping };
}

/** One (ε, δ) for the whole statement, so each of its measurements is released once at most. */
export function dpMode(settings: Settings, measurements: readonly Measurement[], random: RandomSource): Mode {
  const planned = new Map(measurements.map((measurement) => [measurement, planFor(measurement, settings)]));
  const demands = [...planned.values()].map(({ demand }) => demand);
  const budget = planBudget(settings.dp_epsilon, settings.dp_delta, demands);
  const unspent = new Set(demands);
  return {
    cost: () => budget.cost,
    withheld: () => 0,
    setUp(original) {
      const known = planned.get(original);
      if (!known) throw new Error('no budget was planned for this measurement');
      const { measurement, plan, demand, joins, overlapping } = known;
      return {
        probes: {
          measurement,
          masks: 'none',
          groupLimit: overlapping ? (demand.groupsPerUnit ?? 'choose') : undefined,
        },
        plan,
        fewestUnits: demand.selectsKeys ? FEWEST_UNITS : 0,
        publicKeys: measurement.publicKeys,
        preliminaries: joins ? frequencyQueries(joins) : [],
        async start(runner) {
          if (!unspent.delete(demand)) throw new Error('the budget of this measurement is already spent');
          const mechanism = new DpMechanism(budget, demand, random);
          if (joins) mechanism.protectRowsOf(await withFrequencies(joins, runner));
          if (demand.groupsPerUnit !== undefined) return { mechanism };
          return { mechanism, limitGroups: (reaching) => mechanism.boundGroups(reaching) };
        },
      };
    },
  };
}
