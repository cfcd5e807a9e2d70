import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { perLevelError, scoreLevels, subtreeCounts } from '../../bench/release/errors.js';
import { chain, deep, geo, urls, type Planted } from '../../bench/release/workloads.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { sumOf } from '../../src/mechanisms/sums.js';
import { isotonic, type Cdf } from '../../src/mechanisms/trees/cdf-fit.js';
import { balanced, rangeCover, subtreeCover } from '../../src/mechanisms/trees/cover.js';
import { allOf, anyOf, not, restrict, span, under, type Gate, type Test } from '../../src/mechanisms/trees/gate.js';
import { Oracle } from '../../src/mechanisms/trees/oracle.js';
import type { Reconstruction } from '../../src/mechanisms/trees/reconstruct.js';
import { measureSummary } from '../../src/mechanisms/trees/summary.js';
import { Ancestry, type Label } from '../../src/mechanisms/trees/trie.js';
import {
  anyLabel,
  anyPlace,
  anyRow,
  anyShape,
  PRIVACY,
  recordsOf,
  seededNoise,
  type Row,
  type Shape,
} from './records.js';

async function released(planted: Planted) {
  const records = {
    trees: [{ plan: 'levels', ...planted, places: planted.nodes } as const],
    weights: planted.nodes.map(() => 1),
  };
  return new Oracle(await measureSummary(records, PRIVACY, seededNoise('levels'))).marginals[0] as Reconstruction;
}

// Seeded. Under another seed, a bound may fail in one release of twenty.
describe('the worst node', () => {
  test.each([
    ['Geo', geo, 100],
    ['URL', urls, 170],
  ])('%s', async (name, workload, limit) => {
    const planted = workload(30_000, seededRandom(name));
    const score = scoreLevels(planted, await released(planted));
    expect(score.worst).toBeLessThan(limit);
    expect(score.covered).toBe(true);
  });

  test('a very deep tree, against measuring every level', async () => {
    const planted = deep(50_000, { height: 40_000, branches: 20, atTips: 0.8 }, seededRandom('deep'));
    const score = scoreLevels(planted, await released(planted));
    expect(score.worst).toBeLessThan((await perLevelError(planted, PRIVACY, seededNoise('every'))) / 3);
    expect(score.covered).toBe(true);
  });

  test('Chain', async () => {
    const places = chain(30_000, seededRandom('chain')).sort((a, b) => a - b);
    const records = { trees: [{ plan: 'order', size: 2 ** 32, places } as const], weights: places.map(() => 1) };
    const cdf = new Oracle(await measureSummary(records, PRIVACY, seededNoise('order'))).marginals[0] as Cdf;
    const answers = places.flatMap((value, rank) =>
      value === places[rank - 1] ? [] : [{ rank, ...cdf.between(0, value) }],
    );
    expect(
      answers.filter(({ rank, count, low, high }) => Math.abs(count - rank) > 300 || rank < low || rank > high),
    ).toEqual([]);

    const starts = rangeCover(cdf, 20);
    expect(starts.length).toBeLessThanOrEqual(20);
    // A twelfth of the values are rounded down to 0, which gives that value an atom of its own.
    expect(starts.slice(0, 2)).toEqual([0, 1]);
  });
});

