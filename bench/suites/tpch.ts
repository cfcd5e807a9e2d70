import type { PrivacyMode } from '../../src/settings/model.js';
import { compareAll, type Suite } from '../harness/compare.js';
import { tpch } from '../harness/datasets.js';
import { withSite } from '../harness/site.js';
import { TPCH_QUERIES } from '../tpch/index.js';

export const PRIVATE_QUERIES = TPCH_QUERIES.filter((query) => query.kind === 'private');

function inMode(mode: PrivacyMode): Suite {
  const queries = PRIVATE_QUERIES.map((query) => ({ ...query, limit: 2.5 }));
  return (bench, report) =>
    withSite(bench, tpch(bench.scale), async ({ plain, analyst }) =>
      compareAll(bench, { plain, analyst: await analyst(mode) }, { queries, meanLimit: 1.25 }, report),
    );
}

export const tpchSuite = inMode('pac');
export const dpSuite = inMode('dp_standard');
