import { BinSearch, type End, type Judge } from './bin-search.js';
import { cellWithin, clamp, roundToScale, Z_95, type Cell } from './cell.js';
import { edgesOf, roundestBetween } from './grid.js';
import type { Histogram } from './primitives/histogram.js';

/** A question about one group's values that takes one or more passes over them. */
export interface Inquiry<Answer> {
  readonly search: BinSearch;
  start(histogram: Histogram): void;
  answer(): Answer;
}

/** `scale` is the most decimal places that a value has, if known. */
function searchAt(judge: Judge, scale: number | undefined): BinSearch {
  return new BinSearch(judge, scale === undefined ? 0 : 10 ** -scale);
}

/** A round number near a position in a bin, with the bin as its interval. */
function cellIn(search: BinSearch, { bin, position }: End, scale: number | undefined): Cell {
  const [low, high] = edgesOf(bin);
  if (search.isFinest(bin)) {
    const value = roundToScale(roundestBetween(low, high), scale);
    return cellWithin(value, value, value);
  }
  // Many units in so narrow a bin most likely share its roundest value.
  const part = bin.pass >= 2 ? 1 : 1 / 8;
  const start = low + clamp(position - part / 2, 0, 1 - part) * (high - low);
  const value = roundToScale(roundestBetween(start, start + part * (high - low)), scale);
  return cellWithin(value, Math.min(low, value), Math.max(high, value));
}

/** The outermost supported bin of the units' own minima or maxima. The true extreme may lie anywhere beyond it. */
export function extreme(kind: 'min' | 'max', judge: Judge, scale: number | undefined): Inquiry<Cell | null> {
  const search = searchAt(judge, scale);
  const position = kind === 'min' ? 0 : 1;
  return {
    search,
    start: (histogram) => search.start(histogram, () => [position]),
    answer() {
      const [end] = search.ends;
      if (!end) return null;
      // A wide bin's units may all lie at its inner edge, so a value further out could be nobody's.
      const { value, low, high } = cellIn(search, { ...end, position: 1 - position }, scale);
      return kind === 'min' ? cellWithin(value, -Infinity, high) : cellWithin(value, low, Infinity);
    },
  };
}

/** Quantiles over rows. Two more walks for each find its interval, which is open where it reaches the unseen tail. */
export function quantiles(
  fractions: readonly number[],
  judge: Judge,
  scale: number | undefined,
): Inquiry<(Cell | null)[]> {
  const search = searchAt(judge, scale);
  let [margin, tail] = [0, 0];
  const aim = (totalMass: number): number[] => {
    if (!(totalMass > 0)) return [];
    [margin, tail] = [(Z_95 * judge.rankError) / totalMass, Math.min(1 / 8, judge.leastMass / totalMass)];
    // A rank any nearer to the edge could be drawn into a bin that holds only noise.
    const edge = Math.min(tail, margin / 2);
    return fractions.flatMap((fraction) => [0, -margin, margin].map((off) => clamp(fraction + off, edge, 1 - edge)));
  };
  const cell = (end: End): Cell => cellIn(search, end, scale);
  return {
    search,
    start: (histogram) => search.start(histogram, aim),
    answer: () =>
      fractions.map((fraction, index) => {
        const [middle, below, above] = search.ends.slice(3 * index, 3 * index + 3);
        if (!middle || !below || !above) return null;
        const { value } = cell(middle);
        const low = fraction - margin < tail ? -Infinity : Math.min(value, cell(below).low);
        return cellWithin(value, low, fraction + margin > 1 - tail ? Infinity : Math.max(value, cell(above).high));
      }),
  };
}
