/** Estimates, in nats, of what an answer could tell about whether one unit is in the table. */
import type { Totals } from './clip.js';
import {
  limitsOf,
  narrowness,
  ratioTerms,
  rescaling,
  spreadOf,
  steadyVariance,
  type Spread,
  type Terms,
} from './spread.js';

/** No query is free. */
export const QUERY_NATS = 1e-5;

/** One unit moves a cell's price by a sixth at most. Charges in ticks this coarse hide that. */
export const TICK = 1 / 512;

/** A blur is the standard deviation of the log of the random factor on a standard error. */
export const FINEST_BLUR = 1 / 6;

/** A scatter is the variance with which an output shows the log of its noise's variance. This is a lone value's. */
const VALUE_SCATTER = 2;

function scatterOf(blur: number): number {
  return (2 * blur) ** 2;
}

/**
 * The cells of a statement share their masks, so comparing them shows the part of a unit's effect on a variance that
 * averages out over masks. At the worst number of cells, that tells as much as this times the unit's share.
 */
const SHARED_MASKS = 1 / 200;

export interface Tariff {
  readonly mi: number;
  readonly errorBars: boolean;
}

/** Noise beyond the default earns no discount. */
export function pricedMi(mi: number): number {
  return Math.max(mi, 1 / 128);
}

/** What a unit adds to the log of the noise's variance other than through the spread, as seen with some scatter. */
export type Drift = (scatter: number) => number;

/** The shift of the cell's mean, and the change in the size of its noise. */
export function cellPrice(spread: Spread, mi: number, drift: Drift): number {
  return (
    (narrowness(spread) * pricedMi(mi)) / 4 + (rescaling(spread) + drift(VALUE_SCATTER)) ** 2 / (8 * VALUE_SCATTER)
  );
}

/** The change in the size of the noise again, which an error bar shows far better. */
export function barPrice(spread: Spread, blur: number, drift: Drift): number {
  const scale = rescaling(spread) + drift(scatterOf(blur));
  return (scale * (scale + SHARED_MASKS)) / (8 * scatterOf(blur));
}

/**
 * A noised rank lands in a bin in proportion to the bin's mass, which one unit changes far more than it does the rank.
 * Both arguments are in multiples of the most that a unit weighs.
 */
export function landingPrice(leastMass: number, rankError: number): number {
  return 1 / (8 * Math.sqrt(2 * Math.PI) * leastMass * rankError);
}

/**
 * A ratio's noise shrinks as its denominator grows, and depends on the ratio too, and a unit moves both. `divisor` is
 * the denominator with its floor. The floors hide those moves, the more so the larger they are.
 */
export function ratioDrift(terms: Terms, divisor: number, mi: number): Drift {
  const [[numerator], [denominator, weight]] = [terms[0]!, terms[1]!];
  const spread = spreadOf(terms);
  if (spread.reach === 0) return () => 0;
  const nudged = spreadOf(ratioTerms(numerator, denominator, -weight + spread.reach / Math.abs(divisor)));
  const throughRatio = weight === 0 ? 0 : Math.abs(Math.log(steadyVariance(nudged) / steadyVariance(spread)));
  const drift = (2 * denominator.reach) / Math.abs(divisor) + throughRatio;
  // No statistic tells more than the floored totals would.
  const most = (scatter: number): number => Math.sqrt((scatter * 2 * pricedMi(mi) * spread.reach ** 2) / spread.floor);
  return (scatter) => 1 / Math.hypot(1 / drift, 1 / most(scatter));
}

/**
 * How alike an output would be had a level failed its test, from 0 to 1: the square of the Bhattacharyya coefficient.
 * It multiplies over outputs, and what they tell of the test is at most the share that it leaves.
 */
export type Overlap = (failed: Terms) => number;

function overlapOfNormals(shift: number, one: number, other: number, mi: number): number {
  const sum = one + other;
  return ((2 * Math.sqrt(one) * Math.sqrt(other)) / sum) * Math.exp((-pricedMi(mi) * shift ** 2) / sum);
}

function totalOf(terms: Terms): number {
  return terms.reduce((sum, [lane, weight]) => sum + weight * lane.total, 0);
}

/** Of a cell's value, its error bar and the ticks of its price. */
export function cellOverlap(terms: Terms, { mi, errorBars }: Tariff, driftOf: (terms: Terms) => Drift): Overlap {
  const lawOf = (lanes: Terms): { variance: number; ticks: number } => {
    const [spread, drift] = [spreadOf(lanes), driftOf(lanes)];
    const price = cellPrice(spread, mi, drift) + (errorBars ? barPrice(spread, FINEST_BLUR, drift) : 0);
    return { variance: steadyVariance(spread), ticks: price / TICK };
  };
  return (failed) => {
    const [one, other] = [lawOf(terms), lawOf(failed)];
    const value = overlapOfNormals(totalOf(terms) - totalOf(failed), one.variance, other.variance, mi);
    const bar = errorBars ? Math.log(one.variance / other.variance) ** 2 / (4 * scatterOf(FINEST_BLUR)) : 0;
    return value * Math.exp(-bar - (Math.sqrt(one.ticks) - Math.sqrt(other.ticks)) ** 2);
  };
}

/** The least relative error with which a cell and its error bar show the size of its noise. */
const SCALE_ERROR = 1 / 7;

/** Even a ratio of zero shows its denominator, in the size of its noise. */
export function denominatorOverlap(lane: Totals, divisor: number, mi: number): Overlap {
  const varianceOf = (terms: Terms): number => 2 * mi * (SCALE_ERROR * divisor) ** 2 + limitsOf(terms).floor;
  return (failed) => overlapOfNormals(lane.total - totalOf(failed), varianceOf([[lane, 1]]), varianceOf(failed), mi);
}
