import { readdirSync, readFileSync } from 'node:fs';
import type pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectSameResult, resultOf, startTown } from './oracle.js';

/**
 * Each file in cases/ is one query on the town fixture, then what it must do:
 *   (nothing)              equal plain Postgres with noise and guards off
 *   -- same as: SQL        equal that query's result on plain Postgres, with noise and guards off
 *   -- analyst sees: JSON  give these rows at default settings
 *   -- error CODE: TEXT    be refused with this SQLSTATE and a message that holds the text
 *                          (`-- hint: TEXT` and `-- at: SQL` then give its hint and position)
 *   -- with guards: WHY    differ from that result where the guards are on, even with no noise
 * and, if it has parameters, `-- values: JSON`. A query that is not refused must also run at default settings.
 */
const folder = new URL('cases/', import.meta.url);
let town: Awaited<ReturnType<typeof startTown>>;
/** Each also goes the way of an analyst's query, but with no noise and nothing hidden. */
let guarded: pg.Client;
/** Order statistics come from a grid. */
const NEEDS_GUARDS_OFF = /\b(min|max|percentile_\w+|ntile|percent_rank|cume_dist)\(/i;
beforeAll(async () => {
  town = await startTown();
  await town.admin.query(`ALTER ROLE ${town.analystName} SET privacy_seed = 'cases'`);
  await town.analyst.query('SET privacy_answer_ttl = 0');
  guarded = await town.connect(town.adminUrl);
  await guarded.query('SET pac_mi = 0; SET pac_clip_support = 1');
});
afterAll(() => town.close());

test.each(readdirSync(folder))('%s', async (file) => {
  const text = readFileSync(new URL(file, folder), 'utf8');
  const directive = (name: string) => new RegExp(`^-- ${name}: (.*)$`, 'm').exec(text)?.[1];
  const values = JSON.parse(directive('values') ?? 'null') ?? undefined;
  const [, code, message] = /^-- error (\w+): (.*)$/m.exec(text) ?? [];
  if (code) {
    const error = await town.analyst.query(text, values).then(
      () => undefined,
      (thrown) => thrown,
    );
    expect({ code: error?.code, message: error?.message }).toEqual({
      code,
      message: expect.stringContaining(message!),
    });
    if (directive('hint')) expect(error.hint).toContain(directive('hint'));
    if (directive('at')) expect(Number(error.position)).toBe(text.indexOf(directive('at')!) + 1);
    return;
  }
  const noised = await resultOf(town.analyst, text, values);
  const seen = directive('analyst sees');
  if (seen) return expect(noised.rows).toEqual(JSON.parse(seen));
  const expected = await resultOf(town.direct, directive('same as') ?? text, values);
  const ordered = /\bORDER BY [^()]*$/.test(text);
  expectSameResult(await resultOf(town.exact, text, values), expected, { ordered });
  expect(noised.columns).toEqual(expected.columns);
  if (!NEEDS_GUARDS_OFF.test(text) && !directive('with guards'))
    expectSameResult(await resultOf(guarded, text, values), expected, { ordered, tolerance: 1e-4 });
});
