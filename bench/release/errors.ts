/** The worst error of a release over every node, and whether all its bounds held. */
import type { Estimate } from '../../src/mechanisms/trees/estimate.js';
import { sigmaFor, tailCutoff, type Noise } from '../../src/mechanisms/trees/noise.js';
import { splitBudget, type Privacy } from '../../src/mechanisms/trees/budget.js';
import type { Reconstruction } from '../../src/mechanisms/trees/reconstruct.js';
import { rollUp, ROOT } from '../../src/mechanisms/trees/trie.js';
import type { Planted } from './workloads.js';

export class Score {
  worst = 0;
  covered = true;
  widest = 0;

  add(truth: number, { count, low, high }: Estimate): void {
    this.worst = Math.max(this.worst, Math.abs(count - truth));
    this.covered &&= low <= truth && truth <= high;
    this.widest = Math.max(this.widest, high - low);
  }
}

export function subtreeCounts({ trie, nodes }: Planted): Float64Array {
  const counts = new Float64Array(trie.size);
  for (const node of nodes) counts[node]! += 1;
  return rollUp(trie.parents, counts);
}

/** A node that the release does not hold is estimated at 0. */
export function scoreLevels(planted: Planted, released: Reconstruction): Score {
  const { parents, depths } = planted.trie;
  const score = new Score();
  const nearest = new Int32Array(parents.length);
  const remainders = released.estimates.map((_, node) => released.remainderHigh(node));
  subtreeCounts(planted).forEach((truth, node) => {
    const above = nearest[parents[node]!]!;
    const attached = released.trie.depths[above] === depths[node]! - 1;
    const own = node === ROOT ? ROOT : attached ? released.trie.child(above, planted.trie.labelOf(node)) : undefined;
    nearest[node] = own ?? above;
    const high = Math.min(remainders[above]!, released.absentHigh(above, depths[node]!));
    score.add(truth, own === undefined ? { count: 0, low: 0, high } : released.under(own));
  });
  return score;
}

/** The baseline for deep trees: a thresholded Gaussian histogram of every level, on the same budget. */
export async function perLevelError(planted: Planted, privacy: Privacy, noise: Noise): Promise<number> {
  const { rho, delta } = splitBudget(privacy, 1);
  const sigma = sigmaFor(planted.height + 1, rho);
  const cutoff = 1 + tailCutoff(sigma, delta / (planted.height + 1));
  const exact = subtreeCounts(planted).filter((count) => count > 0);
  const noisy = await noise.add(exact, sigma);
  return exact.reduce(
    (worst, truth, node) => Math.max(worst, Math.abs(truth - (noisy[node]! >= cutoff ? noisy[node]! : 0))),
    0,
  );
}
