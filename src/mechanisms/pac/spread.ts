/**
 * A cell's variance across worlds moves visibly with one large unit, so it is never shown or priced. Prices, error
 * bars and the choice to centre all come from the noised estimate made here instead.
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

/** The variance across worlds is the sum of 63 squares, and a unit is in just one, so it barely moves their median. */
function robustVariance(terms: Terms): number {
  for (let pair = 0; pair < PAIRS; pair++) {
    let difference = 0;
    for (const [{ buckets }, weight] of terms) difference += weight * (buckets[pair]! - buckets[pair + PAIRS]!);
    squares[pair] = difference ** 2;
  }
  return (PAIRS * squares.sort()[PAIRS >> 1]!) / MEDIAN_CHI_SQUARE;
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
