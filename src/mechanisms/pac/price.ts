/** Estimates, in nats, of what an answer could tell about whether one unit is in the table. */
import type { Clipped } from './clip.js';
import { floorAndReach, narrowness, type Spread, type Terms } from './spread.js';

/** No query is free. */
export const QUERY_NATS = 1e-5;

/** Noise beyond the default earns no discount, as the size of the noise leaks whatever `pac_mi` is. */
const LOWEST_PRICED_MI = 1 / 128;

/** The variance of the log of a noised spread, for a broad cell. */
const ERROR_BAR_BLUR = 0.2;

/** The log of a narrow cell's noised variance has variance 1/3, which would double the mean of 1 / variance². */
const SQUARE_DEBIAS = Math.exp(1 / 3);

export interface Tariff {
  readonly mi: number;
  readonly errorBars: boolean;
}

function shiftPrice(spread: Spread, mi: number): number {
  return (narrowness(spread) * Math.max(mi, LOWEST_PRICED_MI)) / 4;
}

/** The first term is the shift of the cell's mean, the second the change in the size of its noise. */
export function cellPrice(spread: Spread, { mi, errorBars }: Tariff): number {
  const rescaling = narrowness({ ...spread, variance: spread.variance * SQUARE_DEBIAS }) ** 2 / 16;
  return (shiftPrice(spread, mi) + rescaling) * (errorBars ? 2 : 1);
}

/** Where only some forty units vary, a ratio's error bars tell up to three times its cell's price. This is the rest. */
export function ratioBarsPrice(spread: Spread, tariff: Tariff): number {
  return tariff.errorBars ? 2 * cellPrice(spread, tariff) : 0;
}

/** The least relative error with which a cell or its error bar shows the size of its noise. */
const SCALE_ERROR = 1 / 7;

/**
 * A ratio's noise shrinks as its denominator grows, so even a ratio of zero shows the denominator, as a cell with that
 * relative error would. `floored` is the denominator with its floor.
 */
export function denominatorPrice(lane: Clipped, floored: number, mi: number): number {
  const terms: Terms = [[lane, 1]];
  const spread = { variance: 2 * mi * (SCALE_ERROR * floored) ** 2, ...floorAndReach(terms) };
  return shiftPrice(spread, mi) + levelsPrice(terms, spread, { mi, errorBars: false });
}

/** What the choice to centre tells at most: a unit moves its test by a sixteenth of the test's noise. */
const CENTRING_NATS = 1 / 2048;

/** `margin` is how far the test passed by, in units of its noise. Only a near thing tells anything. */
export function centringPrice(margin: number): number {
  return margin < 1.5 ? CENTRING_NATS : 0;
}

/** Of the level tests behind some lanes, where an answer shows in full which way they went. */
export function fullLevelsPrice(terms: Terms): number {
  return terms.flatMap(([lane]) => lane.passes).reduce((sum, { price }) => sum + price, 0);
}

/** Each passed level test pays in proportion to how well the cell would tell the pass from a failure. */
export function levelsPrice(terms: Terms, spread: Spread, { mi, errorBars }: Tariff): number {
  const whole = spread.variance + spread.floor;
  let price = 0;
  for (const [lane, weight] of terms) {
    const otherReach = Math.sqrt(Math.max(0, spread.reachSquared - (weight * lane.reach) ** 2));
    for (const pass of lane.passes) {
      // An error bar is sharp enough to show the change in how a ratio's two lanes vary together.
      const covariance = errorBars ? 2 * Math.abs(weight) * pass.moved * otherReach : 0;
      const rescaling = Math.log(Math.max(0, 1 - (weight ** 2 * pass.variance + covariance) / whole)) ** 2;
      const shift = ((weight * pass.total) ** 2 * 2 * Math.max(mi, LOWEST_PRICED_MI)) / whole;
      const separation = shift + rescaling * (1 / 2 + (errorBars ? 1 / ERROR_BAR_BLUR : 0));
      // NaN comes of an infinite change with no weight, which still turns a value into NULL.
      price += pass.price * (separation < 4 ? separation / 4 : 1);
    }
  }
  return price;
}
