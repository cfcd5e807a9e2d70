/** Which levels of a very deep tree to measure. */
import { clamp } from '../cell.js';
import type { Cdf } from './cdf-fit.js';
import type { Noise } from './noise.js';
import type { Ancestry, Trie } from './trie.js';

/** Below this height every level is measured. */
export const SHALLOW_HEIGHT = 32;
const MAX_LEVELS = 4096;
const PAIRS_PER_PAUSE = 2 ** 16;

/** More levels mean shorter gaps, and more noise on each. */
export function levelBudget(height: number, noisyUnits: number, rho: number): number {
  const balanced = Math.round(0.7 * (Math.max(0, noisyUnits) * Math.sqrt(rho)) ** (2 / 3));
  return Math.min(height + 1, clamp(balanced, SHALLOW_HEIGHT, MAX_LEVELS));
}

/**
 * By depth, how many units part from the unit before them there. `units` holds each unit's node, in random order.
 * A new unit breaks one pair and forms two, so the squared sensitivity is 5; a changed one swaps two pairs, so 8.
 */
export async function collisionDepths(
  trie: Trie,
  ancestry: Ancestry,
  units: Int32Array,
  { height, pause }: { readonly height: number; readonly pause: Noise['pause'] },
): Promise<Float64Array> {
  const pairs = new Float64Array(height + 1);
  for (let unit = 1; unit < units.length; unit++) {
    if (unit % PAIRS_PER_PAUSE === 0) await pause();
    pairs[trie.depths[ancestry.common(units[unit - 1]!, units[unit]!)]!]! += 1;
  }
  return pairs;
}

/** Up to a quarter of the budget, on both sides of the depths where heavy subtrees split or end. */
export function firstLevels(depths: Cdf, budget: number): number[] {
  const height = depths.size - 1;
  const pairs = depths.below(depths.size);
  let chosen = new Set([0, height]);
  for (let quantiles = Math.floor(budget / 8) - 1; quantiles <= 16 * budget; quantiles *= 2) {
    const levels = new Set([0, height]);
    for (let index = 0; index < quantiles; index++) {
      const depth = depths.positionOf(pairs * (1 - ((index + 0.5) / quantiles) ** 2));
      levels.add(depth).add(Math.min(height, depth + 1));
    }
    if (levels.size > budget / 4) break;
    chosen = levels;
  }
  return [...chosen];
}

/** Noisy counts of the reported nodes, for each measured level. */
export type Reported = ReadonlyMap<number, ReadonlyMap<number, number>>;

/** The most that one node at the top of a gap loses on the way to its bottom. */
function lossAcross(top: number, bottom: number, reported: Reported, ancestry: Ancestry): number {
  const losses = new Map(reported.get(top));
  for (const [node, count] of reported.get(bottom)!) {
    const ancestor = ancestry.at(node, top);
    if (losses.has(ancestor)) losses.set(ancestor, losses.get(ancestor)! - count);
  }
  return [...losses.values()].reduce((worst, loss) => Math.max(worst, loss), 0);
}

/** Up to `wanted` more levels, spread over the gaps that lose most. It reads reported nodes only. */
export function refinedLevels(reported: Reported, ancestry: Ancestry, wanted: number): number[] {
  const measured = [...reported.keys()].sort((a, b) => a - b);
  const gaps = measured.slice(1).map((bottom, index) => {
    const top = measured[index]!;
    return { top, span: bottom - top, parts: 1, loss: lossAcross(top, bottom, reported, ancestry) };
  });
  for (let given = 0; given < wanted; given++) {
    let worst: (typeof gaps)[number] | undefined;
    for (const gap of gaps) {
      if (gap.parts < gap.span && (!worst || gap.loss / gap.parts > worst.loss / worst.parts)) worst = gap;
    }
    if (worst) worst.parts += 1;
  }
  return gaps.flatMap(({ top, span, parts }) =>
    Array.from({ length: parts - 1 }, (_, index) => top + Math.round(((index + 1) * span) / parts)),
  );
}
