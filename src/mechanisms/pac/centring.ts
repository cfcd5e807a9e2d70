/** Whether the noise floor would swamp an average, so that its values should be centred first. */
import { normal } from '../random.js';
import type { Clipped, Totals } from './clip.js';
import { payForLevels, type Context } from './context.js';
import { PAIRS } from './masks.js';
import { floorVariance, ratioTerms, type Terms } from './spread.js';

/** An average is swamped if its floor is this many times its variance across worlds. */
const SWAMPED = 3;

/** The median of the square of a standard normal. */
const MEDIAN_CHI_SQUARE = 0.4549;

/** The standard deviation of the noise on the count of close pairs, which a unit moves by a half on average. */
const COUNT_NOISE = 8;

/** A pass by less than this much of the noise is near the threshold. */
const NEAR = 1.5;

/** What a near pass pays, so that on average they cover what the test tells. */
const NEAR_PASS_NATS = 1 / 1536;

/** A logistic curve of this slope is within 0.01 of the normal distribution function. */
const PROBIT_SLOPE = 1.7;

/**
 * By how much of the test's noise an average is swamped. The variance is a sum over pairs of complementary masks, so
 * this counts the pairs whose two halves are close. Each is judged by its own average: the group's would let one unit
 * tip them all. A pair with an empty half is close, so small groups are centred.
 */
function marginOf(sum: Totals, count: Totals): number {
  let close = 0;
  for (let pair = 0, other = PAIRS; pair < PAIRS; pair++, other++) {
    const rows = count.buckets[pair]! + count.buckets[other]!;
    const average = rows === 0 ? 0 : (sum.buckets[pair]! + sum.buckets[other]!) / rows;
    const gap = sum.buckets[pair]! - sum.buckets[other]! - average * (count.buckets[pair]! - count.buckets[other]!);
    const floor = floorVariance(sum.bound) + floorVariance(average * count.bound);
    if ((PAIRS * gap ** 2) / MEDIAN_CHI_SQUARE < floor / SWAMPED) close++;
  }
  return (close - PAIRS / 2) / COUNT_NOISE;
}

function overlapOfTests(one: number, other: number): number {
  const chance = (margin: number): number => 1 / (1 + Math.exp(-PROBIT_SLOPE * margin));
  return (Math.sqrt(chance(one) * chance(other)) + Math.sqrt(chance(-one) * chance(-other))) ** 2;
}

/** Makes the noised test and pays for it, as an answer's digits show whether it was centred. Null if withheld. */
export function isSwamped(context: Context, sum: Clipped, count: Clipped): boolean | null {
  const { account, random } = context;
  const margin = marginOf(sum, count);
  const overlap = (failed: Terms): number => overlapOfTests(margin, marginOf(failed[0]![0], failed[1]![0]));
  if (!payForLevels(context, ratioTerms(sum, count, 0), overlap)) return null;
  const noised = margin + normal(random);
  if (noised <= 0) return false;
  // In ticks, or the balance would count the near passes.
  return noised >= NEAR || account.payForCell(NEAR_PASS_NATS, 'broad') || null;
}
