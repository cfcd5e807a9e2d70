/** The PAC primitive: one pass's cells, answered from one secret world with noise calibrated to all 64. */
import type { Terms } from '../primitives/account.js';
import { seal, unseal, type Exact } from '../primitives/exact.js';
import type { Clip, Tally } from '../primitives/tally.js';
import { below, normal } from '../random.js';
import { sum } from '../sums.js';
import { CountFold, SumFold } from './fold.js';
import { BUCKETS, HADAMARD_MASKS, WORLDS } from './masks.js';
import { pacPrice } from './price.js';

/** A cell is a sum of clipped lanes, each times a released factor. */
export interface Term {
  readonly tally: Tally;
  readonly clip: Clip;
  readonly factor: number;
}

/** Values are rounded to about this many steps to the least noise, which hides its low bits. */
const GRID = 1024;

/** Each world's estimate of a total. */
export function foldWorlds(buckets: readonly number[]): Float64Array {
  const counters = buckets.every((total) => Number.isInteger(total) && total >= 0) ? new CountFold() : new SumFold();
  // A world holds half of the units.
  buckets.forEach((total, bucket) => total !== 0 && counters.add(HADAMARD_MASKS[bucket]!, 2 * total));
  return counters.totals();
}

export function varianceAcross(worlds: Float64Array): number {
  let [sum, squares] = [0, 0];
  for (let world = 0; world < WORLDS; world++) sum += worlds[world]!;
  for (let world = 0; world < WORLDS; world++) squares += (worlds[world]! - sum / WORLDS) ** 2;
  return squares / WORLDS;
}

/** The variance of a released value about the clipped total: the secret world's own, and the calibrated noise. */
export function errorVariance(acrossWorlds: number, floor: number, mi: number): number {
  return acrossWorlds + (acrossWorlds + floor) / (2 * mi);
}

/** The pass must have hashed its units with a fresh key. `price.ts` says why it costs what it does. */
export class SecretWorld {
  readonly #world: number;

  constructor(
    private readonly terms: Terms,
    private readonly mi: number,
    private readonly shares: readonly number[],
  ) {
    terms.account.pay({ rho: pacPrice(shares, mi, terms.order), delta: 0 });
    this.#world = below(WORLDS, terms.random);
  }

  /** A unit in k groups must add at most `bound`/√k. Ask once for each output and group. */
  noised(output: number, cell: readonly Term[], bound: number): number {
    const buckets = Array<Exact>(BUCKETS).fill(seal(0));
    for (const { tally, clip, factor } of cell) tally.addToBuckets(buckets, clip, factor);
    const totals = buckets.map(unseal);
    if (this.terms.noise !== 'on') return sum(totals);

    // Counted in bounds, so that no square underflows or overflows, however extreme the values are.
    const [scale, floor] = this.terms.fewestUnits === null ? [1, 0] : [bound, 1 / this.shares[output]!];
    const worlds = foldWorlds(totals);
    for (let world = 0; world < WORLDS; world++) worlds[world]! /= scale;
    const sigma = Math.sqrt((varianceAcross(worlds) + floor) / (2 * this.mi));
    const value = worlds[this.#world]! + sigma * normal(this.terms.random);
    const step = 2 ** Math.floor(Math.log2(Math.sqrt(floor / (2 * this.mi)) / GRID));
    return scale * (step > 0 ? Math.round(value / step) * step : value);
  }
}
