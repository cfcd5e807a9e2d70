import type { Cell } from '../../src/mechanisms/cell.js';
import { UNLIMITED } from '../../src/mechanisms/cost.js';
import { BUCKETS, HADAMARD_MASKS } from '../../src/mechanisms/pac/masks.js';
import { PacStatement, type PacOptions } from '../../src/mechanisms/pac/statement.js';
import { below, type RandomSource } from '../../src/mechanisms/random.js';
import { Tally, type Lane, type Mask } from '../../src/mechanisms/tally.js';

export const REAL: Lane = { range: 'real' };

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));
export const mean = (values: readonly number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const median = (values: readonly number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export function deviation(values: readonly number[]) {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

export const coverage = (cells: readonly (Cell | null | undefined)[], truth: number) =>
  mean(cells.map((cell) => Number(cell != null && cell.low <= truth && truth <= cell.high)));

export const randomMasks = (units: number, random: RandomSource) =>
  times(units, () => HADAMARD_MASKS[below(BUCKETS, random)]!);

/** One entry for each unit's total. */
export function tallyOf(totals: readonly number[], masks: readonly Mask[] = [], lane: Lane = REAL) {
  const tally = new Tally(lane);
  totals.forEach((sum, unit) => {
    const level = Math.floor(Math.log2(Math.abs(sum)) / 2);
    tally.add({ mask: masks[unit] ?? HADAMARD_MASKS[0]!, sign: Math.sign(sum), level, units: 1, sum });
  });
  return tally;
}

export function pac(
  random: RandomSource,
  { errorBars = false, ...options }: Partial<PacOptions> & { errorBars?: boolean } = {},
  allowance = UNLIMITED,
  disjointGroups = false,
) {
  const statement = new PacStatement({ mi: 1 / 128, support: 64, hardZero: false, ...options }, allowance, random);
  return { statement, mechanism: statement.mechanism({ disjointGroups, errorBars }) };
}
