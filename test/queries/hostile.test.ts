import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { arrayForm, DECIMAL, TEXT_FORMS } from '../../src/rewriter/guard/text-forms.js';
import { type Stack, startStack } from '../support/stack.js';
import { imagesOf, sourceOf } from './compiled.js';
import { NOISE_FREE, resultOf } from './oracle.js';

/** Queries that try to read one person by something other than their answer. */

const nested = (depth: number) => `(repeat('[', ${depth}) || repeat(']', ${depth}))`;

const setup = `
  CREATE TABLE people (id int PRIMARY KEY, pay int, note text, doc jsonb, raw json, sums numeric[], words tsquery);
  INSERT INTO people SELECT n, 1000 * n, 'note', '{"a": [1]}', '[1]', '{1}', 'a' FROM generate_series(1, 300) n;
  UPDATE people SET doc = ${nested(9990)}::jsonb, raw = ${nested(9990)}::json WHERE id = 41;
  UPDATE people SET doc = ('{"a": [' || repeat('1e131071, ', 9000) || '1]}')::jsonb,
    sums = array_fill(1e131071, ARRAY[9000]), note = repeat('a', 5000000) WHERE id = 42;

  DO $$ BEGIN
    CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
  EXCEPTION WHEN feature_not_supported THEN -- Some builds have no ICU.
    CREATE COLLATION caseless FROM "C";
  END $$;
  ALTER TABLE people ADD nickname text COLLATE caseless DEFAULT '1';

  CREATE TABLE texts (id int PRIMARY KEY, brief text, long text, pattern text, digits numeric, doc jsonb);
  INSERT INTO texts VALUES (1, 'a', 'a', 'a', 1, '[]'),
    (2, 'b', repeat('a', 9000000), '%' || repeat('a', 9000) || 'b', 1 + 1e-16000, ${nested(9990)}::jsonb);
  CREATE FOREIGN DATA WRAPPER elsewhere;
  CREATE SERVER elsewhere FOREIGN DATA WRAPPER elsewhere;
  CREATE TABLE prices (id int) PARTITION BY LIST (id);
  CREATE FOREIGN TABLE far_prices PARTITION OF prices FOR VALUES IN (2) SERVER elsewhere;
  CREATE VIEW price_list AS SELECT id FROM far_prices;

  CREATE TABLE visits (id int PRIMARY KEY, person int REFERENCES people ON DELETE SET NULL, place text);
  INSERT INTO visits SELECT n, n, 'park' FROM generate_series(1, 300) n;
  INSERT INTO visits SELECT 1000 + n, 7, 'clinic' FROM generate_series(1, 300) n;
  CREATE TABLE steps (visit int, place text);
  INSERT INTO steps SELECT id, place FROM visits;
  INSERT INTO steps SELECT 5000 + n, 'gone' FROM generate_series(1, 300) n;
  CREATE TABLE checkouts (at timestamptz PRIMARY KEY, person int, place text, code serial UNIQUE);
  INSERT INTO checkouts SELECT timestamptz '2024-01-01' + n * interval '1 day', NULL, 'shop' FROM generate_series(1, 300) n;
  CREATE TABLE lines (checkout timestamptz);
  INSERT INTO lines SELECT at FROM checkouts, generate_series(1, 2);
  CREATE TABLE accounts (tenant int, login int, plan text);
  INSERT INTO accounts SELECT n, NULL, 'erased' FROM generate_series(1, 300) n;
  DELETE FROM people WHERE id = 7;

  DO $$ BEGIN IF current_setting('server_version_num')::int >= 180000 THEN EXECUTE $ddl$
    CREATE TABLE products (id int PRIMARY KEY, price int, grams int, per_gram numeric(6, 1) GENERATED ALWAYS AS (price / grams));
    INSERT INTO products VALUES (1, 10, 5), (2, 10, 0);
    CREATE VIEW shelf AS SELECT id, per_gram FROM products;
    ALTER TABLE people ADD ratio int GENERATED ALWAYS AS (1000 / (pay - 60000)) $ddl$;
  END IF; END $$;
  GRANT SELECT ON texts, prices, far_prices, price_list TO pacsql_analyst`;

