import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

/** The guards go by the collation that the plan gives a value, so PostgreSQL must give it the same. */

let stack: Stack;
let hasVirtualColumns: boolean;
beforeAll(async () => {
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
afterAll(() => stack.close());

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

test('a long citext in an array is NULL, as a long text is', () => {
  const sql = 'SELECT count(*) FROM members WHERE cardinality(ARRAY[name]) = 1';
  return expect(stack.analyst.query(`EXPLAIN ${sql}`).then(({ rows }) => JSON.stringify(rows))).resolves.toContain(
    '<= 10000',
  );
});
