import { clamp } from '../cell.js';
import { Withheld } from '../cost.js';
import { uniform, type RandomSource } from '../random.js';
import { FINEST_BLUR, TICK } from './price.js';
import { SUPPORT_TEST_NATS } from './support.js';

/** The share of an allowance that narrow cells may use. The rest is kept for broad ones. */
const NARROW_SHARE = 15 / 16;

/** A smaller tick hides less, so it shrinks only where not even one would fit. */
const MOST_TICK_SHARE = 7 / 8;

/** Only a loosened `pac_mi` gives a price of this many ticks, which is then charged as it is. */
const MOST_TICKS = 64;

const MOST_STRICTNESS = 4;

/** Error bars end when they have taken this share of an allowance, or when only this share is left. */
const BARS_SHARE = 1 / 4;

const ROUGHEST_BLUR = 1 / 2;

/** What has been paid for, before any noise. */
interface Prices {
  cells: number;
  tests: number;
}

/**
 * What a statement has spent. That is an output, through the balance and through what is withheld, so the prices of
 * cells are charged as the ticks of a Poisson process: right on average, and telling little about any one unit.
 */
export class Account {
  #spent = 0;
  #spentOnBars = 0;
  #withheld = 0;
  #untilTick: number | undefined;
  readonly #prices: Prices = { cells: 0, tests: 0 };

  /** A branch is given its parent, and the most that any of the parent's branches has paid for. */
  constructor(
    private readonly allowance: number,
    spent: number,
    private readonly random: RandomSource,
    private readonly trunk?: { readonly account: Account; readonly dearest: Prices },
  ) {
    this.#spendUpTo(spent);
  }

  get spent(): number {
    return this.#spent;
  }

  /** `Withheld` flags. They follow spending alone. Whether a test was then made at all turns on exact counts. */
  get withheld(): number {
    return this.#withheld;
  }

  get takesNarrow(): boolean {
    return this.#spent < this.#narrowLimit;
  }

  get #narrowLimit(): number {
    return this.allowance * NARROW_SHARE;
  }

  /**
   * What must multiply the threshold of the next support test, for a near pass to take at most half of what is left.
   * A pass that did not fit would show for nothing, in what was withheld.
   */
  strictness(): number {
    return clamp(Math.sqrt((2 * SUPPORT_TEST_NATS) / (this.allowance - this.#spent)), 1, MOST_STRICTNESS);
  }

  /** Whether the outcome of the tests may be shown. Their price is random already. */
  payForTests(price: number): boolean {
    return this.#pay('tests', price, price, this.allowance);
  }

  /** Whether the cell may be shown. */
  payForCell(price: number, kind: 'narrow' | 'broad'): boolean {
    return this.#pay('cells', price, this.#ticksIn(price), kind === 'narrow' ? this.#narrowLimit : this.allowance);
  }

  /** Gives the blur of an error bar, or NaN if there is to be none. Bars grow rougher, and so cheaper, as they spend. */
  payForBar(priceAt: (blur: number) => number): number {
    const share = this.#spentOnBars / this.allowance;
    if (share >= BARS_SHARE || this.#spent >= this.allowance * (1 - BARS_SHARE)) {
      this.#flag(Withheld.errorBars);
      return NaN;
    }
    const blur = Math.min(ROUGHEST_BLUR, FINEST_BLUR * (1 + 16 * share));
    const before = this.#spent;
    const paid = this.payForCell(priceAt(blur), 'narrow');
    this.#spentOnBars += this.#spent - before;
    return paid ? blur : NaN;
  }

  /**
   * Makes accounts for groups that share no unit. Each starts from here, and this one pays for the dearest. Each has
   * ticks of its own, or a group of known units would show where they fall.
   */
  branches(): () => Account {
    const spent = this.#spent;
    const trunk = { account: this, dearest: { cells: 0, tests: 0 } };
    return () => new Account(this.allowance, spent, this.random, trunk);
  }

  #ticksIn(price: number): number {
    const tick = Math.min(TICK, this.allowance * MOST_TICK_SHARE);
    // Nothing is withheld or charged without a limit, so `EXPLAIN (UTILITY)` has the price itself.
    if (this.allowance === Infinity || !(price < MOST_TICKS * tick)) return price;
    const wait = (): number => -tick * Math.log(uniform(this.random));
    let [charge, untilTick] = [0, (this.#untilTick ?? wait()) - price];
    for (; untilTick < 0; untilTick += wait()) charge += tick;
    this.#untilTick = untilTick;
    return charge;
  }

  #pay(part: keyof Prices, price: number, charge: number, limit: number): boolean {
    if (!(this.#spent + charge < limit)) {
      this.#closeAt(limit);
      return false;
    }
    this.#spendUpTo(this.#spent + charge);
    this.#prices[part] += price;
    if (!this.trunk) return true;
    const { account, dearest } = this.trunk;
    const more = this.#prices[part] - dearest[part];
    if (more > 0) {
      dearest[part] += more;
      account.#spendUpTo(account.#spent + (part === 'cells' ? account.#ticksIn(more) : more));
    }
    return true;
  }

  /** Closing is an output too, so it forfeits what was left. */
  #closeAt(limit: number): void {
    this.#spendUpTo(limit);
    if (this.trunk) this.trunk.account.#closeAt(limit);
  }

  #spendUpTo(spent: number): void {
    this.#spent = clamp(spent, this.#spent, this.allowance);
    if (this.#spent > this.allowance / 2) this.#flag(Withheld.narrowCells);
    if (this.#spent === this.allowance) this.#flag(Withheld.theRest);
  }

  #flag(what: number): void {
    this.#withheld |= what;
    if (this.trunk) this.trunk.account.#flag(what);
  }
}
