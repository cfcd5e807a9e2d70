/** The worlds that a unit is in: bit j of `low`, and bit j − 32 of `high`. */
export interface Mask {
  readonly low: number;
  readonly high: number;
  /** One of 126 classes into which units fall at random. */
  readonly bucket: number;
}

/** One number for each unit, to be summed over a group. */
export interface Lane {
  /** `everyone` is 1 for each unit of the group, `flag` is 0 or 1, `count` is a whole number of 0 or more. */
  readonly range: 'everyone' | 'flag' | 'count' | 'real';
  /** Only its bound is wanted, never its total. */
  readonly boundOnly?: boolean;
  /** A bound given in a setting, which each unit's total has already been held to. */
  readonly bound?: number;
}

/** Units that share a mask, and whose totals share a sign and a level. */
export interface Entry {
  readonly mask: Mask;
  readonly sign: number;
  /** floor(log₄ |total|), or −∞ for zero. */
  readonly level: number;
  readonly units: number;
  readonly sum: number;
}

export const LOWEST_LEVEL = -260;
export const HIGHEST_LEVEL = 230;

export function topOfLevel(level: number): number {
  return 2 ** (2 * level + 2);
}

export function isZeroOrOne(lane: Lane): boolean {
  return lane.range === 'everyone' || lane.range === 'flag';
}

/** What an entry adds to a total once each of its units is held to the top of `level`. */
export function clampedSum(entry: Entry, level: number): number {
  return entry.level <= level ? entry.sum : entry.sign * entry.units * topOfLevel(level);
}

export function mergeEntries(entries: readonly Entry[]): Entry[] {
  const byMask = new Map<Mask, Map<number, Entry>>();
  for (const entry of entries) {
    const byLevel = byMask.get(entry.mask) ?? new Map<number, Entry>();
    byMask.set(entry.mask, byLevel);
    const key = entry.sign && entry.sign * (entry.level - LOWEST_LEVEL + 1);
    const known = byLevel.get(key);
    byLevel.set(key, known ? { ...entry, units: known.units + entry.units, sum: known.sum + entry.sum } : entry);
  }
  return [...byMask.values()].flatMap((byLevel) => [...byLevel.values()]);
}

/** One lane of one group. Its size follows the number of masks and levels, not the number of measured rows. */
export class Tally {
  #entries: Entry[] = [];
  #mergeAt = 4096;
  #verdict: { readonly value: unknown } | undefined;

  constructor(readonly lane: Lane) {}

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  add(entry: Entry): void {
    if (this.#entries.push(entry) < this.#mergeAt) return;
    this.#entries = mergeEntries(this.#entries);
    this.#mergeAt = Math.max(this.#mergeAt, 2 * this.#entries.length);
  }

  /** What the mechanism made of this tally. It is made once, however many cells read it, or noise would average out. */
  once<Verdict>(make: () => Verdict): Verdict {
    return (this.#verdict ??= { value: make() }).value as Verdict;
  }

  /** Adds this tally's units to a count by level. Zero supports no level. */
  countLevels(counts: Map<number, number> = new Map()): Map<number, number> {
    for (const { sign, level, units } of this.#entries) {
      if (sign !== 0) counts.set(level, (counts.get(level) ?? 0) + units);
    }
    return counts;
  }
}
