/** The Order plan: noisy counts of ever smaller cells of a line of positions. */
import { sigmaFor, type Noise } from './noise.js';

export interface CdfCounts {
  readonly plan: 'order';
  /** Positions run from 0 up to this. */
  readonly size: number;
  readonly sigma: number;
  /** From the widest cells down. Each layer holds the children of the cells opened in the layer before, in order. */
  readonly layers: readonly { readonly counts: readonly number[]; readonly opened: readonly number[] }[];
}

/** `weights[i]` units stand at `positions[i]`. */
export interface Positions {
  readonly size: number;
  readonly positions: ArrayLike<number>;
  readonly weights: ArrayLike<number>;
}

const FAN_OUT = 16;
const OPEN_AT_SIGMAS = 3;
/** Bounds the size of a summary, however many units there are. */
const MAX_OPEN_PER_LAYER = 2 ** 14;

/** The top layer may hold twice the fan-out, so that a few places added to a round size cost no layer. */
export function layerWidths(size: number): number[] {
  const widths = [1];
  while (widths[0]! * 2 * FAN_OUT < size) widths.unshift(widths[0]! * FAN_OUT);
  return widths;
}

/** Where the cells of one width start, inside a cell of the layer above. */
export function cellStarts(from: number, to: number, width: number): number[] {
  return Array.from({ length: Math.ceil((to - from) / width) }, (_, index) => from + index * width);
}

function cellsToOpen(counts: readonly number[], sigma: number): number[] {
  const heavy = [...counts.keys()].filter((cell) => counts[cell]! > OPEN_AT_SIGMAS * sigma);
  if (heavy.length <= MAX_OPEN_PER_LAYER) return heavy;
  return heavy
    .sort((a, b) => counts[b]! - counts[a]!)
    .slice(0, MAX_OPEN_PER_LAYER)
    .sort((a, b) => a - b);
}

/**
 * ρ-zCDP provided that neighbouring inputs move the counts of any partition of the line by at most
 * `squaredSensitivity`, in squared L2 norm. Which cells a layer measures depends on earlier noisy counts alone.
 */
export async function measureCdf(
  { size, positions, weights }: Positions,
  { rho, squaredSensitivity }: { readonly rho: number; readonly squaredSensitivity: number },
  noise: Noise,
): Promise<CdfCounts> {
  const widths = layerWidths(size);
  const sigma = sigmaFor(squaredSensitivity * widths.length, rho);
  const layers: { counts: number[]; opened: number[] }[] = [];
  const cellOf = new Int32Array(positions.length);
  let parents = { starts: [0], width: size, opened: [0] };

  for (const width of widths) {
    const starts: number[] = [];
    const firstChild = new Int32Array(parents.starts.length).fill(-1);
    for (const parent of parents.opened) {
      const from = parents.starts[parent]!;
      firstChild[parent] = starts.length;
      starts.push(...cellStarts(from, Math.min(size, from + parents.width), width));
    }
    const exact = new Float64Array(starts.length);
    for (let row = 0; row < cellOf.length; row++) {
      const first = cellOf[row]! < 0 ? -1 : firstChild[cellOf[row]!]!;
      cellOf[row] = first < 0 ? -1 : first + Math.floor((positions[row]! - starts[first]!) / width);
      if (first >= 0) exact[cellOf[row]!]! += weights[row]!;
    }
    const counts = await noise.add(exact, sigma);
    const opened = width > 1 ? cellsToOpen(counts, sigma) : [];
    layers.push({ counts, opened });
    parents = { starts, width, opened };
  }
  return { plan: 'order', size, sigma, layers };
}
