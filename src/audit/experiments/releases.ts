/** Learned rules. Each population stands where one more unit is most likely to change the rule. */
import type { Experiment } from '../model.js';
import { people, rowsOf, untilShown } from './plays.js';

const EPSILON = 1;
const DELTA = 1e-6;
/** A rule shows little of the many steps that share epsilon, so a control needs far more of it to be caught. */
const BOOST = 64;

interface Case extends Pick<Experiment, 'name' | 'others' | 'target' | 'edge'> {
  /** The statement, after LEARN PRIVATE and before its options. */
  readonly lesson: string;
  readonly options: string;
  /** Whether the rule leans the target's way. */
  shows(rule: string): boolean;
}

const CASES: readonly Case[] = [
  {
    name: 'an exception to a threshold',
    lesson: 'THRESHOLD ON person (RANGE (x, 0, 9, 1)) FOR x = 2',
    options: 'exceptions = 1',
    others: [],
    target: [{ x: 2 }],
    edge: untilShown(people(127, { x: 2 })),
    shows: (rule) => rule.includes('x >= 2'),
  },
  {
    name: 'a union of intervals',
    lesson: 'INTERVALS ON person (RANGE (x, 0, 9, 1)) FOR x = 2',
    options: 'pieces = 1',
    others: [],
    target: [{ x: 2 }],
    edge: untilShown(people(511, { x: 2 })),
    shows: (rule) => rule === 'x IS NOT NULL',
  },
  {
    name: 'a set of values',
    lesson: 'VALUES ON person (HIERARCHY (tag)) FOR true',
    options: 'pieces = 1',
    others: [],
    target: [{ tag: 'a' }],
    edge: untilShown(people(255, { tag: 'a' })),
    shows: (rule) => rule !== 'false',
  },
  {
    name: 'a split',
    lesson: 'SPLIT ON person (PARENT (tag) REFERENCES topic (id, parent)) FOR ARRAY[x::int]',
    options: 'exceptions = 1',
    others: people(1000, (index) => ({ x: index < 450 ? 1 : index < 900 ? 2 : undefined })),
    target: [{ x: 1 }],
    shows: (rule) => rule.startsWith("'1'"),
  },
];

/** Each case as it is, and as a control that runs at a multiple of epsilon while it is judged against the stated one. */
export const LEARNERS: readonly Experiment[] = CASES.flatMap(({ name, lesson, options, shows, ...population }) =>
  [1, BOOST].map((factor): Experiment => {
    const sql = `LEARN PRIVATE ${lesson} WITH (${options}, epsilon = ${factor * EPSILON}, delta = ${DELTA})`;
    return {
      ...population,
      name: factor > 1 ? `${name}, at ${factor} times epsilon` : name,
      claim: { kind: 'epsilon', epsilon: EPSILON, delta: DELTA },
      control: factor > 1,
      admin: true,
      copies: 1,
      trials: { short: 0, full: 400 },
      play: async (admin) => [[shows((await rowsOf(admin, sql))[0]![0] ?? '') ? 1 : null]],
    };
  }),
);
