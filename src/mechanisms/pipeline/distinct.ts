/**
 * Distinct counts, in two parts. A value that could be a group key is selected like one, and counts exactly. Each other
 * value counts as the sum of its holders' shares, up to 1. A unit with m values in a group, and p in all groups, has a
 * share of at most D/√(m·p) in each, so it moves the counts by a Euclidean length of at most D. That part is counted
 * with D = 1, which suits values that many units share, and with the lane's bound, which suits values of their own.
 */
import { cellAround, exactCell, stretched, type Cell } from '../cell.js';
import type { Terms } from '../primitives/account.js';
import { seal, sumOf, type Exact } from '../primitives/exact.js';
import { gaussian, rhoFor, sigmaAt, type Noise } from '../primitives/gaussian.js';
import { selection, type Test } from '../primitives/selection.js';
import { withLoss, type Clipping } from './shape.js';

/** A value or several: their weight for selection, and what they count for at each D. */
export interface Values {
  readonly weight: Exact;
  readonly counts: readonly [atOne: Exact, atBound: Exact];
}

/** In standard deviations: the rare values must stand out, and the count at the bound must differ from that at 1. */
const STANDS_OUT = 4;
const DIFFERS = 2.5;
/** Lighter values are not offered for selection. */
export const LIGHTEST_VALUE = 2;

export function distinctNoiseAt(terms: Terms, rho: number): number {
  return sigmaAt(terms, rho / 3);
}

/** The count of one group. */
export interface GroupCount {
  offer(value: Values): void;
  /** All the values that are too light to be offered. */
  addLight(values: Values): void;
  cell(): Cell | null;
}

export class DistinctCounter {
  readonly #isCommon: Test;
  readonly #noises: readonly [Noise, Noise];

  /** `sigma` is the noise, for a bound of 1, that would be small enough. */
  constructor(terms: Terms, sigma: number, most: number) {
    const each = rhoFor(terms, sigma, most / 3);
    this.#isCommon = selection(terms, each, { lightest: LIGHTEST_VALUE });
    this.#noises = [gaussian(terms, each), gaussian(terms, each)];
  }

  group(clipping: Clipping): GroupCount {
    let common = 0;
    let rare: readonly [Exact, Exact] = [seal(0), seal(0)];
    const addLight = ({ counts }: Values): void => {
      rare = [sumOf([rare[0], counts[0]]), sumOf([rare[1], counts[1]])];
    };
    return {
      addLight,
      offer: (values) => (this.#isCommon(values.weight) === undefined ? addLight(values) : void common++),
      cell: () => {
        const [atOne, atBound] = [1, clipping.bound].map((bound, index) => {
          const noise = this.#noises[index]!;
          return cellAround(noise.add(rare[index]!, bound), noise.sigma * bound);
        }) as [Cell, Cell];
        const isOwn = atBound.value - atOne.value > DIFFERS * Math.hypot(atOne.stderr, atBound.stderr);
        const best = isOwn || atBound.stderr === 0 ? atBound : atOne;
        const found = best.value > STANDS_OUT * best.stderr ? best : exactCell(0);
        if (!(common + found.value > 0)) return null;
        const cell = { ...cellAround(common + found.value, found.stderr), stderr: best.stderr };
        if (isOwn) return withLoss(cell, clipping);
        return stretched(cell, 0, Math.max(0, atBound.high - found.high, found === best ? 0 : atOne.high));
      },
    };
  }
}
