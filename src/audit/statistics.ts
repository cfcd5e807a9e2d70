import { sum } from '../mechanisms/sums.js';

export interface Interval {
  readonly low: number;
  readonly high: number;
}

/** How a rule's guesses of "present" fell. */
export interface Tally {
  readonly hits: number;
  readonly present: number;
  readonly falseAlarms: number;
  readonly absent: number;
}

export const mean = (values: readonly number[]): number => sum(values) / values.length;

export function variance(values: readonly number[]): number {
  const centre = mean(values);
  return mean(values.map((value) => (value - centre) ** 2));
}

export function quantile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(fraction * (values.length - 1))] ?? NaN;
}

/** Where a rising function crosses `level` between `low` and `high`. */
function solve(rising: (x: number) => number, level: number, low: number, high: number): number {
  for (let step = 0; step < 40; step += 1) {
    const middle = (low + high) / 2;
    if (rising(middle) < level) low = middle;
    else high = middle;
  }
  return low;
}

/** The best chance of guessing a fair coin from outputs that share `nats` of information with it (Fano). */
export function bestAccuracy(nats: number): number {
  return solve((p) => p * Math.log(2 * p) + (1 - p) * Math.log(2 * (1 - p)), nats, 0.5, 1);
}

/** The same if all the noise is Gaussian, and costs `rho`: the normal distribution function at √(rho / 2). */
export function bestAccuracyOfGaussian(rho: number): number {
  let [series, term] = [0, Math.sqrt(rho / 2)];
  for (let odd = 3; term > 1e-12; odd += 2) [series, term] = [series + term, (term * rho) / 2 / odd];
  return 0.5 + (series * Math.exp(-rho / 4)) / Math.sqrt(2 * Math.PI);
}

function chanceOfAtLeast(successes: number, trials: number, p: number): number {
  let logTerm = trials * Math.log(p);
  let chance = 0;
  for (let count = trials; count >= successes; count -= 1) {
    chance += Math.exp(logTerm);
    logTerm += Math.log((count / (trials - count + 1)) * ((1 - p) / p));
  }
  return chance;
}

/** The exact interval for a proportion (Clopper and Pearson), which misses it with chance at most `risk`. */
export function proportionInterval(successes: number, trials: number, risk: number): Interval {
  const lower = (count: number): number => solve((p) => chanceOfAtLeast(count, trials, p), risk / 2, 0, 1);
  return { low: lower(successes), high: 1 - lower(trials - successes) };
}

/** Wilson's interval: near enough, and quick enough, to choose among thousands of rules. */
export function roughInterval(successes: number, trials: number, z: number): Interval {
  const centre = successes + z ** 2 / 2;
  const spread = z * Math.sqrt((successes * (trials - successes)) / trials + z ** 2 / 4);
  return { low: (centre - spread) / (trials + z ** 2), high: (centre + spread) / (trials + z ** 2) };
}

export function accuracy({ hits, present, falseAlarms, absent }: Tally): number {
  return (hits + absent - falseAlarms) / (present + absent);
}

/** The least price of a mechanism under which some event has the chance `high` on one table and `low` on the other. */
export type Divergence = (high: number, low: number) => number;

export const epsilonBetween: Divergence = (high, low) => Math.log(high / low);

/** The Rényi divergence of two coins, over its order. Unlike accuracy, it is large for a leak that is rare but certain. */
export function rhoBetween(order: number): Divergence {
  const part = (one: number, other: number): number => one * (one / other) ** (order - 1);
  return (high, low) => Math.log(part(high, low) + part(1 - high, 1 - low)) / (order - 1) / order;
}

/** What a rule's guesses of "present" prove about the price, or else its guesses of "absent". */
export function priceAtLeast(
  tally: Tally,
  divergence: Divergence,
  delta: number,
  interval: (successes: number, trials: number) => Interval,
): number {
  const hits = interval(tally.hits, tally.present).low;
  const falseAlarms = interval(tally.falseAlarms, tally.absent).high;
  if (hits - delta <= falseAlarms) return 0;
  return Math.max(divergence(hits - delta, falseAlarms), divergence(1 - falseAlarms - delta, 1 - hits));
}
