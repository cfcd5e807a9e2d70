// Seeds are fixed. Tolerances are wide enough that a correct mechanism fails a check for under one seed in 10,000.
import { describe, expect, test } from 'vitest';
import type { Aggregate } from '../../src/measure/model.js';
import { startRun } from '../../src/measure/statement-run.js';
import { UNLIMITED } from '../../src/mechanisms/cost.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import { mean, median } from '../mechanisms/simulate.js';
import { birthYears, distinctOf, lastSeen, quantile, SHOP } from './fixtures.js';
import { EXACT, intKey, measurementOf, numberInput, textKey, useMeasuring } from './harness.js';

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
    'SELECT u, 1::float8 AS x, CASE WHEN u <= 300 THEN 1 WHEN u <= 330 THEN 2 WHEN u > 800 THEN u END AS g FROM people WHERE u <= 2000';

  test('small ones are left out, and hopeless ones never leave the server', async () => {
    const measurement = measurementOf(sized, [COUNT], { keys: [intKey('g')], oneRowEach: true });
    const run = startRun({ settings: DEFAULT_SETTINGS, allowance: UNLIMITED, measurements: [measurement] });
    const sent = new Set();
    const rows = await withRunner((runner) =>
      run.release(measurement, [], {
        stream: (statement, onRow) =>
          runner.stream(statement, (row) => {
            if (row.width > 1) sent.add(row.isNull(0) ? null : row.int4(0));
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

  test('narrow cells past the allowance are withheld', async () => {
    const measurement = measurementOf('SELECT u, x, id % 200 AS g FROM purchases', [SUM], { keys: [intKey('g')] });
    const { values, cost, withheld } = await measure(measurement, {}, { allowance: { nats: 1 / 32 } });
    expect(withheld).not.toBe(0);
    expect(values.filter(([value]) => value !== null).length).toBeLessThan(60);
    expect(cost.nats).toBeLessThanOrEqual(1 / 32);
  });
});

describe('the same seed', () => {
  const byKind = (order: string) =>
    measurementOf(`SELECT * FROM purchases WHERE id <= 6000 ORDER BY ${order}`, EVERYTHING, {
      keys: [textKey('kind')],
    });

  test.each([true, false])('gives the same answer in any row order, with hash repair %s', async (pac_hash_repair) => {
    const { rows } = await measure(byKind('id'), { pac_hash_repair });
    expect(rows.flatMap(({ cells }) => cells)).not.toContain(null);
    expect((await measure(byKind('x DESC'), { pac_hash_repair })).rows).toEqual(rows);
    expect((await measure(byKind('id'), { pac_hash_repair, privacy_seed: 'another' })).rows).not.toEqual(rows);
  });

  test('gives the same answer whether or not the units are sliced', async () => {
    const measurement = measurementOf('SELECT u, born::float8 AS x FROM people', [COUNT, SUM]);
    const withWorkers = async (workers: number) => {
      const run = startRun({
        settings: { ...DEFAULT_SETTINGS, privacy_seed: 's' },
        allowance: UNLIMITED,
        measurements: [],
      });
      const settings =
        `max_parallel_workers_per_gather ${workers}, cpu_operator_cost 0.02, min_parallel_table_scan_size 1GB`.split(
          ', ',
        );
      let sliced = false;
      const rows = await withRunner(async (runner) => {
        for (const setting of settings)
          await runner.stream({ sql: `SET LOCAL ${setting.replace(/ (.*)/, " = '$1'")}`, parameters: [] }, () => {});
        // The choice is remembered by the text of the statement.
        return run.release({ ...measurement, source: `${measurement.source} -- ${workers}` }, [], {
          stream(statement, onRow) {
            sliced = statement.sql.includes('UNION ALL');
            return runner.stream(statement, onRow);
          },
        });
      });
      return { rows, sliced };
    };
    const whole = await withWorkers(0);
    expect(whole.sliced).toBe(false);
    expect(await withWorkers(4)).toEqual({ rows: whole.rows, sliced: true });
  });
});

describe('cells', () => {
  test('equal aggregates share one', async () => {
    const inputs = [numberInput('x', { nullable: false })];
    const { values, cost } = await measure(
      measurementOf('SELECT * FROM purchases', [COUNT, SUM, { kind: 'count', input: 0 }, SUM], { inputs }),
    );
    expect(values[0]!.slice(0, 2)).toEqual(values[0]!.slice(2));
    expect(cost.cells).toBe(2);
  });

  test('counts and variances stay in their domain', async () => {
    const small = measurementOf('SELECT u, 5::float8 AS x FROM people WHERE u <= 100', [COUNT, STDDEV], {
      oneRowEach: true,
    });
    const cells = (await repeat(20, small, { pac_mi: 1e-4 })).flat();
    expect(cells.map((cell) => cell!.value)).toContain(0);
    expect(Math.min(...cells.map((cell) => cell!.low))).toBe(0);
  });

  test('error bars that nothing reads are not given, and cost less', async () => {
    const measurement = measurementOf('SELECT * FROM purchases WHERE u < 500', [SUM]);
    const [read, unread] = [await measure(measurement), await measure({ ...measurement, errorBars: false })];
    expect(unread.rows[0]!.cells).toEqual([{ value: read.values[0]![0], stderr: NaN, low: NaN, high: NaN }]);
    expect(unread.cost.nats).toBeLessThan(read.cost.nats);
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
    const runs = await repeat(25, { ...birthYears([AVG, quantile(0.5), STDDEV]), errorBars: false });
    const error = (index: number, truth: number) => median(runs.map((cells) => Math.abs(cells[index]!.value - truth)));
    expect(error(0, 1980)).toBeLessThanOrEqual(2);
    expect(error(1, 1980)).toBeLessThanOrEqual(2);
    expect(error(2, 15)).toBeLessThanOrEqual(0.15 * 15);
  });

  test('an average is centred only if the floor would swamp it', async () => {
    const centred = await measure(birthYears([AVG]));
    expect(centred.statements.length).toBeGreaterThan(2);
    expect(centred.rows[0]!.cells[0]!.stderr).toBeLessThan(3);
    expect(
      (await measure(measurementOf('SELECT u, born - 1950.0::float8 AS x FROM people', [AVG], { oneRowEach: true })))
        .statements,
    ).toHaveLength(1);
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
    expect(Math.max(max!, top!)).toBeLessThan(101);
    expect(Math.abs(middle! - 50)).toBeLessThan(40);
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
  const describe = () =>
    startRun({ settings: DEFAULT_SETTINGS, allowance: UNLIMITED, measurements: [measurement] }).describe(measurement);
  expect(describe()).toEqual([
    expect.stringContaining('hashint4extended(u0, $key)'),
    expect.stringContaining('unnest($shown)'),
  ]);
  expect(describe()).toEqual(describe());
});
