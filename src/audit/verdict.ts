import type { Claim, Sample } from './model.js';
import { observe } from './observer.js';
import {
  accuracy,
  bestAccuracy,
  epsilonAtLeast,
  type Interval,
  proportionInterval,
  roughInterval,
  type Tally,
} from './statistics.js';

/** The chance that an accuracy's interval misses. A false alarm needs it to miss upward, at half this. */
export const ACCURACY_RISK = 0.001;
/** The chance that a lower bound on epsilon is above the truth. */
export const EPSILON_RISK = 0.01;
const EPSILON_Z = 2.58;

export type Verdict =
  | {
      readonly kind: 'accuracy';
      readonly accuracy: number;
      readonly interval: Interval;
      readonly bound?: number;
      readonly broken: boolean;
    }
  | { readonly kind: 'epsilon'; readonly atLeast: number; readonly stated: number; readonly broken: boolean };

/** A claim is broken only if the whole interval lies past it. */
export function judgeClaim(claim: Claim, sample: Sample): Verdict {
  if (claim.kind === 'epsilon') {
    const merit = (tally: Tally): number =>
      epsilonAtLeast(tally, claim.delta, (count, trials) => roughInterval(count, trials, EPSILON_Z));
    const exact = (count: number, trials: number): Interval => proportionInterval(count, trials, EPSILON_RISK);
    const atLeast = epsilonAtLeast(observe(sample, merit), claim.delta, exact);
    return { kind: 'epsilon', atLeast, stated: claim.epsilon, broken: atLeast > claim.epsilon };
  }
  const tally = observe(sample, accuracy);
  const guesses = tally.present + tally.absent;
  const interval = proportionInterval(Math.round(accuracy(tally) * guesses), guesses, ACCURACY_RISK);
  const bound = claim.kind === 'accuracy' ? bestAccuracy(claim.nats) : undefined;
  return { kind: 'accuracy', accuracy: accuracy(tally), interval, bound, broken: interval.low > (bound ?? 1) };
}