describe('gates', () => {
  function anyTest(shape: Shape, tree: number): fc.Arbitrary<Gate> {
    if (shape.plan === 'order') {
      const cut = fc.integer({ min: 0, max: shape.size });
      return fc.tuple(cut, cut).map(([a, b]) => span(tree, Math.min(a, b), Math.max(a, b)));
    }
    const subtree = (anyPlace(shape) as fc.Arbitrary<Label[]>).chain((path) =>
      fc.nat(path.length).map((depth) => under(tree, path.slice(0, depth))),
    );
    const labelled = fc
      .tuple(fc.integer({ min: 1, max: shape.height }), fc.array(anyLabel, { maxLength: 2 }))
      .map(([depth, labels]): Gate => ({ kind: 'label', tree, depth, labels: new Set(labels) }));
    return shape.height > 3 ? subtree : fc.oneof(subtree, labelled);
  }

  function anyGate(shapes: readonly Shape[], depth = 3): fc.Arbitrary<Gate> {
    const leaf = fc.oneof(...shapes.map(anyTest));
    if (depth === 0) return leaf;
    const part = anyGate(shapes, depth - 1);
    const parts = fc.tuple(part, part);
    return fc.oneof(leaf, part.map(not), parts.map(allOf), parts.map(anyOf));
  }

  function passes(test: Test, { places }: Row) {
    if (test.kind === 'span')
      return test.from <= (places[test.tree] as number) && (places[test.tree] as number) < test.to;
    const path = places[test.tree] as Label[];
    return test.kind === 'under'
      ? test.path.every((label, depth) => label === path[depth])
      : test.labels.has(path[test.depth - 1]!);
  }

  const cases = (shape: fc.Arbitrary<Shape>, weights: number[], maxLength: number) =>
    fc
      .array(shape, { minLength: 1, maxLength: 3 })
      .chain((shapes) =>
        fc.tuple(
          fc.constant(shapes),
          fc.array(anyRow(shapes, weights), { maxLength, size: 'max' }),
          fc.array(anyGate(shapes), { minLength: 15, maxLength: 15 }),
        ),
      );
  const truthOf = (gate: Gate, rows: readonly Row[]) =>
    sumOf(rows, (row) => (restrict(gate, (each) => passes(each, row)) ? row.weight : 0));

  test('bounds hold for every gate in 95% of releases or more', async () => {
    const noise = seededNoise('bounds');
    const held: boolean[] = [];
    const property = fc.asyncProperty(cases(anyShape, [1, 30, 150, 900], 60), async ([shapes, rows, gates]) => {
      const oracle = new Oracle(await measureSummary(recordsOf(shapes, rows), PRIVACY, noise));
      const answers = gates.map((gate) => ({ truth: truthOf(gate, rows), ...oracle.count(gate) }));
      for (const { count, low, high } of answers) expect(0 <= low && low <= count && count <= high).toBe(true);
      held.push(answers.every(({ truth, low, high }) => low <= truth && truth <= high));
    });
    await fc.assert(property, { seed: 1, numRuns: 120 });
    expect(held.filter(Boolean).length / held.length).toBeGreaterThanOrEqual(0.95);
  });

  test('without noise, a few heavy cells are counted exactly', async () => {
    const silent = { ...seededNoise(''), add: async (counts: ArrayLike<number>) => Array.from(counts) };
    const shallow = anyShape.filter((shape) => shape.plan === 'order' || shape.height <= 3);
    const property = fc.asyncProperty(cases(shallow, [1e6, 3e6], 6), async ([shapes, rows, gates]) => {
      const oracle = new Oracle(await measureSummary(recordsOf(shapes, rows), PRIVACY, silent));
      for (const gate of gates) expect(oracle.count(gate).count).toBeCloseTo(truthOf(gate, rows), 2);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

test('a cover keeps few nodes, and every other node is close to one of them or to nothing', () => {
  const planted = urls(3000, seededRandom('cover'));
  const { trie } = planted;
  const counts = subtreeCounts(planted);
  const ancestry = new Ancestry(trie);
  for (const limit of [2, 10, 60]) {
    const kept = subtreeCover(trie.parents, counts, limit);
    const gaps = counts.map((count, node) => {
      const inside = kept.filter((each) => ancestry.at(each, trie.depths[node]!) === node);
      return count - Math.max(0, ...inside.map((each) => counts[each]!));
    });
    expect(kept.length).toBeLessThanOrEqual(limit);
    expect(Math.max(...gaps)).toBeLessThanOrEqual((2 * 3000) / limit);
  }
});

test('the balanced selector takes the node nearest to half, and only if its bounds certify it', () => {
  const around = (margin: number) => (count: number) => ({ count, low: count - margin, high: count + margin });
  expect(balanced([100, 440, 700], around(20), around(20)(1000))).toBe(440);
  expect(balanced([100, 220], around(20), around(20)(1000))).toBeUndefined();
  expect(balanced([440], around(200), around(200)(1000))).toBeUndefined();
});

test('isotonic regression pools neighbours that are out of order', () => {
  expect([...isotonic([0, 4, 2, 0, 5, 9, 8])]).toEqual([0, 2, 2, 2, 5, 8.5, 8.5]);
});
