import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { isNumber, isText, isType } from '../../src/rewriter/plan/types.js';
import type { RowPrinter } from '../../src/rewriter/print/expressions.js';
import { Cells } from '../../src/rewriter/stages/cells.js';
import { type Stack, startStack } from '../support/stack.js';
import { Admission } from './admission.js';
import { callShapes, chanceFrom, formShape, nested, tableSql, TYPES, valuesOf, WORDS } from './expressions.js';

/**
 * Builds expressions from every allowed function, operator, cast and form, each on top of earlier ones, and runs
 * them over hostile rows. A case is an expression that the proxy would run. None may fail unless it fails on no rows,
 * nor have a value that its guard rules out, since the next operation's guard would rely on that.
 */

const CASES = Number(process.env.PACSQL_FUZZ_CASES ?? 400);
const dice = chanceFrom(process.env.PACSQL_RANDOM_SEED ?? 'pacsql');
const { pick, chance, under } = dice;

const BATCH = 25;
const ROWS = 40;
const MAX_LENGTH = 400;
const TIMED_OUT = '57014';

/** Each is in one row, which only some batches read. */
const HUGE: Record<string, string[]> = {
  text: [`repeat('ab', 524288)`, `repeat('ab', 524289)`],
  jsonb: [`'[' || repeat('1e131071,', 9000) || '1]'`, `'{"a": [' || repeat('"ab",', 20000) || '1]}'`],
  json: [`'[' || repeat('{},', 300000) || '1]'`, nested(14_000)],
  _numeric: [`array_fill(1e131071, ARRAY[9000])`, `array_fill(1, ARRAY[200000])`],
  _text: [`array_fill('ab'::text, ARRAY[100000])`, `ARRAY[repeat('"', 2000000)]`],
};

let stack: Stack;
let catalog: Catalog;
beforeAll(async () => {
  const huge = Object.entries(HUGE).flatMap(([type, values]) =>
    values.map((value, n) => `UPDATE hostile SET ${type}_0 = (${value})::${type} WHERE id = ${ROWS + n}`),
  );
  const setup = [
    'CREATE EXTENSION citext',
    tableSql('hostile', ROWS + 2, ['id', 'hashint4(id) & 1023', 'hashint4(-id) & 1023']),
    tableSql('open', ROWS, ['hashint4(id + 99) & 1023', 'id % 4']).replaceAll(/ AS (\w+_\d)/g, ' AS open$1'),
    ...huge,
  ].join(';');
  stack = await startStack({ setup, policy: 'ALTER TABLE hostile ADD PRIVACY_KEY (id); ALTER TABLE hostile SET PU' });
  catalog = await loadCatalog(stack.direct);
  await stack.direct.query(`SET jit = off; SET statement_timeout = '30s'; SET search_path = pg_catalog`);
}, 120_000);
afterAll(() => stack.close());

const placed = vi.spyOn(Cells.prototype, 'place');

/** True of every x1, if what was claimed of the argument of the last aggregate holds. */
function claimOnResult(): string {
  const expr = placed.mock.lastCall![0].call.args[0]!;
  const value = (placed.mock.contexts.at(-1) as { row: RowPrinter }).row.value(expr);
  if (isText(expr.type)) return `octet_length(x1::text) <= '${value.max}'::float8`;
  if (!isNumber(expr.type)) return 'true';
  const isSmall = `abs(x1::${isType(expr.type, 'float4', 'float8') ? 'float8' : 'numeric'}) <= '${value.max * (1 + 1e-15)}'`;
  const isRound =
    isType(expr.type, 'numeric') && value.scale !== undefined ? `min_scale(x1) <= ${value.scale}` : 'true';
  return `CASE WHEN x1::text IN ('NaN', 'Infinity', '-Infinity') THEN ${!value.finite} ELSE ${isSmall} AND ${isRound} END`;
}

interface Case {
  readonly source: string;
  readonly claim: string;
}

function failureOf(cases: readonly Case[], rows: number) {
  const counts = cases.map(
    ({ source, claim }) => `(SELECT count(x1) + count(CASE WHEN NOT (${claim}) THEN ('false claim at ' || u1)::int END)
      FROM (SELECT * FROM (${source}) s WHERE u1 < ${rows} OFFSET 0) s)`,
  );
  return stack.direct.query(`SELECT ${counts.join()}`).then(
    () => undefined,
    (error) => error as { code: string; message: string },
  );
}

test(`none of ${CASES} random expressions fails because of a row`, { timeout: 120_000 + 200 * CASES }, async () => {
  const calls = callShapes(catalog);
  const admission = new Admission(stack.direct, catalog, ['hostile', 'open']);
  const made = new Map<string, string[]>();
  const argument = (type: string, mustVary: boolean): string => {
    const earlier = made.get(type);
    if (earlier && chance(45)) return pick(earlier);
    if (mustVary || chance(45)) return chance(75) ? `${type}_${under(3)}` : `open${type}_${under(2)}`;
    return `(${pick(type === 'text' && chance(65) ? WORDS : valuesOf(type))})::${type}`;
  };

  const seen = { run: 0, refused: 0, slow: 0, failsOnNoRows: 0 };
  const failures: string[] = [];
  while (seen.run < CASES) {
    const batch = new Map<string, Case>();
    while (batch.size < BATCH) {
      const { takes, gives, write } = chance(30) ? formShape(dice) : pick(pick(calls));
      const varying = under(takes.length);
      const expr = write(takes.map((type, position) => argument(type, position === varying)));
      const join = expr.includes('open') ? 'LEFT JOIN open ON open.id = hostile.id' : '';
      placed.mockClear();
      const { source } = (await admission.of(`SELECT count(${expr}) FROM hostile ${join}`)) ?? {};
      seen.refused += Number(!source);
      if (!source?.includes(' AS x1')) continue;
      const bare = source.replace(/NULLIF\(num_nonnulls\((.*)\), 0\) AS x1/s, '$1 AS x1');
      batch.set(expr, { source: bare, claim: claimOnResult() });
      if (expr.length <= MAX_LENGTH && TYPES.includes(gives))
        made.set(gives, [...(made.get(gives) ?? []).slice(-200), `${expr}::${gives}`]);
    }
    const rows = chance(5) ? ROWS + 2 : ROWS;
    for (const [expr, each] of (await failureOf([...batch.values()], rows)) ? batch : []) {
      const failure = await failureOf([each], rows);
      if (failure?.code === TIMED_OUT) seen.slow++;
      else if (failure && (await failureOf([each], 0))) seen.failsOnNoRows++;
      else if (failure) failures.push(`${failure.message}: ${expr}`);
    }
    seen.run += BATCH;
  }
  if (process.env.PACSQL_FUZZ_CASES) console.info(seen, failures.toSorted((a, b) => a.length - b.length).slice(0, 40));
  expect(failures.length, failures[0]).toBe(0);
  expect(seen.failsOnNoRows).toBeLessThan(0.02 * CASES);
});
