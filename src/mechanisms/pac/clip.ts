import { clampedSum, isZeroOrOne, topOfLevel, type Entry, type Tally } from '../tally.js';
import { CountFold, SumFold, zeros } from './fold.js';
import { BUCKETS } from './masks.js';
import { floorVariance } from './secret-world.js';

/** A lane's total in one group after clipping. */
export interface Clipped {
  /** The top of the highest supported level; 0 with clipping off. */
  readonly bound: number;
  /** The most that one unit adds to the total, which for a count is less than the bound. */
  readonly reach: number;
  readonly total: number;
  /** Each world's estimate of the total. */
  readonly worlds: Float64Array;
  readonly buckets: Float64Array;
  readonly passes: readonly LevelPass[];
}

/** A level that only just passed its test, and how much smaller things would be had it failed: infinitely, if null. */
export interface LevelPass {
  readonly price: number;
  readonly total: number;
  /** The same, with every unit's change counted as positive. */
  readonly moved: number;
  /** Of the variance across worlds and the floor together. */
  readonly variance: number;
}

/** The price of a passed test, or undefined for a failed one. */
type LevelTest = (units: number) => number | undefined;

function fold(tally: Tally, amountOf: (entry: Entry) => number): Pick<Clipped, 'total' | 'worlds' | 'buckets'> {
  const counters = tally.lane.range === 'real' ? new SumFold() : new CountFold();
  const buckets = zeros(BUCKETS);
  let total = 0;
  for (const entry of tally.entries) {
    const amount = amountOf(entry);
    // A world holds half of the units.
    counters.add(entry.mask, 2 * amount);
    buckets[entry.mask.bucket]! += amount;
    total += amount;
  }
  return { total, worlds: counters.totals(), buckets };
}

/** What an entry adds, given the supported levels, highest first. */
function amountWith(levels: readonly number[], hardZero: boolean): (entry: Entry) => number {
  const [top = -Infinity] = levels;
  return hardZero ? (entry) => (levels.includes(entry.level) ? entry.sum : 0) : (entry) => clampedSum(entry, top);
}

function levelPass(
  tally: Tally,
  level: number,
  price: number,
  levels: readonly number[],
  hardZero: boolean,
): LevelPass {
  const others = levels.filter((other) => other !== level);
  if (others.length === 0) return { price, total: Infinity, moved: Infinity, variance: Infinity };
  const [passed, failed] = [amountWith(levels, hardZero), amountWith(others, hardZero)];
  let [total, moved] = [0, 0];
  let variance = floorVariance(topOfLevel(levels[0]!)) - floorVariance(topOfLevel(others[0]!));
  for (const entry of tally.entries) {
    total += passed(entry) - failed(entry);
    moved += Math.abs(passed(entry) - failed(entry));
    variance += (passed(entry) ** 2 - failed(entry) ** 2) / entry.units;
  }
  return { price, total, moved, variance };
}

/**
 * Holds each unit to the highest supported level; null if there is none. With `hardZero`, the units in any
 * unsupported level add nothing.
 */
export function clip(tally: Tally, test: LevelTest, hardZero: boolean): Clipped | null {
  const prices = new Map<number, number>();
  for (const [level, units] of [...tally.countLevels()].sort(([one], [other]) => other - one)) {
    const price = test(units);
    if (price === undefined) continue;
    prices.set(level, price);
    // Lower levels matter only to work out how far a near pass of the highest one shows.
    if (!hardZero && (price === 0 || prices.size > 1)) break;
  }
  const levels = [...prices.keys()];
  const [top] = levels;
  if (top === undefined) return null;
  const passes = [...prices]
    .filter(([level, price]) => price > 0 && (hardZero || level === top))
    .map(([level, price]) => levelPass(tally, level, price, levels, hardZero));
  const bound = topOfLevel(top);
  return { bound, reach: isZeroOrOne(tally.lane) ? 1 : bound, passes, ...fold(tally, amountWith(levels, hardZero)) };
}

/** With clipping off, as in SQL: a sum of nothing is null, and a count of nothing is 0. */
export function unclipped(tally: Tally): Clipped | null {
  if (tally.lane.range === 'real' && tally.entries.length === 0) return null;
  return { bound: 0, reach: 0, passes: [], ...fold(tally, (entry) => entry.sum) };
}
