/**
 * The selection primitive. It releases the items, such as group keys, whose noised weight passes a threshold, with
 * those weights. A unit's weights in all the items have a Euclidean length of at most 1.
 *
 * Why that costs (rho, delta): items lighter than `lightest` are not measured. Those that are measured with and without
 * the unit form a list for the Gaussian primitive, which costs rho. The others, at most MOST_GROUPS_PER_UNIT, weigh
 * under `lightest` + 1 with the unit, and the threshold is so far above that that they all fail except with
 * probability delta. Where the items are public, every one is measured, empty or not, and there is no delta.
 */
import type { Terms } from './account.js';
import type { Exact } from './exact.js';
import { MOST_GROUPS_PER_UNIT, sigmaAt, tailOf, unpaidNoise } from './gaussian.js';

/** The chance that some empty one of the public items passes. It bears on accuracy only. */
const FALSE_ITEM = 1e-4;

export type Items = { readonly lightest: number } | { readonly publicCount: number };

function deltaFor({ account }: Terms, rho: number, items: Items): number {
  return 'lightest' in items ? account.deltaFor(rho) : 0;
}

/** The weight that an item's noised weight must exceed. */
export function thresholdFor(terms: Terms, rho: number, items: Items): number {
  const { fewestUnits, copies, noise } = terms;
  if (fewestUnits === null) return -Infinity;
  if (noise === 'off') return fewestUnits - 1;
  const sigma = sigmaAt(terms, rho);
  const needed =
    'lightest' in items
      ? items.lightest + copies + tailOf(sigma, deltaFor(terms, rho, items) / (copies * MOST_GROUPS_PER_UNIT))
      : tailOf(sigma, FALSE_ITEM / items.publicCount);
  return Math.max(needed, fewestUnits - 1);
}

/** Tests one item, and gives its noised weight if it passes. */
export type Test = (weight: Exact) => number | undefined;

function unpaidTest(terms: Terms, rho: number, items: Items): Test {
  const noise = unpaidNoise(terms, rho);
  const threshold = thresholdFor(terms, rho, items);
  return (exact) => {
    const weight = noise.add(exact);
    return weight > threshold ? weight : undefined;
  };
}

export function selection(terms: Terms, rho: number, items: Items): Test {
  terms.account.pay({ rho, delta: deltaFor(terms, rho, items) });
  return unpaidTest(terms, rho, items);
}

/** Side by side, which takes far less memory than a pair for each. */
export interface Passed<Item> {
  readonly items: Item[];
  readonly weights: number[];
}

/** Items are tested as they stream by, but the outcome is paid for, and seen, only if the round is opened. */
export class SealedRound<Item> {
  readonly #test: Test;
  readonly #passed: Passed<Item> = { items: [], weights: [] };

  /** It keeps the first `most` that pass. */
  constructor(
    private readonly terms: Terms,
    private readonly rho: number,
    private readonly items: Items,
    private readonly most: number,
  ) {
    this.#test = unpaidTest(terms, rho, items);
  }

  get threshold(): number {
    return thresholdFor(this.terms, this.rho, this.items);
  }

  offer(exact: Exact, make: () => Item): void {
    const weight = this.#test(exact);
    if (weight === undefined || this.#passed.items.length >= this.most) return;
    this.#passed.items.push(make());
    this.#passed.weights.push(weight);
  }

  open(): Passed<Item> {
    this.terms.account.pay({ rho: this.rho, delta: deltaFor(this.terms, this.rho, this.items) });
    return this.#passed;
  }
}
