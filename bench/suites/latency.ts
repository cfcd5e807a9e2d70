import { compare, type Suite } from '../harness/compare.js';
import { members } from '../harness/datasets.js';
import { atMost, milliseconds } from '../harness/report.js';
import { withSite } from '../harness/site.js';

export const latencySuite: Suite = (bench, report) =>
  withSite(bench, members(1000), async ({ plain, analyst }) => {
    const sql = 'SELECT plan, count(*), sum(spent) FROM members GROUP BY 1';
    const { added, shown } = await compare({ plain, analyst: await analyst() }, sql, 200 * bench.runs);
    report({ work: 'time added on 1,000 rows', ...shown, ...atMost(added, 3, milliseconds) });
  });
