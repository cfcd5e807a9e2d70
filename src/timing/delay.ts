/** The random delay and its fee. A fee here is the ρ that a statement pays for what the moment of its reply can tell. */
import type { Budget } from '../mechanisms/price.js';
import { type RandomSource, uniform } from '../mechanisms/random.js';
import { sum } from '../mechanisms/sums.js';

export const USUAL_FEE = 1e-4;
/** A fee is never more than this share of the budget, or of the default one. Under a small budget the delay grows. */
const MOST_OF_BUDGET = 1 / 1000;
/** It is raised by no more than this share of the answer's own price, and only to shorten a delay that would be felt. */
const MOST_OF_PRICE = 1 / 2;
const UNFELT_MS = 40;
/** The rest of the fee covers what the formula for ρ below leaves out at high orders. */
const SHARE_FOR_DELAY = 0.8;

type Limit = Pick<Budget, 'rho'>;

/** The fees on offer, from the least. */
export function feesFor(price: number, { rho }: Limit): [number, ...number[]] {
  const most = Math.min(1, rho) * MOST_OF_BUDGET;
  const raised = Math.floor(Math.min(most, price * MOST_OF_PRICE) / USUAL_FEE + 1e-9);
  return [Math.min(USUAL_FEE, most), ...Array.from({ length: raised - 1 }, (_, index) => (index + 2) * USUAL_FEE)];
}

/** A guess, in milliseconds, of the work on one unit, and of a hold that could be waited for in place of its delay. */
export interface Forecast {
  readonly unitMs: number;
  readonly holdMs: number;
}

/** The analyst sees the fee exactly, so the forecast must owe nothing to the plan. */
export function chooseFee({ unitMs, holdMs }: Forecast, price: number, budget: Limit): number {
  const fees = feesFor(price, budget);
  const fee = fees.find((each) => meanDelay(unitMs, each) <= UNFELT_MS) ?? Math.max(...fees);
  return meanDelay(unitMs, fee) < holdMs ? fee : fees[0];
}

/**
 * A delay cannot be negative, so it is a gamma variable. With these shapes it hides a shift as well as a normal one
 * whose spread is a third of its mean, and it is so seldom near zero that δ stays under 1e-8.
 */
export const shapeAt = (fee: number): number => (fee < 3.5 * USUAL_FEE ? 6 : 7);

/** For a reply that one unit can move by at most `unitTime`. A shift of d scales has ρ near d² / (2 · (shape − 2)). */
export function meanDelay(unitTime: number, fee: number): number {
  const shape = shapeAt(fee);
  return (shape * unitTime) / Math.sqrt(2 * (shape - 2) * SHARE_FOR_DELAY * fee);
}

export function drawDelay(unitTime: number, fee: number, random: RandomSource): number {
  const exponentials = Array.from({ length: shapeAt(fee) }, () => -Math.log(uniform(random)));
  return (meanDelay(unitTime, fee) / exponentials.length) * sum(exponentials);
}
