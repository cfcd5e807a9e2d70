/** Seeded data for measuring releases. Each workload deals one value to each of `units` units. */
import { below, normal, seededRandom, uniform, type RandomSource } from '../../src/mechanisms/random.js';
import { lastAtMost } from '../../src/mechanisms/trees/search.js';
import { ROOT, Trie } from '../../src/mechanisms/trees/trie.js';

export const CHAIN_TOP = 2 ** 32 - 1;

/** Draws from 1 to `count`, each with probability in proportion to its −`exponent`th power. */
function zipf(count: number, exponent: number, random: RandomSource): () => number {
  const starts = [0];
  for (let rank = 1; rank <= count; rank++) starts.push(starts.at(-1)! + rank ** -exponent);
  return () => 1 + lastAtMost(starts, uniform(random) * starts.at(-1)!);
}

export function repeat<Value>(times: number, draw: (index: number) => Value): Value[] {
  return Array.from({ length: times }, (_, index) => draw(index));
}

export function shuffled<Value>(values: readonly Value[], random: RandomSource): Value[] {
  const keys = values.map(() => uniform(random));
  return [...values.keys()].sort((a, b) => keys[a]! - keys[b]!).map((index) => values[index]!);
}

/** Units at the nodes of a tree. */
export interface Planted {
  readonly trie: Trie;
  readonly height: number;
  readonly nodes: readonly number[];
}

export function geo(units: number, random: RandomSource): Planted {
  const draws = [50, 20, 30].map((count) => zipf(count, 1, random));
  const trie = new Trie();
  return { trie, height: 3, nodes: repeat(units, () => trie.add(draws.map((draw) => String(draw())))) };
}

export function urls(units: number, random: RandomSource): Planted {
  const segment = zipf(100, 2, random);
  const trie = new Trie();
  return {
    trie,
    height: 12,
    nodes: repeat(units, () => trie.add(repeat(1 + below(12, random), () => String(segment())))),
  };
}

/** Lognormal, with three in ten values rounded down to a multiple of ten million. */
export function chain(units: number, random: RandomSource): number[] {
  return repeat(units, () => {
    const value = Math.min(CHAIN_TOP, Math.floor(Math.exp(17 + 1.5 * normal(random))));
    return uniform(random) < 0.3 ? value - (value % 1e7) : value;
  });
}

/** One branch of full height, and others that fork from earlier ones. Units favour a few branches, and their tips. */
export function deep(
  units: number,
  { height, branches, atTips }: { height: number; branches: number; atTips: number },
  random: RandomSource,
): Planted {
  const trie = new Trie();
  const grown: number[][] = [];
  for (let branch = 0; branch < branches; branch++) {
    const trunk = branch === 0 ? [ROOT] : grown[below(branch, random)]!;
    const drawn = trunk[below(trunk.length, random)]!;
    let node = trie.depths[drawn] === height ? trie.parents[drawn]! : drawn;
    const room = height - trie.depths[node]!;
    const length = branch === 0 ? height : Math.max(1, Math.floor(room ** uniform(random)));
    grown.push(repeat(length, () => (node = trie.extend(node, String(branch)))));
  }
  const ranked = shuffled(grown, random);
  const rank = zipf(branches, 1, random);
  const nodes = repeat(units, () => {
    const branch = ranked[rank() - 1]!;
    return uniform(random) < atTips ? branch.at(-1)! : branch[below(branch.length, random)]!;
  });
  return { trie, height, nodes };
}

/** One column of a table with several trees. */
export type Trait =
  | { readonly kind: 'geo' | 'url'; readonly planted: Planted }
  | { readonly kind: 'chain'; readonly values: readonly number[] };

/** Geo, Chain, URL and further Chains, each dealt in its own order by a score that shares `correlation` with the rest. */
export function correlated(units: number, trees: number, correlation: number, seed: string): Trait[] {
  const random = seededRandom(seed);
  const shared = repeat(units, () => normal(random));
  const deal = (sorted: readonly number[]): number[] => {
    const scores = shared.map((score) => Math.sqrt(correlation) * score + Math.sqrt(1 - correlation) * normal(random));
    const dealt = new Array<number>(units).fill(0);
    [...scores.keys()].sort((a, b) => scores[a]! - scores[b]!).forEach((unit, rank) => (dealt[unit] = sorted[rank]!));
    return dealt;
  };
  return repeat(trees, (index): Trait => {
    if (index !== 0 && index !== 2) return { kind: 'chain', values: deal(chain(units, random).sort((a, b) => a - b)) };
    const planted = (index === 0 ? geo : urls)(units, random);
    const ranks = preorderRanks(planted.trie);
    const nodes = deal(planted.nodes.toSorted((a, b) => ranks[a]! - ranks[b]!));
    return { kind: index === 0 ? 'geo' : 'url', planted: { ...planted, nodes } };
  });
}

export function preorderRanks(trie: Trie): Int32Array {
  const ranks = new Int32Array(trie.size);
  trie.preorder(() => true).forEach((node, rank) => (ranks[node] = rank));
  return ranks;
}
