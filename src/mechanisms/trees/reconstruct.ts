/** From the Levels plan's noisy histograms to a count with bounds for every node. All of it is post-processing. */
import { sumOf } from '../sums.js';
import { bounded, type Estimate } from './estimate.js';
import type { LevelCounts } from './levels.js';
import { noiseMargin } from './noise.js';
import { lastAtMost } from './search.js';
import { rollUp, ROOT, Trie } from './trie.js';

/** The nodes at measured levels, each joined to its ancestor at the measured level before. */
interface Skeleton {
  /** For every node but the root, its nearest proper ancestor at a measured level. */
  readonly anchors: Int32Array;
  /** In preorder. */
  readonly children: ReadonlyMap<number, readonly number[]>;
}

function skeletonOf({ parents, depths, size }: Trie, levels: ReadonlySet<number>): Skeleton {
  const anchors = new Int32Array(size);
  const children = new Map<number, number[]>([[ROOT, []]]);
  for (let node = 1; node < size; node++) {
    const parent = parents[node]!;
    anchors[node] = children.has(parent) ? parent : anchors[parent]!;
    if (levels.has(depths[node]!)) children.set(node, []).get(anchors[node]!)!.push(node);
  }
  return { anchors, children };
}

/** Children may sum to less than their parent, whose other units are unreported, but never to more. */
function consistentCounts(counts: LevelCounts['counts'], { children }: Skeleton): Float64Array {
  const estimates = new Float64Array(counts.length);
  const variances = new Float64Array(counts.length);
  const total = (nodes: readonly number[], values: Float64Array): number => sumOf(nodes, (node) => values[node]!);

  for (const [node, below] of [...children].reverse()) {
    const own = counts[node] ?? null;
    const sum = total(below, estimates);
    const variance = total(below, variances);
    if (own === null) [estimates[node], variances[node]] = [sum, variance];
    else if (sum <= own) [estimates[node], variances[node]] = [own, 1];
    else [estimates[node], variances[node]] = [(own * variance + sum) / (variance + 1), variance / (variance + 1)];
  }
  for (const [node, below] of children) {
    const excess = total(below, estimates) - estimates[node]!;
    if (excess <= 0) continue;
    const perVariance = excess / total(below, variances);
    for (const child of below) estimates[child] = Math.max(0, estimates[child]! - perVariance * variances[child]!);
    const clipped = total(below, estimates);
    if (clipped > 0) for (const child of below) estimates[child]! *= estimates[node]! / clipped;
  }
  return estimates;
}

/** What a node loses across a gap is lost evenly by depth, and shared in proportion to what arrives at the bottom. */
function fillGaps(
  estimates: Float64Array,
  trie: Trie,
  { anchors, children }: Skeleton,
  levels: readonly number[],
): void {
  const arriving = new Float64Array(trie.size);
  for (let node = trie.size - 1; node > ROOT; node--) {
    arriving[trie.parents[node]!]! += children.has(node) ? estimates[node]! : arriving[node]!;
  }
  for (let node = 1; node < trie.size; node++) {
    if (children.has(node) || arriving[node] === 0) continue;
    const anchor = anchors[node]!;
    const depth = trie.depths[node]!;
    const gap = lastAtMost(levels, depth);
    const remaining = (levels[gap + 1]! - depth) / (levels[gap + 1]! - levels[gap]!);
    estimates[node] = arriving[node]! * (1 + (estimates[anchor]! / arriving[anchor]! - 1) * remaining);
  }
}

export class Reconstruction {
  /** Numbered as in the counts: a subtree is a run of numbers. */
  readonly trie = new Trie();
  readonly estimates: Float64Array;
  private readonly sizes: Float64Array;
  private readonly lows: Float64Array;
  private readonly highs: Float64Array;
  private readonly levels: readonly number[];
  private readonly unreportedHigh: number;
  private readonly noisy: LevelCounts['counts'];
  readonly sigma: number;
  readonly cutoff: number;

  /** With probability 1 − `beta`, all bounds hold at once, however badly the levels were chosen. */
  constructor({ sigma, cutoff, levels, parents, labels, counts }: LevelCounts, beta: number) {
    const { trie } = this;
    for (let node = 1; node < parents.length; node++) trie.extend(parents[node]!, labels[node]!);
    const skeleton = skeletonOf(trie, new Set(levels));
    this.levels = levels;
    this.noisy = counts;
    this.sigma = sigma;
    this.cutoff = cutoff;
    this.sizes = rollUp(parents, new Float64Array(trie.size).fill(1));
    this.estimates = consistentCounts(counts, skeleton);
    fillGaps(this.estimates, trie, skeleton, levels);

    // No level has more nodes than there are units.
    const mostUnits = Math.max(1, counts[ROOT]! + noiseMargin(sigma, 1, Math.log(2 / beta)));
    const margin = noiseMargin(sigma, 1, Math.log((4 * levels.length * mostUnits) / beta));
    this.unreportedHigh = cutoff + margin;

    const lows = new Float64Array(trie.size);
    const childLows = new Float64Array(trie.size);
    for (let node = trie.size - 1; node >= ROOT; node--) {
      lows[node] = Math.max(childLows[node]!, (counts[node] ?? 0) - margin);
      if (node > ROOT) childLows[parents[node]!]! += lows[node]!;
    }
    const highs = new Float64Array(trie.size);
    for (let node = ROOT; node < trie.size; node++) {
      const parent = parents[node]!;
      const own = skeleton.children.has(node) ? (counts[node] ?? cutoff) + margin : Infinity;
      highs[node] = node === ROOT ? own : Math.min(own, highs[parent]! - childLows[parent]! + lows[node]!);
    }
    this.lows = lows;
    this.highs = highs;
  }

  contains(ancestor: number, node: number): boolean {
    return ancestor <= node && node < ancestor + this.sizes[ancestor]!;
  }

  under(node: number): Estimate {
    return bounded(this.estimates[node]!, this.lows[node]!, this.highs[node]!);
  }

  /** A node that was not measured is taken to lie anywhere between its bounds. */
  varianceAt(node: number): number {
    return this.noisy[node] === null ? (this.highs[node]! - this.lows[node]!) ** 2 / 12 : this.sigma ** 2;
  }

  /** The units under `node` and under none of its children here, less what noise could pass for. */
  remainder(node: number): number {
    const children = this.trie.children(node);
    const noise = this.sigma * Math.sqrt(1 + children.length);
    return Math.max(0, this.estimates[node]! - sumOf(children, (child) => this.estimates[child]!) - noise);
  }

  /** The most units that can lie under `node` and under none of its children here. */
  remainderHigh(node: number): number {
    return Math.max(0, this.highs[node]! - sumOf(this.trie.children(node), (child) => this.lows[child]!));
  }

  /** The most units that can lie under one absent node at `depth`, whose path leaves this tree at `node`. */
  absentHigh(node: number, depth: number): number {
    const crossesLevel = this.levels[lastAtMost(this.levels, depth)]! > this.trie.depths[node]!;
    return crossesLevel ? this.unreportedHigh : Infinity;
  }
}
