/** How much a cell varies, and how much of that one unit can change. */
import type { Totals } from './clip.js';
import { WORLDS } from './masks.js';

/** A cell is, to first order, a weighted sum of lanes. */
export type Terms<Lane extends Totals = Totals> = readonly (readonly [lane: Lane, weight: number])[];

/** A ratio's error, times its denominator. */
export function ratioTerms<Lane extends Totals>(numerator: Lane, denominator: Lane, ratio: number): Terms<Lane> {
  return [
    [numerator, 1],
    [denominator, -ratio],
  ];
}

export interface Limits {
  /** What the noise floor adds to the variance. */
  readonly floor: number;
  /** The most that one unit moves the cell. */
  readonly reach: number;
  /** As for a lane. */
  readonly cover: number;
  readonly coverGrowth: number;
}

export interface Spread extends Limits {
  /** Across worlds. It is exact, so it must never be shown. */
  readonly variance: number;
}

const UNIFORM = new Float64Array(WORLDS).fill(1 / WORLDS);

/** The variance of one value for each world, with the worlds weighted. */
export function varianceAcross(values: Float64Array, weights: Float64Array = UNIFORM): number {
  let mean = 0;
  for (let world = 0; world < WORLDS; world++) mean += weights[world]! * values[world]!;
  let variance = 0;
  for (let world = 0; world < WORLDS; world++) variance += weights[world]! * (values[world]! - mean) ** 2;
  return variance;
}

/** What the noise floor adds to a variance before calibration, where one unit adds at most `bound` to a total. */
export function floorVariance(bound: number): number {
  return 4 * bound * bound;
}

/** Of a total to which one unit adds at most a bound that is not being tested. */
export function limitsFor(bound: number): Limits {
  return { floor: floorVariance(bound), reach: bound, cover: bound, coverGrowth: 0 };
}

/** One unit may be at its bound in every lane at once, with the signs that add up. */
export function limitsOf(terms: Terms): Limits {
  let [floor, reach, cover, coverGrowth] = [0, 0, 0, 0];
  for (const [lane, weight] of terms) {
    floor += floorVariance(weight * lane.bound);
    reach += Math.abs(weight) * lane.reach;
    cover += Math.abs(weight) * lane.cover;
    coverGrowth += Math.abs(weight) * lane.coverGrowth;
  }
  return { floor, reach, cover, coverGrowth };
}

const combined = new Float64Array(WORLDS);

export function spreadOf(terms: Terms): Spread {
  combined.fill(0);
  for (const [{ worlds }, weight] of terms) {
    for (let world = 0; world < WORLDS; world++) combined[world]! += weight * worlds[world]!;
  }
  return { variance: varianceAcross(combined), ...limitsOf(terms) };
}

/** Under this many times the square of the cover, one unit could visibly rescale a variance. */
const KNEE = 32;

/**
 * The variance that noise is calibrated to: that across worlds, and the floor. Below the knee it follows the least
 * curve above them whose log is no steeper than at the knee.
 */
export function steadyVariance({ variance, floor, cover }: Spread): number {
  const knee = KNEE * cover ** 2;
  return variance + floor < knee ? knee * Math.exp((variance + floor) / knee - 1) : variance + floor;
}

/**
 * At least what one unit adds to the log of the steady variance, on average over its masks. The cover's part ends at
 * the knee, but here it fades, since a price that fell so sharply would show the units that make the cover.
 */
export function rescaling({ variance, floor, reach, cover, coverGrowth }: Spread): number {
  if (reach === 0) return 0;
  const [knee, whole] = [KNEE * cover ** 2, variance + floor];
  return reach ** 2 / Math.max(knee, whole) + (2 * coverGrowth) / cover / (1 + whole / knee);
}

/** One unit's largest effect, squared, over the steady variance: about 1/n for n like units. */
export function narrowness(spread: Spread): number {
  return spread.reach === 0 ? 0 : spread.reach ** 2 / steadyVariance(spread);
}
