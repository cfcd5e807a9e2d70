// Seeds are fixed. Tolerances are wide enough that a correct mechanism fails a check for under one seed in 10,000.
import { describe, expect, test } from 'vitest';
import type { Aggregate } from '../../src/measure/model.js';
import { coverage, mean, median } from '../mechanisms/simulate.js';
import { birthYears, distinctOf, lastSeen, quantile, SHOP } from './fixtures.js';
import { DP, EXACT, intKey, measurementOf, numberInput, runOf, textKey, useMeasuring } from './harness.js';

const { measure, repeat, query, withRunner } = useMeasuring(SHOP);
const [SUM, AVG, MIN, MAX] = (['sum', 'avg', 'min', 'max'] as const).map((kind): Aggregate => ({ kind, input: 0 })) as [
  Aggregate,
  Aggregate,
  Aggregate,
  Aggregate,
];
const COUNT: Aggregate = { kind: 'count' };
const STDDEV: Aggregate = { kind: 'stddev', input: 0, sample: true };
const EVERYTHING = [COUNT, SUM, AVG, MIN, MAX, STDDEV, quantile(0.5), { kind: 'countDistinct', input: 0 } as const];

describe('groups', () => {
  const sized =
    'SELECT u, 1::float8 AS x, CASE WHEN u <= 300 THEN 1 WHEN u <= 320 THEN 2 WHEN u > 800 THEN u END AS g FROM people WHERE u <= 2000';

  test('small ones are left out, and hopeless ones are not even offered', async () => {
    const measurement = measurementOf(sized, [COUNT], { keys: [intKey('g')], oneRowEach: true });
    const run = runOf([measurement]);
    const sent = new Set();
    const rows = await withRunner((runner) =>
      run.measure(measurement, [], {
        stream: (statement, onRow) =>
          runner.stream(statement, (row) => {
            if (row.width > 1 && row.int4(row.width - 1) === 1) sent.add(row.isNull(0) ? null : row.int4(0));
            onRow(row);
          }),
      }),
    );
    expect(rows.map(({ key }) => key[0]?.readInt32BE() ?? null)).toEqual([1, null]);
    expect([...sent]).toEqual([1, 2, null]);
  });

  test('over no rows, every cell is null', async () => {
    const { values } = await measure(measurementOf('SELECT * FROM purchases WHERE false', EVERYTHING));
    expect(values).toEqual([EVERYTHING.map(() => null)]);
  });

  test('many narrow ones are all answered, within the ceiling', async () => {
    const measurement = measurementOf('SELECT u, born::float8 AS x, u % 300 AS g FROM people', [SUM], {
      keys: [intKey('g')],
    });
    const { values, price, ceiling, findings } = await measure(measurement);
    expect(values.flat().filter((value) => value !== null)).toHaveLength(300);
    expect(price.rho).toBeLessThan(ceiling.rho);
    expect(ceiling.rho).toBeLessThan(1 / 80);
    expect(findings).toMatchObject([{ isBroad: true }]);
  });

  test('with no keys, a hundred units are enough to be broad, and one is not', async () => {
    const isBroad = async (units: number, privacy_seed: string) => {
      const measurement = measurementOf(`SELECT u FROM generate_series(1, ${units}) u`, [{ kind: 'count' }]);
      return Number((await measure(measurement, { privacy_seed })).findings[0]!.isBroad);
    };
    const seeds = Array.from({ length: 20 }, (_, seed) => String(seed));
    let [ofMany, ofOne] = [0, 0];
    for (const seed of seeds) [ofMany, ofOne] = [ofMany + (await isBroad(100, seed)), ofOne + (await isBroad(1, seed))];
    // Each is broad 9 times in 10, so under 12 of 20 has a chance below 1 in 5,000. With two counts it is 1 time in 6.
    expect(ofMany).toBeGreaterThanOrEqual(12);
    expect(ofOne).toBe(0);
  });

  test('the share of units in hidden ones is told', async () => {
    const measurement = measurementOf('SELECT u, 1::float8 AS x, greatest(u, 60000) AS g FROM people', [COUNT], {
      keys: [intKey('g')],
    });
    expect((await measure(measurement)).findings[0]!.hiddenShare).toBeCloseTo(0.4, 1);
  });

  test('an answer with nothing in it pays for no totals', async () => {
    const { rows, price } = await measure(
      measurementOf('SELECT u, x, id AS g FROM purchases', [SUM, AVG], { keys: [intKey('g')] }),
    );
    expect(rows).toEqual([]);
    expect(price.rho).toBeLessThan(1 / 300);
  });

  test('one whose values are far from the rest has a bound of its own', async () => {
    const source = `SELECT u, least(u / 1500, 2) AS g, (seen - 8e8) * CASE u / 1500 WHEN 0 THEN 1e3 WHEN 1 THEN 1e-3 ELSE 1 END AS x
      FROM people WHERE u < 30000`;
    const runs = [];
    for (let run = 0; run < 5; run++) {
      runs.push(
        await measure(measurementOf(source, [AVG], { keys: [intKey('g')], oneRowEach: true }), {
          privacy_seed: `${run}`,
        }),
      );
    }
    const truths = (await query(`SELECT avg(x) FROM (${source}) s GROUP BY g ORDER BY g`)).flat();
    const errors = truths.map((truth, group) =>
      median(runs.map(({ values }) => Math.abs(values[group]![0]! / truth - 1))),
    );
    expect(Math.max(...errors)).toBeLessThan(0.45);
  });
});

