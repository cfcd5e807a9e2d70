import { compareAll, interleave, type Suite, timeQuery } from '../harness/compare.js';
import { payments, tpch } from '../harness/datasets.js';
import { atMost, milliseconds } from '../harness/report.js';
import { withSite } from '../harness/site.js';

const byPriority = (sum: string): string => `SELECT o_orderpriority, sum(${sum}), count(*) FROM orders GROUP BY 1`;

export const TOTALS = [
  { name: 'orders', sql: byPriority('o_totalprice'), limit: 8 },
  { name: 'customer', sql: 'SELECT c_mktsegment, sum(c_acctbal), count(*) FROM customer GROUP BY 1' },
];

const BY_ENUM = { name: 'payments', sql: 'SELECT method, sum(amount), count(*) FROM payments GROUP BY 1', limit: 4 };

/** Bare scans, where the per-unit step is nearly all of the work. */
export const totalsSuite: Suite = async (bench, report) => {
  await withSite(bench, tpch(bench.scale), async ({ plain, analyst: analystIn }) => {
    for (const mode of ['pac', 'dp_standard'] as const) {
      const analyst = await analystIn(mode);
      await compareAll(bench, { plain, analyst }, { queries: TOTALS }, (line) =>
        report({ ...line, work: `${line.work}, ${mode}` }),
      );
      if (!bench.wants('orders')) continue;
      // Keys are kept with the stored answers. Each run asks for another sum, so that none is replayed.
      await analyst.client.query('RESET privacy_answer_ttl');
      let run = 0;
      const [before = 0, after = 0] = await interleave(bench.runs, [
        () => timeQuery(plain, byPriority(`o_totalprice + ${++run}`)),
        () => timeQuery(analyst.client, byPriority(`o_totalprice + ${run}`)),
      ]);
      const times = { baseline: milliseconds(before), proxied: milliseconds(after) };
      report({ work: `orders, ${mode}, keys known`, ...times, ...atMost(after / before, 4) });
    }
  });
  if (!bench.wants(BY_ENUM.name)) return;
  await withSite(bench, payments(Math.round(750_000 * bench.scale)), async ({ plain, analyst }) =>
    compareAll(bench, { plain, analyst: await analyst() }, { queries: [BY_ENUM] }, report),
  );
};
