/**
 * Rules with one span on each axis. The elected rule has the private median of each end.
 *
 * Privacy: the votes for one end are released as a CDF. A changed vote takes 1 from one cell of a layer and adds 1 to
 * another, so the squared sensitivity is 2. The ends share ρ equally.
 */
import { Cdf } from '../cdf-fit.js';
import { measureCdf } from '../cdf.js';
import { BETA } from '../estimate.js';
import type { Span } from '../gate.js';
import type { Noise } from '../noise.js';
import { blocksFor, type Example, type RuleClass } from './model.js';
import { contains, tightSpans, widened, type Point } from './spans.js';

/** Undefined for the rule that holds nothing. */
export type Box = readonly Span[] | undefined;

const SWEEPS = 2;

async function medianOf(votes: readonly number[], size: number, rho: number, noise: Noise): Promise<number> {
  const positions = { size: size + 1, positions: votes, weights: votes.map(() => 1) };
  const cdf = new Cdf(await measureCdf(positions, { rho, squaredSensitivity: 2 }, noise), BETA);
  return cdf.positionOf(cdf.below(cdf.size) / 2);
}

/** The examples that lie in the box on every other axis. */
function slab(examples: readonly Example<Point>[], box: readonly Span[], axis: number): Example<Point>[] {
  return examples.filter(({ value }) => box.every((side, other) => other === axis || contains(side, value[other]!)));
}

/** Improves one axis at a time, from a box around the marked examples that leaves out the stray ones. */
function tightBox(examples: readonly Example<Point>[], axes: number): Span[] | undefined {
  const marked = examples.filter((example) => example.marked);
  if (marked.length === 0) return undefined;
  const stray = Math.floor(marked.length / 8);
  const box = Array.from({ length: axes }, (_, axis): Span => {
    const sorted = Float64Array.from(marked, ({ value }) => value[axis]!).sort();
    return { from: sorted[stray]!, to: sorted.at(-1 - stray)! + 1 };
  });
  for (let step = 0; step < (axes === 1 ? 1 : SWEEPS * axes); step++) {
    const axis = step % axes;
    const [side] = tightSpans(slab(examples, box, axis), axis, 1);
    if (!side) return undefined;
    box[axis] = side;
  }
  return box;
}

/** `sizes` has the number of positions on each axis. */
export function boxes(sizes: readonly number[]): RuleClass<Point, Box> {
  const ends = 2 * sizes.length;
  return {
    hasCutoff: false,
    blocks: (budget) => blocksFor(2 * ends, budget),
    vote(examples) {
      const box = tightBox(examples, sizes.length);
      box?.forEach((side, axis) => (box[axis] = widened(side, slab(examples, box, axis), axis, sizes[axis]!)));
      return box;
    },
    async elect(votes, { rho }, noise) {
      const box: Span[] = [];
      for (const [axis, size] of sizes.entries()) {
        const starts = votes.map((vote) => vote?.[axis]!.from ?? size);
        const stops = votes.map((vote) => vote?.[axis]!.to ?? 0);
        box.push({
          from: await medianOf(starts, size, rho / ends, noise),
          to: await medianOf(stops, size, rho / ends, noise),
        });
      }
      return box.every(({ from, to }) => from < to) ? box : undefined;
    },
    holds: (box, point) => box?.every((side, axis) => contains(side, point[axis]!)) ?? false,
  };
}

/** Everything from one position on. */
export function thresholds(size: number): RuleClass<Point, Box> {
  return {
    ...boxes([size]),
    blocks: (budget) => blocksFor(2, budget),
    vote(examples) {
      // A crowd of marked examples just past the end makes the best span reach it.
      const crowd = new Array<Example<Point>>(examples.length + 1).fill({ value: [size], marked: true });
      const [span] = tightSpans([...examples, ...crowd], 0, 1);
      return span!.from < size ? [widened(span!, examples, 0, size)] : undefined;
    },
    async elect(votes, { rho }, noise) {
      const starts = votes.map((vote) => vote?.[0]!.from ?? size);
      const from = await medianOf(starts, size, rho, noise);
      return from < size ? [{ from, to: size }] : undefined;
    },
  };
}

/** The subtrees of a public tree, each of which is a span. Votes stay tight, so that their median lies inside it. */
export function listedSubtrees(size: number, enclosing: (span: Span) => Span): RuleClass<Point, Box> {
  const intervals = boxes([size]);
  return {
    ...intervals,
    vote: (examples) => tightBox(examples, 1),
    elect: async (votes, budget, noise) => (await intervals.elect(votes, budget, noise))?.map(enclosing),
  };
}
