/** What LEARN PRIVATE can be asked for. */
import { anyOf } from '../../mechanisms/trees/gate.js';
import type { Combination, Limits } from '../grammar.js';
import type { Declaration } from '../model.js';
import { invalid } from '../refusals.js';

interface Terms {
  readonly takes: string;
  fits(trees: readonly Declaration[]): boolean;
  readonly options: { readonly exceptions?: Limits; readonly pieces?: Limits };
}

const exceptions: Limits = [0, 1000];
/** A split needs only a few more units for each doubling, so its default is generous. */
const SPLIT_EXCEPTIONS = 64;

const ONE_RANGE = {
  takes: 'one RANGE',
  fits: (trees) => trees.length === 1 && trees[0]!.kind === 'range',
  options: { exceptions },
} satisfies Terms;

export type LessonKind = 'threshold' | 'interval' | 'intervals' | 'box' | 'subtree' | 'values' | 'split';

export const LESSONS: Readonly<Record<LessonKind, Terms>> = {
  threshold: ONE_RANGE,
  interval: ONE_RANGE,
  intervals: { ...ONE_RANGE, options: { exceptions, pieces: [1, 16] } },
  box: { takes: 'RANGE trees', fits: (trees) => trees.every(({ kind }) => kind === 'range'), options: { exceptions } },
  subtree: {
    takes: 'one tree that is not a RANGE',
    fits: (trees) => trees.length === 1 && trees[0]!.kind !== 'range',
    options: { exceptions },
  },
  values: { takes: 'one tree', fits: (trees) => trees.length === 1, options: { pieces: [1, 1000] } },
  split: {
    takes: 'PARENT and LTREE trees',
    fits: (trees) => trees.every(({ kind }) => kind === 'parent' || kind === 'ltree'),
    options: { exceptions },
  },
};

export interface Lesson {
  readonly kind: LessonKind;
  /** The SQL after FOR. */
  readonly label: string;
  readonly exceptions: number;
  readonly pieces: number;
  /** For a split: which nodes a unit is expected to hold, given those on its path in each tree. */
  readonly near: Combination;
}

export function checkTrees(kind: LessonKind, trees: readonly Declaration[]): void {
  const { fits, takes } = LESSONS[kind];
  if (!fits(trees)) throw invalid(`these trees do not suit ${kind.toUpperCase()}`, `It takes ${takes}.`);
}

export function checkedLesson(
  { kind, label, exceptions, pieces, near = anyOf }: Pick<Lesson, 'kind' | 'label'> & Partial<Lesson>,
  trees: readonly Declaration[],
): Lesson {
  if (LESSONS[kind].options.pieces && pieces === undefined)
    throw invalid(`${kind.toUpperCase()} needs to know how many ${kind} the rule may have`, 'Add WITH (pieces = 3).');
  if (near(trees.map(() => false)))
    throw invalid('NEAR must leave out the nodes that are on no path', 'Use NOT only to narrow a tree: a AND NOT b.');
  return {
    kind,
    label,
    near,
    pieces: pieces ?? 1,
    exceptions: exceptions ?? (kind === 'split' ? SPLIT_EXCEPTIONS : 0),
  };
}
