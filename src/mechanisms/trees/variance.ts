/**
 * The variance of one answer. All of it is post-processing. An answer is nearly linear in the noisy counts, which gives
 * the part that noise causes. The rest are allowances for what a release does not record, and are not guarantees.
 */
import { clamp } from '../cell.js';
import { sumOf } from '../sums.js';
import { Cdf } from './cdf-fit.js';
import { restrict, type Gate, type Region } from './gate.js';
import { axisOf, type Axis, type JointTable, type Shares } from './joint.js';
import type { Piece } from './pieces.js';
import type { Reconstruction } from './reconstruct.js';
import type { Marginal } from './summary.js';

/** Units under unreported labels are taken to divide as the others do. A label seen nowhere may lie under the cutoff. */
function unlistedVariance({ cutoff }: Reconstruction, pieces: readonly Piece[]): number {
  if (pieces.every(({ doubt }) => doubt === 0)) return 0;
  const unlisted = sumOf(pieces, (piece) => piece.unlisted);
  const named = pieces.filter(({ region }) => region !== pieces[0]!.region);
  if (named.length === 0) return (cutoff / 2) ** 2;
  const unitsIn = (some: readonly Piece[]): number => sumOf(some, ({ units }) => units.count);
  return ((unlisted * unitsIn(named)) / Math.max(1, unitsIn(pieces))) ** 2;
}

/** Of a sum of one tree's estimates of its pieces, each with its weight. */
export function treeVariance(marginal: Marginal, pieces: readonly Piece[], weights: readonly number[]): number {
  if (marginal instanceof Cdf)
    return marginal.varianceOf(
      pieces.map(({ start }) => start),
      weights,
    );
  // A node's count is added to its own piece, and taken from the one around it.
  const noise = sumOf(pieces.entries(), ([index, { start, outer }]) => {
    const weight = weights[index]! - (outer === undefined ? 0 : weights[outer]!);
    return weight ** 2 * marginal.varianceAt(start);
  });
  return noise + unlistedVariance(marginal, pieces);
}

/** How a gate reads the joint table. */
interface Reading {
  /** The share of each cell that is counted. */
  readonly weights: Float64Array;
  /** For each tree, region and atom: the atom's units that would pass if they all lay in that region. */
  readonly passing: readonly ReadonlyMap<Region, Float64Array>[];
}

function readingOf({ shifted, strides, whole }: JointTable, gate: Gate, axes: readonly Axis[]): Reading {
  const weights = new Float64Array(shifted.length);
  const passing = axes.map(
    ({ regions }, tree) =>
      new Map([...regions.keys()].map((region) => [region, new Float64Array(whole[tree]!.length)])),
  );
  const eachCell = (
    box: readonly Shares[],
    visit: (cell: number, share: number) => void,
    tree = 0,
    cell = 0,
    part = 1,
  ): void => {
    if (tree === box.length) return visit(cell, part);
    for (const { atom, share } of box[tree]!)
      eachCell(box, visit, tree + 1, cell + atom * strides[tree]!, part * share);
  };
  const addBoxes = (rest: Gate, regions: readonly Region[]): void => {
    if (rest === false) return;
    const axis = axes[regions.length];
    if (axis) {
      for (const region of axis.regions.keys()) addBoxes(restrict(rest, region.decide), [...regions, region]);
      return;
    }
    const box = regions.map((region, tree) => axes[tree]!.regions.get(region)!.shares);
    eachCell(box, (cell, share) => (weights[cell]! += share));
    for (const [tree, region] of regions.entries()) {
      const units = passing[tree]!.get(region)!;
      if (axes[tree]!.regions.size === 1) continue;
      eachCell(box.with(tree, whole[tree]!), (cell, share) => {
        units[Math.floor(cell / strides[tree]!) % units.length]! += share * shifted[cell]!;
      });
    }
  };
  addBoxes(gate, []);
  return { weights, passing };
}

/**
 * An answer takes the part of an atom that lies in one region to pass at the rate of the whole atom. It may differ by
 * chance, and by about as much as the neighbouring atoms do.
 */
function splitVariance(
  { regions }: Axis,
  units: readonly number[],
  rateOf: (region: Region, atom: number) => number,
): number {
  const owners = new Map(
    [...regions].flatMap(([region, { proxy }]) => proxy.map(({ atom }) => [atom, region] as const)),
  );
  let variance = 0;
  for (const [region, { shares }] of regions) {
    for (const { atom, share } of shares.filter((each) => owners.get(each.atom) !== region)) {
      const contrastAt = (at: number): number => rateOf(region, at) - rateOf(owners.get(atom)!, at);
      const contrast = contrastAt(atom);
      const neighbours = [atom - 1, atom + 1].filter((at) => units[at]! > 0);
      const drift =
        sumOf(neighbours, (at) => units[at]! * (contrastAt(at) - contrast) ** 2) /
        Math.max(
          1,
          sumOf(neighbours, (at) => units[at]!),
        );
      const apart = units[atom]! * share * (1 - share);
      variance += apart * Math.abs(contrast) * (1 - Math.abs(contrast)) + apart ** 2 * drift;
    }
  }
  return variance;
}

/** `pieces` cuts every tree along its atoms. */
export function jointVariance(
  table: JointTable,
  gate: Gate,
  marginals: readonly Marginal[],
  pieces: readonly (readonly Piece[])[],
): number {
  const axes = pieces.map((own, tree) => axisOf(own, table.whole[tree]!.length));
  const { weights, passing } = readingOf(table, gate, axes);
  const cells = weights.length;
  const mean = sumOf(weights, (weight) => weight) / cells;

  // Shifting the slices replaces the noise in each one's sum by that of the tree's own estimate of its atom.
  const trees = table.whole.map((atoms, tree) => {
    const effects = atoms.map(() => -mean);
    weights.forEach((weight, cell) => {
      effects[Math.floor(cell / table.strides[tree]!) % atoms.length]! += (weight * atoms.length) / cells;
    });
    const units = atoms.map(() => 0);
    for (const piece of pieces[tree]!) units[piece.atom]! += piece.units.count;
    const total = Math.max(
      1,
      sumOf(units, (count) => count),
    );
    return { effects, units, meanEffect: sumOf(units.entries(), ([atom, count]) => count * effects[atom]!) / total };
  });
  const replaced = sumOf(trees, ({ effects }) => (sumOf(effects, (effect) => effect ** 2) * cells) / effects.length);
  const ofTable = table.sigma ** 2 * Math.max(0, sumOf(weights, (weight) => (weight - mean) ** 2) - replaced);

  // Each tree's atoms are scaled to the mean of the trees' totals.
  const ofTotal = (mean + sumOf(trees, ({ meanEffect }) => meanEffect)) / trees.length;
  const ofTrees = sumOf(trees.entries(), ([tree, { effects, units, meanEffect }]) => {
    const rateOf = (region: Region, atom: number): number =>
      clamp(passing[tree]!.get(region)![atom]! / Math.max(1, units[atom]!), 0, 1);
    const rates = units.map(() => 0);
    for (const [region, { shares }] of axes[tree]!.regions)
      for (const { atom, share } of shares) rates[atom]! += share * rateOf(region, atom);
    const own = pieces[tree]!.map(({ atom, region }) => {
      const ofShare = units[atom]! > 0 ? rateOf(region, atom) - rates[atom]! : 0;
      return effects[atom]! - meanEffect + ofTotal + ofShare;
    });
    return treeVariance(marginals[tree]!, pieces[tree]!, own) + splitVariance(axes[tree]!, units, rateOf);
  });
  return ofTable + ofTrees;
}
