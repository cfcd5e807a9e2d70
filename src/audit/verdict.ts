import { DEFAULT_BUDGET, natsOf } from '../mechanisms/currency.js';
import type { Claim, Sample } from './model.js';
import { observe } from './observer.js';
import {
  accuracy,
  bestAccuracy,
  bestAccuracyOfGaussian,
  type Divergence,
  epsilonBetween,
  type Interval,
  mean,
  priceAtLeast,
  proportionInterval,
  rhoBetween,
  roughInterval,
  type Tally,
} from './statistics.js';

/**
 * The chance that an interval misses. A false alarm needs one of three to miss on a given side, so 60 tests raise one
 * less than once in 1,000 runs.
 */
const RISK = 1e-5;
const Z = 4.42;

export interface Verdict {
  readonly accuracy: number;
  /** The foot of its interval. */
  readonly accuracyAtLeast: number;
  readonly bound: number;
  readonly unit: 'rho' | 'epsilon';
  /** What the observer's best rule proves about the price. */
  readonly priceAtLeast: number;
  readonly price: number;
  readonly broken: boolean;
}

interface Limits extends Pick<Verdict, 'bound' | 'unit' | 'price'> {
  readonly divergence: Divergence;
  readonly delta: number;
}

/** Information adds up along a play, so it is bounded by the mean price. A divergence of higher order needs the highest. */
function limitsOf(claim: Claim, prices: readonly number[]): Limits {
  if (claim.kind === 'epsilon') {
    const { epsilon, delta } = claim;
    const bound = 1 - (1 - delta) / (1 + Math.exp(epsilon));
    return { bound, unit: 'epsilon', price: epsilon, divergence: epsilonBetween, delta };
  }
  const held = prices.map((price) => Math.min(price, claim.atMost ?? Infinity));
  const price = held.reduce((most, other) => Math.max(most, other));
  const bound = claim.allGaussian ? bestAccuracyOfGaussian(price) : bestAccuracy(natsOf(mean(held)));
  return { bound, unit: 'rho', price, divergence: rhoBetween(DEFAULT_BUDGET.order), delta: DEFAULT_BUDGET.delta };
}

const exact = (count: number, trials: number): Interval => proportionInterval(count, trials, RISK);
const rough = (count: number, trials: number): Interval => roughInterval(count, trials, Z);

/** `prices` has the rho that was charged for each play. A claim is broken only if a whole interval lies past it. */
export function judgeClaim(claim: Claim, sample: Sample, prices: readonly number[]): Verdict {
  const { divergence, delta, ...limits } = limitsOf(claim, prices);
  const guessed = observe(sample, accuracy);
  const guesses = guessed.present + guessed.absent;
  const accuracyAtLeast = exact(Math.round(accuracy(guessed) * guesses), guesses).low;
  const merit = (tally: Tally): number => priceAtLeast(tally, divergence, delta, rough);
  const proved = priceAtLeast(observe(sample, merit), divergence, delta, exact);
  const broken = accuracyAtLeast > limits.bound || proved > limits.price;
  return { ...limits, accuracy: accuracy(guessed), accuracyAtLeast, priceAtLeast: proved, broken };
}
