// Seeds are fixed. Tolerances are wide enough that a correct mechanism fails a check for under one seed in 10,000.
import { describe, expect, test } from 'vitest';
import type { Aggregate, JoinTree } from '../../src/measure/model.js';
import { checkProtectable } from '../../src/measure/statement-run.js';
import { epsilonOf } from '../../src/mechanisms/currency.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import { birthYears, distinctOf, lastSeen, quantile, SHOP } from './fixtures.js';
import { DP, intKey, measurementOf, runOf, textKey, useMeasuring } from './harness.js';

const { measure, query, withRunner } = useMeasuring(SHOP);
const COUNT: Aggregate = { kind: 'count' };
const SUM: Aggregate = { kind: 'sum', input: 0 };
const AVG: Aggregate = { kind: 'avg', input: 0 };
/** So little noise that only the bounds show. */
const SHARP = { ...DP, dp_epsilon: 1e5 };
const AT_ONE = { ...DP, dp_epsilon: 1 };

function expectNear(values: unknown[][], truths: number[][], share: number) {
  const errors = truths.flatMap((row, group) =>
    row.map((truth, index) => Math.abs(Number(values[group]![index]) / truth - 1)),
  );
  expect(values).toHaveLength(truths.length);
  expect(Math.max(...errors)).toBeLessThan(share);
}

describe('dp_standard', () => {
  const byKind = measurementOf('SELECT * FROM purchases', [COUNT, SUM, AVG], { keys: [textKey('kind')] });

  test('answers well with no bound set, in one pass, within its epsilon', async () => {
    const { values, statements, price } = await measure(byKind, AT_ONE);
    expectNear(values, await query('SELECT count(*), sum(x), avg(x) FROM purchases GROUP BY kind ORDER BY kind'), 0.1);
    expect(statements).toHaveLength(1);
    expect(epsilonOf(price.rho, 1e-6 - price.delta)).toBeLessThanOrEqual(1);
    expect(epsilonOf(price.rho, 1e-6)).toBeGreaterThan(0.8);
  });

  test('with no epsilon set, it pays the least that gives the accuracy', async () => {
    const at = async (privacy_accuracy: number) => {
      const { rows, price } = await measure(birthYears([COUNT]), { ...DP, privacy_accuracy });
      return { error: rows[0]!.cells[0]!.stderr / 10000, rho: price.rho };
    };
    const [rough, usual, fine, finest] = [await at(0.05), await at(0.02), await at(0.005), await at(0.0001)];
    expect([rough.error / 0.05, usual.error / 0.02, fine.error / 0.005]).toEqual(
      Array(3).fill(expect.closeTo(0.92, 0.4)),
    );
    expect(fine.rho).toBeGreaterThan(4 * usual.rho);
    expect(finest.rho).toBeLessThanOrEqual(1 / 200);
  });

  test('location, spread and order statistics of concentrated data', async () => {
    const { values } = await measure(birthYears([AVG, quantile(0.5)]), AT_ONE);
    expectNear(values, [[1980, 1980]], 0.001);
    expectNear((await measure(birthYears([{ kind: 'stddev', input: 0, sample: true }]), AT_ONE)).values, [[15]], 0.15);
    expectNear((await measure(lastSeen, AT_ONE)).values, [[8e8 + 365 * 86400]], (2 * 86400) / 8e8);
    expectNear((await measure(distinctOf('id'), AT_ONE)).values, [[30000]], 0.02);
  });

  test('given bounds hold each unit', async () => {
    const { values } = await measure({ ...byKind, keys: [] }, { ...SHARP, dp_sum_bound: 100, dp_count_bound: 2 });
    const truths = await query(
      'SELECT sum(least(n, 2)), sum(least(x, 100)) FROM (SELECT count(*) n, sum(x) x FROM purchases GROUP BY u) s',
    );
    expectNear(values, truths, 1e-5);
  });

  test.each<Aggregate>([{ kind: 'countUnits' }, { kind: 'countDistinct', input: 0 }])(
    'a unit counts in a limited number of groups, in $kind',
    async (aggregate) => {
      const source = 'SELECT u, u::float8 AS x, g FROM people, generate_series(1, 10) g WHERE u <= 1000';
      const measurement = measurementOf(source, [aggregate], { keys: [intKey('g')] });
      const counts = (
        await measure(measurement, { ...SHARP, dp_max_groups_contributed: 3, dp_count_bound: 1 })
      ).values.flat() as number[];
      expect(counts.reduce((sum, count) => sum + count)).toBe(3000);
      expect(Math.min(...counts)).toBeGreaterThan(230);
    },
  );

  test('one unit in every group does not raise the noise', async () => {
    const source = `SELECT u, 1::float8 AS x, u % 50 * 2 + side AS g FROM people, generate_series(0, 1) side WHERE u <= 20000
      UNION ALL SELECT -1, 1, generate_series(0, 5000)`;
    const { rows } = await measure(measurementOf(source, [{ kind: 'countUnits' }], { keys: [intKey('g')] }), AT_ONE);
    expect(rows).toHaveLength(100);
    expect(rows[0]!.cells[0]!.stderr).toBeLessThan(15);
    expectNear(
      rows.map(({ cells }) => [cells[0]!.value]),
      rows.map(() => [400]),
      0.2,
    );
  });

  test('a few public keys need no delta, and those with too few units are left out', async () => {
    const source =
      'SELECT u, 1::float8 AS x, CASE WHEN u > 5 THEN 1 + u % 2 * 8 ELSE 2 END AS g FROM people WHERE u <= 1005';
    const publicKeys = 'SELECT g FROM (VALUES (3), (2), (9), (1), (1), (NULL)) v (g)';
    const { rows, price } = await measure(
      measurementOf(source, [COUNT], { keys: [intKey('g')], oneRowEach: true, publicKeys }),
      DP,
    );
    expect(rows.map(({ key }) => key[0]?.readInt32BE())).toEqual([1, 9]);
    expect(price.delta).toBe(0);
  });

  test('nor do booleans', async () => {
    const keys = [{ column: 'g', type: { oid: 16, array: 1000 } }];
    const { rows, price } = await measure(
      measurementOf('SELECT u, x, x > 50 AS g FROM purchases', [COUNT], { keys }),
      DP,
    );
    expect(rows.map(({ key }) => key[0]?.[0])).toEqual([0, 1]);
    expect(price.delta).toBe(0);
  });

  test.each([200, 20_000])('no cell of %d public keys is shown if it is all noise', async (keys) => {
    const source = `SELECT u, x, id % ${keys} AS g FROM purchases WHERE id <= 2000`;
    const publicKeys = `SELECT generate_series(0, ${keys - 1}) AS g`;
    expect((await measure(measurementOf(source, [COUNT, AVG], { keys: [intKey('g')], publicKeys }), DP)).rows).toEqual(
      [],
    );
  });

  test('an epsilon too small to sample for shows nothing', async () => {
    const everything = { ...byKind, keys: [], aggregates: [SUM, quantile(0.5), { kind: 'max', input: 0 } as const] };
    expect((await measure(everything, { ...DP, dp_epsilon: 1e-6 })).values).toEqual([[null, null, null]]);
  });

  test('measurements share one epsilon, and none is released twice', async () => {
    const [one, other] = [COUNT, COUNT].map((count) => birthYears([count]));
    const run = runOf([one!, other!], AT_ONE);
    const [row] = await withRunner((runner) => run.measure(one!, [], runner));
    const alone = await measure(one!, AT_ONE);
    expect(row!.cells[0]!.stderr / alone.rows[0]!.cells[0]!.stderr).toBeCloseTo(Math.SQRT2, 2);
    await expect(withRunner((runner) => run.measure(one!, [], runner))).rejects.toThrow(/nothing to spend/);
  });
});