describe('the same seed', () => {
  const byKind = (order: string) =>
    measurementOf(`SELECT * FROM purchases WHERE id <= 6000 ORDER BY ${order}`, EVERYTHING, {
      keys: [textKey('kind')],
    });

  test('gives the same answer in any row order', async () => {
    const { rows } = await measure(byKind('id'));
    expect(rows.flatMap(({ cells }) => cells)).not.toContain(null);
    expect((await measure(byKind('x DESC'))).rows).toEqual(rows);
    expect((await measure(byKind('id'), { privacy_seed: 'another' })).rows).not.toEqual(rows);
  });

  test.for([
    ['SELECT u, born::float8 AS x FROM people', 'min_parallel_table_scan_size 1GB', [COUNT, SUM]],
    // The planner would rather share the scan.
    ['SELECT u FROM crowd', 'min_parallel_table_scan_size 0', [COUNT]],
  ] as const)(
    'gives the same answer whether or not the units of %s are sliced',
    async ([source, setting, aggregates]) => {
      await query(`CREATE TABLE IF NOT EXISTS crowd AS SELECT n % 110000 AS u FROM generate_series(1, 330000) n;
      ALTER TABLE crowd ALTER u SET (n_distinct = 110000); ANALYZE crowd`);
      const summed = measurementOf(source, [...aggregates]);
      const measurement = aggregates.length > 1 ? summed : { ...summed, inputs: [] };
      const withWorkers = async (workers: number) => {
        // The choice is remembered by the text of the statement.
        const own = { ...measurement, source: `${measurement.source} -- ${workers}` };
        const run = runOf([own]);
        const settings = `max_parallel_workers_per_gather ${workers}, cpu_operator_cost 0.02, ${setting}`.split(', ');
        let sliced = false;
        const rows = await withRunner(async (runner) => {
          for (const setting of settings)
            await runner.stream({ sql: `SET LOCAL ${setting.replace(/ (.*)/, " = '$1'")}`, parameters: [] }, () => {});
          return run.measure(own, [], {
            stream(statement, onRow) {
              if (statement.sql.startsWith('WITH')) sliced = statement.sql.includes('UNION ALL');
              return runner.stream(statement, onRow);
            },
          });
        });
        return { rows, sliced };
      };
      const whole = await withWorkers(0);
      expect(whole.sliced).toBe(false);
      expect(await withWorkers(4)).toEqual({ rows: whole.rows, sliced: true });
    },
  );
});

