import {
  aimAround,
  leastShareFor,
  sumOver,
  UNIT_WEIGHT,
  type Histogram,
  type Judge,
  type View,
  type Weight,
} from '../bin-search.js';
import { clamp } from '../cell.js';
import { normal } from '../random.js';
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
import { SUPPORT_TEST_NATS, type Condition } from './support.js';

/** The least blur of each half of a quantile's interval. */
const MARGIN_BLUR = 1 / 4;

/**
 * A rank lands in a bin in proportion to its rows, so no one unit may hold most of them. Counted in bounds, they must
 * reach this share of the support threshold.
 */
const LEAST_ROWS = 1 / 4;

const MOST_ROW_STRICTNESS = 8;

interface BinRules {
  /** Of the test of a bin's units, given the group's. */
  readonly unitStrictness?: (units: number) => number;
  /** Of the test of its rows, which is needed only where a unit can have several. */
  readonly rowStrictness?: () => number;
}

const exactly: Judge['aim'] = (fraction) => aimAround(fraction, 0);

/**
 * Tests each bin once. A unit's bins are nested, and no walk enters one that failed, so however many tests there
 * are, they tell at most as much about it as one failure does.
 */
function judgeBins(context: Context, aim: Judge['aim'], { unitStrictness, rowStrictness }: BinRules = {}): Judge {
  let allUnits = 0;
  let unpaid = SUPPORT_TEST_NATS;
  const enoughRows = (rows: number): Condition | undefined => {
    if (!rowStrictness) return undefined;
    const strictness = clamp(rowStrictness(), context.account.strictness(), MOST_ROW_STRICTNESS);
    // The head start lowers the threshold, and leaves the noise as it is for units.
    return { units: rows + (1 - LEAST_ROWS) * strictness * supportOf(context).support, strictness };
  };
  const view = (histogram: Histogram): View => {
    const verdicts = new Map<string, boolean>();
    const test = (from: number, size: number): boolean => {
      const weight = (part: keyof Weight): number => sumOver(histogram, from, size, part) / UNIT_WEIGHT;
      const rules = { strictness: unitStrictness?.(allUnits), also: enoughRows(weight('rows')), most: unpaid };
      const paid = payForSupport(context, weight('units'), rules);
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
  return judgeBins(context, world ? aim : exactly, { unitStrictness: (units) => leastUnits(units) / support });
}

/** Noises the rank that a quantile is read at, as much as the count of the rows below it would be noised. */
export function quantileJudge(context: Context, rows: Totals): Judge {
  const { world, random, mi } = context;
  if (!world) return judgeBins(context, exactly);
  const { support } = supportOf(context);
  const ofAll = spreadOf([[rows, 1]]);
  // A judge outlives the pass that made it, so it lets go of the counters.
  const { total, reach } = rows;
  // With more than the default noise this could be many times the total, and the interval far too short.
  const roughTotal = Math.max(support, total + standardError(ofAll, pricedMi(mi)) * normal(random));
  let leastVariance = 1;
  const aim: Judge['aim'] = (fraction) => {
    leastVariance = Math.min(leastVariance, fraction * (1 - fraction));
    const spread = { ...ofAll, variance: ofAll.variance * fraction * (1 - fraction) };
    const landing = landingPrice(LEAST_ROWS * support, standardError(spread, pricedMi(mi)) / reach);
    const paid = payForCell(context, spread, { landing });
    if (!paid) return null;
    const error = standardError(spread, mi);
    const position = fraction + (error * normal(random)) / total;
    // Walks a known number of ranks apart would count the rows between them exactly.
    const margin = (): number =>
      (INTERVAL_MULTIPLIER * error * blurFactor(Math.max(MARGIN_BLUR, paid.blur), random)) / roughTotal;
    return {
      position,
      low: position - margin(),
      high: position + margin(),
      unsupported: (support * reach) / roughTotal,
    };
  };
  // Bins much finer than the noise in a rank add nothing, and a stricter test is far cheaper.
  const rowStrictness = (): number => {
    const mostRankError = Math.sqrt(((roughTotal / reach) * leastVariance) / (2 * pricedMi(mi)));
    return mostRankError / 2 / (LEAST_ROWS * support);
  };
  return judgeBins(context, aim, reach > 1 ? { rowStrictness } : {});
}
