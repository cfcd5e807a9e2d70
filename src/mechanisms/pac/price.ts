/** Estimates, in nats, of what an answer could tell about whether one unit is in the table. */
import { narrowness, type Spread, type Terms } from './spread.js';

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

/** The first term is the shift of the cell's mean, the second the change in the size of its noise. */
export function cellPrice(spread: Spread, { mi, errorBars }: Tariff): number {
  const shift = (narrowness(spread) * Math.max(mi, LOWEST_PRICED_MI)) / 4;
  const rescaling = narrowness({ ...spread, variance: spread.variance * SQUARE_DEBIAS }) ** 2 / 16;
  return (shift + rescaling) * (errorBars ? 2 : 1);
}

/** What the choice to centre tells at most: a unit moves the noised variance by a sixteenth of its noise. */
const CENTRING_NATS = 1 / 2048;

/** `swamping` is the noised ratio that the choice compared with 1. Only a near thing tells anything. */
export function centringPrice(swamping: number): number {
  return swamping < 2 ? CENTRING_NATS : 0;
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
    for (const pass of lane.passes) {
      const rescaling = Math.log(Math.max(0, 1 - (weight ** 2 * pass.variance) / whole)) ** 2;
      const shift = ((weight * pass.total) ** 2 * 2 * Math.max(mi, LOWEST_PRICED_MI)) / whole;
      const separation = shift + rescaling * (1 / 2 + (errorBars ? 1 / ERROR_BAR_BLUR : 0));
      // NaN comes of an infinite change with no weight, which still turns a value into NULL.
      price += pass.price * (separation < 4 ? separation / 4 : 1);
    }
  }
  return price;
}
