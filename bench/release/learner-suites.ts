/** Accuracy of learned rules, at ε = 1 and δ = 1e-6. Sizes are for scale 1. */
import { below, secureRandom, seededRandom, uniform } from '../../src/mechanisms/random.js';
import { learn } from '../../src/mechanisms/trees/learning/learner.js';
import type { RuleClass } from '../../src/mechanisms/trees/learning/model.js';
import type { Point } from '../../src/mechanisms/trees/learning/spans.js';
import { unions } from '../../src/mechanisms/trees/learning/unions.js';
import { valueSets } from '../../src/mechanisms/trees/learning/value-sets.js';
import { exactNoise } from '../../src/mechanisms/trees/noise.js';
import { DEFAULT_PRIVACY } from '../../src/release/grammar.js';
import { loadParser } from '../../src/sql/parse.js';
import type { Suite } from '../harness/compare.js';
import { atMost, median, percent } from '../harness/report.js';
import { inMemory, SPLIT_CASES, splitSuccesses, taggedUnits } from './lessons.js';
import { unionsByRelease, valueSetsByStability } from './other-majorities.js';
import { inTurn, whole, withPeople, type Column } from './tables.js';
import { CHAIN_TOP, repeat } from './workloads.js';

const UNITS = 400_000;
const PIECES = [
  [0.1, 0.25],
  [0.4, 0.5],
  [0.7, 0.9],
] as const;
const at = (share: number): number => Math.round(share * CHAIN_TOP);
const EXCEPTIONS = [0.1, 0.3, 0.45, 0.6, 0.9].map(at);

/** The share of units on which the learned rule differs from the true one. */
export const learnerSuite: Suite = async (bench, report) => {
  const units = Math.round(UNITS * bench.scale);
  const random = seededRandom('learner');
  const column = (name: string, draw: () => number): Column => {
    const values = repeat(units, draw);
    return { name, type: 'bigint', value: (unit) => values[unit]! };
  };
  const anywhere = (): number => below(CHAIN_TOP + 1, random);
  // In `lumpy`, each of the five exceptions has 4% of the units.
  const columns = [
    column('x', anywhere),
    column('y', anywhere),
    column('lumpy', () => EXCEPTIONS[below(25, random)] ?? anywhere()),
    column('luck', () => below(100, random)),
  ];
  const range = (name: string): string => `RANGE (${name}, 0, ${CHAIN_TOP})`;
  const between = (name: string, ...ends: number[]): string => `${name} BETWEEN ${ends.map(at).join(' AND ')}`;
  const tasks = [
    { name: 'threshold', rule: between('x', 0.4, 1) },
    { name: 'interval', rule: between('x', 0.3, 0.7) },
    { name: 'box', trees: ['x', 'y'], rule: `${between('x', 0.2, 0.8)} AND ${between('y', 0.2, 0.8)}` },
    { name: 'intervals', rule: PIECES.map((ends) => between('x', ...ends)).join(' OR '), options: 'pieces = 3' },
    {
      name: 'threshold',
      trees: ['lumpy'],
      rule: `(${between('lumpy', 0.4, 1)}) <> (lumpy IN (${EXCEPTIONS.join()}))`,
      options: 'exceptions = 5',
    },
  ];
  await withPeople(bench, 'learner', units, columns, async ({ admin, plain }) => {
    for (const { name, trees = ['x'], rule, options = 'epsilon = 1' } of tasks) {
      for (const flipped of [0, 1]) {
        const errors = await inTurn(bench.runs, async () => {
          const { rows } = await admin.query(
            `LEARN PRIVATE ${name} ON people (${trees.map(range).join()}) FOR (${rule}) <> (luck < ${flipped}) WITH (${options})`,
          );
          const wrong = await plain.query(`SELECT count(*) FROM people WHERE (${rows[0].rule}) <> (${rule})`);
          return wrong.rows[0].count / units;
        });
        report({
          work: `${name} (${options}), ${flipped}% of ${whole(units)} labels flipped`,
          proxied: `worst run ${percent(Math.max(...errors))}`,
          ...atMost(median(errors), flipped ? 0.02 : 0.01, percent),
        });
      }
    }
  });
};

/** Two ways to elect a rule of a maximum class, on the mechanism alone. Each run has a fresh table. */
export const majoritySuite: Suite = async (bench, report) => {
  const random = secureRandom();
  const noise = exactNoise(random, async () => undefined);
  const size = CHAIN_TOP + 1;
  const set = [1, 3, 10, 30, 100, 300, 1000, 3000];

  async function compare<Rule, First, Second>(
    work: string,
    [released, stable]: readonly [RuleClass<Point, Rule, First>, RuleClass<Point, Rule, Second>],
    draw: () => number,
    truth: (value: number) => boolean,
  ): Promise<void> {
    for (const units of [UNITS / 10, UNITS].map((count) => Math.round(count * bench.scale))) {
      const errors = await inTurn(bench.runs, async () => {
        const table = repeat(units, draw).map((value) => ({ value: [value], marked: truth(value) }));
        const errorOf = async <Vote>(rules: RuleClass<Point, Rule, Vote>): Promise<number> => {
          const { rule } = await learn({ rules, examples: inMemory(table), exceptions: 0 }, DEFAULT_PRIVACY, noise);
          return table.filter(({ value, marked }) => rules.holds(rule, value) !== marked).length / units;
        };
        return [await errorOf(released), await errorOf(stable)];
      });
      const [byRelease, byMargin] = [0, 1].map((side) => {
        const own = errors.map((pair) => pair[side]!);
        return `${percent(median(own))}, worst ${percent(Math.max(...own))}`;
      });
      report({ work: `${work}, ${whole(units)} units`, figure: `by release ${byRelease}; by stability ${byMargin}` });
    }
  }

  await compare(
    'three intervals',
    [unionsByRelease(size, 3), unions(size, 3)],
    () => below(size, random),
    (value) => PIECES.some(([from, to]) => at(from) <= value && value < at(to)),
  );
  await compare(
    'eight Zipf values',
    [valueSets(set.length), valueSetsByStability(10_000, set.length)],
    () => Math.floor(10_000 ** uniform(random)),
    (value) => set.includes(value),
  );
};

const SPLIT_RUNS = 100;

/** The fewest units, in steps of a tenth, with which the selector succeeds in 95 of 100 runs of every case. */
export const selectorSuite: Suite = async (_, report) => {
  await loadParser();
  const random = secureRandom();
  const noise = exactNoise(random, async () => undefined);
  const needed: number[] = [];
  for (const exceptions of [1, 16, 256]) {
    const successes = async (units: number): Promise<number[]> => {
      const counts: number[] = [];
      for (const kind of SPLIT_CASES)
        counts.push(await splitSuccesses(taggedUnits(units, exceptions, kind, random), exceptions, noise, SPLIT_RUNS));
      return counts;
    };
    let units = 300;
    while (units < 10_000 && Math.min(...(await successes(units))) < 95) units = 5 * Math.round(units * 0.22);
    needed.push(units);
    report({
      work: `k = ${exceptions}`,
      proxied: `at 2,000 units, ${(await successes(2000)).join(', ')} of ${SPLIT_RUNS} runs`,
      figure: `${whole(units)} units`,
    });
  }
  report({ work: 'units at k = 256, against k = 1', ...atMost(needed[2]! / needed[0]!, 3) });
};
