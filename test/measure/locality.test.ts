import { expect, test } from 'vitest';
import type { Input } from '../../src/measure/model.js';
import { EXACT, measurementOf, numberInput, runOf, useMeasuring } from './harness.js';

const { measure, query } = useMeasuring(`
  CREATE TABLE people AS SELECT u, u::float8 AS pay FROM generate_series(1, 1000) u;
  CREATE TABLE clicks AS SELECT u FROM people, generate_series(1, 5)`);

test.each<[string, Partial<Extract<Input, { kind: 'number' }>>, string]>([
  ['floats', {}, '-1::float8, 1e30, -1e30, 3, 0.1, 1e-20, 3e7, -3e7'],
  ['whole floats', { factor: 100, scale: 2, precision: 40 }, '-1::float8, 1e30, -1e30, 300, 9e17, -9e17'],
  ['big integers', { type: 'int8' }, '-1::int8, 9e18::int8, -9e18::int8, 3'],
  ['short decimals', { type: 'numeric', scale: 2, precision: 18 }, '-0.01, 9e15, -9e15, 3'],
  ['long decimals', { type: 'numeric' }, '-1, 1e50, -1e50, 3.25'],
])("a unit's sum and squares of %s do not depend on the order of its rows", async (_, traits, values) => {
  const answers = [];
  for (let seed = 0; seed < 8; seed++) {
    const source = `SELECT 1 AS u, x FROM unnest(ARRAY[${values}]) x ORDER BY md5(x || '${seed}')`;
    const aggregates = [{ kind: 'sum', input: 0 } as const, { kind: 'variance', input: 0, sample: false } as const];
    answers.push(
      (await measure(measurementOf(source, aggregates, { inputs: [numberInput('x', traits)] }), EXACT)).values[0]!,
    );
  }
  expect(new Set(answers.map(String)).size).toBe(1);
  expect(answers[0]![0]).toBeGreaterThan(1.9);
  expect(answers[0]![0]).toBeLessThan(3);
});

test.each([true, false])(
  'a further pass reads every table, though only one unit has a value (one row each: %s)',
  async (oneRowEach) => {
    const source = 'SELECT u, CASE WHEN pay > 5000 THEN pay END AS x FROM people JOIN clicks USING (u)';
    const aggregates = [{ kind: 'max', input: 0 } as const, { kind: 'countDistinct', input: 0 } as const];
    const measurement = measurementOf(source, aggregates, { oneRowEach });
    for (const sql of runOf([measurement]).describe(measurement)) {
      const plan = await query(`EXPLAIN (ANALYZE) ${sql.replaceAll(/\$(key|given)/g, '1::int8')}`);
      expect(plan.flat().find((line) => line.includes('Scan on clicks'))).toContain('rows=5000 loops=1');
    }
  },
);
