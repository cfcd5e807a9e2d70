import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE lines (person int, g int, a numeric(9, 2), b numeric(4, 3), n int, big numeric(18, 0), top numeric(15, 0));
      INSERT INTO lines
      SELECT i % 300, i % 2, CASE WHEN i % 31 = 0 THEN 'NaN' WHEN i % 37 > 0 THEN i * 1.37 - 500 END,
        CASE WHEN i % 41 = 0 THEN 'NaN' ELSE i % 1000 / 1000.0 END, i % 7 - 2, 1e17 + i, 1e15 - 1 - i
      FROM generate_series(1, 1200) i;
      CREATE SCHEMA clean;
      CREATE TABLE clean.lines AS SELECT g, NULLIF(a, 'NaN') AS a, NULLIF(b, 'NaN') AS b, n, big, top FROM lines`,
    policy: 'ALTER TABLE lines ADD PRIVACY_KEY (person); ALTER TABLE lines SET PU',
  });
  await stack.admin.query(NOISE_FREE);
  await stack.direct.query('SET search_path = clean');
});
afterAll(() => stack.close());

const expectPlainAnswer = async (sql: string) =>
  expectSameResult(await resultOf(stack.admin, sql), await resultOf(stack.direct, sql), { context: sql });

test('a decimal that several aggregates use is converted once', async () => {
  const { rows } = await stack.admin.query('EXPLAIN SELECT sum(a), avg(a * (1 - b)), sum(a * b) FROM lines');
  expect(JSON.stringify(rows).match(/t1\.\\"a\\"/g)).toHaveLength(1);
});

test('differences of large decimals stay exact', () =>
  expectPlainAnswer(
    'SELECT sum(big - 100000000000000000), sum(big - big), sum(top - 999999999999000), sum(top - (top - n)) FROM lines',
  ));

test('arithmetic on decimals equals plain Postgres, with NaN as NULL', () => {
  const { expr } = fc.letrec<{ expr: string }>((tie) => ({
    expr: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('a', 'b', 'n', '1', '0.05', 'abs(a)', 'a::numeric(9, 1)'),
      fc.tuple(tie('expr'), fc.constantFrom('+', '-', '*'), tie('expr')).map((parts) => `(${parts.join(' ')})`),
    ),
  }));
  const call = fc
    .tuple(fc.constantFrom('sum', 'avg', 'max', 'stddev'), expr, fc.constantFrom('', '', ' FILTER (WHERE n > 0)'))
    .map(([name, value, filter]) => `${name}(${value})${filter}`);
  return fc.assert(
    fc.asyncProperty(fc.array(call, { minLength: 1, maxLength: 4 }), (calls) =>
      expectPlainAnswer(`SELECT g, sum(a * b), ${calls.join(', ')} FROM lines GROUP BY g`),
    ),
    { seed: 1, numRuns: 100 },
  );
});
