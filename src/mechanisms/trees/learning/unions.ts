/** Unions of up to m intervals: a maximum class of dimension 2m, in which a fixed point is an end of an interval. */
import type { Span } from '../gate.js';
import { lastAtMost } from '../search.js';
import type { RuleClass } from './model.js';
import { contains, tightSpans, widened, type Point } from './spans.js';
import { byStability, type Stretch } from './stable-majority.js';

export interface UnionVote {
  /** The ends that have not been fixed. With the fixed points, in order, they start and stop intervals in turn. */
  readonly free: readonly number[];
  readonly fixed: readonly number[];
  /** The positions of evenly spaced examples, which say how far a move is. */
  readonly marks: Float64Array;
}

const MOST_MARKS = 128;
/** An end is near a point if at most this many marks lie between them. */
const NEAR_MARKS = 2;

function spansOf(ends: readonly number[]): Span[] {
  const sorted = ends.toSorted((a, b) => a - b);
  const spans = sorted.flatMap((from, index) => (index % 2 === 0 ? [{ from, to: sorted[index + 1]! }] : []));
  return spans.filter(({ from, to }) => from < to);
}

function joined(spans: readonly Span[]): Span[] {
  const whole: Span[] = [];
  for (const { from, to } of spans) whole.push({ from: whole.at(-1)?.to === from ? whole.pop()!.from : from, to });
  return whole;
}

function stretchesOf(votes: readonly UnionVote[], size: number): Stretch[] {
  const steps = new Map([[0, 0]]);
  for (const { from, to } of votes.flatMap(({ free, fixed }) => spansOf([...free, ...fixed]))) {
    steps.set(from, (steps.get(from) ?? 0) + 1);
    steps.set(to, (steps.get(to) ?? 0) - 1);
  }
  const edges = [...steps.keys()].filter((edge) => edge < size).sort((a, b) => a - b);
  let held = 0;
  return edges.map((from, index) => ({ from, to: edges[index + 1] ?? size, votes: (held += steps.get(from)!) }));
}

/** Moves the nearest free end to the point. A vote with none near, and a piece to spare, opens that piece there. */
function fixEnd({ free, marks }: UnionVote, fixed: readonly number[], pieces: number): UnionVote {
  const point = fixed.at(-1)!;
  const marksTo = (end: number): number => Math.abs(lastAtMost(marks, end) - lastAtMost(marks, point));
  const [nearest, ...others] = free.toSorted(
    (a, b) => marksTo(a) - marksTo(b) || Math.abs(a - point) - Math.abs(b - point),
  );
  const isNear = nearest !== undefined && marksTo(nearest) <= NEAR_MARKS;
  const opens = !isNear && free.length + fixed.length < 2 * pieces;
  return { free: opens ? [...free, point] : others, fixed: [...fixed], marks };
}

export function unions(size: number, pieces: number): RuleClass<Point, readonly Span[], UnionVote> {
  return {
    ...byStability<readonly Span[], UnionVote>({
      size,
      dimension: 2 * pieces,
      stretches: (votes) => stretchesOf(votes, size),
      fix: (vote, fixed) => fixEnd(vote, fixed, pieces),
      // A majority can have more pieces than any vote.
      ruleOf: (held) =>
        joined(held)
          .sort((a, b) => b.to - b.from - (a.to - a.from))
          .slice(0, pieces)
          .sort((a, b) => a.from - b.from),
      lastRule: (fixed) => joined(spansOf(fixed)),
    }),
    vote(examples) {
      const spans = tightSpans(examples, 0, pieces).map((span) => widened(span, examples, 0, size));
      const spacing = Math.max(2, Math.ceil(examples.length / MOST_MARKS));
      const positions = Float64Array.from(examples, ({ value }) => value[0]!).sort();
      const marks = positions.filter((_, index) => index % spacing === 0);
      return { free: spans.flatMap(({ from, to }) => [from, to]), fixed: [], marks };
    },
    holds: (spans, [position]) => spans.some((span) => contains(span, position!)),
  };
}