describe('cells', () => {
  test('equal aggregates share one', async () => {
    const inputs = [numberInput('x', { nullable: false })];
    const { values } = await measure(
      measurementOf('SELECT * FROM purchases', [COUNT, SUM, { kind: 'count', input: 0 }, SUM], { inputs }),
    );
    expect(values[0]!.slice(0, 2)).toEqual(values[0]!.slice(2));
  });

  test('counts, averages and spreads stay in their domain', async () => {
    const small = measurementOf('SELECT u, x * 2 AS x FROM purchases WHERE id <= 400', [COUNT, AVG, STDDEV]);
    const runs = await repeat(30, small, { pac_mi: 1e-3 });
    const values = (index: number) => runs.flatMap((cells) => cells[index]?.value ?? []);
    expect(Math.min(...values(0))).toBe(1);
    expect([Math.min(...values(1)), Math.max(...values(1))]).toEqual([0, 256]);
    expect(Math.min(...values(2))).toBe(0);
  });

  test('a cluster far above the rest of a large table is not clipped away', async () => {
    const source = 'SELECT u, CASE WHEN u % 125 = 0 THEN 1e4 ELSE 10 END::float8 AS x FROM people';
    const runs = await repeat(5, measurementOf(source, [SUM], { oneRowEach: true }));
    expect(median(runs.map(([cell]) => cell!.value)) / 8_992_000).toBeGreaterThan(0.5);
  });

  test('values spread too thinly for any band to show give no answer', async () => {
    const source = 'SELECT u, 2::float8 ^ (u % 389 - 194) AS x FROM people WHERE u <= 3000';
    expect((await repeat(20, measurementOf(source, [SUM], { oneRowEach: true }))).flat()).toEqual(Array(20).fill(null));
  });

  test('intervals allow for what is clipped from a heavy tail', async () => {
    const source = 'SELECT u, exp((born - 1980) / 15.0)::float8 AS x FROM people WHERE u <= 4000';
    const [[sum, average]] = (await query(`SELECT sum(x), avg(x) FROM (${source}) s`)) as [[number, number]];
    const runs = await repeat(40, measurementOf(source, [SUM, AVG], { oneRowEach: true }), DP);
    expect(
      coverage(
        runs.map(([cell]) => cell),
        sum,
      ),
    ).toBeGreaterThan(0.75);
    expect(
      coverage(
        runs.map(([, cell]) => cell),
        average,
      ),
    ).toBeGreaterThan(0.75);
    const { rows } = await measure(measurementOf(source, [STDDEV, MAX, quantile(0.999)], { oneRowEach: true }));
    expect(rows[0]!.cells.map((cell) => cell!.high)).toEqual([Infinity, Infinity, Infinity]);
  });

  test('with the guards off, every aggregate is still noised', async () => {
    const measurement = measurementOf('SELECT * FROM purchases WHERE id <= 2000', EVERYTHING);
    const [exact] = (await measure(measurement, EXACT)).values;
    const [noised] = (await measure(measurement, { pac_clip_support: null })).values;
    noised!.forEach((value, index) => expect(value).not.toBe(exact![index]));
    expect(noised).not.toContain(null);
  });
});

describe('averages and spreads', () => {
  test('birth years: avg and the median are within 2 years, and stddev within 15%', async () => {
    const runs = await repeat(25, birthYears([AVG, quantile(0.5), STDDEV]));
    const error = (index: number, truth: number) => median(runs.map((cells) => Math.abs(cells[index]!.value - truth)));
    expect(error(0, 1980)).toBeLessThanOrEqual(2);
    expect(error(1, 1980)).toBeLessThanOrEqual(2);
    expect(error(2, 15)).toBeLessThanOrEqual(0.15 * 15);
  });

  test('an average is centred only if the floor would swamp it', async () => {
    const centred = await measure(birthYears([AVG]));
    expect(centred.statements.length).toBeGreaterThan(1);
    expect(centred.rows[0]!.cells[0]!.stderr).toBeLessThan(3);
    expect(
      (await measure(measurementOf('SELECT u, born - 1950.0::float8 AS x FROM people', [AVG], { oneRowEach: true })))
        .statements,
    ).toHaveLength(1);
  });

  test.each([{}, DP])('a rate near 1 is not taken for 1, in %o', async (mode) => {
    const source =
      'SELECT u, (u % 100 <> 0)::int AS x, (u % 100 <> 0)::int * 1e6::float8 AS y FROM people WHERE u <= 20000';
    const inputs = [numberInput('x', { type: 'int4', nullable: false }), numberInput('y', { nullable: false })];
    const runs = await repeat(
      9,
      measurementOf(source, [AVG, { kind: 'avg', input: 1 }], { inputs, oneRowEach: true }),
      mode,
    );
    expect(median(runs.map(([rate]) => rate!.value))).toBeLessThan(0.998);
    expect(
      coverage(
        runs.map(([rate]) => rate),
        0.99,
      ),
    ).toBeGreaterThan(0.5);
    expect(
      coverage(
        runs.map(([, scaled]) => scaled),
        990_000,
      ),
    ).toBeGreaterThan(0.5);
  });

  test('a correlation far from the origin is found', async () => {
    const source = 'SELECT u, born::float8 AS x, born + (seen - 8e8) / 6e5 AS y FROM people';
    const inputs = [numberInput('x'), numberInput('y')];
    const [[truth]] = (await query(`SELECT corr(x, y) FROM (${source}) s`)) as [[number]];
    const { values } = await measure(
      measurementOf(source, [{ kind: 'correlation', inputs: [0, 1] }], { inputs, oneRowEach: true }),
    );
    expect(Math.abs(values[0]![0]! - truth)).toBeLessThan(0.2);
  });
});

