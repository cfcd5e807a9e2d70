import { SHOP_POLICY } from '../../src/demo/schema.js';
import { loadShop } from '../../src/demo/shop.js';
import { interleave, type Query, type Suite, timePrivately } from '../harness/compare.js';
import { type Dataset, tpch } from '../harness/datasets.js';
import { atMost, type Line, median, milliseconds } from '../harness/report.js';
import { type Bench, withSite } from '../harness/site.js';
import { PRIVATE_QUERIES } from './tpch.js';

const SHOP: Dataset = { name: 'shop', policy: SHOP_POLICY, load: (client) => loadShop(client) };

const named = (queries: Readonly<Record<string, string>>): Query[] =>
  Object.entries(queries).map(([name, sql]) => ({ name, sql }));

const BROAD_IN_SHOP = named({
  segments: 'SELECT c_segment, count(*) FROM customer GROUP BY 1',
  priorities: 'SELECT o_orderpriority, sum(o_totalprice) FROM orders GROUP BY 1',
  months: `SELECT date_trunc('month', o_orderdate), sum(o_totalprice) FROM orders WHERE o_orderdate >= '2024-01-01' GROUP BY 1`,
  countries: 'SELECT c_country, avg(o_totalprice) FROM orders JOIN customer ON c_custkey = o_custkey GROUP BY 1',
  categories:
    'SELECT p_category, sum(l_amount) FROM order_lines JOIN products ON p_productkey = l_productkey GROUP BY 1',
  lines: 'SELECT avg(l_amount) FROM order_lines',
  returners: `SELECT count(*) FROM customer WHERE EXISTS (SELECT FROM orders WHERE o_custkey = c_custkey AND o_status = 'returned')`,
});

/** Narrow, but for the last, whose subquery runs only if some row asks for it. */
const HELD = named({
  'one-customer': 'SELECT count(*) FROM customer WHERE c_custkey = 42',
  'their-orders': 'SELECT sum(o_totalprice) FROM customer JOIN orders ON o_custkey = c_custkey WHERE c_custkey = 42',
  'lazy-subquery': `SELECT EXISTS (SELECT FROM orders WHERE o_custkey = c_custkey AND o_totalprice > 100), count(*) FROM customer GROUP BY 1`,
});

const ALLOWED = { milliseconds: 30, share: 0.1 };

/** The same analyst's queries with `privacy_timing` off and on, so the figure includes what the pinned plans lose. */
export const paddingSuite: Suite = async (bench, report) => {
  await measurePadding(bench, SHOP, BROAD_IN_SHOP, report);
  await measurePadding(bench, tpch(bench.scale), PRIVATE_QUERIES, report);
};

function measurePadding(
  bench: Bench,
  dataset: Dataset,
  broad: readonly Query[],
  report: (line: Line) => void,
): Promise<void> {
  return withSite(bench, dataset, async (site) => {
    const analyst = await site.analyst();
    const role = analyst.client.user as string;
    await site.admin.query(`ALTER ROLE ${role} SET privacy_timing = off`);
    const measure = async ({ name, sql }: Query): Promise<{ added: number; unpadded: number }> => {
      const under = (setting: string) => async (): Promise<number> => {
        await analyst.client.query(`SET privacy_timing = ${setting}`);
        return timePrivately(analyst, sql);
      };
      const [unpadded = 0, padded = 0] = await interleave(bench.runs, [under('DEFAULT'), under('on')]);
      const times = { baseline: milliseconds(unpadded), proxied: milliseconds(padded) };
      report({ work: `${dataset.name}: ${name}`, ...times, figure: `${milliseconds(padded - unpadded)} more` });
      return { added: padded - unpadded, unpadded };
    };

    const results = [];
    for (const query of broad.filter(({ name }) => bench.wants(name))) results.push(await measure(query));
    if (results.length === broad.length) {
      const limit = Math.max(ALLOWED.milliseconds, ALLOWED.share * median(results.map(({ unpadded }) => unpadded)));
      const added = median(results.map((result) => result.added));
      report({ work: `${dataset.name}: median of ${broad.length}`, ...atMost(added, limit, milliseconds) });
    }
    for (const query of HELD.filter(({ name }) => bench.wants(name))) await measure(query);
  });
}
