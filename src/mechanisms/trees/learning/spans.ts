/** Fits spans of one axis to a block's examples. */
import type { Span } from '../gate.js';
import { gainOf, type Example } from './model.js';

export type Point = readonly number[];

export const contains = ({ from, to }: Span, position: number): boolean => from <= position && position < to;

interface Runs {
  readonly gain: number;
  readonly last?: Span;
  readonly before?: Runs;
}

/** Up to `most` disjoint runs of indexes with the largest sum, each as short as can be. Each run costs `toll`. */
export function bestRuns(gains: readonly number[], most: number, toll: number): Span[] {
  // With up to j runs: the best choice so far, and the best whose last run reaches the present index.
  const closed = new Array<Runs>(most + 1).fill({ gain: 0 });
  const open = closed.map((before) => ({ gain: -Infinity, from: 0, before }));
  for (const [index, gain] of gains.entries()) {
    for (let runs = most; runs > 0; runs--) {
      const before = closed[runs - 1]!;
      if (before.gain - toll >= open[runs]!.gain) open[runs] = { gain: before.gain - toll, from: index, before };
      const run = open[runs]!;
      run.gain += gain;
      if (run.gain > closed[runs]!.gain)
        closed[runs] = { gain: run.gain, last: { from: run.from, to: index + 1 }, before: run.before };
    }
  }
  const found: Span[] = [];
  for (let runs = closed[most]; runs?.last; runs = runs.before) found.unshift(runs.last);
  return found;
}

/** Too small to outweigh a mistake, so it only breaks ties in favour of fewer spans. */
const TIE_TOLL = 2 ** -10;

/** Up to `most` spans that make the fewest mistakes. Each starts and ends at a marked example. */
export function tightSpans(examples: readonly Example<Point>[], axis: number, most: number): Span[] {
  const gains = new Map<number, number>();
  for (const example of examples) {
    const position = example.value[axis]!;
    gains.set(position, (gains.get(position) ?? 0) + gainOf(example));
  }
  const positions = [...Float64Array.from(gains.keys()).sort()];
  const runs = bestRuns(
    positions.map((position) => gains.get(position)!),
    most,
    TIE_TOLL,
  );
  return runs.map(({ from, to }) => ({ from: positions[from]!, to: positions[to - 1]! + 1 }));
}

/**
 * Moves each end halfway to the nearest unmarked example, or to the end of the axis if there is none. Tight votes would
 * all fall short of the true rule, and so would their majority.
 */
export function widened({ from, to }: Span, examples: readonly Example<Point>[], axis: number, size: number): Span {
  let [below, above] = [-Infinity, Infinity];
  for (const { value, marked } of examples) {
    const position = value[axis]!;
    if (!marked && position < from) below = Math.max(below, position);
    if (!marked && position >= to) above = Math.min(above, position);
  }
  return { from: Math.max(0, Math.ceil((below + 1 + from) / 2)), to: Math.min(size, Math.floor((to + above) / 2)) };
}
