import { addPrices, FREE, type Price } from '../price.js';
import type { RandomSource } from '../random.js';

/** `silent` plans and prices as usual but draws only zeros, which shows the effect of clipping alone. */
export type NoiseMode = 'on' | 'silent' | 'off';

/** Covers rounding in a sum of prices. */
const TOLERANCE = 1 + 1e-13;

/** What one measurement may spend and has spent. Each primitive pays here before it releases anything. */
export class Account {
  #spent: Price = FREE;

  constructor(readonly limit: Price) {}

  get spent(): Price {
    return this.#spent;
  }

  /** Delta is spent in step with rho, so that neither runs out first. */
  deltaFor(rho: number): number {
    return (this.limit.delta * rho) / this.limit.rho;
  }

  pay(price: Price): void {
    const spent = addPrices(this.#spent, price);
    if (!(spent.rho <= this.limit.rho * TOLERANCE && spent.delta <= this.limit.delta * TOLERANCE)) {
      throw new Error('a step would spend more than was paid for');
    }
    this.#spent = spent;
  }
}

/** The public facts that every step of one measurement works from. */
export interface Terms {
  readonly account: Account;
  readonly random: RandomSource;
  readonly noise: NoiseMode;
  /** The highest Rényi order at which prices must hold. */
  readonly order: number;
  /** The rho that a step of weight 1 may spend. */
  readonly portion: number;
  /** The units that what is protected counts as: 1, or in `dp_elastic` the rows that a join makes of one row. */
  readonly copies: number;
  /** No threshold is lower, however little noise there is. Null turns off thresholds and clipping. */
  readonly fewestUnits: number | null;
}
