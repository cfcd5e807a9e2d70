/** From the Order plan's noisy cells to a CDF with bounds. All of it is post-processing. */
import { sumOf } from '../sums.js';
import { cellStarts, layerWidths, type CdfCounts } from './cdf.js';
import { bounded, type Estimate } from './estimate.js';
import { noiseMargin } from './noise.js';
import { firstWhere, lastAtMost } from './search.js';

interface Cell {
  readonly from: number;
  readonly to: number;
  readonly noisy: number;
  children: readonly Cell[];
  /** The best estimate from this cell and those inside it, and its variance in units of σ². */
  estimate: number;
  variance: number;
}

const CLEAR_AT_SIGMAS = 5;
const UNOPENED: readonly Cell[] = [];

function topCells({ size, layers }: CdfCounts): readonly Cell[] {
  const root: Cell = { from: 0, to: size, noisy: 0, children: UNOPENED, estimate: 0, variance: 1 };
  let open = [root];
  for (const [layer, width] of layerWidths(size).entries()) {
    const { counts, opened } = layers[layer]!;
    const cells: Cell[] = [];
    for (const parent of open) {
      parent.children = cellStarts(parent.from, parent.to, width).map((from, index) => {
        const noisy = counts[cells.length + index]!;
        return { from, to: Math.min(size, from + width), noisy, children: UNOPENED, estimate: noisy, variance: 1 };
      });
      cells.push(...parent.children);
    }
    open = opened.map((index) => cells[index]!);
  }
  return root.children;
}

function averageUpward(cell: Cell): void {
  if (cell.children.length === 0) return;
  cell.children.forEach(averageUpward);
  const variance = sumOf(cell.children, (child) => child.variance);
  cell.estimate = (cell.noisy * variance + sumOf(cell.children, (child) => child.estimate)) / (variance + 1);
  cell.variance = variance / (variance + 1);
}

/** The least-squares counts under which each cell is the sum of its children, accumulated over unopened cells. */
function leastSquaresCurve(top: readonly Cell[]): { edges: number[]; sums: number[] } {
  const edges = [0];
  const sums = [0];
  const shareOut = (cell: Cell, count: number): void => {
    if (cell.children.length === 0) {
      edges.push(cell.to);
      sums.push(sums.at(-1)! + count);
      return;
    }
    const excess = count - sumOf(cell.children, (child) => child.estimate);
    const variance = sumOf(cell.children, (child) => child.variance);
    for (const child of cell.children) shareOut(child, child.estimate + (excess * child.variance) / variance);
  };
  top.forEach(averageUpward);
  for (const cell of top) shareOut(cell, cell.estimate);
  return { edges, sums };
}

/** The nearest non-decreasing sequence, by pooling adjacent violators. */
export function isotonic(values: readonly number[]): Float64Array {
  const means: number[] = [];
  const starts: number[] = [];
  for (const [index, value] of values.entries()) {
    let mean = value;
    let start = index;
    while (means.length > 0 && means.at(-1)! > mean) {
      const earlier = starts.pop()!;
      mean = (means.pop()! * (start - earlier) + mean * (index + 1 - start)) / (index + 1 - earlier);
      start = earlier;
    }
    means.push(mean);
    starts.push(start);
  }
  const fitted = new Float64Array(values.length);
  means.forEach((mean, pool) => fitted.fill(mean, starts[pool], starts[pool + 1]));
  return fitted;
}

export class Cdf {
  readonly size: number;
  private readonly sigma: number;
  private readonly top: readonly Cell[];
  /** Of the narrowest cells that were measured, from 0 to `size`. */
  readonly edges: readonly number[];
  private readonly sums: Float64Array;

  /** With probability 1 − `beta`, the bounds of all ranges hold at once. */
  constructor(
    counts: CdfCounts,
    private readonly beta: number,
  ) {
    this.size = counts.size;
    this.sigma = counts.sigma;
    this.top = topCells(counts);
    const { edges, sums } = leastSquaresCurve(this.top);
    this.edges = edges;
    this.sums = isotonic(sums).map((sum, index) => (index === 0 ? 0 : Math.max(0, sum)));
  }

