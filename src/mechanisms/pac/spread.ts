/**
 * A cell's variance across worlds moves visibly with one large unit, so it is never shown or priced. Prices, error
 * bars and the choice to centre all come from the noised estimates made here instead.
 */
import { normal, type RandomSource } from '../random.js';
import type { Clipped } from './clip.js';
import { PAIRS } from './masks.js';
import { floorVariance } from './secret-world.js';

/** A cell is, to first order, a weighted sum of lanes. */
export type Terms = readonly (readonly [lane: Clipped, weight: number])[];

export interface Spread {
  /** Across worlds; noised. */
  readonly variance: number;
  readonly floor: number;
  /** The square of the most that one unit moves the cell. */
  readonly reachSquared: number;
}

/** The median of the square of a standard normal. */
const MEDIAN_CHI_SQUARE = 0.4549;

/** The variance of the log of the random factor on a narrow cell's variance. */
export const MOST_BLUR = 1 / 4;

const squares = new Float64Array(PAIRS);

/** One for each pair of complementary masks, with the variance as their median. The next call overwrites them. */
function estimatesOf(terms: Terms): Float64Array {
  for (let pair = 0; pair < PAIRS; pair++) {
    let difference = 0;
    for (const [{ buckets }, weight] of terms) difference += weight * (buckets[pair]! - buckets[pair + PAIRS]!);
    squares[pair] = (PAIRS * difference ** 2) / MEDIAN_CHI_SQUARE;
  }
  return squares;
}

/** The variance across worlds is the sum of 63 squares, and a unit is in just one, so it barely moves their median. */
function robustVariance(terms: Terms): number {
  return estimatesOf(terms).sort()[PAIRS >> 1]!;
}

/** A unit moves the median by half a rank on average, which is a sixteenth of this. */
const RANK_NOISE = 8;

/**
 * How far a cell's variance lies below a limit, in units of the test's noise. The noise is in ranks, since where few
 * units vary the median jumps by more than any random factor would hide.
 */
export function marginBelow(limit: number, terms: Terms, random: RandomSource): number {
  const below = estimatesOf(terms).reduce((count, estimate) => count + Number(estimate < limit), 0);
  return (below - PAIRS / 2) / RANK_NOISE + normal(random);
}

/** One unit's largest effect, squared, over the variance and its floor: at most 1/4, and about 1/n for n like units. */
export function narrowness({ variance, floor, reachSquared }: Spread): number {
  return reachSquared === 0 ? 0 : reachSquared / (variance + floor);
}

/** Noises a variance by a factor that is the wider the narrower the cell, up to a variance of `most` in its log. */
export function blur(exact: Spread, most: number, random: RandomSource): Spread {
  const logVariance = Math.min(most, 64 * narrowness(exact));
  return { ...exact, variance: exact.variance * Math.exp(Math.sqrt(logVariance) * normal(random)) };
}

export function floorAndReach(terms: Terms): Omit<Spread, 'variance'> {
  return {
    floor: terms.reduce((sum, [lane, weight]) => sum + floorVariance(weight * lane.bound), 0),
    reachSquared: terms.reduce((sum, [lane, weight]) => sum + (weight * lane.reach) ** 2, 0),
  };
}

export function noisedSpread(terms: Terms, random: RandomSource): Spread {
  return blur({ variance: robustVariance(terms), ...floorAndReach(terms) }, MOST_BLUR, random);
}