describe('order statistics', () => {
  test("the max of a year's timestamps is within a day", async () => {
    const { values } = await measure(lastSeen);
    expect(Math.abs(values[0]![0]! - (8e8 + 365 * 86400))).toBeLessThan(86400);
  });

  test("never give an outlier's value, however many rows it has", async () => {
    const source = `SELECT u, x FROM purchases WHERE id <= 5000
      UNION ALL SELECT -1, 1e6 FROM generate_series(1, 20000) UNION ALL SELECT -2, -1e6`;
    const [[min, max, middle, top]] = (await measure(measurementOf(source, [MIN, MAX, quantile(0.5), quantile(1)])))
      .values as [number[]];
    expect(min).toBeGreaterThan(0);
    expect(min).toBeLessThan(5);
    expect(max).toBeGreaterThan(95);
    expect(max).toBeLessThan(101);
    expect(Math.abs(top! - 100)).toBeLessThan(5);
    expect(Math.abs(middle! - 50)).toBeLessThan(40);
  });

  test('the max of ages stays an age when few are over 64', async () => {
    const source =
      'SELECT u, CASE WHEN u <= 130 THEN 65 + u % 20 ELSE 20 + u % 40 END::float8 AS x FROM people WHERE u <= 3000';
    const runs = await repeat(20, measurementOf(source, [MAX], { oneRowEach: true }));
    expect(Math.max(...runs.map(([cell]) => cell!.value))).toBeLessThan(90);
  });

  test.each([0, 0.1, -7.25])('give %d exactly when many units share it', async (value) => {
    const source = `SELECT u, ${value}::float8 AS x FROM people WHERE u <= 500`;
    const { values } = await measure(measurementOf(source, [MIN, MAX, quantile(0.3)], { oneRowEach: true }));
    expect(values).toEqual([[value, value, value]]);
  });
});

describe('distinct counts', () => {
  test('a few shared values count exactly, whatever one unit adds', async () => {
    const source = "SELECT u, kind FROM purchases UNION ALL SELECT -1, 'own ' || i FROM generate_series(1, 5000) i";
    expect((await measure(distinctOf('kind', source))).values).toEqual([[3]]);
  });

  test.each([
    { name: 'unique', value: 'id', truth: 4000 },
    { name: 'shared by a few', value: 'id / 4', truth: 1001 },
  ])('values that are $name centre on the truth', async ({ value, truth }) => {
    const runs = await repeat(20, distinctOf('v', `SELECT u, ${value} AS v FROM purchases WHERE id <= 4000`));
    expect(Math.abs(mean(runs.map(([cell]) => cell!.value)) / truth - 1)).toBeLessThan(0.17);
  });
});

test('the description names the parameters and holds no key', () => {
  const measurement = measurementOf('SELECT * FROM purchases', [SUM, MAX], { keys: [textKey('kind')] });
  const describe = () => runOf([measurement]).describe(measurement);
  expect(describe()).toEqual([
    expect.stringContaining('hashint8extended(u0, $key)'),
    expect.stringContaining('unnest($shown)'),
  ]);
  expect(describe()).toEqual(describe());
});