describe('dp_elastic', () => {
  const ELASTIC = { privacy_mode: 'dp_elastic', dp_epsilon: 1 } as const;
  const people: JoinTree = { kind: 'scan', table: 1, private: true };
  const purchases: JoinTree = { kind: 'scan', table: 2, private: true };
  const maxFrequency = 'SELECT max(n) FROM (SELECT count(*) AS n FROM purchases GROUP BY u) s';
  const joins: JoinTree = {
    kind: 'join',
    left: people,
    right: purchases,
    on: [{ scan: people }, { scan: purchases, maxFrequency }],
  };

  test('a count of one table has the noise of one row', async () => {
    const { rows, price } = await measure(
      measurementOf('SELECT * FROM purchases', [COUNT], { joins: purchases }),
      ELASTIC,
    );
    expect(rows[0]!.cells[0]).toMatchObject({ value: expect.closeTo(30000, -1.7), stderr: expect.closeTo(4.7, 1) });
    expect(price.delta).toBe(0);
  });

  test('over a join, noise covers the most frequent key', async () => {
    const source = 'SELECT u, x, kind FROM people JOIN purchases USING (u)';
    const { rows, values } = await measure(measurementOf(source, [COUNT], { joins, keys: [textKey('kind')] }), ELASTIC);
    const [[frequency]] = (await query(maxFrequency)) as [[string]];
    expect(rows[0]!.cells[0]!.stderr).toBeGreaterThan(Number(frequency) * Math.SQRT2);
    expectNear(values, [[10000], [10000], [10000]], 0.1);
  });

  test.each([
    { name: 'an unknown shape', measurement: measurementOf('', [COUNT]), message: /outer joins, subqueries/ },
    {
      name: 'a count of units',
      measurement: measurementOf('', [{ kind: 'countUnits' }], { joins }),
      message: /privacy key/,
    },
  ])('$name is refused before anything is charged', ({ measurement, message }) => {
    expect(() => checkProtectable({ ...DEFAULT_SETTINGS, ...ELASTIC }, [measurement])).toThrow(message);
  });
});

test('a fixed epsilon leaves enough for a later batch of groups to be looked at again', async () => {
  // Only the groups past the first 256 have units far above the rest, too few in any band to show.
  const source = `SELECT u, u / 20 AS g, CASE WHEN u > 5200 AND u % 20 < 2 THEN 2 ^ (10 + u / 20 % 180) ELSE 1 END::float8 AS x FROM generate_series(0, 10239) u`;
  const measurement = measurementOf(source, [{ kind: 'sum', input: 0 }], { keys: [intKey('g')], oneRowEach: true });
  const budget = { rho: 1e7, delta: 1e-4, order: 4 };
  const { rows, price, ceiling } = await measure(measurement, { ...DP, dp_epsilon: 2000 }, { budget });
  expect(rows).toHaveLength(512);
  expect(price.rho).toBeLessThanOrEqual(ceiling.rho * (1 + 1e-12));
});
