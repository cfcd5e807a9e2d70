import { clampedSum, HIGHEST_LEVEL, LOWEST_LEVEL, mergeEntries, topOfLevel, type Lane, type Tally } from '../tally.js';
import type { Noise } from './noise.js';

/** The chances that a bound comes from a level that nobody is in: any, or the next up. They bear on accuracy only. */
const FALSE_BOUND = 1e-6;
const FALSE_RAISE = 0.02;

/** One level up, the noise grows by three times itself, and each unit there loses about half a bound less. */
const UNITS_PER_NOISE = 6;

/** A count of rows is under 4³². */
const HIGHEST_COUNT_LEVEL = 31;

/** A total is counted in at most this many steps to the bound. */
const STEPS = 1024;

/** Units are put in at most 2 to this power of groups. */
const MOST_GROUPS_LOG2 = 20;

/**
 * Every place is noised, the empty ones too, so this needs no delta. The place above an occupied one needs far less
 * evidence than one that could be anywhere, so it is taken if it seems to hold `worthRaising` units.
 */
function highestOccupied(
  count: (place: number) => number,
  [lowest, highest]: readonly [number, number],
  noise: Noise,
  worthRaising: number = Infinity,
): number | undefined {
  const threshold = 1 + noise.tail(FALSE_BOUND / (highest - lowest + 1));
  let above = -Infinity;
  for (let place = highest; place >= lowest; place--) {
    const noised = count(place) + noise.draw();
    if (noised >= threshold) return above >= Math.max(worthRaising, 1 + noise.tail(FALSE_RAISE)) ? place + 1 : place;
    above = noised;
  }
  return undefined;
}

/**
 * The highest level that a noised count, over all groups, shows to hold units. `totalNoise` is the noise that the
 * groups' totals will get, added up, as a multiple of the bound.
 */
export function chooseLevel(
  lane: Lane,
  counts: ReadonlyMap<number, number>,
  noise: Noise,
  totalNoise: number,
): number | undefined {
  const range = lane.range === 'count' ? ([0, HIGHEST_COUNT_LEVEL] as const) : ([LOWEST_LEVEL, HIGHEST_LEVEL] as const);
  return highestOccupied((level) => counts.get(level) ?? 0, range, noise, UNITS_PER_NOISE * totalNoise);
}

/** `reaching[j]` is the number of units that are in more than 2^(j − 1) groups. */
export function chooseGroupsPerUnit(reaching: readonly (number | undefined)[], noise: Noise): number {
  const count = (power: number): number => (reaching[power] ?? 0) - (reaching[power + 1] ?? 0);
  return 2 ** (highestOccupied(count, [1, MOST_GROUPS_LOG2], noise) ?? 0);
}

/** How a lane's totals become integers that one unit moves by at most `sensitivity`. */
export interface Quantum {
  readonly bound: number;
  /** Totals above this level count as the bound. */
  readonly level: number;
  readonly step: number;
  readonly sensitivity: number;
}

export function quantumFor(lane: Lane, limit: { readonly bound: number } | { readonly level: number }): Quantum {
  const { bound, level } =
    'level' in limit ? { ...limit, bound: topOfLevel(limit.level) } : { ...limit, level: Infinity };
  return lane.range !== 'real' && bound <= STEPS
    ? { bound, level, step: 1, sensitivity: Math.ceil(bound) }
    : { bound, level, step: bound / STEPS, sensitivity: STEPS + 2 };
}

/** Sums within a level are exact, and a unit is in one level, so it changes just one of the terms rounded here. */
export function inSteps(tally: Tally, { level, step }: Quantum): number {
  return mergeEntries(tally.entries).reduce((sum, entry) => sum + Math.round(clampedSum(entry, level) / step), 0);
}
