import {
  leastShareFor,
  sumOver,
  UNIT_WEIGHT,
  type Histogram,
  type Judge,
  type Purpose,
  type View,
} from '../bin-search.js';
import { normal } from '../random.js';
import type { Clipped } from './clip.js';
import { payForCell, payForSupport, standardError, supportOf, type Context } from './context.js';
import { noisedSpread } from './spread.js';
import { SUPPORT_TEST_NATS } from './support.js';

const NO_COUNTERS = new Float64Array();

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

export function plainJudge(context: Context, purpose: 'extreme' | 'location'): Judge {
  if (context.world) context.countCell();
  return judgeBins(context, purpose, () => null);
}

/** Noises the rank that a quantile is read at, as much as the count of the rows below it would be noised. */
export function quantileJudge(context: Context, rows: Clipped): Judge {
  const { world, random, mi } = context;
  if (!world) return judgeBins(context, 'quantile', (position) => ({ position, error: 0 }));
  const ofAll = noisedSpread([[rows, 1]], random);
  // A judge outlives the pass that made it, so it lets go of the counters.
  const lane = { ...rows, worlds: NO_COUNTERS, buckets: NO_COUNTERS };
  const roughTotal = Math.max(supportOf(context).support, rows.total + standardError(ofAll, mi) * normal(random));
  return judgeBins(context, 'quantile', (fraction) => {
    const spread = { ...ofAll, variance: ofAll.variance * fraction * (1 - fraction) };
    if (!payForCell(context, [[lane, 1]], spread)) return null;
    const error = standardError(spread, mi);
    return { position: fraction + (error * normal(random)) / lane.total, error: error / roughTotal };
  });
}
