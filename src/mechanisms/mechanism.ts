import type { Judge } from './bin-search.js';
import type { Cell } from './cell.js';
import type { Lane, Mask, Tally } from './tally.js';

/** Turns the exact tallies of one measurement into values that may be shown. */
export interface Mechanism {
  /** Decides whether a group's key may be shown. */
  select(units: number): Group | undefined;
  /** The group of a query without keys, or one whose key is public. */
  open(): Group;
  /** If present, must see a lane's units by level, over all shown groups, before any of them is released. */
  readonly pool?: (lane: Lane, levels: ReadonlyMap<number, number>, groups: number) => void;
}

/** Releases the cells of one group. A cell is null when it lacks support or is withheld. */
export interface Group {
  total(tally: Tally): Cell | null;
  ratio(numerator: Tally, denominator: Tally): Cell | null;
  /** A ratio, unless its values should first be centred, as the noise would swamp their spread. */
  mean(sum: Tally, count: Tally): Cell | null | 'swamped';
  /** The exact total, in the noise-free mode alone. */
  exactTotal(tally: Tally): number | undefined;
  /** From each unit's number of distinct values. */
  distinct(values: Tally): DistinctCounter | null;
  /** For order statistics, with the guards on. */
  judge(purpose: 'extreme' | 'location'): Judge;
  /** From each unit's number of rows. `bound` is the most rows that one unit may count for. */
  quantileJudge(rows: Tally): { readonly judge: Judge; readonly bound: number } | null;
  /** For order statistics, with the guards off. */
  rawQuantile(ascending: readonly RawValue[], rank: Rank): Cell | null;
}

export interface DistinctCounter {
  /** The most values that one unit may hold. */
  readonly bound: number;
  /** Values that each have this many holders, whose masks add up to this one. */
  add(mask: Mask, holders: number, values: number): void;
  release(): Cell | null;
}

export interface RawValue {
  readonly value: number;
  readonly mask: Mask;
  readonly rows: number;
}

export interface Rank {
  readonly fraction: number;
  readonly continuous: boolean;
  readonly descending: boolean;
}
