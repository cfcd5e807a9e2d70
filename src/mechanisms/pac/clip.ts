import { clampedSum, isZeroOrOne, topOfLevel, type Entry, type Tally } from '../tally.js';
import { CountFold, SumFold, zeros } from './fold.js';
import { BUCKETS } from './masks.js';

/** A lane's total in one group after clipping. */
export interface Totals {
  /** The top of the highest supported level; 0 with clipping off. */
  readonly bound: number;
  /** The most that one unit adds to the total, which for a count is less than the bound. */
  readonly reach: number;
  /** The reach that noise is kept steady for. It rises towards the next level's as that level nears support. */
  readonly cover: number;
  /** The most that one unit adds to the cover. */
  readonly coverGrowth: number;
  readonly total: number;
  /** Each world's estimate of the total. */
  readonly worlds: Float64Array;
  readonly buckets: Float64Array;
}

export interface Clipped extends Totals {
  /** The levels that only just passed their tests, until an output has paid for showing that. */
  readonly unpaid: Set<LevelPass>;
}

export interface LevelPass {
  readonly price: number;
  /** The lane had the level failed; null if it would have had no other. */
  readonly otherwise: Totals | null;
}

export interface ClipRule {
  /** The price of a passed test, or undefined for a failed one. */
  readonly test: (units: number) => number | undefined;
  readonly support: number;
  /** The units in any unsupported level add nothing. */
  readonly hardZero: boolean;
}

function fold(tally: Tally, amountOf: (entry: Entry) => number): Pick<Totals, 'total' | 'worlds' | 'buckets'> {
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

/** By the time the next level may pass its test, the noise is as large as if it had, so the pass barely shows. */
function coverOf(bound: number, unitsAbove: number, support: number): Pick<Totals, 'cover' | 'coverGrowth'> {
  const units = Math.min(unitsAbove, support);
  const cover = bound * 4 ** ((units / support) ** 2);
  return { cover, coverGrowth: (cover * Math.log(4) * (2 * units + 1)) / support ** 2 };
}

const ZERO_OR_ONE = { reach: 1, cover: 1, coverGrowth: 0 };

/** Holds each unit to the highest supported level; null if there is none. */
export function clip(tally: Tally, { test, support, hardZero }: ClipRule): Clipped | null {
  const counts = tally.countLevels();
  /** `levels` are the supported ones, highest first. */
  const totalsWith = (levels: readonly number[]): Totals | null => {
    const [top] = levels;
    if (top === undefined) return null;
    const bound = topOfLevel(top);
    return {
      bound,
      ...(isZeroOrOne(tally.lane)
        ? ZERO_OR_ONE
        : { reach: bound, ...coverOf(bound, counts.get(top + 1) ?? 0, support) }),
      ...fold(tally, (entry) => (hardZero && !levels.includes(entry.level) ? 0 : clampedSum(entry, top))),
    };
  };

  const prices = new Map<number, number>();
  for (const [level, units] of [...counts].sort(([one], [other]) => other - one)) {
    const price = test(units);
    if (price === undefined) continue;
    prices.set(level, price);
    // Lower levels matter only to work out how far a near pass of the highest one shows.
    if (!hardZero && (price === 0 || prices.size > 1)) break;
  }
  const levels = [...prices.keys()];
  const totals = totalsWith(levels);
  if (!totals) return null;
  const unpaid = new Set<LevelPass>();
  for (const [level, price] of prices) {
    if (price === 0 || !(hardZero || level === levels[0])) continue;
    unpaid.add({ price, otherwise: totalsWith(levels.filter((other) => other !== level)) });
  }
  return { ...totals, unpaid };
}

/** With clipping off, as in SQL: a sum of nothing is null, and a count of nothing is 0. */
export function unclipped(tally: Tally): Clipped | null {
  if (tally.lane.range === 'real' && tally.entries.length === 0) return null;
  return { bound: 0, reach: 0, cover: 0, coverGrowth: 0, unpaid: new Set(), ...fold(tally, (entry) => entry.sum) };
}
