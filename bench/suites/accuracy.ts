import type pg from 'pg';
import { SqlState } from '../../src/sql/refusal.js';
import { type Row, rowsOf } from '../harness/answers.js';
import type { Suite } from '../harness/compare.js';
import { tpch } from '../harness/datasets.js';
import { failure, median, percent } from '../harness/report.js';
import { withSite } from '../harness/site.js';
import { PRIVATE_QUERIES } from './tpch.js';

/** How many leading columns name a query's group. The rest are its cells. */
const KEY_COLUMNS: Readonly<Record<string, number>> = {
  ...{ q1: 2, q4: 1, q5: 1, q6: 0, q7: 3, q8: 1, q9: 2, q12: 1 },
  ...{ q13: 1, q14: 0, q15: 4, q17: 0, q19: 0, q20: 2, q21: 1, q22: 1 },
};

/** A query whose inner groups are all withheld gets an error, which counts as showing nothing. */
function unlessWithheld(error: pg.DatabaseError): Row[] {
  if (error.code === SqlState.insufficientPrivilege && error.message.includes('was withheld')) return [];
  throw error;
}

export const accuracySuite: Suite = (bench, report) =>
  withSite(bench, tpch(bench.scale), async ({ plain, admin, analyst }) => {
    const queries = [];
    for (const { name, sql } of PRIVATE_QUERIES.filter((query) => bench.wants(query.name))) {
      queries.push({ name, sql, exact: await rowsOf(plain, sql) });
    }
    for (const mode of ['pac', 'dp_standard'] as const) {
      const { client, refill } = await analyst(mode);
      await admin.query(`ALTER ROLE ${client.user} SET privacy_timing = off`);
      // The median of a few draws is rough, so the standard error that the notice gives is shown too.
      const stated: number[] = [];
      client.on('notice', ({ message = '' }) => {
        const [, figure] = /typical error of (.+?)%/.exec(message) ?? [];
        if (figure) stated.push(Number(figure) / 100);
      });
      for (const { name, sql, exact } of queries) {
        const work = `${name}, ${mode}`;
        try {
          const answers: Row[][] = [];
          stated.length = 0;
          for (let run = 0; run < bench.runs; run++) {
            await refill();
            answers.push(await rowsOf(client, sql).catch(unlessWithheld));
          }
          const { groupsShown, cellsShown, error } = score(exact, answers, KEY_COLUMNS[name]!);
          const cells = cellsShown === undefined ? '' : `, ${percent(cellsShown)} of their cells`;
          const typical = stated.length > 0 ? `, stated standard error ${percent(median(stated))}` : '';
          report({
            work,
            baseline: `${exact.length} groups`,
            proxied: `${percent(groupsShown)} shown${cells}`,
            figure: error === undefined ? 'no cell shown' : `median error ${percent(error)}${typical}`,
          });
        } catch (error) {
          const refused = (error as pg.DatabaseError).code === '0A000';
          report(refused ? { work, figure: `refused: ${(error as Error).message}` } : failure(work, error));
        }
      }
    }
  });

/** Pools all cells of all answers. `error` is the median relative error of those shown. */
export function score(exact: readonly Row[], answers: readonly (readonly Row[])[], keyColumns: number) {
  const keyOf = (row: Row): string => JSON.stringify(row.slice(0, keyColumns));
  const truths = new Map(exact.map((row) => [keyOf(row), row]));
  const shown = answers.flat().filter((row) => truths.has(keyOf(row)));
  const cells = shown.flatMap((row) =>
    row.map((value, column) => ({ value, truth: Number(truths.get(keyOf(row))![column]) })).slice(keyColumns),
  );
  const present = cells.filter(({ value }) => value !== null);
  const errors = present
    .filter(({ truth }) => truth !== 0)
    .map(({ value, truth }) => Math.abs(Number(value) / truth - 1));
  return {
    groupsShown: shown.length / (exact.length * answers.length),
    cellsShown: cells.length > 0 ? present.length / cells.length : undefined,
    error: errors.length > 0 ? median(errors) : undefined,
  };
}
