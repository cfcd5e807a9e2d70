/**
 * The subtrees of a tree whose labels are private. The elected rule is the deepest node above most of the votes.
 *
 * Privacy: the votes are released like the units of any such tree, with one of them moved in place of added.
 */
import { BETA } from '../estimate.js';
import { measureLevels } from '../levels.js';
import { Reconstruction } from '../reconstruct.js';
import { rollUp, Trie, type Label } from '../trie.js';
import { blocksFor, gainOf, type RuleClass } from './model.js';

export type Path = readonly Label[];

/** A rule is the path to its node, or undefined if it holds nothing. */
export function subtrees(height: number): RuleClass<Path, Path | undefined> {
  return {
    hasCutoff: true,
    blocks: (budget) => blocksFor(2, budget),
    /** The node with the fewest mistakes, and of those the deepest. */
    vote(examples) {
      const trie = new Trie();
      const nodes = examples.map(({ value }) => trie.add(value));
      const gains = new Float64Array(trie.size);
      examples.forEach((example, index) => (gains[nodes[index]!]! += gainOf(example)));
      rollUp(trie.parents, gains);
      const lead = (a: number, b: number): number => gains[a]! - gains[b]! || trie.depths[a]! - trie.depths[b]!;
      const best = trie.preorder(() => true).reduce((a, b) => (lead(b, a) > 0 ? b : a));
      return gains[best]! > 0 ? trie.pathTo(best) : undefined;
    },
    async elect(votes, budget, noise) {
      const trie = new Trie();
      const nodes = votes.flatMap((path) => (path ? [trie.add(path)] : []));
      const paths = { trie, height, nodes, weights: nodes.map(() => 1) };
      const tally = new Reconstruction(await measureLevels(paths, { ...budget, neighbours: 'moved' }, noise), BETA);
      const winner = tally.estimates.findLastIndex((count) => count > votes.length / 2);
      return winner < 0 ? undefined : tally.trie.pathTo(winner);
    },
    holds: (node, path) => node?.every((label, depth) => label === path[depth]) ?? false,
  };
}
