import { type Budget, FREE, type Price } from '../mechanisms/price.js';
import { type RandomSource, uniform } from '../mechanisms/random.js';
import type { Settings } from '../settings/model.js';

/** The ρ that a statement pays for what the moment of its reply can tell. */
export const TIMING_FEE = 1e-4;
/** Under a small budget the fee falls, and the delay grows, so that the fee never takes more than this share. */
const MOST_OF_BUDGET = 1 / 1000;
/** The rest of the fee covers what the formula for ρ below leaves out at high orders. */
const SHARE_FOR_DELAY = 0.8;
/**
 * A delay cannot be negative, so it is a gamma variable. With this shape it hides a shift as well as a normal one
 * whose spread is a third of its mean, and it is so seldom near zero that δ stays under 1e-8.
 */
export const SHAPE = 6;

type Limit = Pick<Budget, 'rho'>;

const feeUnder = ({ rho }: Limit): number => Math.min(TIMING_FEE, rho * MOST_OF_BUDGET);

export function timingFee({ privacy_timing }: Pick<Settings, 'privacy_timing'>, budget: Limit): Price {
  return privacy_timing ? { rho: feeUnder(budget), delta: 0 } : FREE;
}

/** For a reply that one unit can move by at most `unitTime`. A shift of d scales has ρ near d² / (2 · (shape − 2)). */
export function meanDelay(unitTime: number, budget: Limit): number {
  return (SHAPE * unitTime) / Math.sqrt(2 * (SHAPE - 2) * SHARE_FOR_DELAY * feeUnder(budget));
}

export function drawDelay(unitTime: number, budget: Limit, random: RandomSource): number {
  const exponentials = Array.from({ length: SHAPE }, () => -Math.log(uniform(random)));
  return (meanDelay(unitTime, budget) / SHAPE) * exponentials.reduce((sum, each) => sum + each);
}
