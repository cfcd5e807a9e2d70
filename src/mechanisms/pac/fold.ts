import { WORLDS, type Mask } from './masks.js';

/** One counter for each world. */
export interface Fold {
  /** Adds an amount to the counters that a mask selects. */
  add(mask: Mask, amount: number): void;
  totals(): Float64Array;
}

const SLAB_BYTES = 32 * 1024;
let slab = new ArrayBuffer(0);
let used = 0;

/** Counters are cut from shared slabs, as a typed array with a buffer of its own costs more than a small fold. */
function allocate(bytes: number): [buffer: ArrayBuffer, offset: number] {
  if (used + bytes > slab.byteLength) [slab, used] = [new ArrayBuffer(SLAB_BYTES), 0];
  used += bytes;
  return [slab, used - bytes];
}

function zeros(length: number): Float64Array {
  return new Float64Array(...allocate(length * Float64Array.BYTES_PER_ELEMENT), length);
}

function addToBits(counters: Float64Array, first: number, word: number, amount: number): void {
  for (let rest = word | 0; rest !== 0; rest &= rest - 1) counters[first + 31 - Math.clz32(rest & -rest)]! += amount;
}

export class SumFold implements Fold {
  readonly #counters = zeros(WORLDS);

  add(mask: Mask, amount: number): void {
    addToBits(this.#counters, 0, mask.low, amount);
    addToBits(this.#counters, 32, mask.high, amount);
  }

  totals(): Float64Array {
    return this.#counters;
  }
}

const FIELD_BITS = 16;
const FIELD_MAX = 2 ** FIELD_BITS - 1;
/** The lowest bit of both fields of a word. */
const FIELD_ONES = 1 | (1 << FIELD_BITS);

/**
 * Folds whole numbers of 0 or more, SWAR style: a 32-bit word holds the 16-bit fields of two worlds, and one
 * multiplication adds to both. Fields cascade into wide counters before any of them can overflow.
 */
export class CountFold implements Fold {
  readonly #words = new Int32Array(...allocate((WORLDS * FIELD_BITS) / 8), WORLDS / 2);
  readonly #wide = new SumFold();
  #room = FIELD_MAX;

  add(mask: Mask, count: number): void {
    if (count > FIELD_MAX) return this.#wide.add(mask, count);
    if (count > this.#room) this.#cascade();
    this.#room -= count;
    const words = this.#words;
    for (let shift = 0; shift < FIELD_BITS; shift++) {
      words[shift]! += Math.imul((mask.low >>> shift) & FIELD_ONES, count);
      words[FIELD_BITS + shift]! += Math.imul((mask.high >>> shift) & FIELD_ONES, count);
    }
  }

  totals(): Float64Array {
    this.#cascade();
    return this.#wide.totals();
  }

  #cascade(): void {
    const wide = this.#wide.totals();
    for (let index = 0; index < WORLDS / 2; index++) {
      const word = this.#words[index]!;
      const world = index < FIELD_BITS ? index : index + FIELD_BITS;
      wide[world]! += word & FIELD_MAX;
      wide[world + FIELD_BITS]! += word >>> FIELD_BITS;
    }
    this.#words.fill(0);
    this.#room = FIELD_MAX;
  }
}
