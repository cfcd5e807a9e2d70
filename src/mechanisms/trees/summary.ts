/** Measures everything that a release stores. Nothing after this reads private data. */
import { sumOf } from '../sums.js';
import { measureCdf, type CdfCounts } from './cdf.js';
import { Cdf } from './cdf-fit.js';
import { rangeCover, subtreeCover } from './cover.js';
import { BETA, type Estimate } from './estimate.js';
import type { JointCounts } from './joint.js';
import { measureLevels, type LevelCounts } from './levels.js';
import { sigmaFor, type Noise } from './noise.js';
import { Reconstruction } from './reconstruct.js';
import { lastAtMost } from './search.js';
import { ROOT, type Trie } from './trie.js';
import { splitBudget, type Budget, type Privacy } from './budget.js';

export const MAX_TREES = 6;
const MARGINALS_SHARE = 0.3;
const MAX_JOINT_CELL_BITS = 18;
const LONE_COVER_SIZE = 32;

/** Where each row stands in one tree: at a position, or at a node of the trie. */
export type Placement =
  | { readonly plan: 'order'; readonly size: number; readonly places: ArrayLike<number> }
  | { readonly plan: 'levels'; readonly height: number; readonly trie: Trie; readonly places: ArrayLike<number> };

/** Row `i` stands for `weights[i]` units, and each unit is in exactly one row. */
export interface Records {
  readonly trees: readonly Placement[];
  readonly weights: ArrayLike<number>;
}

export interface Summary {
  /** `atoms` is the tree's cover: the starts of its ranges, or its kept nodes. */
  readonly trees: readonly ((CdfCounts | LevelCounts) & { readonly atoms: readonly number[] })[];
  /** Present for two trees or more. */
  readonly joint?: JointCounts;
}

export type Marginal = Cdf | Reconstruction;

export function marginalOf(counts: CdfCounts | LevelCounts, beta: number): Marginal {
  return counts.plan === 'order' ? new Cdf(counts, beta) : new Reconstruction(counts, beta);
}

export function unitsIn(marginal: Marginal): Estimate {
  return marginal instanceof Cdf ? marginal.between(0, marginal.size) : marginal.under(ROOT);
}

/** More atoms lose less inside a cell, and add more cells of noise to a sum. */
function atomLimit(trees: number, units: number, sigma: number): number {
  if (trees === 1) return LONE_COVER_SIZE;
  const balanced = ((0.2 * units) / sigma) ** (2 / (trees + 2));
  return Math.max(2, Math.floor(Math.min(balanced, 2 ** (MAX_JOINT_CELL_BITS / trees))));
}

/** A place's atom depends on that place and the released cover alone, so one unit is in one cell of the table. */
function atomFinder(placement: Placement, marginal: Marginal, atoms: readonly number[]): (place: number) => number {
  if (placement.plan === 'order' || marginal instanceof Cdf) return (position) => lastAtMost(atoms, position);
  const { trie } = placement;
  const atomOf = new Int32Array(trie.size);
  atoms.forEach((kept, atom) => (atomOf[trie.add(marginal.trie.pathTo(kept))] = atom));
  for (let node = 1; node < trie.size; node++) atomOf[node] ||= atomOf[trie.parents[node]!]!;
  return (node) => atomOf[node]!;
}

/** (ε, δ)-differentially private for adding or removing one unit. `onStep` gets a tree's number, or none for the table. */
export function measureSummary(
  records: Records,
  privacy: Privacy,
  noise: Noise,
  onStep?: (tree?: number) => void,
): Promise<Summary> {
  const budget = splitBudget(privacy, records.trees.filter(({ plan }) => plan === 'levels').length);
  return measureTrees(records, budget, noise, onStep);
}

/** Spends ρ in all, and δ for each tree whose labels are private. */
export async function measureTrees(
  { trees, weights }: Records,
  budget: Budget,
  noise: Noise,
  onStep: (tree?: number) => void = () => undefined,
): Promise<Summary> {
  const rho = trees.length === 1 ? budget.rho : (MARGINALS_SHARE * budget.rho) / trees.length;
  const measured: { counts: CdfCounts | LevelCounts; marginal: Marginal }[] = [];
  for (const [index, tree] of trees.entries()) {
    onStep(index);
    const counts = await (tree.plan === 'order'
      ? measureCdf({ ...tree, positions: tree.places, weights }, { rho, squaredSensitivity: 1 }, noise)
      : measureLevels(
          { ...tree, nodes: tree.places, weights },
          { rho, delta: budget.delta, neighbours: 'added' },
          noise,
        ));
    measured.push({ counts, marginal: marginalOf(counts, BETA) });
  }

  const sigma = sigmaFor(1, (1 - MARGINALS_SHARE) * budget.rho);
  const units = sumOf(measured, ({ marginal }) => unitsIn(marginal).count) / trees.length;
  const limit = atomLimit(trees.length, units, sigma);
  const covered = measured.map(({ counts, marginal }) => ({
    ...counts,
    atoms:
      marginal instanceof Cdf
        ? rangeCover(marginal, limit)
        : subtreeCover(marginal.trie.parents, marginal.estimates, limit),
  }));
  if (trees.length === 1) return { trees: covered };

  onStep();
  const cellOf = new Int32Array(weights.length);
  for (const [index, tree] of trees.entries()) {
    await noise.pause();
    const { atoms } = covered[index]!;
    const atomOf = atomFinder(tree, measured[index]!.marginal, atoms);
    for (let row = 0; row < cellOf.length; row++) cellOf[row] = cellOf[row]! * atoms.length + atomOf(tree.places[row]!);
  }
  const table = new Float64Array(covered.reduce((cells, { atoms }) => cells * atoms.length, 1));
  for (let row = 0; row < cellOf.length; row++) table[cellOf[row]!]! += weights[row]!;
  return { trees: covered, joint: { sigma, counts: await noise.add(table, sigma) } };
}
