/** The share of an allowance that narrow cells may use. The rest is kept for broad ones. */
const NARROW_SHARE = 15 / 16;

/**
 * What a statement has spent. Once a narrow item does not fit, no later one is shown, whatever it would cost: the
 * point of closing depends only on noised prices of items that were paid for, and nothing after it depends on data.
 */
export class Account {
  #spent: number;
  #open: 'all' | 'broad' | 'none' = 'all';
  #withheld = false;

  constructor(
    private readonly allowance: number,
    spent: number,
    private readonly parent?: Account,
  ) {
    this.#spent = spent;
  }

  get spent(): number {
    return this.#spent;
  }

  get withheld(): boolean {
    return this.#withheld;
  }

  get takesNarrow(): boolean {
    return this.#open === 'all';
  }

  /** Whether the item may be shown. */
  pay(price: number, kind: 'narrow' | 'broad'): boolean {
    const limit = this.allowance * (kind === 'narrow' ? NARROW_SHARE : 1);
    const open = this.#open === 'all' || this.#open === kind;
    if (open && this.#spent + price <= limit) {
      this.#record(this.#spent + price, false);
      return true;
    }
    if (open) this.#open = kind === 'narrow' ? 'broad' : 'none';
    // Closing is an output too, so it forfeits what was left.
    this.#record(open ? limit : this.#spent, true);
    return false;
  }

  /**
   * Makes accounts for groups that share no unit. Each starts from here, and this one pays for the dearest. It closes
   * with it too, or every later measurement could read one more test for nothing.
   */
  branches(): () => Account {
    const [spent, open] = [this.#spent, this.#open];
    return () => {
      const branch = new Account(this.allowance, spent, this);
      branch.#open = open;
      return branch;
    };
  }

  #record(spent: number, withheld: boolean): void {
    this.#spent = Math.max(this.#spent, spent);
    this.#withheld ||= withheld;
    if (!this.parent) return;
    if (this.#open === 'none' || this.parent.#open === 'all') this.parent.#open = this.#open;
    this.parent.#record(spent, withheld);
  }
}
