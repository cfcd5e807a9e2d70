import { logistic, type RandomSource } from '../random.js';

/** The most that a passed test tells about one unit, at the default support or above: 1 / (8 · scale²). */
export const SUPPORT_TEST_NATS = 1 / 72;

const HARD_FLOOR = 5;

/** A pass by less than this many scales of the noise is near its threshold. That happens about as often as a test tells. */
const NEAR = 1.25;

/** A group or level with fewer units never passes, so it need not be measured. */
export function fewestUnits(support: number): number {
  return Math.min(HARD_FLOOR, support);
}

/** A further count that a test needs, with a threshold of its own. */
export interface Condition {
  readonly units: number;
  readonly strictness: number;
}

/** Noisy tests of whether enough units stand behind something. Without a source of noise, thresholds are fixed. */
export class SupportTest {
  constructor(
    readonly support: number,
    private readonly random: RandomSource | undefined,
  ) {}

  /**
   * The price of the pass in nats, or undefined if the test fails. `strictness` multiplies the threshold and its
   * noise. The price follows the noised margin, never the exact one; on average it covers the failures as well.
   * Two conditions share one draw, so that together they tell no more than the nearer one.
   */
  pass(units: number, strictness: number = 1, also?: Condition): number | undefined {
    if (units < fewestUnits(this.support)) return undefined;
    const noise = this.random && logistic(this.random);
    const price = this.#priceOf(units, strictness, noise);
    const other = also ? this.#priceOf(also.units, also.strictness, noise) : 0;
    return price === undefined || other === undefined ? undefined : Math.max(price, other);
  }

  #priceOf(units: number, strictness: number, noise: number | undefined): number | undefined {
    const threshold = this.support * strictness;
    if (noise === undefined) return units >= threshold ? 0 : undefined;
    const margin = (units - threshold) / (threshold / 21) + noise;
    if (margin < 0) return undefined;
    return margin < NEAR ? SUPPORT_TEST_NATS / strictness ** 2 : 0;
  }
}
