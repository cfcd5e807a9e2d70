import { afterAll, beforeAll, beforeEach, describe, expect, inject, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import { constantsSql } from '../../src/rewriter/guard/constants.js';
import { DEFAULT_COLLATION } from '../../src/rewriter/plan/build.js';
import { regexCost } from '../../src/rewriter/work/regex.js';
import { withClient } from '../../src/scratch/connect.js';
import { fromNumber } from '../../src/rewriter/stages/inputs.js';
import { type Stack, startStack } from '../support/stack.js';
import { programOf } from './compiled.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

/** The guards go by the collation that the plan gives a value, so PostgreSQL must give it the same. */

const hasIcu = await withClient(inject('serverUrl'), (server) =>
  server.query(`SELECT FROM pg_collation WHERE collname = 'und-x-icu'`).then(({ rowCount }) => rowCount === 1),
);
beforeEach(({ skip }) => skip(!hasIcu, 'this build of PostgreSQL has no ICU'));

let stack: Stack;
let hasVirtualColumns: boolean;
beforeAll(async () => {
  if (!hasIcu) return;
  stack = await startStack({
    async setup(client) {
      await client.query(`CREATE EXTENSION citext VERSION '1.4';
        CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE people (id text PRIMARY KEY, city text COLLATE caseless, code text COLLATE "C",
          tag text COLLATE "POSIX", word text COLLATE "und-x-icu", letter text, handle citext);
        INSERT INTO people SELECT n, CASE n WHEN 1 THEN 'PaRiS' ELSE 'paris' END, 'a', 'b', 'b',
          (ARRAY['a', 'B', 'C'])[1 + n % 3], (ARRAY['x', 'X', 'y'])[1 + n % 3] FROM generate_series(1, 600) n;
        CREATE TABLE calls AS SELECT id COLLATE "C", handle FROM people;
        CREATE TABLE texts AS SELECT id COLLATE "POSIX" FROM people`);
      const { rows } = await client.query(`SELECT current_setting('server_version_num')::int >= 180000 AS has`);
      hasVirtualColumns = rows[0].has;
      if (hasVirtualColumns) {
        await client.query(`ALTER TABLE people ADD town text GENERATED ALWAYS AS (city) VIRTUAL,
          ADD copy text GENERATED ALWAYS AS (code) VIRTUAL`);
      }
    },
    policy: `ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ALTER TABLE calls ADD PRIVACY_LINK (id) REFERENCES people;
      ALTER TABLE texts ADD PRIVACY_LINK (id) REFERENCES people; ${NOISE_FREE}`,
  });
});
afterAll(() => stack?.close());

test('COLLATE in a subquery overrides nothing outside it', async () => {
  const sql = 'SELECT count(*) FROM (SELECT letter COLLATE "default" AS plain, word FROM people) p WHERE plain < word';
  expectSameResult(await resultOf(stack.admin, sql), await resultOf(stack.direct, sql), { ordered: true });
});

test("a virtual column has its declared collation, so one person's spelling cannot stand for a group", async ({
  skip,
}) => {
  if (!hasVirtualColumns) skip('PostgreSQL has virtual columns from version 18');
  expect((await stack.analyst.query('SELECT DISTINCT town FROM people')).rows).toEqual([{ town: 'paris' }]);
  expect((await stack.admin.query('SELECT count(*)::int FROM people WHERE copy < tag')).rows).toEqual([{ count: 600 }]);
});

test('a union of links in two collations is refused, whoever is in it', () =>
  expect(
    stack.analyst.query(`SELECT count(*) FROM (SELECT FROM calls WHERE id = '42' UNION ALL SELECT FROM texts) u`),
  ).rejects.toMatchObject({ message: expect.stringContaining('a mix of two collations') }));

test.for([
  'SELECT count(*) FROM (SELECT row_number() OVER (PARTITION BY id, handle) AS r FROM people) p WHERE r = 1',
  'SELECT handle, count(*) FROM calls GROUP BY 1',
])('a citext with no seeded hash makes no row fail: %s', async (sql) => {
  const { client } = await stack.addAnalyst();
  await client.query("SET privacy_mode = 'dp_standard'; SET dp_epsilon = 1; SET dp_max_groups_contributed = 1");
  expect((await client.query(sql)).rows).not.toEqual([]);
});

test('a key of an old citext, which has no seeded hash, still names units', async () => {
  await stack.admin.query(`CREATE TABLE members AS SELECT (prefix || n)::citext AS name
      FROM generate_series(1, 600) n, unnest('{m,M}'::text[]) prefix;
    ALTER TABLE members ADD PRIVACY_KEY (name), SET PU`);
  const [{ count }] = (await stack.analyst.query('SELECT count(*) FROM members')).rows;
  expect(count).toMatch(/^\d+$/);
});

test('a collation whose locale is missing fails whether or not a row needs it', async () => {
  await stack.direct.query(`CREATE COLLATION gone (locale = 'POSIX');
    UPDATE pg_collation SET collcollate = 'xx_XX.utf8', collctype = 'xx_XX.utf8' WHERE collname = 'gone'`);
  const { client } = await stack.addAnalyst();
  await expect(
    client.query(
      `SELECT count(*) FROM members WHERE CASE WHEN name::text = '' THEN lower(name::text COLLATE gone) = '' END`,
    ),
  ).rejects.toThrow('could not create locale');
});

test('ANY and ALL look through an array of a domain', async () => {
  await stack.admin.query(`CREATE DOMAIN mark AS numeric(3, 1); CREATE DOMAIN label AS text COLLATE "und-x-icu";
    CREATE TABLE pupils AS SELECT n, ARRAY[n % 3, 7]::mark[] AS marks, '{B}'::label[] AS labels
      FROM generate_series(1, 600) n;
    ALTER TABLE pupils ADD PRIVACY_KEY (n), SET PU`);
  const sql = `SELECT count(*) FROM pupils WHERE 1 = ANY (marks) AND 'a' <> ALL (labels)`;
  expectSameResult(await resultOf(stack.admin, sql), await resultOf(stack.direct, sql));
});

test.for([
  'people WHERE concat(letter::name) > tag',
  'people WHERE (ARRAY[letter::name])[1] > tag',
  'people WHERE ARRAY[letter::name]::text > tag',
  'people WHERE letter::name < word',
  'people WHERE handle::name::text < tag',
  `people, LATERAL CAST(tag AS name) x WHERE x::varchar < 'a'`,
  `people WHERE word::name ~ 'a'`,
  `people, unnest(ARRAY[('a' COLLATE "POSIX")::name]) a (x) WHERE x < tag`,
  'people, (SELECT letter::name COLLATE "default" AS x FROM people GROUP BY 1) a WHERE x < tag',
  `people WHERE lower('B')::name > letter`,
  `pupils WHERE (labels COLLATE "POSIX")::text[] > '{a}'`,
])('a value whose guard would bring in the collation of its type is refused: %s', (rest) =>
  expect(stack.analyst.query(`SELECT count(*) FROM ${rest}`)).rejects.toThrow('in another collation than'),
);

test.for(['sum(1::money) FROM people', 'count(price::text) FROM sales', 'count(prices::text) FROM sales'])(
  'the symbols of lc_monetary are loaded before any row is read: %s',
  async (rest) => {
    await stack.admin.query(`DROP TABLE IF EXISTS sales; CREATE TABLE sales (id int, price money, prices money[]);
      ALTER TABLE sales ADD PRIVACY_KEY (id), SET PU`);
    const { constants } = programOf(`SELECT ${rest}`, await loadCatalog(stack.direct));
    expect(constantsSql(constants)).toContain('0::pg_catalog.money');
  },
);

test.for(['money', 'int2', 'int8', 'float4', 'date', 'timestamptz', 'time', 'interval'])(
  'any released number becomes a value of %s',
  async (name) => {
    const { types } = await loadCatalog(stack.direct);
    const type = [...types.values()].find((one) => one.schema === 'pg_catalog' && one.name === name)!;
    const { rows } = await stack.direct.query(`SELECT count(DISTINCT ${fromNumber('cell', type, {}).sql})::int
      FROM unnest('{-1e300,-1e299,1e299,1e300}'::float8[]) cell`);
    expect(rows).toEqual([{ count: 2 }]);
  },
);

test('a long citext in an array is NULL, as a long text is', () => {
  const sql = 'SELECT count(*) FROM members WHERE cardinality(ARRAY[name]) = 1';
  return expect(stack.analyst.query(`EXPLAIN ${sql}`).then(({ rows }) => JSON.stringify(rows))).resolves.toContain(
    '<= 10000',
  );
});

describe('regular expressions', () => {
  const CLASSES = 'alpha alnum digit lower upper space punct graph print word'.replace(/(\w+) ?/g, '[[:$1:]]');
  const ICU = 'COLLATE "und-x-icu"';

  test.for([
    `(letter ${ICU}) ~ '?'`,
    `word !~* '?'`,
    `word ~ ANY (ARRAY['', '?'])`,
    `word ~ ALL (ARRAY['x', '?'])`,
    `word SIMILAR TO '?'`,
    `substring(word FROM '?') = ''`,
    `regexp_replace(word, '?', '', 'gi') = ''`,
  ])('it is tried, warmed up and run under one collation: %s', async (condition) => {
    // A pattern that only this collation cannot compile would take many seconds to fail.
    const sql = `SELECT count(*) FROM people WHERE ${condition.replace('?', 'a')}`;
    const { constants, stages } = programOf(sql, await loadCatalog(stack.direct));
    const { work, measurement } = stages[0]!;
    const pinned = /COLLATE \S*"und-x-icu"/;
    expect(constants.find((each) => each.sql.includes("''::") && pinned.test(each.sql))).toBeDefined();
    expect(work.questions.find((question) => question.includes('VALUES'))).toMatch(pinned);
    expect(measurement.source).toMatch(pinned);
  });

  test.for([`~ ANY (ARRAY['', '('])`, `~* ALL (ARRAY['x', '('])`])('all of a list is tried: %s', async (test) => {
    const { constants } = programOf(`SELECT count(*) FROM people WHERE word ${test}`, await loadCatalog(stack.direct));
    await expect(stack.direct.query(constantsSql(constants))).rejects.toMatchObject({ code: '2201B' });
  });

  test.for([
    `accent ~* 'É'`,
    `(accent ${ICU}) ~* 'É'`,
    `accent ~* ('É' ${ICU})`,
    `(accent || word) ~* ANY (ARRAY['x', 'É'])`,
    `(accent COLLATE "default" || word) ~* 'É'`,
    `regexp_replace(accent || word, 'É', '', 'i') = 'b'`,
    `regexp_replace(letter, 'x', '') < word`,
    `regexp_replace(letter, 'x', '') < (word ${ICU})`,
    `(regexp_match(letter, '.'))[1] < word`,
    `substring(letter COLLATE "default" FROM '.') < word`,
    `(letter COLLATE "default") < 'b'::name::text`,
  ])('%s is as in PostgreSQL', async (condition) => {
    const sql = `SELECT count(*) FROM (SELECT *, 'é' || left(letter, 0) AS accent FROM people) p WHERE ${condition}`;
    expectSameResult(await resultOf(stack.admin, sql), await resultOf(stack.direct, sql));
  });

  test('colours multiply the cost of compiling', () => {
    const limit = 250_000;
    for (const rest of ['(?:[^a]?){30}', '[^a]{200}', String.raw`\y[^a]?\y`])
      expect(regexCost(CLASSES + rest).compile).toBeGreaterThan(limit);
    for (const ordinary of [
      String.raw`^[\w.+-]+@[\w-]+\.\w{2,}$`,
      String.raw`\y\d{1,5}\s+\w{1,30}\y`,
      '^[[:upper:]][[:lower:]]{1,40}[[:space:]][[:alpha:][:digit:][:punct:]]{0,20}$',
    ])
      expect(regexCost(ordinary).compile).toBeLessThan(limit / 2);
  });
});

test.for([
  'length(letter)::name',
  `string_to_array(left(code, 0), ',')::int[]::text`,
  `letter || 'a'::name`,
  `letter || current_user`,
  `letter || lower('a')::name`,
  `letter || (ARRAY['a'::name]::text[])[length(letter)]`,
  `letter || (ARRAY['a']::name[])[length(letter)]`,
  `letter || (string_to_array('a', ',')::name[])[length(letter)]`,
])('%s has the same collation in the plan, in its SQL and in PostgreSQL', async (expr) => {
  const catalog = await loadCatalog(stack.direct);
  const collationIn = async (from: string): Promise<number> =>
    (await stack.direct.query(`SELECT pg_collation_for(k)::regcollation::oid AS oid FROM (${from}) t(k) LIMIT 1`))
      .rows[0].oid;
  const wanted = await collationIn(`SELECT ${expr} FROM people`);
  // "POSIX" conflicts with any collation but the default one.
  const compare = () => programOf(`SELECT count(*) FROM people WHERE ${expr} < tag`, catalog);
  if (wanted === DEFAULT_COLLATION) expect(compare).not.toThrow();
  else expect(compare).toThrow('a mix of two collations');

  const program = programOf(`SELECT count(*) FROM people WHERE (${expr}) IS NULL`, catalog);
  const [, printed] = /WHERE \((.*) IS NULL\)/s.exec(program.stages[0]!.measurement.source)!;
  expect(await collationIn(`SELECT ${printed!.replace(/\$\d+/g, 'NULL')} FROM people t1`)).toBe(wanted);
});
