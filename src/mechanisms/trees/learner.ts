/**
 * Learns a rule by vote. Units are dealt into blocks, each block votes for the tightest rule around its positives, and
 * the votes are released like any tree. One unit changes one vote, so each count vector has squared sensitivity 2.
 */
import { splitBudget, type Privacy } from './budget.js';
import { Cdf } from './cdf-fit.js';
import { measureCdf } from './cdf.js';
import { BETA } from './estimate.js';
import { measureLevels } from './levels.js';
import type { Noise } from './noise.js';
import { Reconstruction } from './reconstruct.js';
import { Trie, type Label } from './trie.js';

/** Enough blocks for a majority to stand clear of the noise: about 1,000·√components at ε = 1. */
export function blockCount(privacy: Privacy, components: number): number {
  return Math.max(64, Math.round(156 * Math.sqrt(components / splitBudget(privacy, 0).rho)));
}

/** One end of a rule along one axis. Every block votes for a position from 0 to `size`, both included. */
export interface EndVotes {
  readonly size: number;
  readonly votes: readonly number[];
}

/** The private median of each end. Together they are (ε, δ)-differentially private. */
export async function learnEnds(ends: readonly EndVotes[], privacy: Privacy, noise: Noise): Promise<number[]> {
  const rho = splitBudget(privacy, 0).rho / ends.length;
  const medians: number[] = [];
  for (const { size, votes } of ends) {
    const weights = votes.map(() => 1);
    const counts = await measureCdf(
      { size: size + 1, positions: votes, weights },
      { rho, squaredSensitivity: 2 },
      noise,
    );
    const cdf = new Cdf(counts, BETA);
    medians.push(cdf.positionOf(cdf.below(cdf.size) / 2));
  }
  return medians;
}

/** The deepest node above more than half of the blocks' votes, if any. A block without positives casts none. */
export async function learnSubtree(
  {
    height,
    blocks,
    votes,
  }: { readonly height: number; readonly blocks: number; readonly votes: readonly (readonly Label[])[] },
  privacy: Privacy,
  noise: Noise,
): Promise<Label[] | undefined> {
  const { rho, cutoffDelta: delta } = splitBudget(privacy, 1);
  const trie = new Trie();
  const paths = { trie, height, nodes: votes.map((path) => trie.add(path)), weights: votes.map(() => 1) };
  const tally = new Reconstruction(await measureLevels(paths, { rho, delta, neighbours: 'moved' }, noise), BETA);
  const winner = tally.estimates.findLastIndex((count) => count > blocks / 2);
  return winner < 0 ? undefined : tally.trie.pathTo(winner);
}
