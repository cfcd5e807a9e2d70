/**
 * Sets of up to k values. The elected rule is the majority, read from a thresholded histogram of the votes.
 *
 * Privacy: a changed vote takes 1 from up to k values and adds 1 to up to k others. So the squared sensitivity is 2k,
 * and either table has at most k values that only just get noise.
 */
import { addTo, frequent, histogramPlan, type Spread } from '../frequent.js';
import { compareIds, FEWEST_BLOCKS, gainOf, idOf, largest, type RuleClass, type Value } from './model.js';

/** Half of the votes then lie well above the cutoff. */
const BLOCKS_PER_CUTOFF = 3;

/** A rule lists the ids of its values. */
export function valueSets(most: number): RuleClass<Value, readonly string[]> {
  const spread: Spread = { squaredSensitivity: 2 * most, raised: most };
  return {
    hasCutoff: true,
    blocks: (budget) => Math.max(FEWEST_BLOCKS, BLOCKS_PER_CUTOFF * histogramPlan(spread, budget).cutoff),
    vote(examples) {
      const gains = new Map<string, number>();
      for (const example of examples) addTo(gains, idOf(example.value), gainOf(example));
      return largest(gains, most);
    },
    async elect(votes, budget, noise) {
      const tally = new Map<string, number>();
      for (const id of votes.flat()) addTo(tally, id, 1);
      const released = await frequent(tally, histogramPlan(spread, budget), noise);
      const leads = [...released].map(([id, count]) => [id, count - votes.length / 2] as const);
      return largest(leads, most).sort(compareIds);
    },
    holds: (ids, value) => ids.includes(idOf(value)),
  };
}
