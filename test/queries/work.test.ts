import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { GUARDED_NAMES } from '../../src/rewriter/guard/operations.js';
import { COSTED_NAMES } from '../../src/rewriter/work/operations.js';
import { runOfText, timeToCompare } from '../../src/rewriter/work/runs.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Stack, startStack } from '../support/stack.js';
import { Admission } from './admission.js';
import { programOf, sourceOf, withConstants } from './compiled.js';
import { callShapes, chanceFrom } from './expressions.js';
import { fromRow, ORDINARY_TABLE, sqlOf, type Term, termMaker } from './ordinary.js';

/** The model of what a row costs, against what Postgres does. No test here reads a clock. */

const CASES = Number(process.env.PACSQL_FUZZ_CASES ?? 200);
const MAX_LENGTH = 600;

let stack: Stack;
let catalog: Catalog;
let admission: Admission;
beforeAll(async () => {
  const policy = 'ALTER TABLE ordinary ADD PRIVACY_KEY (id); ALTER TABLE ordinary SET PU';
  stack = await startStack({ setup: ORDINARY_TABLE, policy });
  catalog = await loadCatalog(stack.direct);
  admission = new Admission(stack.direct, catalog, ['ordinary']);
  await stack.direct.query(`SET jit = off; SET statement_timeout = '30s'; SET search_path = pg_catalog`);
}, 120_000);
afterAll(() => stack.close());

const testing = (expr: string, from = 'ordinary') => `SELECT count(*) FROM ${from} WHERE (${expr}) IS NULL`;
const costOf = async (expr: string, from?: string) => (await admission.of(testing(expr, from), true))?.cost;
const nest = (times: number, inner: string, outer: string) =>
  Array.from({ length: times }).reduce<string>((sql) => outer.replaceAll('?', () => sql), inner);

/** The shortest random expressions of which a claim fails. `judge` gives nothing for one that it cannot judge. */
async function fuzz(seed: string, judge: (expr: string) => Promise<{ holds: boolean; figures: string } | undefined>) {
  const dice = chanceFrom(process.env.PACSQL_RANDOM_SEED ?? seed);
  const { fresh, grow } = termMaker(callShapes(catalog), dice);
  const failures: string[] = [];
  let earlier: Term | undefined;
  for (let run = 0; run < CASES;) {
    const term: Term = earlier && dice.chance(75) ? grow(earlier) : fresh();
    const expr = sqlOf(term);
    const verdict = await judge(expr);
    if (!verdict) continue;
    run++;
    if (!verdict.holds) failures.push(`${verdict.figures}: ${expr}`);
    earlier = verdict.holds && expr.length <= MAX_LENGTH ? term : undefined;
  }
  return failures.toSorted((a, b) => a.length - b.length).slice(0, 40);
}

