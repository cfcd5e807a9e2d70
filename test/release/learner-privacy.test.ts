import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { inMemory, SPLIT_CASES, splitSuccesses, taggedUnits } from '../../bench/release/lessons.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { sumOf } from '../../src/mechanisms/sums.js';
import { splitBudget } from '../../src/mechanisms/trees/budget.js';
import { exponentialChoice } from '../../src/mechanisms/trees/choice.js';
import { boxes, thresholds } from '../../src/mechanisms/trees/learning/boxes.js';
import { learn } from '../../src/mechanisms/trees/learning/learner.js';
import type { Example, RuleClass, Value } from '../../src/mechanisms/trees/learning/model.js';
import { Holdings, nearestPath, selectBalanced } from '../../src/mechanisms/trees/learning/selector.js';
import { bestRuns } from '../../src/mechanisms/trees/learning/spans.js';
import { subtrees } from '../../src/mechanisms/trees/learning/subtrees.js';
import { unions } from '../../src/mechanisms/trees/learning/unions.js';
import { valueSets } from '../../src/mechanisms/trees/learning/value-sets.js';
import type { Noise } from '../../src/mechanisms/trees/noise.js';
import { loadParser } from '../../src/sql/parse.js';
import { costBetween } from './neighbours.js';
import { anyPlace, PRIVACY, seededNoise } from './records.js';

beforeAll(() => loadParser());

const SIZE = 60;
const position = fc.nat(SIZE - 1);
const anyExample = (value: fc.Arbitrary<Value>) => fc.record({ value, marked: fc.boolean() });
const point = fc.tuple(position);
const CLASSES: [string, RuleClass<Value, unknown, unknown>, fc.Arbitrary<Value>][] = [
  ['thresholds', thresholds(SIZE), point],
  ['boxes', boxes([SIZE, SIZE]), fc.tuple(position, position)],
  ['unions', unions(SIZE, 2), point],
  ['value sets', valueSets(2), fc.tuple(fc.nat(4))],
  ['subtrees', subtrees(3), anyPlace({ plan: 'levels', height: 3 }) as fc.Arbitrary<Value>],
  ['deep subtrees', subtrees(90), anyPlace({ plan: 'levels', height: 90 }) as fc.Arbitrary<Value>],
];

