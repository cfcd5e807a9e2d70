import type { PrivacyMode } from '../../src/settings/model.js';
import { compareAll, type Query, type Suite } from '../harness/compare.js';
import { tpch } from '../harness/datasets.js';
import { withSite } from '../harness/site.js';
import { TPCH_QUERIES } from '../tpch/index.js';

export const PRIVATE_QUERIES = TPCH_QUERIES.filter((query) => query.kind === 'private');

export const TOTALS: readonly Query[] = [
  { name: 'orders', sql: 'SELECT o_orderpriority, sum(o_totalprice), count(*) FROM orders GROUP BY 1', limit: 4 },
  { name: 'customer', sql: 'SELECT c_mktsegment, sum(c_acctbal), count(*) FROM customer GROUP BY 1', limit: 3 },
];

function onTpch(mode: PrivacyMode, queries: readonly Query[], meanLimit?: number): Suite {
  return (bench, report) =>
    withSite(bench, tpch(bench.scale), async ({ plain, analyst }) =>
      compareAll(bench, { plain, analyst: await analyst(mode) }, { queries, meanLimit }, report),
    );
}

export const tpchSuite = onTpch(
  'pac',
  PRIVATE_QUERIES.map((query) => ({ ...query, limit: 2.5 })),
  1.34,
);

export const totalsSuite = onTpch('pac', TOTALS);

export const dpSuite = onTpch(
  'dp_standard',
  PRIVATE_QUERIES.filter(({ name }) => ['q1', 'q5', 'q6', 'q14', 'q19'].includes(name)),
  2,
);
