import { BINS_PER_LEVEL } from '../grid.js';
import { seal, type Exact } from './exact.js';

/** One group's exact weights in the bins of one pass of a search. A unit in k groups weighs at most 1/√k in all. */
export class Histogram {
  readonly #bins = new Map<number, number>();
  readonly #levels = new Map<number, number>();

  add(ordinal: number, weight: number): void {
    const level = Math.floor(ordinal / BINS_PER_LEVEL);
    this.#bins.set(ordinal, weight);
    this.#levels.set(level, (this.#levels.get(level) ?? 0) + weight);
  }

  ofLevel(level: number): Exact {
    return seal(this.#levels.get(level) ?? 0);
  }

  ofBins(from: number, size: number): Exact {
    let sum = 0;
    for (let ordinal = from; ordinal < from + size; ordinal++) sum += this.#bins.get(ordinal) ?? 0;
    return seal(sum);
  }
}
