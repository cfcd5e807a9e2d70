import { clampedSum, isZeroOrOne, topOfLevel, type Entry, type Tally } from '../tally.js';
import { CountFold, SumFold, zeros } from './fold.js';
import { BUCKETS } from './masks.js';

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

/** A level that passed its test, and how much smaller things would be had it failed. */
export interface LevelPass {
  readonly price: number;
  readonly total: number;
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

function levelPass(
  tally: Tally,
  price: number,
  floorChange: number,
  amounts: { passed: (entry: Entry) => number; failed: (entry: Entry) => number },
): LevelPass {
  let total = 0;
  let variance = floorChange;
  for (const entry of tally.entries) {
    const [passed, failed] = [amounts.passed(entry), amounts.failed(entry)];
    total += passed - failed;
    variance += (passed ** 2 - failed ** 2) / entry.units;
  }
  return { price, total, variance };
}

/** Prices under this are not worth working out how far they show. */
const NEGLIGIBLE_NATS = 1e-9;

/**
 * Holds each unit to the highest supported level; null if there is none. With `hardZero`, every level is tested, and
 * the units in an unsupported one add nothing.
 */
export function clip(tally: Tally, test: LevelTest, hardZero: boolean): Clipped | null {
  const supported = new Map<number, number>();
  for (const [level, units] of [...tally.countLevels()].sort(([one], [other]) => other - one)) {
    const price = test(units);
    if (price !== undefined) supported.set(level, price);
    if (supported.size > 0 && !hardZero) break;
  }
  const [top] = supported.keys();
  if (top === undefined) return null;
  const bound = topOfLevel(top);
  const passed = (entry: Entry): number =>
    hardZero ? (supported.has(entry.level) ? entry.sum : 0) : clampedSum(entry, top);
  const passes = [...supported]
    .filter(([, price]) => price > NEGLIGIBLE_NATS)
    .map(([level, price]) => {
      const failed = (entry: Entry): number =>
        hardZero ? (entry.level === level ? 0 : passed(entry)) : clampedSum(entry, top - 1);
      return levelPass(tally, price, level === top ? 4 * bound ** 2 - bound ** 2 / 4 : 0, { passed, failed });
    });
  const reach = isZeroOrOne(tally.lane) ? 1 : bound;
  return { bound, reach, passes, ...fold(tally, passed) };
}

/** With clipping off, as in SQL: a sum of nothing is null, and a count of nothing is 0. */
export function unclipped(tally: Tally): Clipped | null {
  if (tally.lane.range === 'real' && tally.entries.length === 0) return null;
  return { bound: 0, reach: 0, passes: [], ...fold(tally, (entry) => entry.sum) };
}
