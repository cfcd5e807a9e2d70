/** The Levels plan: thresholded noisy histograms of some levels of a tree whose labels are private. */
import type { Budget } from './budget.js';
import { Cdf } from './cdf-fit.js';
import { measureCdf } from './cdf.js';
import { BETA } from './estimate.js';
import { histogramPlan } from './frequent.js';
import { collisionDepths, firstLevels, levelBudget, refinedLevels, SHALLOW_HEIGHT } from './level-choice.js';
import { sigmaFor, type Noise } from './noise.js';
import { Ancestry, rollUp, ROOT, type Label, type Trie } from './trie.js';

export interface LevelCounts {
  readonly plan: 'levels';
  readonly sigma: number;
  /** A node at a measured level is reported if its noisy count reaches this. */
  readonly cutoff: number;
  /** The measured depths, ascending. */
  readonly levels: readonly number[];
  /** The reported nodes and their ancestors, in preorder with siblings by label. The root is node 0. */
  readonly parents: readonly number[];
  readonly labels: readonly Label[];
  /** NULL for a node that is here only as an ancestor. */
  readonly counts: readonly (number | null)[];
}

/** `weights[i]` units stand at `nodes[i]`. No node lies deeper than `height`. */
export interface Paths {
  readonly trie: Trie;
  readonly height: number;
  readonly nodes: ArrayLike<number>;
  readonly weights: ArrayLike<number>;
}

export interface LevelsBudget extends Budget {
  /** Whether a neighbouring input has one unit more or fewer, or may also have one unit moved. */
  readonly neighbours: 'added' | 'moved';
}

const SQUARED_SENSITIVITY = { added: { level: 1, collisions: 5 }, moved: { level: 2, collisions: 8 } } as const;
const SIZE_SHARE = 0.01;
const COLLISION_SHARE = 0.15;
const REFINING_ROUNDS = 6;

interface LevelPlan {
  readonly budget: number;
  readonly first: readonly number[];
  /** What is left for the histograms. */
  readonly rho: number;
  /** Present if levels remain to be chosen. */
  readonly ancestry?: Ancestry;
}

function unitsOf({ nodes, weights }: Paths, total: number): Int32Array {
  const units = new Int32Array(total);
  for (let row = 0, next = 0; row < nodes.length; row++) units.fill(nodes[row]!, next, (next += weights[row]!));
  return units;
}

async function planLevels(paths: Paths, total: number, given: LevelsBudget, noise: Noise): Promise<LevelPlan> {
  const { trie, height } = paths;
  const every = Array.from({ length: height + 1 }, (_, depth) => depth);
  if (height < SHALLOW_HEIGHT) return { budget: height + 1, first: every, rho: given.rho };

  const [noisyUnits] = await noise.add([total], sigmaFor(1, SIZE_SHARE * given.rho));
  const budget = levelBudget(height, noisyUnits!, given.rho);
  if (budget > height) return { budget, first: every, rho: (1 - SIZE_SHARE) * given.rho };

  const ancestry = new Ancestry(trie);
  const units = unitsOf(paths, total);
  await noise.shuffle(units);
  const pairs = await collisionDepths(trie, ancestry, units, { height, pause: noise.pause });
  const depths = await measureCdf(
    { size: height + 1, positions: every, weights: pairs },
    { rho: COLLISION_SHARE * given.rho, squaredSensitivity: SQUARED_SENSITIVITY[given.neighbours].collisions },
    noise,
  );
  const first = firstLevels(new Cdf(depths, BETA), budget);
  return { budget, first, rho: (1 - SIZE_SHARE - COLLISION_SHARE) * given.rho, ancestry };
}

/** Renumbers the nodes, since the trie's own numbers follow the order in which rows arrived. */
function publishedNodes(trie: Trie, counts: Map<number, number>): Pick<LevelCounts, 'parents' | 'labels' | 'counts'> {
  const shown = new Set([ROOT]);
  for (const reported of counts.keys()) {
    for (let node = reported; !shown.has(node); node = trie.parents[node]!) shown.add(node);
  }
  const order = trie.preorder((node) => shown.has(node));
  const numbers = new Map(order.map((node, index) => [node, index]));
  return {
    parents: order.map((node) => numbers.get(trie.parents[node]!)!),
    labels: order.map((node) => trie.labelOf(node)),
    counts: order.map((node) => counts.get(node) ?? null),
  };
}

/** δ-approximately ρ-zCDP, as one thresholded histogram of all levels: a unit is at one node of each. */
export async function measureLevels(paths: Paths, given: LevelsBudget, noise: Noise): Promise<LevelCounts> {
  const { trie, nodes, weights } = paths;
  const exact = new Float64Array(trie.size);
  for (let row = 0; row < nodes.length; row++) exact[nodes[row]!]! += weights[row]!;
  rollUp(trie.parents, exact);

  const { budget, first, rho, ancestry } = await planLevels(paths, exact[ROOT]!, given, noise);
  const squaredSensitivity = SQUARED_SENSITIVITY[given.neighbours].level * budget;
  const { sigma, least, cutoff } = histogramPlan({ squaredSensitivity, raised: budget }, { rho, delta: given.delta });

  const reported = new Map<number, Map<number, number>>();
  const measure = async (levels: readonly number[]): Promise<void> => {
    const fresh = new Set(levels);
    for (const level of fresh) reported.set(level, new Map());
    const candidates: number[] = [];
    for (let node = ROOT; node < trie.size; node++) {
      if ((node === ROOT || exact[node]! >= least) && fresh.has(trie.depths[node]!)) candidates.push(node);
    }
    const noisy = await noise.add(
      candidates.map((node) => exact[node]!),
      sigma,
    );
    for (const [index, node] of candidates.entries()) {
      if (node === ROOT || noisy[index]! >= cutoff) reported.get(trie.depths[node]!)!.set(node, noisy[index]!);
    }
  };

  await measure(first);
  for (let rounds = REFINING_ROUNDS; ancestry && rounds > 0; rounds--) {
    await measure(refinedLevels(reported, ancestry, Math.floor((budget - reported.size) / rounds)));
  }
  const counts = new Map([...reported.values()].flatMap((level) => [...level]));
  const levels = [...reported.keys()].sort((a, b) => a - b);
  return { plan: 'levels', sigma, cutoff, levels, ...publishedNodes(trie, counts) };
}