describe.each(CLASSES)('%s', (name, rules, value) => {
  const block = fc.array(anyExample(value), { maxLength: 8 });

  test('a vote does not depend on the order of its examples', () => {
    const property = fc.property(block, (examples) => {
      expect(rules.vote(examples.toReversed())).toEqual(rules.vote(examples));
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('one changed vote costs an election at most ρ', async () => {
    const budget = splitBudget(PRIVACY, 1);
    let dearest = 0;
    const property = fc.asyncProperty(block, block, async (one, other) => {
      const popular = [one, other].map((examples) => rules.vote(examples));
      const votes = Array.from({ length: 600 }, (_, index) => popular[index % 2]);
      const run = (own: unknown[]) => (noise: Noise) => rules.elect(own, budget, noise);
      const cost = await costBetween(run(votes), run(votes.with(30, popular[1])));
      dearest = Math.max(dearest, cost! / budget.rho);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
    expect(dearest).toBeLessThan(1 + 1e-9);
    expect(dearest).toBeGreaterThan(name === 'deep subtrees' ? 0.1 : 0.4);
  });
});

test('one more unit costs a rule with exceptions at most ρ, at a frequent value or a rare one', async () => {
  const privacy = { epsilon: 8, delta: 1e-6 };
  const table = fc.array(fc.tuple(anyExample(point), fc.constantFrom(2, 3, 200)), { minLength: 1, maxLength: 6 });
  const costs: number[] = [];
  const property = fc.asyncProperty(table, async (rows) => {
    const units = rows.flatMap(([example, count]) => Array<Example<Value>>(count).fill(example));
    const run = (own: Example<Value>[]) => (noise: Noise) =>
      learn({ rules: CLASSES[0]![1], examples: inMemory(own), exceptions: 1 }, privacy, noise);
    costs.push((await costBetween(run(units), run([...units, units[0]!])))! / splitBudget(privacy, 1).rho);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  expect(Math.min(...costs)).toBeCloseTo(0.25, 9);
  expect(Math.max(...costs)).toSatisfy((cost: number) => cost > 0.8 && cost < 1 + 1e-9);
});

describe('the selector', () => {
  type Unit = { held: string[]; anchor: string[] };
  const select = (units: Unit[], most: number) => (noise: Noise) => {
    const holdings = new Holdings(most);
    for (const { held, anchor } of units) holdings.add(new Set(held), new Set(anchor));
    const places = units.map(({ anchor }) => anchor.length);
    const anchors = { trees: [{ plan: 'order', size: 3, places } as const], weights: places.map(() => 1) };
    const counts = {
      units: 1000,
      nodes: new Map([
        ['a', 510],
        ['b', 490],
      ]),
    };
    return selectBalanced({ anchors, holdings, read: async () => counts }, PRIVACY, noise);
  };
  const crowd = Array.from({ length: 1000 }, (_, unit): Unit => {
    const anchor = unit % 2 ? ['a', 'b'] : [];
    return { held: [...anchor, ...(unit % 9 ? [] : ['x', 'y'])], anchor };
  });

  test('one more unit costs at most ρ, and sometimes all of it', async () => {
    const unit = fc.record({ held: fc.subarray(['a', 'b', 'x', 'y']), anchor: fc.subarray(['a', 'b']) });
    let dearest = 0;
    const property = fc.asyncProperty(unit, async (added) => {
      dearest = Math.max(dearest, (await costBetween(select(crowd, 3), select([...crowd, added], 3)))!);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    expect(dearest / splitBudget(PRIVACY, 1).rho).toBeCloseTo(1, 9);
  });

  test.each([1, 16, 1000])("a unit's own nodes are chosen with probability under δ, at k = %d", async (most) => {
    const stranger = { held: Array.from({ length: 2000 }, (_, index) => `own ${index}`), anchor: [] };
    const holdings = new Holdings(most);
    holdings.add(new Set(stranger.held), new Set());
    const anchors = { trees: [{ plan: 'order', size: 1, places: [0] } as const], weights: [1] };
    let chance = 1;
    const noise: Noise = {
      ...seededNoise('own'),
      async choose(losses, scale) {
        // Under a scale of 32, a weight falls by this factor for each step.
        const weights = losses.map((loss) => (1 + 1 / Math.ceil(scale)) ** -loss);
        chance = 1 - weights.at(-1)! / sumOf(weights, (weight) => weight);
        return losses.length - 1;
      },
    };
    await selectBalanced({ anchors, holdings, read: async () => ({ units: 1, nodes: new Map() }) }, PRIVACY, noise);
    expect(chance / splitBudget(PRIVACY, 1).delta).toSatisfy((share: number) => share > 0.5 && share < 1);
  });

  test.each(SPLIT_CASES)('finds a balanced node that is %s', async (kind) => {
    const units = taggedUnits(1500, 16, kind, seededRandom(kind));
    expect(await splitSuccesses(units, 16, seededNoise(kind), 20)).toBeGreaterThanOrEqual(19);
  });

  test('an array stands for the path nearest to it', () => {
    const nearest = (...held: string[]) => nearestPath(new Set(held), (node) => node.slice(0, -1) || undefined);
    expect([nearest('a', 'abc', 'abcd', 'x'), nearest('a', 'abcd'), nearest('abc')]).toEqual(['abcd', 'a', undefined]);
  });
});

// Each share is within 4.5 standard errors, which fails by chance once in 10,000 runs.
test.each([
  [3, [-2, 0, 7, 900], [1, 2, 20, 2 ** 40]],
  [100, [0, 50, 130], [1, 2, 3]],
])('a choice at scale %d follows its weights, which never fall faster than that', (scale, losses, widths) => {
  const TRIALS = 3000;
  const random = seededRandom(`choice ${scale}`);
  const points = Array.from({ length: TRIALS }, () => exponentialChoice(losses, scale, random, widths));
  const weights = losses.map((loss, index) => widths[index]! * (1 + 1 / scale) ** -loss);
  let from = 0;
  for (const [index, width] of widths.entries()) {
    const expected = weights[index]! / sumOf(weights, (weight) => weight);
    const own = points.filter((each) => each >= from && each < from + width);
    expect(Math.abs(own.length / TRIALS - expected)).toBeLessThan(4.5 * Math.sqrt(0.25 / TRIALS));
    expect(new Set(own).size).toBe(expected > 0.01 ? width : 0);
    from += width;
  }
});

test('the best runs are as good as any', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: -3, max: 3 }), { maxLength: 8 }),
    fc.nat(3),
    (gains, most) => {
      let best = 0;
      for (let mask = 0; mask < 2 ** gains.length; mask++) {
        const runs = mask.toString(2).split('0').filter(Boolean).length;
        if (runs <= most)
          best = Math.max(
            best,
            sumOf(gains.keys(), (index) => ((mask >> index) & 1) * gains[index]!),
          );
      }
      const runs = bestRuns(gains, most, 0.01);
      expect(
        sumOf(
          runs.flatMap(({ from, to }) => gains.slice(from, to)),
          (gain) => gain,
        ),
      ).toBe(best);
      expect(runs.length).toBeLessThanOrEqual(most);
    },
  );
  fc.assert(property, { seed: 1 });
});
