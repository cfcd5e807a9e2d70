import { setTimeout } from 'node:timers/promises';
import type pg from 'pg';
import { compare, type Suite, timeQuery } from '../harness/compare.js';
import { ratings, visits } from '../harness/datasets.js';
import { atMost, megabytes, milliseconds } from '../harness/report.js';
import { withSite } from '../harness/site.js';

const QUERY = 'SELECT page, count(*) FROM visits GROUP BY 1';
const WARM_UP = 'SELECT page, count(*) FROM visits WHERE page < 100 GROUP BY 1';

/** Loose enough for groups of a hundred visits to be shown. */
const TERMS = ['PRIVACY BUDGET 100 NATS', 'pac_clip_support = 16'];

/** An analyst is shown very many groups while a bystander keeps asking for something trivial. */
export const groupsSuite: Suite = (bench, report) =>
  withSite(bench, visits(Math.ceil(100_000 * bench.scale)), async ({ plain, admin, analyst, proxy }) => {
    const bystander = (await analyst('dp_standard')).client;
    const { client } = await analyst();
    for (const term of TERMS) await admin.query(`ALTER ROLE ${client.user} SET ${term}`);
    await timeQuery(client, WARM_UP);
    await timeQuery(plain, QUERY);
    const plainTime = await timeQuery(plain, QUERY);

    const finished = new AbortController();
    const start = performance.now();
    // The direct connection shows how much of a wait is the busy machine's, or this process's own.
    const [{ rows }, wait, directWait] = await Promise.all([
      client.query({ text: QUERY, rowMode: 'array' }).finally(() => finished.abort()),
      longestWait(bystander, finished.signal),
      longestWait(plain, finished.signal),
    ]);
    const time = performance.now() - start;

    const work = `${rows.length} groups, one run`;
    report({ work, baseline: milliseconds(plainTime), proxied: milliseconds(time), ...atMost(time / plainTime, 10) });
    report({ work: 'peak resident memory', ...atMost(proxy.peakResidentBytes(), 500e6, megabytes) });
    const waits = { baseline: milliseconds(directWait), proxied: milliseconds(wait) };
    report({ work: "another client's longest wait", ...waits, ...atMost(wait, 50, milliseconds) });
  });

export const publicKeysSuite: Suite = (bench, report) =>
  withSite(bench, ratings(Math.ceil(20_000 * bench.scale)), async ({ plain, analyst }) => {
    const sql = 'SELECT name, avg(stars) FROM ratings JOIN titles ON id = title GROUP BY 1';
    const { proxied, shown } = await compare({ plain, analyst: await analyst('dp_standard') }, sql, bench.runs);
    report({ work: 'an average by every title, dp_standard', ...shown, ...atMost(proxied, 1000, milliseconds) });
  });

async function longestWait(client: pg.Client, finished: AbortSignal): Promise<number> {
  let longest = 0;
  while (!finished.aborted) {
    longest = Math.max(longest, await timeQuery(client, 'SELECT 1'));
    await setTimeout(2);
  }
  return longest;
}