const policy = `
  ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU;
  ALTER TABLE accounts ADD PRIVACY_KEY (tenant, login); ALTER TABLE accounts SET PU;
  ALTER TABLE visits ADD PRIVACY_LINK (person) REFERENCES people (id);
  ALTER TABLE steps ADD PRIVACY_LINK (visit) REFERENCES visits (id);
  ALTER TABLE checkouts ADD PRIVACY_LINK (person) REFERENCES people (id) ON NULL OWN UNIT;
  ALTER TABLE lines ADD PRIVACY_LINK (checkout) REFERENCES checkouts (at)`;

let stack: Stack;
let catalog: Catalog;
beforeAll(async () => {
  stack = await startStack({ setup, policy });
  catalog = await loadCatalog(stack.direct);
  await stack.admin.query(`${NOISE_FREE}; ALTER ROLE ${stack.analystName} SET PRIVACY BUDGET 1000`);
});
afterAll(() => stack.close());

/** How a query ends when its guess about one person is right, and when it is wrong. */
async function outcomesOf(sql: string) {
  const outcomes = [];
  for (const him of ['(people.id = 60 AND pay >= 50000)', '(people.id = 60 AND pay < 50000)']) {
    const outcome = stack.admin.query(sql.replaceAll('HIM', him));
    outcomes.push(await outcome.then(() => 'answered').catch(({ code }) => code));
  }
  return outcomes;
}

/** A guard would make this NULL. */
const ONLY_UNGUARDED = `right(lpad('a' COLLATE "C", 2000), 1)`;
const PICKED = 'people JOIN texts x ON x.id = CASE WHEN HIM THEN 2 ELSE 1 END';

