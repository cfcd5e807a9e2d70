import { clamp } from './cell.js';
import { BINS_PER_BYTE, BINS_PER_LEVEL, edgesOf, PASSES, ZERO_LEVEL, type Bin } from './grid.js';
import type { Histogram } from './primitives/histogram.js';
import { sum } from './sums.js';

/** The noised weights of some neighbouring bins. Asking twice gives the same answer. */
export interface View {
  mass(from: number, size: number): number;
  supported(from: number, size: number): boolean;
}

/** Stands between a search and the exact histograms of one group. */
export interface Judge {
  /** Also lists, in order, the levels worth asking about. */
  viewLevels(histogram: Histogram): View & { readonly levels: readonly number[] };
  viewBins(histogram: Histogram, bins: Bin): View;
  /** The standard error of a rank, and the least mass that has support. */
  readonly rankError: number;
  readonly leastMass: number;
}

/** `position` is the share of the bin's mass that lies below a rank. */
export interface End {
  readonly bin: Bin;
  readonly position: number;
}

/** A walk towards one rank. */
interface Walk extends End {
  readonly done: boolean;
}

/** The supported one of some ranges that is nearest in rank to a position, and the position within it. */
function nearestSupported(
  view: View,
  starts: readonly number[],
  size: number,
  position: number,
): { from: number; position: number } | undefined {
  const masses = starts.map((from) => Math.max(0, view.mass(from, size)));
  const rank = position * sum(masses);
  let below = 0;
  const ranges = starts.map((from, index) => {
    const mass = masses[index] ?? 0;
    const above = rank - below;
    below += mass;
    const within = position === 1 || mass === 0 ? position : clamp(above / mass, 0, 1);
    return { from, mass, position: within, distance: Math.max(0, -above, above - mass) };
  });
  return ranges
    .sort((one, other) => one.distance - other.distance)
    .find(({ from, mass }) => mass > 0 && view.supported(from, size));
}

/**
 * Walks from a level down to ever narrower bins, one pass over the data for each eight halvings. A walk only enters
 * supported bins, and stops where neither half is one, so it ends in a wide bin where data is sparse.
 */
export class BinSearch {
  #walks: (Walk | undefined)[] = [];

  /** `step` is the least gap between two values, or 0. Bins no wider than it are not split. */
  constructor(
    private readonly judge: Judge,
    private readonly step: number,
  ) {}

  /** Takes the first pass. `positions` says which ranks to look for, as fractions. */
  start(histogram: Histogram, positions: (totalMass: number) => readonly number[]): void {
    const view = this.judge.viewLevels(histogram);
    const totalMass = view.levels.reduce((sum, level) => sum + view.mass(level, 1), 0);
    this.#walks = positions(totalMass).map((wanted) => {
      const level = nearestSupported(view, view.levels, 1, clamp(wanted, 0, 1));
      if (!level) return undefined;
      const bin = { pass: 0, from: level.from * BINS_PER_LEVEL, size: BINS_PER_LEVEL };
      return { bin, position: level.position, done: level.from === ZERO_LEVEL };
    });
    this.#advance(histogram, (bin) => bin);
  }

  /** The bins of the last pass that the next must split. The search is over when there are none. */
  get wanted(): number[] {
    return [...new Set(this.#walks.flatMap((walk) => (walk && !walk.done ? [walk.bin.from] : [])))];
  }

  /** Takes a further pass, which covers the wanted bins. */
  refine(histogram: Histogram): void {
    this.#advance(histogram, ({ pass, from }) => ({ pass: pass + 1, from: from * BINS_PER_BYTE, size: BINS_PER_BYTE }));
  }

  /** Where each walk ended, if any level had support. */
  get ends(): readonly (End | undefined)[] {
    return this.#walks;
  }

  /** Whether a bin can hold only one value, or is the finest there is. */
  isFinest(bin: Bin): boolean {
    const [low, high] = edgesOf(bin);
    return high - low <= this.step || (bin.size === 1 && bin.pass === PASSES - 1);
  }

  #advance(histogram: Histogram, open: (bin: Bin) => Bin): void {
    const views = new Map<number, View>();
    this.#walks = this.#walks.map((walk) => {
      if (!walk || walk.done) return walk;
      const bin = open(walk.bin);
      const view = views.get(bin.from) ?? this.judge.viewBins(histogram, bin);
      views.set(bin.from, view);
      return this.#descend(view, bin, walk.position);
    });
  }

  #descend(view: View, bin: Bin, position: number): Walk {
    if (this.isFinest(bin)) return { bin, position, done: true };
    if (bin.size === 1) return { bin, position, done: false };
    const size = bin.size / 2;
    const half = nearestSupported(view, [bin.from, bin.from + size], size, position);
    if (!half) return { bin, position, done: true };
    return this.#descend(view, { pass: bin.pass, from: half.from, size }, half.position);
  }
}
