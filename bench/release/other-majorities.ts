/** For each maximum class, the way to elect a rule that pacsql does not use, as a baseline. */
import { Cdf } from '../../src/mechanisms/trees/cdf-fit.js';
import { measureCdf } from '../../src/mechanisms/trees/cdf.js';
import { BETA } from '../../src/mechanisms/trees/estimate.js';
import { addTo } from '../../src/mechanisms/trees/frequent.js';
import type { Span } from '../../src/mechanisms/trees/gate.js';
import { blocksFor, type RuleClass, type Value } from '../../src/mechanisms/trees/learning/model.js';
import { bestRuns, contains, tightSpans, widened, type Point } from '../../src/mechanisms/trees/learning/spans.js';
import { byStability } from '../../src/mechanisms/trees/learning/stable-majority.js';
import { valueSets } from '../../src/mechanisms/trees/learning/value-sets.js';

/** As a share of the votes. It keeps the noise near an end from passing for a piece of its own. */
const PIECE_TOLL = 1 / 8;

/**
 * The votes that hold a position are the intervals that have started by it, less those that have stopped. The starts and
 * the stops are released as two CDFs, each with a squared sensitivity of 2m² and half of ρ.
 */
export function unionsByRelease(size: number, pieces: number): RuleClass<Point, readonly Span[]> {
  const squaredSensitivity = 2 * pieces ** 2;
  return {
    hasCutoff: false,
    blocks: (budget) => blocksFor(2 * squaredSensitivity, budget),
    vote: (examples) => tightSpans(examples, 0, pieces).map((span) => widened(span, examples, 0, size)),
    async elect(votes, { rho }, noise) {
      const release = async (end: keyof Span): Promise<Cdf> => {
        const positions = votes.flat().map((span) => span[end]);
        const line = { size: size + 1, positions, weights: positions.map(() => 1) };
        return new Cdf(await measureCdf(line, { rho: rho / 2, squaredSensitivity }, noise), BETA);
      };
      const [starts, stops] = [await release('from'), await release('to')];
      const edges = [...new Set([...starts.edges, ...stops.edges, size])].filter((edge) => edge <= size);
      edges.sort((a, b) => a - b);
      const leads = edges.slice(1).map((to, cell) => {
        const middle = (edges[cell]! + 1 + to) / 2;
        return starts.below(middle) - stops.below(middle) - votes.length / 2;
      });
      const runs = bestRuns(leads, pieces, PIECE_TOLL * votes.length);
      return runs.map(({ from, to }) => ({ from: edges[from]!, to: edges[to]! }));
    },
    holds: (spans, [position]) => spans.some((span) => contains(span, position!)),
  };
}

type Ids = readonly string[];

/** Over the values from 0 up to `size`. A divided value joins every vote. */
export function valueSetsByStability(size: number, most: number): RuleClass<Value, Ids> {
  const ids = Array.from({ length: size }, (_, value) => `[${value}]`);
  return {
    ...valueSets(most),
    ...byStability<Ids, Ids>({
      size,
      dimension: most,
      stretches(votes) {
        const counts = new Map<string, number>();
        for (const id of votes.flat()) addTo(counts, id, 1);
        return ids.map((id, from) => ({ from, to: from + 1, votes: counts.get(id) ?? 0 }));
      },
      fix: (vote, fixed) => [...new Set([...fixed.map((value) => ids[value]!), ...vote])].slice(0, most),
      ruleOf: (held) => held.map(({ from }) => ids[from]!),
      lastRule: (fixed) => fixed.map((value) => ids[value]!),
    }),
  };
}
