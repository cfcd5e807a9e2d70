import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadTpch, TPCH_QUERIES } from '../../bench/tpch/index.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

let database: TestDatabase;
beforeAll(async () => {
  database = await createDatabase();
  await loadTpch(database.client, 0.01);
});
afterAll(() => database.close());

test.each(TPCH_QUERIES)('$name selects something at scale 0.01', async ({ sql }) => {
  const { rows } = await database.client.query(sql);
  expect(rows).not.toEqual([]);
  expect(Object.values(rows[0])).not.toContain(null);
});

test('has the row counts of the specification, and a third of the customers never order', async () => {
  const { rows } = await database.client.query(`
    SELECT count(*)::int AS orders, count(DISTINCT o_custkey)::int AS buyers,
      (SELECT count(*)::int FROM customer) AS customers, (SELECT round(count(*), -3)::int FROM lineitem) AS lines
    FROM orders`);
  expect(rows).toEqual([{ orders: 15_000, buyers: 1000, customers: 1500, lines: 60_000 }]);
});
