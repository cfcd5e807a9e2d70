import { expect, test } from 'vitest';
import type { Input } from '../../src/measure/model.js';
import { EXACT, measurementOf, numberInput, useMeasuring } from './harness.js';

const { measure } = useMeasuring('SELECT 1');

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
