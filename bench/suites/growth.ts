import { interleave, type Query, type Suite, timePrivately } from '../harness/compare.js';
import { tpch } from '../harness/datasets.js';
import { atMost, megabytes, milliseconds } from '../harness/report.js';
import { type Bench, withSite } from '../harness/site.js';
import { TOTALS } from './totals.js';
import { PRIVATE_QUERIES } from './tpch.js';

const QUERIES = [...PRIVATE_QUERIES, ...TOTALS].filter(({ name }) => ['q1', 'q6', 'orders'].includes(name));

const ASPECTS = [
  { key: 'time', title: 'time', limit: 12, show: milliseconds },
  { key: 'memory', title: 'proxy memory', limit: 2, show: megabytes },
  { key: 'bytes', title: 'bytes from upstream', limit: 2, show: megabytes },
] as const;

/** Both sides go through the proxy here: the baseline has a tenth of the rows. */
export const growthSuite: Suite = async (bench, report) => {
  for (const query of QUERIES.filter(({ name }) => bench.wants(name))) {
    const small = await measure(bench, bench.scale / 10, query);
    const large = await measure(bench, bench.scale, query);
    for (const { key, title, limit, show } of ASPECTS) {
      const shown = { baseline: show(small[key]), proxied: show(large[key]) };
      report({ work: `${query.name}, 10× the rows: ${title}`, ...shown, ...atMost(large[key] / small[key], limit) });
    }
  }
};

function measure(bench: Bench, scale: number, { sql }: Query) {
  return withSite(bench, tpch(scale), async ({ proxy, analyst }) => {
    const asker = await analyst();
    const [time] = await interleave(bench.runs, [() => timePrivately(asker, sql)]);
    await asker.refill();
    const before = proxy.bytesRead();
    await asker.client.query(sql);
    return { time: time!, bytes: proxy.bytesRead() - before, memory: proxy.peakResidentBytes() };
  });
}
