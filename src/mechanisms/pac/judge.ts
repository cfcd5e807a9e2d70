import {
  aimAround,
  leastShareFor,
  sumOver,
  UNIT_WEIGHT,
  type Histogram,
  type Judge,
  type Purpose,
  type View,
} from '../bin-search.js';
import { normal } from '../random.js';
import type { Totals } from './clip.js';
import { INTERVAL_MULTIPLIER, payForCell, payForSupport, standardError, supportOf, type Context } from './context.js';
import { pricedMi } from './price.js';
import { limitsFor, spreadOf } from './spread.js';
import { SUPPORT_TEST_NATS } from './support.js';

/** The standard deviation of the log of the random factor on each half of a quantile's interval. */
const MARGIN_BLUR = 1 / 4;

const exactly: Judge['aim'] = (fraction) => aimAround(fraction, 0);

/**
 * Tests each bin once. A unit's bins are nested, and no walk enters one that failed, so however many tests there
 * are, they tell at most as much about it as one failure does.
 */
function judgeBins(context: Context, purpose: Purpose, aim: Judge['aim']): Judge {
  let strictness = 1;
  let unpaid = SUPPORT_TEST_NATS;
  const view = (histogram: Histogram): View => {
    const verdicts = new Map<string, boolean>();
    const test = (from: number, size: number): boolean => {
      const units = sumOver(histogram, from, size, 'units') / UNIT_WEIGHT;
      const paid = payForSupport(context, units, { strictness, most: unpaid });
      unpaid -= paid ?? 0;
      return paid !== undefined;
    };
    return {
      mass: (from, size) => sumOver(histogram, from, size, 'rows'),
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
      const units = [...histogram.values()].reduce((sum, weight) => sum + weight.units, 0) / UNIT_WEIGHT;
      strictness = Math.max(1, (units * leastShareFor(purpose)) / supportOf(context).support);
      return { ...view(histogram), levels: [...histogram.keys()].sort((one, other) => one - other) };
    },
    viewBins: view,
    aim,
  };
}

export function extremeJudge(context: Context): Judge {
  if (context.world) context.countCell();
  return judgeBins(context, 'extreme', () => null);
}

/** A centre shows in the digits and the noise of what is measured from it, so its rank is noised and paid for too. */
export function locationJudge(context: Context): Judge {
  const { world, random, mi } = context;
  if (!world) return judgeBins(context, 'location', exactly);
  return judgeBins(context, 'location', (fraction, totalMass) => {
    // With fewer units there is no centre, and the price must not count them.
    const units = Math.max(supportOf(context).support, totalMass / UNIT_WEIGHT);
    const reach = Math.max(fraction, 1 - fraction);
    const spread = { variance: units * fraction * (1 - fraction), ...limitsFor(reach) };
    if (!payForCell({ ...context, errorBars: false }, spread)) return null;
    return aimAround(fraction + (standardError(spread, mi) * normal(random)) / units, 0);
  });
}

/** Noises the rank that a quantile is read at, as much as the count of the rows below it would be noised. */
export function quantileJudge(context: Context, rows: Totals): Judge {
  const { world, random, mi } = context;
  if (!world) return judgeBins(context, 'quantile', exactly);
  const ofAll = spreadOf([[rows, 1]]);
  // A judge outlives the pass that made it, so it lets go of the counters.
  const { total } = rows;
  // With more than the default noise this could be many times the total, and the interval far too short.
  const roughTotal = Math.max(supportOf(context).support, total + standardError(ofAll, pricedMi(mi)) * normal(random));
  return judgeBins(context, 'quantile', (fraction) => {
    const spread = { ...ofAll, variance: ofAll.variance * fraction * (1 - fraction) };
    if (!payForCell(context, spread)) return null;
    const error = standardError(spread, mi);
    const position = fraction + (error * normal(random)) / total;
    // Walks a known number of ranks apart would count the rows between them exactly.
    const margin = (): number => (INTERVAL_MULTIPLIER * error * Math.exp(MARGIN_BLUR * normal(random))) / roughTotal;
    return { position, low: position - margin(), high: position + margin() };
  });
}