describe('no row makes a statement fail', () => {
  test.each([
    [`people WHERE CASE WHEN HIM THEN ${nested(9990)}::jsonb END @> ${nested(9990)}::jsonb`, '22023'],
    [`people WHERE ${nested(9990)}::jsonb <@ CASE WHEN HIM THEN ${nested(9990)}::jsonb END`, '22023'],
    [`people, (VALUES (${nested(9990)}::jsonb)) v(j) WHERE CASE WHEN HIM THEN j END @> j`, /answered|54000/],
    [`people WHERE CASE WHEN HIM THEN to_date(note, 'YYYY${'-'.repeat(19_990)}') END IS NULL`, '0A000'],
    [`${PICKED} WHERE x.doc @> x.doc`, /answered|54000/],
    [
      `(SELECT rank() OVER (PARTITION BY id ORDER BY CASE WHEN HIM THEN words END) r FROM people) s WHERE r = 1`,
      '0A000',
    ],
    [`people WHERE CASE WHEN HIM THEN note ~ coalesce(${ONLY_UNGUARDED}, '(') END`, 'answered'],
    [
      `people WHERE CASE WHEN HIM THEN to_timestamp(pay) AT TIME ZONE coalesce(${ONLY_UNGUARDED} || 'UTC+1', '?') END IS NULL`,
      /answered|22023/,
    ],
    [`people WHERE CASE WHEN HIM THEN regexp_match(note, 'a', 'x') END IS NULL`, '22023'],
    [`people WHERE string_to_array(CASE WHEN HIM THEN ' ${'0'.repeat(32)}' END, ',')::uuid[] IS NULL`, 'answered'],
    [`people WHERE string_to_array(CASE WHEN HIM THEN ' 1 , 2e1' END, ',')::float8[] IS NULL`, 'answered'],
    [`people WHERE CASE WHEN HIM THEN (nickname COLLATE "C")::int > 0 END`, 'answered'],
    [`people JOIN far_prices x ON x.id = CASE WHEN HIM THEN 2 END`, '42501'],
    [`people JOIN prices x ON x.id = CASE WHEN HIM THEN 2 END`, '42501'],
    [`people JOIN price_list x ON x.id = CASE WHEN HIM THEN 2 END`, '42501'],
  ])('%s', async (from, outcome) => {
    const [right, wrong] = await outcomesOf(`SELECT count(*) FROM ${from}`);
    expect(right).toBe(wrong);
    expect(right).toMatch(outcome);
  });

  test('a cast under a nondeterministic collation', async ({ skip }) => {
    const { rows } = await stack.direct.query(
      "SELECT collisdeterministic FROM pg_collation WHERE collname = 'caseless'",
    );
    if (rows[0].collisdeterministic) skip('this PostgreSQL has no ICU');
    const outcomes = await outcomesOf('SELECT count(*) FROM people WHERE CASE WHEN HIM THEN nickname::int > 0 END');
    expect(outcomes).toEqual(['0A000', '0A000']);
  });

  test.each([
    ['doc @> doc', 297],
    ['doc::text', 297],
    [`doc ->> 'a'`, 297],
    [`jsonb_extract_path_text(doc, 'a')`, 297],
    ['raw -> 0', 298],
    ['sums::text', 298],
    ['upper(note)', 298],
    ['length(note)', 299],
  ])('%s is NULL only for values that are too large or deep', async (expr, count) => {
    expect((await resultOf(stack.admin, `SELECT count(${expr}) FROM people`)).rows).toEqual([[count]]);
  });

  test('a series ends even where the time zone makes its step stand still', async () => {
    const client = await stack.connect(stack.adminUrl);
    await client.query(`${NOISE_FREE}; SET timezone = 'AAA12BBB-12,J100,J200'; SET statement_timeout = '15s'`);
    const series = `generate_series(CASE WHEN id = 60 THEN timestamptz '2020-03-01' END, '2020-09-01', interval '1 day') g`;
    const { rows } = await resultOf(client, `SELECT count(*), count(DISTINCT g) FROM people, ${series}`);
    expect(rows[0]![0]).toBe(rows[0]![1]);
    expect(rows[0]![0]).toBeGreaterThan(30);
  });

  test('Postgres reads every text that a guard lets through to a cast', async () => {
    const forms = Object.entries({ ...TEXT_FORMS, numeric: DECIMAL, float8: DECIMAL });
    const lists = ['int2', 'int4', 'int8', 'numeric', 'float8', 'uuid'].map((type) => [
      `${type}[]`,
      /'(.*)'/.exec(arrayForm(type)!)![1]!,
    ]);
    for (const [type, form] of [...forms, ...lists]) {
      const flat = form!
        .replaceAll('(?!0000)[0-9]', '[1-9]')
        .replace(/\[([{}])\]\+/g, '[$1]')
        .replace(/\[[{}]\]\*/g, '');
      const texts = fc.sample(fc.stringMatching(new RegExp(`^(?:${flat.replace(/^\^|\$$/g, '')})$`)), {
        seed: 1,
        numRuns: 300,
      });
      const { rows } = await stack.direct.query(`SELECT count(t::${type})::int FROM unnest($1::text[]) t`, [texts]);
      expect(rows, type).toEqual([{ count: 300 }]);
    }
  });

  test.for([
    [
      'SELECT count(per_gram), sum(per_gram) FROM people JOIN products x ON x.id = 1 + (people.id = 60)::int',
      [298, 596],
    ],
    ['SELECT count(per_gram) FROM people JOIN shelf x ON x.id = 1 + (people.id = 60)::int', [298]],
    ['SELECT count(ratio), count(*) FROM people', [298, 299]],
    ['SELECT count(*) FROM people WHERE EXISTS (SELECT FROM products WHERE per_gram = pay / 1000)', [1]],
  ] as const)('a virtual column is guarded like any expression: %s', async ([sql, row], { skip }) => {
    if (catalog.serverVersion < 180000) skip('PostgreSQL has virtual columns from version 18');
    expect((await resultOf(stack.admin, sql)).rows).toEqual([row]);
  });
});