describe('rules', () => {
  test('every guarded name has a cost', () =>
    expect(GUARDED_NAMES.filter((name) => !COSTED_NAMES.includes(name))).toEqual([]));

  test('so has each form of it that the guard takes', async () => {
    const calls = new Set(
      callShapes(catalog).flatMap((shapes) =>
        shapes.map(({ takes, write }) => write(takes.map((type) => `${type}_0`))),
      ),
    );
    const costs = new Map<string, number>();
    for (const call of calls) {
      admission.showColumnsOf(call);
      try {
        costs.set(call, (await programOf(testing(call), catalog).stages[0]!.work.cost([])).perRow);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
    expect(costs.size).toBeGreaterThan(400);
    expect([...costs].filter(([, perRow]) => !Number.isFinite(perRow))).toEqual([]);
  });
});

describe('sizes', () => {
  /** Of the longest result's text. Undefined if the expression is refused, or fails whatever the rows. */
  async function sizesOf(expr: string) {
    const admitted = await admission.of(`SELECT count(DISTINCT (${expr})::text COLLATE "C") FROM ordinary`);
    const longest = `SELECT max(octet_length(x1)) AS real FROM (${admitted?.source}) s`;
    const result = admitted && (await stack.direct.query(longest).catch(() => undefined));
    return result && { real: Number(result.rows[0].real), modelled: admitted.cost.keptBytes };
  }

  test.each([
    `repeat('a', 9000) || date_0`,
    nest(5, fromRow(`'"'`), 'ARRAY[?]::text'),
    `7 + ${fromRow(`'1e-999'::json`)}::jsonb::numeric`,
    `upper(${fromRow(`repeat('ɐ', 500)`)})`,
    `regexp_match(text_0, '((((.*))))')`,
    `string_to_array(text_0, NULL)`,
    `text_0::numeric[]`,
    fromRow(`repeat('𝄞', 200)::varchar(200)`),
    fromRow(`repeat('a', 500)::bytea`),
    fromRow(`ARRAY['""""""""', NULL, '']`),
    `${fromRow('1e50')} / ${fromRow('1e-50')}`,
  ])('%s is no longer than modelled', async (expr) => {
    const { real, modelled } = (await sizesOf(expr))!;
    expect(real).toBeGreaterThan(0);
    expect(real).toBeLessThanOrEqual(modelled);
  });

  test(`nor is any of ${CASES} random expressions`, { timeout: 120_000 + 200 * CASES }, async () => {
    const failures = await fuzz('sizes', async (expr) => {
      const sizes = expr.includes('id >=') || /_\d/.test(expr) ? await sizesOf(expr) : undefined;
      if (!sizes?.real) return undefined;
      return { holds: sizes.real <= sizes.modelled, figures: `${sizes.real} bytes, not ${sizes.modelled}` };
    });
    expect(failures).toEqual([]);
  });

  test.each(['1_000', '0x3e8', '+1000', ' 1000'])('a count written as %j is not taken for less', async (count) => {
    admission.showColumnsOf('text_0');
    const { perRow } = await programOf(testing(`repeat(text_0, '${count}')`), catalog).stages[0]!.work.cost([]);
    expect(perRow).toBe((await costOf('repeat(text_0, 1000)'))!.perRow);
  });

  test('places written with an underscore give no scale of NaN', () => {
    admission.showColumnsOf('numeric_0');
    const { stages } = programOf(`SELECT count(DISTINCT round(numeric_0, '1_0')) FROM ordinary`, catalog);
    expect(stages[0]!.measurement.source).not.toContain('NaN');
  });
});

describe('runs of symbols', () => {
  /** The microseconds to compare the result's longest run. Undefined if the expression is refused, or fails. */
  async function timesOf(expr: string) {
    const admitted = await admission.of(`SELECT count(*) FROM ordinary WHERE (${expr})::text < text_0`);
    const printed =
      admitted && (await admission.of(`SELECT count(DISTINCT (${expr})::text COLLATE "C") FROM ordinary`));
    const result = printed && (await stack.direct.query(`SELECT x1 FROM (${printed.source}) s`).catch(() => undefined));
    const runs = result?.rows.flatMap(({ x1 }) => x1?.split(/[a-zA-Z]/) ?? []);
    return (
      runs && {
        real: runs.reduce((most, run) => Math.max(most, timeToCompare(runOfText(run))), 0),
        modelled: admitted!.cost.perDescent,
      }
    );
  }
  const isCovered = ({ real, modelled }: { real: number; modelled: number }) => real <= 2 * modelled + 2;
  const letters = fromRow(`repeat('a', 100)`);

  test.each([
    `string_to_array(${letters}, 'a')`,
    `(SELECT array_to_string(items, '😀') FROM (SELECT string_to_array(${fromRow(`repeat('a', 20)`)}, 'a') AS items) s)`,
    nest(5, fromRow(`'"'`), 'ARRAY[?]::text'),
    `concat(${fromRow(`''::text`)}::char(300))`,
  ])('that of %s is no longer than modelled', async (expr) => {
    const times = (await timesOf(expr))!;
    expect(times.real).toBeGreaterThan(2);
    expect(times).toSatisfy(isCovered);
  });

  test(`nor is that of any of ${CASES} random expressions`, { timeout: 120_000 + 400 * CASES }, async () => {
    const failures = await fuzz('runs', async (expr) => {
      // The analyst does not write stored values, so the model takes those to be ordinary.
      const times = expr.includes('id >=') && !/[a-z\d]_\d/.test(expr) ? await timesOf(expr) : undefined;
      return times && { holds: isCovered(times), figures: `${times.real} microseconds, not ${times.modelled}` };
    });
    expect(failures).toEqual([]);
  });
});

test('a format whose names are translated costs far more than another', async () => {
  const formatting = async (field: string) => (await costOf(`to_char(timestamp_0, '${field.repeat(50)}')`))!.perRow;
  expect(await formatting('TMDy')).toBeGreaterThan(10 * (await formatting('FMDy')));
});

describe('copies', () => {
  /** It is so dear that the model's total tells how many copies of it were counted. */
  const MARKED = `strpos(text_0, repeat('x', 200))`;
  const DAY = `(date_0 + ${MARKED})`;
  // SQL as long as this gets a column of its own, whose name is then short enough for a guard to repeat.
  const SPAN = `CASE WHEN ${MARKED} > 0 OR text_0 = '${'x'.repeat(1000)}' THEN interval_0 END`;
  const through = (times: number, first: string, next: string) =>
    `${nest(times, `(SELECT id, date_0, text_0, ${first} AS d FROM ordinary)`, `(SELECT id, date_0, text_0, ${next} AS d FROM ? s)`)} s`;

  test.each([
    ['d', through(3, DAY, 'CASE WHEN d = date_0::timestamp THEN date_0 END')],
    ['d', through(3, MARKED, 'CASE WHEN d BETWEEN 1 AND 2 THEN 1 END')],
    ['d', through(3, MARKED, 'CASE d WHEN 1 THEN 1 WHEN 2 THEN 2 END')],
    ['d', through(3, MARKED, '(d IN (id, id + 1))::int')],
    ['d', through(2, `${MARKED}::float8`, `date_part('second', make_time(1, 1, d))`)],
    [
      'd',
      through(1, `COALESCE(text_0, ${MARKED}::text, '${'x'.repeat(1000)}')`, `(ARRAY[d${', text_0'.repeat(9)}])[1]`),
    ],
    [`GREATEST(d, d, d)`, `ordinary, LATERAL (VALUES (${MARKED})) v(d)`],
    [`GREATEST(d, d, d)`, `(SELECT id, ${MARKED}::float8 AS d FROM ordinary GROUP BY 1, 2) s`],
    [`d`, `(SELECT id, sum(interval_0) FILTER (WHERE ${MARKED} > 0) AS d FROM ordinary GROUP BY 1) s`],
    [`d`, `(SELECT id, sum(d) AS d FROM ${through(0, SPAN, '')} GROUP BY 1) s`],
    [
      `d`,
      `(SELECT count(*) OVER (PARTITION BY id ORDER BY d RANGE '1 day' PRECEDING) AS d FROM ${through(0, SPAN, '')}) s`,
    ],
  ])('the model counts each that the plan holds, in query %#', async (expr, from) => {
    const { source, cost } = (await admission.of(testing(expr, from), true))!;
    const { rows } = await stack.direct.query(`EXPLAIN (VERBOSE, FORMAT JSON) ${source}`);
    // A node's output is shown again in each node above, so the fullest line is counted.
    const lines = JSON.stringify(rows[0]['QUERY PLAN']).split(/"(?:Output|Filter|Plans|Group Key|Sort Key|Window)"/);
    const real = Math.max(...lines.map((line) => line.split('strpos(').length - 1));
    expect(real).toBeGreaterThan(1);
    expect(Math.round(cost.perRow / (await costOf(MARKED))!.perRow)).toBeGreaterThanOrEqual(real);
  });
});

describe('patterns', () => {
  test.each(['^(xy|x|ya*b|a|aa)*$', '(?:(a)|b)*?c', '(a|aa){0,30}', '(a){0,}'])(
    '%s is refused where its match is located',
    async (pattern) => {
      await expect(stack.analyst.query(testing(`substring(text_0 FROM '${pattern}')`))).rejects.toMatchObject({
        code: '54000',
        hint: expect.stringContaining('(?:...)'),
      });
      expect(await costOf(`regexp_replace(text_0, '${pattern}' || '', '')`)).toBeUndefined();
      expect(await costOf(`text_0 ~ '${pattern}'`)).toBeDefined();
    },
  );

  test.each([String.raw`(\d+\.)+`, String.raw`^https?://(www\.)?([^/]+)`, '((?:a|b)*)', '(a){1,3}', '(a){0,1}'])(
    '%s is allowed, and dearer than without its captures',
    async (pattern) => {
      const [captured, plain] = [pattern, pattern.replace(/\((?!\?)/g, '(?:')].map(
        (each) => `regexp_match(text_0, '${each}')`,
      );
      expect((await costOf(captured!))!.perRow).toBeGreaterThan((await costOf(plain!))!.perRow);
    },
  );
});

test.each([0x301, 0x1f600])('a run of character %i is found inside a piece that is repeated', async (symbol) => {
  const comparing = (code: number) => costOf(`repeat((text_0 < repeat(chr(${code}), 100))::text, 2)`);
  expect((await comparing(symbol))!.perRow).toBeGreaterThan(10 * (await comparing(0x65))!.perRow);
});

test('each time zone is loaded once', async () => {
  const inZones = (...zones: string[]) =>
    costOf(`GREATEST(${zones.map((zone) => `timestamptz_0 AT TIME ZONE '${zone}'`).join()})`);
  const { once } = (await inZones('Asia/Tokyo', 'Asia/Tokyo'))!;
  expect(once).toBeGreaterThan(0);
  expect((await inZones('Asia/Tokyo', 'Europe/Rome'))!.once).toBe(2 * once);
});

describe('keys that were made to share a hash', () => {
  /** The hash of a bigint is that of its two halves, combined by exclusive or. */
  const [CROWDING, SPREADING] = [2 ** 32 + 1, 2 ** 32];
  const among = (count: number, step: number) =>
    `int8_0 IN (${Array.from({ length: count }, (_, n) => n * step).join()})`;

  test('are paid for in a list of constants', async () => {
    expect((await costOf(among(300, CROWDING)))!.once).toBeGreaterThan(0.01 * 300 ** 2);
    expect(
      (await costOf(among(300, CROWDING).replace('int8_0 IN (', 'int4_0 = ANY (ARRAY[').replace(/\)$/, '])')))!.once,
    ).toBeGreaterThan(0.01 * 300 ** 2);
    const asOneValue = among(300, CROWDING).replace(/IN \((.*)\)/, `= ANY ('{$1}')`);
    expect((await costOf(asOneValue))!.once).toBeGreaterThan(0.01 * 300 ** 2);
    expect((await costOf(among(300, SPREADING)))!.once).toBeLessThan(0.001 * 300 ** 2);
  });

  test.each(['int8_0 IN (SELECT g', '(int8_0, id) NOT IN (SELECT g, 1'])(
    'are hashed in the rehearsal of %s ...)',
    async (start) => {
      const sql = testing(`${start} FROM generate_series(1::int8, 9) g WHERE g > 1)`);
      admission.showColumnsOf(sql);
      const program = programOf(sql, catalog);
      const stage = program.stages[0]!;
      const { rows } = await stack.direct.query(
        `EXPLAIN (ANALYZE, VERBOSE) ${withConstants(stage.work.rehearsals[0]!, stage, program)}`,
      );
      expect(JSON.stringify(rows)).toContain('hashed SubPlan');
      expect(JSON.stringify(rows)).not.toMatch(/Function Scan[^}]*never executed/);
    },
  );
});

/** Microseconds for one row, as measured on PostgreSQL 15 or 18. */
test.each([
  [4400, `${fromRow(`repeat('a', 150) || 'b'`)} ~* '(?:(?:a*){75})*a{200}'`],
  [30, `${fromRow(`repeat('a', 60)`)} ~ '(b{0,20}a{50})'`],
  [550, `regexp_replace(${fromRow(`repeat('a', 100)`)}, 'a|a{50}b', '', 'g')`],
  [36, `${fromRow(`'2024-02-29 13:14:15.123456 +01:00'`)}::timestamptz`],
  [300, `${fromRow(`repeat('9', 100) || '.' || repeat('9', 100)`)}::numeric`],
  [160, `to_timestamp(${fromRow(`'February 23 1999 11:22:33.123 pm'`)}, 'Month DD YYYY HH12:MI:SS.MS AM')`],
  [700, `${fromRow(`('[' || repeat('1,', 3000) || '2]')::jsonb`)}::text`],
  [90, `array_remove(${fromRow(`array_fill('a'::citext, ARRAY[1000])`)}, 'b'::citext)`],
  [55, `(array_fill('1'::jsonb, ARRAY[3000]))[int4_0:int4_1]`],
  [160, `initcap(${fromRow(`repeat('中', 1000)`)})`],
  [1900, `btrim(${fromRow(`repeat('a', 1000)`)}, repeat('b', 500) || 'a')`],
  [200, `width_bucket(1 + 1e-100, ${fromRow('999999.0')}, 1 + 1e-1000, 100)`],
  [17, `(SELECT v FROM (VALUES (NULL), (make_date(${fromRow('7')}, int4_0, ${fromRow('1')}))) pair(v) LIMIT 1)`],
])('what took %d microseconds is modelled at a third of that or more: %s', async (measured, expr) => {
  expect(3 * (await costOf(expr))!.perRow).toBeGreaterThanOrEqual(measured);
});

describe('work that does not shrink with its values', () => {
  const empty = `left('', id)`;
  const more = async (expr: string, than: string, from?: string) =>
    (await costOf(expr, from))!.perRow - (await costOf(than, from))!.perRow;

  // The microseconds that PostgreSQL 15 takes, under the slowest collation.
  test.each([
    [`initcap(${empty})`, 4],
    [`${empty} ILIKE ''`, 0.9],
    [`repeat(${empty}, 1000)`, 3],
  ])('%s costs at least %d', async (expr, least) => expect(await more(expr, empty)).toBeGreaterThan(least));

  test('a join pays for the bytes that it carries, even unread', async () => {
    const carrying = async (bytes: number) =>
      costOf(
        'num_nulls(x)',
        `ordinary LEFT JOIN unnest(ARRAY[repeat('x', ${bytes})]) WITH ORDINALITY u (x, n) ON n = id`,
      );
    expect((await carrying(100_000))!.perRow).toBeGreaterThan(200);
    expect(await carrying(1_000_000)).toBeUndefined();
  });

  test('a name in an array counts for the 64 bytes that it takes', async () =>
    expect((await costOf(fromRow(`array_fill(''::name, ARRAY[10000])`)))!.perRow).toBeGreaterThan(640));
});

describe('what the planner copies', () => {
  const dear = `(repeat(id::text, 100) LIKE '%' || repeat('1', 50) || 'b')::int`;

  test('an aggregate that holds a subquery is computed once, however often a condition names it', async () => {
    const sql = `SELECT count(*) FROM (SELECT max((SELECT ${dear})) AS m FROM ordinary GROUP BY id) s
      WHERE greatest(m, m, m, m) > 0`;
    const { rows } = await stack.direct.query(`EXPLAIN (VERBOSE) ${sourceOf(sql, catalog).source}`);
    expect(rows.filter((row) => /^\s*SubPlan/.test(row['QUERY PLAN']))).toHaveLength(1);
  });

  test.for([
    `(SELECT count(*) FROM (VALUES (1), (2)) v (x) WHERE x <= id AND x = ${dear} CHAIN)`,
    `(SELECT count(*) FROM (SELECT x, ${dear} AS y FROM (VALUES (1), (2)) v (x)) s WHERE x <= id AND NOT x <> y CHAIN)`,
  ])('a value of the outer row is paid for in each equality of a chain: %s', async (subquery) => {
    const chain = Array.from({ length: 20 }, (_, n) => `AND x = greatest(x, -${n})`).join(' ');
    const [alone, chained] = [await costOf(dear), await costOf(subquery.replace('CHAIN', chain))];
    expect(chained!.perRow).toBeGreaterThan(15 * alone!.perRow);
  });

  test("the guard's search of a short but deep document is paid for", async () => {
    const nested = `CASE WHEN id > 0 THEN '${'['.repeat(30)}${']'.repeat(30)}'::jsonb END`;
    expect((await costOf(`(${nested})::text`))!.perRow).toBeGreaterThan(4);
  });

  const LONG = `'${'a'.repeat(300)}'::text`;
  test.for([
    `(SELECT ${LONG} AS a) c, towns WHERE x = length(md5(c.a)) CHAIN`,
    `(VALUES (${LONG})) c (a), towns WHERE x = length(md5(c.a)) CHAIN`,
    `towns WHERE x = length(md5((SELECT max(${LONG}) FROM towns))) CHAIN`,
    `LATERAL (SELECT DISTINCT x FROM towns WHERE x = length(md5(id || ${LONG}))) s WHERE true CHAIN`,
    `LATERAL (SELECT DISTINCT x, id || ${LONG} AS a FROM towns) s WHERE x = length(md5(md5(a) || a || a)) CHAIN`,
  ])('so is any other value that the planner takes for a constant: %#', async (rest) => {
    const chain = Array.from({ length: 40 }, (_, n) => `AND x = greatest(x, -${n})`).join(' ');
    const from = `ordinary, ${rest.replaceAll('towns', '(VALUES (1), (2)) v (x)')}`;
    const cost = async (more: string, text = LONG) =>
      (await admission.of(`SELECT count(*) FROM ${from.replace('CHAIN', more).replace(LONG, text)}`, true))!.cost!
        .perRow;
    const [alone, chained] = [
      (await cost('')) - (await cost('', "'a'")),
      (await cost(chain)) - (await cost(chain, "'a'")),
    ];
    expect(chained).toBeGreaterThan(8 * alone);
  });
});
