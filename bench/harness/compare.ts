import type pg from 'pg';
import { atMost, failure, type Line, meanRatio, median, milliseconds, times } from './report.js';
import type { Analyst, Bench } from './site.js';

export type Suite = (bench: Bench, report: (line: Line) => void) => Promise<void>;

export interface Query {
  readonly name: string;
  readonly sql: string;
  /** The largest ratio that meets the target. */
  readonly limit?: number;
}

export interface Rivals {
  readonly plain: pg.Client;
  readonly analyst: Analyst;
}

export async function timeQuery(client: pg.Client, sql: string): Promise<number> {
  const start = performance.now();
  await client.query({ text: sql, rowMode: 'array' });
  return performance.now() - start;
}

export async function timePrivately(analyst: Analyst, sql: string): Promise<number> {
  await analyst.refill();
  return timeQuery(analyst.client, sql);
}

/** Runs each task once to warm up, then `runs` times in turn, and gives the median of each one's results. */
export async function interleave(runs: number, tasks: readonly (() => Promise<number>)[]): Promise<number[]> {
  const results = tasks.map((): number[] => []);
  for (let run = 0; run <= runs; run++) {
    for (const [index, task] of tasks.entries()) results[index]!.push(await task());
  }
  return results.map((values) => median(values.slice(1)));
}

export async function compare({ plain, analyst }: Rivals, sql: string, runs: number) {
  const medians = await interleave(runs, [() => timeQuery(plain, sql), () => timePrivately(analyst, sql)]);
  const [before, after] = medians as [number, number];
  const shown = { baseline: milliseconds(before), proxied: milliseconds(after) };
  return { ratio: after / before, added: after - before, proxied: after, shown };
}

/** Reports each wanted query's ratio, and their mean. The mean is held to its target only if every query is in it. */
export async function compareAll(
  bench: Bench,
  rivals: Rivals,
  { queries, meanLimit }: { readonly queries: readonly Query[]; readonly meanLimit?: number },
  report: (line: Line) => void,
): Promise<void> {
  const ratios: number[] = [];
  for (const { name, sql, limit } of queries.filter((query) => bench.wants(query.name))) {
    try {
      const { ratio, shown } = await compare(rivals, sql, bench.runs);
      ratios.push(ratio);
      report({ work: name, ...shown, ...(limit ? atMost(ratio, limit) : { figure: times(ratio) }) });
    } catch (error) {
      report(failure(name, error));
    }
  }
  if (meanLimit === undefined || ratios.length < 2) return;
  const mean = meanRatio(ratios);
  const outcome = ratios.length === queries.length ? atMost(mean, meanLimit) : { figure: times(mean) };
  report({ work: `geometric mean of ${ratios.length}`, ...outcome });
}
