import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sumOf } from '../../src/mechanisms/sums.js';
import { splitBudget } from '../../src/mechanisms/trees/budget.js';
import { collisionDepths } from '../../src/mechanisms/trees/level-choice.js';
import { measureLevels, type LevelCounts } from '../../src/mechanisms/trees/levels.js';
import type { CdfCounts } from '../../src/mechanisms/trees/cdf.js';
import type { Noise } from '../../src/mechanisms/trees/noise.js';
import { measureSummary, type Summary } from '../../src/mechanisms/trees/summary.js';
import { Ancestry, Trie, type Label } from '../../src/mechanisms/trees/trie.js';
import { costBetween, squaredDistance } from './neighbours.js';
import {
  anyPlace,
  anyRow,
  anyShape,
  PRIVACY,
  recordsOf,
  scaledNoise,
  seededNoise,
  type Row,
  type Shape,
} from './records.js';

describe('sensitivity, on neighbouring tables', () => {
  test('the budget converts as stated', () => {
    expect(splitBudget(PRIVACY, 0)).toEqual({ rho: expect.closeTo(0.02436, 4), delta: 0 });
    expect(splitBudget(PRIVACY, 2)).toEqual({ rho: expect.closeTo(0.02294, 4), delta: 2.5e-7 });
  });

  test('one more unit costs a whole release at most ρ, and sometimes all of it', async () => {
    const tables = fc.array(anyShape, { minLength: 1, maxLength: 3 }).chain((shapes) =>
      fc.record({
        shapes: fc.constant(shapes),
        rows: fc.array(anyRow(shapes, [1, 7, 300, 2000]), { maxLength: 8 }),
        stranger: fc.option(anyRow(shapes, [1]), { freq: 2 }),
        at: fc.nat(),
      }),
    );
    let dearest = 0;
    const property = fc.asyncProperty(tables, async ({ shapes, rows, stranger, at }) => {
      const added = stranger ?? rows[(at >> 4) % rows.length];
      fc.pre(added !== undefined);
      const more = rows.toSpliced(at % (rows.length + 1), 0, { ...added!, weight: 1 });
      const run = (table: Row[]) => (noise: Noise) => measureSummary(recordsOf(shapes, table, more), PRIVACY, noise);
      const cost = await costBetween(run(rows), run(more));
      fc.pre(cost !== undefined);
      const { rho } = splitBudget(PRIVACY, shapes.filter(({ plan }) => plan === 'levels').length);
      dearest = Math.max(dearest, cost! / rho);
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
    expect(dearest).toBeCloseTo(1, 9);
  });

  test('collision depths move by 5 when a unit is added, and by 8 when one is moved', async () => {
    const path = anyPlace({ plan: 'levels', height: 4 }) as fc.Arbitrary<Label[]>;
    const worst = { added: 0, moved: 0 };
    const property = fc.asyncProperty(fc.array(path, { maxLength: 6 }), path, fc.nat(), async (paths, other, at) => {
      const trie = new Trie();
      const [node, ...units] = [other, ...paths].map((each) => trie.add(each));
      const depths = (order: number[]) =>
        collisionDepths(trie, new Ancestry(trie), Int32Array.from(order), { height: 4, pause: async () => undefined });
      for (const [kind, removed] of [
        ['added', 0],
        ['moved', 1],
      ] as const) {
        const changed = await depths(units.toSpliced(at % (units.length + 1), removed, node!));
        worst[kind] = Math.max(worst[kind], squaredDistance(await depths(units), changed));
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
    expect(worst).toEqual({ added: 5, moved: 8 });
  });

  test.each([
    [3, 0.02, 5e-7],
    [12, 0.002, 1e-7],
    [31, 40, 1e-3],
    [500, 0.02, 5e-7],
  ])('at height %d, a path that only just gets noise shows with probability under δ', async (height, rho, delta) => {
    const trie = new Trie();
    const nodes = [trie.add(Array<Label>(height).fill('rare'))];
    const noisedWith = async (weight: number) => {
      let last = 0;
      const noise = {
        ...seededNoise('cutoff'),
        add: async (counts: ArrayLike<number>) => ((last += counts.length), Array.from(counts, () => 0)),
      };
      return {
        ...(await measureLevels(
          { trie, height, nodes, weights: [weight] },
          { rho, delta, neighbours: 'added' },
          noise,
        )),
        noised: last,
      };
    };
    const { noised: without } = await noisedWith(0);
    let least = 1;
    while ((await noisedWith(least)).noised === without) least++;
    const { sigma, cutoff, noised } = await noisedWith(least);
    const density = (x: number) => Math.exp(-(x * x) / (2 * sigma ** 2));
    const mass = (from: number) => sumOf(Array(4000).keys(), (step) => density(from + step));
    expect(((noised - without) * mass(cutoff - least)) / mass(-2000)).toBeLessThan(delta);
  });

  test('the order in which rows arrive does not show in the summary', async () => {
    const shapes: Shape[] = [
      { plan: 'levels', height: 2 },
      { plan: 'order', size: 40 },
    ];
    const silent = { ...seededNoise(''), add: async (counts: ArrayLike<number>) => Array.from(counts) };
    const property = fc.asyncProperty(fc.array(anyRow(shapes, [1, 5000])), async (rows) => {
      const [one, other] = await Promise.all(
        [rows, rows.toReversed()].map((table) => measureSummary(recordsOf(shapes, table), PRIVACY, silent)),
      );
      expect(one).toEqual(other);
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

describe('(ε, δ), by trial', () => {
  const TRIALS = 4000;
  const shapes: Shape[] = [
    { plan: 'levels', height: 1 },
    { plan: 'order', size: 2 },
  ];
  const crowd: Row[] = [0, 1].map((side) => ({ places: [[String(side)], side], weight: 5000 }));
  const target: Row = { places: [['0'], 0], weight: 1 };

  /** The likelihood ratio for the target's presence, as a standard normal score when it is absent. */
  function score({ trees, joint }: Summary, factor: number) {
    const [levels, order] = trees as unknown as [LevelCounts & { atoms: number[] }, CdfCounts & { atoms: number[] }];
    const cell = Math.max(0, levels.atoms.indexOf(1)) * order.atoms.length;
    const readings = [
      [levels.counts[0]! - 10_000, levels.sigma],
      [levels.counts[1]! - 5000, levels.sigma],
      [order.layers[0]!.counts[0]! - 5000, order.sigma],
      [joint!.counts[cell]! - 5000, joint!.sigma],
    ] as const;
    const precision = sumOf(readings, ([, sigma]) => sigma ** -2);
    return sumOf(readings, ([excess, sigma]) => excess / sigma ** 2) / Math.sqrt(precision) / factor;
  }

  /** Chernoff's bound on a rate, in one direction, wrong with probability 1e-4. */
  function bound(hits: number, direction: 1 | -1) {
    const seen = hits / TRIALS;
    const surprise = (rate: number) => seen * Math.log(seen / rate) + (1 - seen) * Math.log((1 - seen) / (1 - rate));
    let rate = seen;
    while (TRIALS * surprise(rate) < Math.log(1e4)) rate += direction * 1e-5;
    return rate;
  }

  /** A lower bound on ε. A sound mechanism fails the test with probability under 2e-4. */
  async function leastEpsilon(factor: number) {
    const noise = scaledNoise('trial', factor);
    const hits = async (rows: Row[]) => {
      const records = recordsOf(shapes, rows);
      let count = 0;
      for (let trial = 0; trial < TRIALS; trial++)
        count += Number(score(await measureSummary(records, PRIVACY, noise), factor) > 2);
      return count;
    };
    return Math.log((bound(await hits([...crowd, target]), -1) - PRIVACY.delta) / bound(await hits(crowd), 1));
  }

  test('the best test for one unit stays within ε', async () => {
    expect(await leastEpsilon(1)).toBeLessThan(PRIVACY.epsilon);
  });

  test('and exceeds it when the noise is quartered', async () => {
    expect(await leastEpsilon(1 / 4)).toBeGreaterThan(PRIVACY.epsilon);
  });
});
