/** Splits one statement's (epsilon, delta) among its steps. It looks at the statement alone, never at data. */
import { NO_COST, type Cost } from '../cost.js';
import { isZeroOrOne, type Lane } from '../tally.js';
import { rhoWithin, shareOf, type Privacy } from './noise.js';

/** The steps that one measurement may take. */
export interface Demand {
  /** Over all passes. */
  readonly lanes: readonly Lane[];
  readonly searches: number;
  readonly distinctCounts: number;
  readonly selectsKeys: boolean;
  /** The most groups that a unit may be in; undefined if that is to be chosen privately. */
  readonly groupsPerUnit: number | undefined;
  /** Whether the number of rows that one row can change depends on the data. */
  readonly elastic: boolean;
}

export type Step = 'total' | 'bound' | 'search' | 'groups' | 'keys' | 'stability';

export interface Budget {
  readonly cost: Cost;
  privacyOf(demand: Demand, step: Step): Privacy;
  /** For each selection of keys, and each bound on elastic sensitivity. */
  readonly deltaEach: number;
}

/** From this many cells for each unit, Gaussian noise is the smaller at epsilon 1 and delta 1e-6. */
const GAUSSIAN_FROM = 10;
const TYPICAL_GROUPS_PER_UNIT = 4;

type Steps = Record<Step, { readonly times: number; readonly weight: number }>;

export function needsBound(lane: Lane): boolean {
  return !isZeroOrOne(lane) && lane.bound === undefined;
}

function stepsOf({ lanes, searches, distinctCounts, selectsKeys, groupsPerUnit, elastic }: Demand): Steps {
  // The count of a group's units is noised once, and key selection uses the same one.
  const countsUnits = !selectsKeys && lanes.some((lane) => lane.range === 'everyone' && !lane.boundOnly);
  const summed = lanes.filter((lane) => lane.range !== 'everyone' && !lane.boundOnly);
  const totals = summed.length + distinctCounts + Number(countsUnits);
  const answers = totals + 2 * searches;
  return {
    total: { times: totals, weight: 1 },
    bound: { times: lanes.filter(needsBound).length, weight: 0.4 },
    search: { times: searches, weight: 2 },
    groups: { times: Number(groupsPerUnit === undefined), weight: 0.2 },
    keys: { times: Number(selectsKeys), weight: Math.max(1, answers / 4) },
    stability: { times: Number(elastic), weight: Math.max(1, answers) / 2 },
  };
}

export function planBudget(epsilon: number, delta: number, demands: readonly Demand[]): Budget {
  const steps = new Map(demands.map((demand) => [demand, stepsOf(demand)]));
  const sumOver = (term: (step: Steps[Step], demand: Demand) => number): number =>
    [...steps].reduce((sum, [demand, own]) => Object.values(own).reduce((s, step) => s + term(step, demand), sum), 0);
  const wholeWeight = sumOver(({ times, weight }) => times * weight);
  const cells = sumOver(
    ({ times, weight }, demand) => times * weight * (demand.groupsPerUnit ?? TYPICAL_GROUPS_PER_UNIT),
  );
  // A search alone reads about ten histograms.
  const gaussian = cells >= GAUSSIAN_FROM || demands.some(({ searches }) => searches > 0);
  const deltaUses = demands.reduce((sum, demand) => sum + Number(demand.selectsKeys) + Number(demand.elastic), 0);
  const deltaEach = delta / Math.max(1, deltaUses + Number(gaussian));
  const whole: Privacy = gaussian
    ? { kind: 'gaussian', rho: rhoWithin(epsilon, deltaEach) }
    : { kind: 'laplace', epsilon };
  // A step that is e-DP is e²/2-zCDP.
  const laplaceRho = sumOver(({ times, weight }) => (times * ((epsilon * weight) / wholeWeight) ** 2) / 2);
  return {
    cost: {
      ...NO_COST,
      epsilon,
      delta: gaussian || deltaUses > 0 ? delta : 0,
      rho: whole.kind === 'gaussian' ? whole.rho : laplaceRho || 0,
    },
    deltaEach,
    privacyOf(demand, step) {
      const planned = steps.get(demand)?.[step];
      if (!planned?.times) throw new Error(`no budget was planned for the step "${step}"`);
      return shareOf(whole, planned.weight / wholeWeight);
    },
  };
}
