/** What released histograms say of a lane in one group, and the bound that follows from it. Nothing here is exact. */
import { stretched, type Cell } from '../cell.js';
import { clipFactors, topOf, type Band, type Clip } from '../primitives/tally.js';

/** One number for each unit, to be summed over a group. */
export interface Lane {
  /** `everyone` is 1 for each unit of the group, `flag` is 0 or 1, `count` is a whole number of 0 or more. */
  readonly range: 'everyone' | 'flag' | 'count' | 'real';
  /** A bound that holds with no clipping: no unit's total, times √k, is larger. */
  readonly bound?: number | undefined;
  /** Only a rough shape is wanted, of the units' values as they are. */
  readonly isRough?: boolean;
}

/** The units of one band. */
export interface Layer {
  readonly band: Band;
  readonly weight: number;
  /** A typical size of a unit's total, times √k. */
  readonly size: number;
  /** A typical unit's own weight, 1/√k. */
  readonly unitWeight: number;
  /** It is part of a tail that no histogram showed. */
  readonly isGuess?: boolean;
}

export type Shape = readonly Layer[];

/** A way to clip a lane, and its estimated effect. */
export interface Clipping {
  readonly clip: Clip;
  /** The most that a unit then adds, times √k. */
  readonly bound: number;
  /** The sum of the sizes of the units' clipped totals, and of their squares. */
  readonly kept: number;
  readonly squares: number;
  /** What is cut from positive totals, and from negative ones. */
  readonly lostAbove: number;
  readonly lostBelow: number;
  /** The net loss from bands that a histogram showed, which is added back to the answer. */
  readonly seenLoss: number;
}

export function clippingOf(shape: Shape, clip: Clip, bound: number = clip.limit): Clipping {
  let [kept, squares, lostAbove, lostBelow, seenLoss] = [0, 0, 0, 0, 0];
  for (const { band, weight, size, unitWeight, isGuess } of shape) {
    const [ofTotal, ofWeight] = clipFactors(band, clip);
    const clipped = ofTotal * size + Math.abs(ofWeight);
    kept += weight * clipped;
    squares += weight * unitWeight * clipped ** 2;
    if (band > 0) lostAbove += weight * (size - clipped);
    else lostBelow += weight * (size - clipped);
    if (!isGuess && !clip.dropsOutliers) seenLoss += Math.sign(band) * weight * (size - clipped);
  }
  return { clip, bound, kept, squares, lostAbove, lostBelow, seenLoss };
}

/** Adding a loss back is taken to remove this much of its error. */
const CORRECTED = 0.2;

/** The bias and the noise together, each relative to the total, so that nothing is gained by shrinking both. */
export function relativeError({ kept, lostAbove, lostBelow, seenLoss }: Clipping, variance: number): number {
  const lost = lostAbove + lostBelow;
  return Math.sqrt(((lost - CORRECTED * Math.abs(seenLoss)) / (kept + lost)) ** 2 + variance / kept ** 2);
}

export const UNCLIPPED: Clip = { limit: Infinity };

/** Bounds are tried at the top of each level, and this far up it. */
const PART_WAY = 0.75;

/** The clipping with the least estimated error. Undefined if no unit is known to have a value, and no bound is given. */
export function bestClipping(
  lane: Lane,
  shape: Shape,
  varianceOf: (clipping: Clipping) => number,
  dropsOutliers: boolean = false,
): Clipping | undefined {
  if (lane.bound !== undefined) return clippingOf(shape, UNCLIPPED, lane.bound);
  let best: Clipping | undefined;
  let least = Infinity;
  for (const { band } of shape) {
    for (const limit of dropsOutliers ? [topOf(band)] : [PART_WAY * topOf(band), topOf(band)]) {
      const clipping = clippingOf(shape, { limit, dropsOutliers });
      const error = relativeError(clipping, varianceOf(clipping));
      if (error < least) [best, least] = [clipping, error];
    }
  }
  return best;
}

/** The estimate of a loss is rough, and misses the far tail, so an interval allows for this many times it. */
const LOSS_MARGIN = 2;
/** Where the loss that no histogram showed is over this share of the rest, the tail has no end in sight. */
const ENDLESS = 3 / 4;

/** The most that clipping is likely to have taken from a total, and added to it. */
export function likelyLoss({
  kept,
  lostAbove,
  lostBelow,
  seenLoss,
}: Clipping): readonly [taken: number, added: number] {
  const most = (lost: number): number =>
    lost - Math.abs(seenLoss) > ENDLESS * (kept + Math.abs(seenLoss)) ? Infinity : LOSS_MARGIN * lost;
  return [most(lostAbove), most(lostBelow)];
}

/** Moves a value by an estimate of its bias, which its interval allows for already. */
function corrected(cell: Cell, by: number): Cell {
  const value = cell.value + by;
  return {
    value,
    stderr: Math.hypot(cell.stderr, by / 2),
    low: Math.min(cell.low, value),
    high: Math.max(cell.high, value),
  };
}

export function withLoss(total: Cell, clipping: Clipping): Cell {
  const [taken, added] = likelyLoss(clipping);
  return corrected(stretched(total, added, taken), clipping.seenLoss);
}

/** Clipping the denominator raises a ratio as clipping the numerator lowers it. */
export function withLosses(ratio: Cell, above: Clipping, below: Clipping, denominator: number): Cell {
  const [taken, added] = likelyLoss(above).map((loss) => loss / Math.abs(denominator)) as [number, number];
  const shrunk = Math.min(1, Math.max(...likelyLoss(below)) / Math.abs(denominator));
  const [down, up] = denominator > 0 ? [added, taken] : [taken, added];
  const wide = stretched(ratio, down + shrunk * Math.max(0, ratio.value), up + shrunk * Math.max(0, -ratio.value));
  const whole = denominator + (denominator * below.seenLoss > 0 ? below.seenLoss : 0);
  return corrected(wide, (ratio.value * denominator + above.seenLoss) / whole - ratio.value);
}

const wholeWeight = (layers: Shape): number => layers.reduce((sum, { weight }) => sum + weight, 0);

/** The share of the weight in the heaviest two neighbouring bands. `rows` counts the units that thinner bands hide. */
export function concentrationOf(shape: Shape, rows: Shape): number {
  const weightOf = (wanted: Band): number => shape.find(({ band }) => band === wanted)?.weight ?? 0;
  const heaviest = Math.max(...shape.map(({ band, weight }) => weight + weightOf(band + 1)));
  return heaviest / Math.max(wholeWeight(shape), wholeWeight(rows));
}

/** Whether more than a few units lie far above the mean size, so that a sum of squares rests on ones that are clipped. */
export function isHeavyTailed(shape: Shape): boolean {
  const mean = clippingOf(shape, UNCLIPPED).kept / wholeWeight(shape);
  return wholeWeight(shape.filter(({ band }) => topOf(band) / 2 >= 3 * mean)) > wholeWeight(shape) / 200;
}

/** Where the units' totals lie, as far as is known. It always holds zero. */
export function rangeOf(shape: Shape): readonly [low: number, high: number] {
  const edges = shape.map(({ band }) => Math.sign(band) * topOf(band));
  return [Math.min(0, ...edges), Math.max(0, ...edges)];
}
