import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { ask, spentBy } from './fixture.js';

const WHERE = `WHERE o_device IN ('desktop', 'mobile') AND o_orderdate >= TO_DATE('2025-01-01', 'YYYY-MM-DD')
  AND o_orderdate < TO_DATE('2026-01-01', 'YYYY-MM-DD')`;

/** As Superset 4.1.2 sends them: a big number, a top-N chart, two filters, and a time series with a series limit. */
const DASHBOARD = [
  `SELECT COUNT(*) AS count FROM public.orders ${WHERE} LIMIT 50000`,
  `SELECT o_orderpriority AS o_orderpriority, sum(o_totalprice) AS revenue FROM public.orders ${WHERE}
   GROUP BY o_orderpriority ORDER BY revenue DESC LIMIT 3`,
  'SELECT o_status AS o_status FROM public.orders GROUP BY o_status ORDER BY o_status ASC LIMIT 1000',
  'SELECT o_device AS o_device FROM public.orders GROUP BY o_device ORDER BY o_device ASC LIMIT 1000',
  `SELECT DATE_TRUNC('month', o_orderdate) AS o_orderdate, o_device AS o_device, sum(o_totalprice) AS revenue
   FROM public.orders JOIN (SELECT o_device AS o_device__, sum(o_totalprice) AS mme_inner__ FROM public.orders ${WHERE}
     GROUP BY o_device ORDER BY mme_inner__ DESC LIMIT 2) AS series_limit ON o_device = o_device__
   ${WHERE} GROUP BY DATE_TRUNC('month', o_orderdate), o_device ORDER BY revenue DESC LIMIT 10000`,
];

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE orders AS
      SELECT i AS o_custkey, make_date(2025, 1 + i % 2, 9) AS o_orderdate, 1 + i % 50 AS o_totalprice,
        (ARRAY['desktop', 'mobile', 'tablet'])[1 + i % 3] AS o_device, i / 6 % 2 AS o_orderpriority, 'delivered' AS o_status
      FROM generate_series(1, 12000) i`,
    policy: "ALTER TABLE orders ADD PRIVACY_KEY (o_custkey); ALTER TABLE orders SET PU; SET privacy_seed = 'superset'",
  });
});
afterAll(() => stack.close());

async function load({ client, user }: Awaited<ReturnType<Stack['addAnalyst']>>) {
  const answers = [];
  for (const sql of DASHBOARD) answers.push(await ask(client, sql));
  return {
    rows: answers.map(({ rows }) => rows),
    from: answers.map(({ from }) => from),
    spent: await spentBy(stack, user),
  };
}

test('the second load of a dashboard is the same, and free', async () => {
  const analyst = await stack.addAnalyst();
  const first = await load(analyst);
  expect(first.rows.map(({ length }) => length)).toEqual([1, 2, 1, 3, 4]);
  expect(await load(analyst)).toEqual({ ...first, from: DASHBOARD.map(() => 'stored') });
});

test('with a view, the first load is free too', async () => {
  await stack.admin.query(`CREATE PRIVATE MATERIALIZED VIEW sales AS
    SELECT date_trunc('month', o_orderdate), o_device, o_orderpriority, o_status, count(*), sum(o_totalprice)
    FROM orders GROUP BY 1, 2, 3, 4`);
  const { rows, from, spent } = await load(await stack.addAnalyst());
  expect(rows.map(({ length }) => length)).toEqual([1, 2, 1, 3, 4]);
  expect([new Set(from), spent]).toEqual([new Set(['public.sales']), 0]);
});
