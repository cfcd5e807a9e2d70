/** Predicate covers: a few nodes of a tree that come close to all the others. All of it is post-processing. */
import type { Cdf } from './cdf-fit.js';
import type { Estimate } from './estimate.js';
import { firstWhere } from './search.js';
import { ROOT } from './trie.js';

/** The cover for the smallest whole tolerance at which it has at most `limit` members. */
function tightest(limit: number, total: number, coverFor: (tolerance: number) => number[]): number[] {
  return coverFor(firstWhere(1, Math.ceil(total) + 1, (tolerance) => coverFor(tolerance).length <= limit));
}

/**
 * Keeps the root, and each node that exceeds the largest kept node inside it by more than the tolerance. That kept
 * node, or the empty set, is the proxy of a node that is not kept. A unit's atom is its deepest kept ancestor.
 */
export function subtreeCover(parents: ArrayLike<number>, estimates: ArrayLike<number>, limit: number): number[] {
  return tightest(limit, estimates[ROOT]!, (tolerance) => {
    const proxyCounts = new Float64Array(estimates.length);
    const kept: number[] = [];
    for (let node = estimates.length - 1; node > ROOT; node--) {
      if (estimates[node]! - proxyCounts[node]! > tolerance) {
        kept.push(node);
        proxyCounts[node] = estimates[node]!;
      }
      proxyCounts[parents[node]!] = Math.max(proxyCounts[parents[node]!]!, proxyCounts[node]!);
    }
    return [ROOT, ...kept.reverse()];
  });
}

/** The starts of ranges that each hold at most the tolerance, or else a single position. */
export function rangeCover(cdf: Cdf, limit: number): number[] {
  return tightest(limit, cdf.below(cdf.size), (tolerance) => {
    const starts: number[] = [];
    for (let start = 0; start < cdf.size && starts.length <= limit;) {
      starts.push(start);
      const most = cdf.below(start) + tolerance;
      start = firstWhere(start + 1, cdf.size, (end) => cdf.below(end + 1) > most);
    }
    return starts;
  });
}

/** The candidate nearest to half of the units, if its bounds certify that it holds from a quarter to three quarters. */
export function balanced<Node>(
  candidates: Iterable<Node>,
  estimateOf: (node: Node) => Estimate,
  total: Estimate,
): Node | undefined {
  let best: { node: Node; estimate: Estimate; distance: number } | undefined;
  for (const node of candidates) {
    const estimate = estimateOf(node);
    const distance = Math.abs(estimate.count - total.count / 2);
    if (!best || distance < best.distance) best = { node, estimate, distance };
  }
  const certified =
    best && total.low > 0 && best.estimate.low >= total.high / 4 && best.estimate.high <= 0.75 * total.low;
  return certified ? best?.node : undefined;
}
