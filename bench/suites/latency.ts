import { compare, type Suite } from '../harness/compare.js';
import { members } from '../harness/datasets.js';
import { atMost, milliseconds } from '../harness/report.js';
import { withSite } from '../harness/site.js';

export const latencySuite: Suite = (bench, report) =>
  withSite(bench, members(1000), async ({ plain, admin, analyst: analystIn }) => {
    const analyst = await analystIn();
    const sql = 'SELECT plan, count(*), sum(spent) FROM members GROUP BY 1';
    const padded = await compare({ plain, analyst }, sql, 200 * bench.runs);
    report({ work: 'time added on 1,000 rows', ...padded.shown, figure: milliseconds(padded.added) });
    await admin.query(`ALTER ROLE ${analyst.client.user} SET privacy_timing = off`);
    const { added, shown } = await compare({ plain, analyst }, sql, 200 * bench.runs);
    report({ work: 'the same, without padding', ...shown, ...atMost(added, 3, milliseconds) });
  });
