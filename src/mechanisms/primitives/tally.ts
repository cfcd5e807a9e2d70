/**
 * A lane's exact totals in one group. A unit in k groups has the weight 1/√k in each, and its total v there has the
 * level ⌈log₂(|v|·√k)⌉. Clipping to a bound B holds it to B/√k, so its clipped totals, each divided by its group's
 * bound, have a Euclidean length of at most 1. So have its weights.
 */
import { BUCKETS } from '../pac/masks.js';
import { seal, type Exact } from './exact.js';

/** A sign and a level as one number, which grows with the value. 0 is for zero and NULL. */
export type Band = number;

const LEVEL_OFFSET = 1000;

export const bandOf = (sign: number, level: number): Band => sign * (level + LEVEL_OFFSET);
export const levelOf = (band: Band): number => Math.abs(band) - LEVEL_OFFSET;

/** Looked up, as working out a power takes longer than all the rest of `clipFactors`. */
const TOPS = Array.from({ length: LEVEL_OFFSET + 1024 }, (_, band) => 2 ** levelOf(band));
export const topOf = (band: Band): number => TOPS[Math.abs(band)] ?? Infinity;

export interface Clip {
  /** Of a unit's total times √k. */
  readonly limit: number;
  /** Units past the limit add nothing, in place of the limit. */
  readonly dropsOutliers?: boolean;
  /** Negative totals add nothing. */
  readonly dropsNegatives?: boolean;
}

/**
 * A unit of this band, with total v and weight w, adds ofTotal·v + ofWeight·w. Where the limit falls inside the band,
 * that is a blend of clipping at its two edges.
 */
export function clipFactors(band: Band, clip: Clip): readonly [ofTotal: number, ofWeight: number] {
  if (band === 0 || (band < 0 && clip.dropsNegatives)) return [0, 0];
  const foot = topOf(band) / 2;
  const kept = Math.min(1, Math.max(0, clip.limit / foot - 1));
  return [kept, clip.dropsOutliers ? 0 : Math.sign(band) * (1 - kept) * Math.min(foot, clip.limit)];
}

/** Units of one band that share a `pu_hash` bucket. */
export interface Entry {
  readonly bucket: number;
  readonly weight: number;
  /** Each unit counts 1/k here, so that it adds up to 1 over all groups. */
  readonly mass: number;
  /** Null if none of the units has a value. */
  readonly total: number | null;
}

interface Sums {
  weight: number;
  mass: number;
  total: number;
  /** A bucket, a weight and a total in turn. */
  entries: number[];
}

const ENTRY = 3;

function merged(entries: readonly number[]): number[] {
  const byBucket = Array.from({ length: BUCKETS * ENTRY }, (_, at) => (at % ENTRY === 0 ? at / ENTRY : 0));
  for (let at = 0; at < entries.length; at += ENTRY) {
    byBucket[entries[at]! * ENTRY + 1]! += entries[at + 1]!;
    byBucket[entries[at]! * ENTRY + 2]! += entries[at + 2]!;
  }
  return byBucket;
}

/** Its size follows the number of buckets and bands, not the number of rows. Sums within a band are exact. */
export class Tally {
  readonly #bands = new Map<Band, Sums>();
  #values = 0;

  add(band: Band, { bucket, weight, mass, total }: Entry): void {
    let sums = this.#bands.get(band);
    if (!sums) this.#bands.set(band, (sums = { weight: 0, mass: 0, total: 0, entries: [] }));
    sums.weight += weight;
    sums.mass += mass;
    if (total === null) return;
    this.#values++;
    sums.total += total;
    if (sums.entries.push(bucket, weight, total) > 4 * BUCKETS * ENTRY) sums.entries = merged(sums.entries);
  }

  /** The weight or mass of each band, over some groups. */
  static pool(tallies: readonly Tally[], part: 'weight' | 'mass'): (band: Band) => Exact {
    const pooled = new Map<Band, number>();
    for (const tally of tallies) {
      for (const [band, sums] of tally.#bands) pooled.set(band, (pooled.get(band) ?? 0) + sums[part]);
    }
    return (band) => seal(pooled.get(band) ?? 0);
  }

  /** The mass of the units past some level, of either sign. */
  massPast(level: number): Exact {
    return seal([...this.#bands].reduce((sum, [band, { mass }]) => sum + (levelOf(band) > level ? mass : 0), 0));
  }

  weightOf(bands: readonly Band[]): Exact {
    return seal(bands.reduce((sum, band) => sum + (this.#bands.get(band)?.weight ?? 0), 0));
  }

  /** Positive if any unit has a value. */
  get values(): Exact {
    return seal(this.#values);
  }

  total(clip: Clip): Exact {
    let sum = 0;
    for (const [band, { total, weight }] of this.#bands) {
      const [ofTotal, ofWeight] = clipFactors(band, clip);
      sum += ofTotal * total + ofWeight * weight;
    }
    return seal(sum);
  }

  /** Adds the clipped total of each bucket, times a factor, to a list of them. */
  addToBuckets(buckets: Exact[], clip: Clip, factor: number): void {
    const sums = buckets as unknown as number[];
    for (const [band, { entries }] of this.#bands) {
      const [ofTotal, ofWeight] = clipFactors(band, clip);
      for (let at = 0; at < entries.length; at += ENTRY) {
        sums[entries[at]!]! += factor * (ofTotal * entries[at + 2]! + ofWeight * entries[at + 1]!);
      }
    }
  }
}
