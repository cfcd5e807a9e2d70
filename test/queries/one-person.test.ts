import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';

/** Ways to read one person through an answer's own cells and keys. */

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people (id int PRIMARY KEY, pay int, age int, yearly int GENERATED ALWAYS AS (12 * pay) STORED,
        parity int GENERATED ALWAYS AS (id % 2) STORED, decade int GENERATED ALWAYS AS (age / 10) STORED);
      INSERT INTO people SELECT n, 50000, 35 FROM generate_series(1, 2000) n; ANALYZE people`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU, ADD PROTECTED (pay)',
  });
});
afterAll(() => stack.close());

test("a sum of floats does not show how one person's row changed the order of everybody's", async () => {
  await stack.admin.query('SET pac_mi = 0');
  const sums = [];
  for (const guess of [50000, 50001]) {
    const { rows } = await stack.admin.query(`SELECT sum(x) FROM (
      SELECT x, rank() OVER (PARTITION BY id = 42 AND pay >= ${guess}, id) r FROM (
        SELECT id, pay, x, rank() OVER (PARTITION BY id ORDER BY k) r0
        FROM people, (VALUES (1, -1::float8), (2, 1e30), (3, -1e30), (4, 1)) v(k, x)) s WHERE r0 > 0) t WHERE r > 0`);
    sums.push(rows[0].sum);
  }
  expect(sums).toEqual([0, 0]);
});

test.each(['yearly', 'parity'])('%s is generated from a protected column, and is no group key', (column) =>
  expect(stack.analyst.query(`SELECT ${column}, count(*) FROM people GROUP BY 1`)).rejects.toMatchObject({
    code: '42501',
    message: `cannot group by protected column "${column}"`,
  }),
);

test('a column that is generated from an open one is a group key', async () =>
  expect((await stack.analyst.query('SELECT DISTINCT decade FROM people')).rows).toEqual([{ decade: 3 }]));
