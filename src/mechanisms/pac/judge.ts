import {
  aimAround,
  leastShareFor,
  sumOver,
  UNIT_WEIGHT,
  type Histogram,
  type Judge,
  type View,
} from '../bin-search.js';
import { clamp } from '../cell.js';
import { normal } from '../random.js';
import { MOST_STRICTNESS } from './account.js';
import type { Totals } from './clip.js';
import {
  blurFactor,
  INTERVAL_MULTIPLIER,
  payForCell,
  payForSupport,
  standardError,
  supportOf,
  type Context,
} from './context.js';
import { landingPrice, pricedMi } from './price.js';
import { limitsFor, spreadOf } from './spread.js';
import { SUPPORT_TEST_NATS } from './support.js';

/** The least blur of each half of a quantile's interval. */
const MARGIN_BLUR = 1 / 4;

/**
 * A rank lands in a bin in proportion to its mass, so one unit with many rows must not hold most of that. Up to the
 * support threshold, a bin's units weigh at least this share of the bound each.
 */
const LEAST_WEIGHT = 1 / 4;

const exactly: Judge['aim'] = (fraction) => aimAround(fraction, 0);

/**
 * Tests each bin once. A unit's bins are nested, and no walk enters one that failed, so however many tests there
 * are, they tell at most as much about it as one failure does. `strictnessFor` is given the number of units.
 */
function judgeBins(context: Context, aim: Judge['aim'], strictnessFor: (units: number) => number = () => 1): Judge {
  let allUnits = 0;
  let unpaid = SUPPORT_TEST_NATS;
  const view = (histogram: Histogram): View => {
    const verdicts = new Map<string, boolean>();
    const test = (from: number, size: number): boolean => {
      const units = sumOver(histogram, from, size, 'units') / UNIT_WEIGHT;
      const paid = payForSupport(context, units, { strictness: strictnessFor(allUnits), most: unpaid });
      unpaid -= paid ?? 0;
      return paid !== undefined;
    };
    return {
      mass(from, size) {
        const units = Math.min(sumOver(histogram, from, size, 'units'), supportOf(context).support * UNIT_WEIGHT);
        return Math.max(sumOver(histogram, from, size, 'rows'), units * LEAST_WEIGHT);
      },
      supported(from, size) {
        const key = `${from}+${size}`;
        const verdict = verdicts.get(key) ?? test(from, size);
        verdicts.set(key, verdict);
        return verdict;
      },
    };
  };
  return {
    viewLevels(histogram) {
      allUnits = [...histogram.values()].reduce((sum, weight) => sum + weight.units, 0) / UNIT_WEIGHT;
      return { ...view(histogram), levels: [...histogram.keys()].sort((one, other) => one - other) };
    },
    viewBins: view,
    aim,
  };
}

export function extremeJudge(context: Context): Judge {
  if (context.world) context.countCell();
  return judgeBins(context, () => null);
}

/** A centre shows in the digits and the noise of what is measured from it, so its rank is noised and paid for too. */
export function locationJudge(context: Context): Judge {
  const { world, random, mi } = context;
  const { support } = supportOf(context);
  const leastUnits = (units: number): number => Math.max(support, units * leastShareFor('location'));
  const aim: Judge['aim'] = (fraction, totalMass) => {
    // With fewer units there is no centre, and the price must not count them.
    const units = Math.max(support, totalMass / UNIT_WEIGHT);
    const reach = Math.max(fraction, 1 - fraction);
    const spread = { variance: units * fraction * (1 - fraction), ...limitsFor(reach) };
    const landing = landingPrice(leastUnits(units), standardError(spread, pricedMi(mi)));
    if (!payForCell({ ...context, errorBars: false }, spread, { landing })) return null;
    return aimAround(fraction + (standardError(spread, mi) * normal(random)) / units, 0);
  };
  return judgeBins(context, world ? aim : exactly, (units) => leastUnits(units) / support);
}

/** Noises the rank that a quantile is read at, as much as the count of the rows below it would be noised. */
export function quantileJudge(context: Context, rows: Totals): Judge {
  const { world, random, mi } = context;
  if (!world) return judgeBins(context, exactly);
  const { support } = supportOf(context);
  const ofAll = spreadOf([[rows, 1]]);
  // A judge outlives the pass that made it, so it lets go of the counters.
  const { total } = rows;
  // With more than the default noise this could be many times the total, and the interval far too short.
  const roughTotal = Math.max(support, total + standardError(ofAll, pricedMi(mi)) * normal(random));
  let leastVariance = 1;
  const aim: Judge['aim'] = (fraction) => {
    leastVariance = Math.min(leastVariance, fraction * (1 - fraction));
    const spread = { ...ofAll, variance: ofAll.variance * fraction * (1 - fraction) };
    const landing = landingPrice(LEAST_WEIGHT * support, standardError(spread, pricedMi(mi)) / spread.reach);
    const paid = payForCell(context, spread, { landing });
    if (!paid) return null;
    const error = standardError(spread, mi);
    const position = fraction + (error * normal(random)) / total;
    // Walks a known number of ranks apart would count the rows between them exactly.
    const margin = (): number =>
      (INTERVAL_MULTIPLIER * error * blurFactor(Math.max(MARGIN_BLUR, paid.blur), random)) / roughTotal;
    return { position, low: position - margin(), high: position + margin() };
  };
  // Bins finer than the noise in a rank add nothing, and their tests are dear.
  const rankError = (units: number): number => Math.sqrt((units * leastVariance) / (2 * pricedMi(mi)));
  return judgeBins(context, aim, (units) => clamp(rankError(units) / support, 1, MOST_STRICTNESS));
}