describe('no row can be made dear', () => {
  const doubled = Array.from({ length: 20 }).reduce<string>(
    (rows) => `(SELECT id, pay, GREATEST(x, x) AS x FROM ${rows} s)`,
    '(SELECT id, pay, pay AS x FROM people)',
  );
  test.each([
    `people, generate_series(1, 20) g WHERE CASE WHEN HIM AND g > 0 THEN repeat('a', 19000) END LIKE '%' || repeat('a', 9000) || 'b'`,
    `people WHERE btrim(CASE WHEN HIM THEN repeat('é', 5000) END, repeat('è', 4999) || 'é') = ''`,
    `people WHERE regexp_replace(repeat(CASE WHEN HIM THEN 'aaaaaaaaa' END, 1000), 'a*b|a', '', 'g') = ''`,
    `people WHERE CASE WHEN HIM THEN note END ~ '(a?){255}(b?){200}'`,
    `people WHERE ln(CASE WHEN HIM THEN 2 + 1e-9000 END) > 0`,
    `people WHERE CASE WHEN HIM THEN array_fill(1, ARRAY[50000]) END && array_fill(2, ARRAY[50000])`,
    `people, unnest(ARRAY[repeat('a', 9000)]) a WHERE CASE WHEN HIM THEN a END LIKE '%' || a || 'b'`,
    String.raw`people WHERE CASE WHEN HIM THEN note ~* '[\x1-\x4000000]' ELSE true END`,
    String.raw`people WHERE CASE WHEN HIM THEN note ~* ANY (ARRAY['', '[\u0001-\uffff]{9}']) END`,
    String.raw`people WHERE CASE WHEN HIM THEN note ~ '(?x)(a?) {200}' END`,
    `people WHERE CASE WHEN HIM THEN note LIKE note AND ${Array.from({ length: 24 }, (_, n) => `note !~ 'x${n}'`).join(' AND ')} END`,
    `people WHERE CASE WHEN HIM THEN ${Array.from({ length: 25 }, (_, n) => `to_number(note, '${'9'.repeat(n + 1)}')`).join(' + ')} END > 0`,
    `people WHERE (CASE WHEN HIM THEN NULL ELSE id END, pay) NOT IN (SELECT g, g FROM generate_series(1, 5000) g)`,
    `people WHERE ((id, pay) IN (SELECT g, NULLIF(g, g) FROM generate_series(1, 5000) g)) IS NULL AND HIM`,
    `${PICKED} WHERE long < note`,
    `${PICKED} WHERE pattern LIKE pattern`,
    `${PICKED} WHERE digits * digits > 0`,
    `${doubled} people WHERE HIM AND x > 0`,
  ])('%s', async (from) => {
    const overLimit = expect.stringMatching(/^5400[01]$/);
    expect(await outcomesOf(`SELECT count(*) FROM ${from}`)).toEqual([overLimit, overLimit]);
  });

  test('a row with a NULL is kept from a hashed comparison that it could not decide', () => {
    const sql = `SELECT count(*) FILTER (WHERE (id, NULLIF(pay, 1)) IN (SELECT person, id FROM visits)) FROM people`;
    expect(sourceOf(sql, catalog).source).toMatch(/CASE WHEN .*IS NOT NULL.* THEN .* = ANY \(SELECT .*IS NOT NULL/);
  });

  test.each([
    String.raw`^[\w.+-]+@[a-z0-9-]+\.(com|org)$`,
    String.raw`(?i)\y(\d{1,3}\.){3}\d{1,3}\y`,
    String.raw`^a|^b|[]^[:alpha:]\u4e00-\u9fa5]|(?:^|,)x{,}`,
  ])('the pattern %s passes', async (pattern) => {
    expect(await outcomesOf(`SELECT count(*) FROM people WHERE note ~ '${pattern}'`)).toEqual(['answered', 'answered']);
  });

  test('short values of the same table and patterns pass', async () => {
    const sql = `SELECT count(*) FROM ${PICKED} WHERE brief LIKE '%' || 'a' AND note ~ ('^[a-z]+' || '$')`;
    expect(await outcomesOf(sql)).toEqual(['answered', 'answered']);
  });
});

test.each([
  [`ARRAY[1.01::float8]`, `ARRAY[1::float8]`],
  [`interval '1 day -1 hour'`, `interval '23 hours'`],
  [`1.0`, `1.00`],
  [`tstzrange('2024-02-01', NULL)`, `tstzrange('2024-01-02', NULL)`],
])('a tie between %s and %s is broken alike under any setting and row order', async (a, b) => {
  const first = (
    values: string,
  ) => `SELECT count(DISTINCT v IS NULL), sum(n) FILTER (WHERE pg_catalog.concat(n) = '1') FROM (
    SELECT v, row_number() OVER (PARTITION BY id) AS n FROM people, (VALUES ${values}) c(v) WHERE id < 9) s`;
  const picked = async (values: string, settings: string) => {
    const { source } = sourceOf(first(values), catalog);
    const window = /\(SELECT .* OVER .*\) t\d+$/.exec(source);
    expect(window).not.toBeNull();
    await stack.direct.query(`BEGIN; ${settings}`);
    return imagesOf(stack.direct, `SELECT * FROM ${window![0]}`).finally(() => stack.direct.query('ROLLBACK'));
  };
  const odd = `SET LOCAL extra_float_digits = -15; SET LOCAL DateStyle = 'SQL, DMY'; SET LOCAL IntervalStyle = iso_8601`;
  const expected = await picked(`(${a}), (${b})`, '');
  expect(await picked(`(${a}), (${b})`, odd)).toEqual(expected);
  expect(await picked(`(${b}), (${a})`, odd)).toEqual(expected);
});

describe('equal values that are spelled apart', () => {
  const ORDINARY = [
    [`interval '137 years 00:00:00.000007'`, `interval '49320 days 00:00:00.000007'`],
    [`interval '1 mon -1 hour'`, `interval '719 hours'`],
    [`interval '-900 years 0.000001 sec'`, `interval '-7775999:59:59.999999'`],
    [`1.0`, `1.00`],
    [`float8 '0'`, `float8 '-0'`],
    [`bpchar 'a'`, `bpchar 'a '`],
  ];
  const rowsOf = (values: string) => `SELECT id, v, B'1' FROM people, (VALUES ${values}) c(v) WHERE id < 9`;

  test.each([...ORDINARY, [`interval '0'`, `interval '1000 years -360000 days'`]])(
    'whether %s or %s comes first does not change what INTERSECT or EXCEPT keeps',
    async (a, b) => {
      for (const operator of ['INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL']) {
        const other = `${rowsOf(`(${a})`)} AND id > 4`;
        const kept = (values: string) => {
          const sql = `SELECT count(*) FROM (${rowsOf(values)} ${operator} ${other}) s GROUP BY v`;
          return imagesOf(stack.direct, sourceOf(sql, catalog).source);
        };
        const expected = await kept(`(${a}), (${b})`);
        expect(expected).not.toEqual([]);
        expect(await kept(`(${b}), (${a})`)).toEqual(expected);
      }
    },
  );

  test.each(ORDINARY)('%s and %s make one group', async (a, b) => {
    const sql = `SELECT count(*)::int, v = ${a} FROM people, (VALUES (${a}), (${b})) c(v) GROUP BY v`;
    expect((await resultOf(stack.admin, sql)).rows).toEqual((await resultOf(stack.direct, sql)).rows);
  });
});

describe('rows with no owner', () => {
  const placesIn = async (table: string, key = 'place') =>
    (await resultOf(stack.analyst, `SELECT ${key} FROM ${table} GROUP BY 1`)).rows.flat();
  const unitsIn = async (table: string) => {
    const { source, unit } = sourceOf(`SELECT count(*) FROM ${table}`, catalog);
    const columns = unit.columns.map(({ column }) => column).join();
    return imagesOf(stack.direct, `SELECT DISTINCT ${columns} FROM (${source}) s`);
  };

  test.each(['visits', 'steps', '(SELECT place FROM visits UNION ALL SELECT place FROM steps) s'])(
    'an erased person does not become a crowd in %s',
    async (table) => expect(await placesIn(table)).toEqual(['park']),
  );

  test('they stay one unit where an arm of a union groups them', async () => {
    const grouped = 'SELECT place FROM visits WHERE person IS NULL GROUP BY id, person, place';
    expect(await unitsIn(`(SELECT place FROM visits WHERE person IS NULL UNION ALL ${grouped}) s`)).toHaveLength(1);
  });

  test('a guest is one unit, by whichever key an arm of a union finds them', async () =>
    expect(
      await unitsIn('(SELECT place FROM checkouts UNION ALL SELECT place FROM checkouts GROUP BY code, place) s'),
    ).toHaveLength(300));

  test('keys that are partly NULL are one unit', async () => expect(await unitsIn('accounts')).toHaveLength(1));

  test('ON NULL OWN UNIT makes each a unit, with its own rows, whatever the settings', async () => {
    expect(await placesIn('checkouts')).toEqual(['shop']);
    const units = await unitsIn('checkouts');
    expect(units).toHaveLength(300);
    await stack.direct.query(`SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'`);
    expect(await unitsIn('lines').finally(() => stack.direct.query('RESET ALL'))).toEqual(units);
  });
});