  /** The estimated number of units before `position`, which may be a fraction. */
  below(position: number): number {
    const { edges, sums } = this;
    if (position >= this.size) return sums.at(-1)!;
    const cell = lastAtMost(edges, position);
    const share = (position - edges[cell]!) / (edges[cell + 1]! - edges[cell]!);
    return sums[cell]! + share * (sums[cell + 1]! - sums[cell]!);
  }

  /** The first position by which `units` units have been passed, or the last position. */
  positionOf(units: number): number {
    return firstWhere(0, this.size - 1, (position) => this.below(position + 1) >= units);
  }

  /** The measured cells, of every width, whose counts stand clear of the noise. */
  occupiedCells(): { readonly from: number; readonly to: number }[] {
    const clear = (cells: readonly Cell[]): Cell[] =>
      cells
        .filter(({ noisy }) => noisy > CLEAR_AT_SIGMAS * this.sigma)
        .flatMap((cell) => [cell, ...clear(cell.children)]);
    return clear(this.top);
  }

  /**
   * The variance of a sum in which the units from `starts[i]` on weigh `weights[i]`. Least squares shares a cell's error
   * among its children by their variances, and adds errors that sum to nothing, so the two parts are independent.
   */
  varianceOf(starts: readonly number[], weights: readonly number[]): number {
    let variance = 0;
    const add = (parts: readonly (readonly [weight: number, size: number])[], scale: number): number => {
      const mean = sumOf(parts, ([weight, size]) => weight * size) / sumOf(parts, ([, size]) => size);
      variance += scale * sumOf(parts, ([weight, size]) => size * (weight - mean) ** 2);
      return mean;
    };
    const weightOf = ({ from, to, children, estimate }: Cell): number => {
      const first = lastAtMost(starts, from);
      if (!(starts[first + 1]! < to)) return weights[first]!;
      if (children.length > 0)
        return add(
          children.map((child) => [weightOf(child), child.variance]),
          this.sigma ** 2,
        );
      const parts: [number, number][] = [];
      for (let piece = first; starts[piece]! < to; piece++)
        parts.push([
          weights[piece]!,
          (Math.min(to, starts[piece + 1] ?? to) - Math.max(from, starts[piece]!)) / (to - from),
        ]);
      // Nothing is known of how a cell's units lie in it. For a cut in the middle, this allows any split alike.
      return add(parts, estimate ** 2 / 3);
    };
    const top = sumOf(this.top, (cell) => cell.variance * weightOf(cell) ** 2);
    return variance + this.sigma ** 2 * top;
  }

  /** The lower bound comes from the raw cells inside the range, the upper from those that touch it. */
  between(from: number, to: number): Estimate {
    const inside = { sum: 0, cells: 0 };
    const straddling = { sum: 0, cells: 0 };
    const visit = (cells: readonly Cell[]): void => {
      for (const cell of cells) {
        if (cell.to <= from || cell.from >= to) continue;
        const within = cell.from >= from && cell.to <= to;
        if (!within && cell.children.length > 0) {
          visit(cell.children);
        } else {
          const part = within ? inside : straddling;
          part.sum += cell.noisy;
          part.cells += 1;
        }
      }
    };
    visit(this.top);
    // Its first and last cell fix a sum, and there are under 2·size cells. Ranges with two, one (either) or no free
    // ends each get a quarter of beta, and a sum may err to either side.
    const freeEnds = Number(from > 0) + Number(to < this.size);
    const nats = Math.log(8 / this.beta) + freeEnds * Math.log(2 * this.size);
    return bounded(
      this.below(to) - this.below(from),
      inside.sum - noiseMargin(this.sigma, inside.cells, nats),
      inside.sum + straddling.sum + noiseMargin(this.sigma, inside.cells + straddling.cells, nats),
    );
  }
}
