import { BinSearch, type Histogram, type Judge } from './bin-search.js';
import { cellWithin, roundToScale, type Cell } from './cell.js';
import { edgesOf, roundestBetween, type Bin } from './grid.js';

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

/** A round number from the half of a bin that starts `offset` of the way up, with the bin as its interval. */
function cellIn(search: BinSearch, bin: Bin, offset: number, scale: number | undefined): Cell {
  const [low, high] = edgesOf(bin);
  if (search.isFinest(bin)) {
    const value = roundToScale(roundestBetween(low, high), scale);
    return cellWithin(value, value, value);
  }
  const start = low + offset * (high - low);
  const value = roundToScale(roundestBetween(start, start + (high - low) / 2), scale);
  return cellWithin(value, Math.min(low, value), Math.max(high, value));
}

/** The true extreme lies among units too few to show. A normal tail seldom outruns the last bin by this many widths. */
const TAIL_WIDTHS = 8;

function widthOf(bin: Bin): number {
  const [from, to] = edgesOf(bin);
  return to - from;
}

/** The outermost supported bin of the units' own minima or maxima. */
export function extreme(kind: 'min' | 'max', judge: Judge, scale: number | undefined): Inquiry<Cell | null> {
  const search = searchAt(judge, scale);
  const position = kind === 'min' ? 0 : 1;
  return {
    search,
    start: (histogram) => search.start(histogram, () => [position]),
    answer() {
      const [bin] = search.bins;
      if (!bin) return null;
      const { value, low, high } = cellIn(search, bin, position / 2, scale);
      const tail = TAIL_WIDTHS * widthOf(bin);
      return kind === 'min' ? cellWithin(value, low - tail, high) : cellWithin(value, low, high + tail);
    },
  };
}

/** A point near the median of the units' own means, or 0. Any point is a valid centre; a near one gives less noise. */
export function location(judge: Judge, scale: number | undefined): Inquiry<number> {
  const search = searchAt(judge, scale);
  const aimAtMedian = (totalMass: number): number[] => {
    const aim = judge.aim(0.5, totalMass);
    return aim ? [aim.position] : [];
  };
  return {
    search,
    start: (histogram) => search.start(histogram, aimAtMedian),
    answer() {
      const [bin] = search.bins;
      // The middle of a bin is seldom a value, so even a constant column has deviations with a level to support.
      const [low, high] = bin ? edgesOf(bin) : [0, 0];
      return (low + high) / 2;
    },
  };
}

/**
 * By how many widths of the outermost bin an interval's end is stretched, since it may lie in bins without support.
 * `fraction` and `end` are both measured from that extreme.
 */
function stretchOf(fraction: number, end: number, unsupported: number): number {
  if (fraction <= 1 / 4 && end <= unsupported) return TAIL_WIDTHS;
  return end <= 0 ? 1 : 0;
}

/** Quantiles over rows. With `errorBars`, two more walks for each find its interval, which may reach into a tail. */
export function quantiles(
  fractions: readonly number[],
  judge: Judge,
  { scale, errorBars }: { readonly scale: number | undefined; readonly errorBars: boolean },
): Inquiry<(Cell | null)[]> {
  const search = searchAt(judge, scale);
  const positions: number[] = [];
  const walks = new Map<number, { from: number; to: number; down: number; up: number }>();
  const aimAll = (totalMass: number): number[] => {
    fractions.forEach((fraction, index) => {
      const aim = judge.aim(fraction, totalMass);
      if (!aim) return;
      const { position, low, high, unsupported = 0 } = aim;
      const [down, up] = [stretchOf(fraction, low, unsupported), stretchOf(1 - fraction, 1 - high, unsupported)];
      const ends = errorBars && !Number.isNaN(low) ? [down > 0 ? 0 : low, up > 0 ? 1 : high] : [];
      walks.set(index, { from: positions.length, to: positions.push(position, ...ends), down, up });
    });
    return positions;
  };
  return {
    search,
    start: (histogram) => search.start(histogram, aimAll),
    answer: () =>
      fractions.map((_, index) => {
        const own = walks.get(index);
        const [middle, below, above] = own ? search.bins.slice(own.from, own.to) : [];
        if (!own || !middle) return null;
        const cell = (bin: Bin): Cell => cellIn(search, bin, 0.25, scale);
        if (!below || !above) return cellWithin(cell(middle).value, NaN, NaN);
        const low = cell(below).low - own.down * widthOf(below);
        const high = cell(above).high + own.up * widthOf(above);
        return cellWithin(cell(middle).value, low, high);
      }),
  };
}
