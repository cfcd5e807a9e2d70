import { expect, onTestFinished, test } from 'vitest';
import { suggestViews } from '../../src/admin/suggest-views.js';
import { splitStatements } from '../../src/sql/split.js';
import { startStack } from '../support/stack.js';
import { ask, SHOP } from './fixture.js';

const panels = (region: string, from: string) => [
  `SELECT to_char(day, 'YYYY-MM'), sum(amount) / count(*) FROM orders JOIN customer c ON c.id = customer
   WHERE region = '${region}' AND day >= '${from}' GROUP BY 1`,
  "SELECT count(DISTINCT customer), count(*) FILTER (WHERE items > 2) FROM orders WHERE amount::text NOT LIKE '%''pg_catalog.%'",
  'SELECT DISTINCT tier FROM customer',
];

test('the drafted views answer the logged panels, under other filters too', async () => {
  const stack = await startStack(SHOP);
  onTestFinished(() => stack.close());
  expect(await suggestViews(stack.directUrl)).toMatch(/^-- Analysts have paid twice for nothing/);
  await stack.analyst.query('SET privacy_answer_ttl = 0');
  const once = 'SELECT items, count(*) FROM orders GROUP BY 1';
  for (const sql of [...panels('east', '2025-01-01'), ...panels('west', '2025-02-01'), once])
    await stack.analyst.query(sql);

  const draft = await suggestViews(stack.directUrl);
  expect(draft.match(/^CREATE.*/gm)).toHaveLength(3);
  expect(draft).toContain("VIEW orders_by_month_region APPEND BY month WITH (epsilon = 1, max_age = '35 days')");
  await stack.admin.query("SET privacy_seed = 'suggest'");
  for (const { text } of splitStatements(draft)) await stack.admin.query(text);
  const { client } = await stack.addAnalyst();
  const sources = [];
  for (const sql of panels('north', '2025-03-01')) sources.push((await ask(client, sql)).from);
  expect(sources).toEqual(['public.orders_by_month_region', 'public.orders_totals', 'public.customer_by_tier']);
});
