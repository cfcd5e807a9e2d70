import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

// Neither encoding can send byte 129 as UTF8.
const setup = `
  CREATE TYPE size AS ENUM ('petit', 'élevé', 'grand');
  CREATE TABLE towns (name text PRIMARY KEY);
  CREATE TABLE people (id int PRIMARY KEY, town text COLLATE "POSIX", grade char(3), size size, note varchar(9));
  INSERT INTO towns VALUES ('Évry'), ('Caen');
  INSERT INTO people
  SELECT n, (ARRAY['Évry', 'Caen', NULL])[1 + n % 3], (ARRAY['A', chr(92) || 'x'])[1 + n % 2], (enum_range(NULL::size))[1 + n / 3 % 3],
    CASE WHEN n <= 8 THEN chr(129) ELSE 'café' END
  FROM generate_series(1, 3000) n;
  GRANT SELECT ON towns TO pacsql_analyst`;
const policy = 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU';

describe.each(['SQL_ASCII', 'WIN1252'])('in a %s database', (encoding) => {
  let stack: Stack;
  beforeAll(async () => void (stack = await startStack({ setup, policy, encoding })));
  afterAll(() => stack.close());

  test.each(['pac', 'dp_standard', 'dp_elastic'])(
    'a withheld key that cannot be sent stays silent in %s',
    async (mode) => {
      await stack.admin.query(`SET privacy_mode = '${mode}'; SET privacy_seed = 'encodings'`);
      const byNote = 'SELECT note, max(id) IS NOT NULL FROM people GROUP BY note';
      const byTown = 'SELECT name, count(*) > 0 FROM people JOIN towns ON name = town GROUP BY name ORDER BY name';
      expect((await resultOf(stack.admin, byNote)).rows).toEqual([['café', 't']]);
      expect((await resultOf(stack.admin, byTown)).rows.map(([name]) => name)).toEqual(['Caen', 'Évry']);
    },
  );

  test.each([
    'SELECT town, grade, size, count(*), max(id) FROM people GROUP BY 1, 2, 3 ORDER BY 3, 2, 1',
    'SELECT count(*) FROM people WHERE town IN (SELECT town FROM people GROUP BY town HAVING avg(id) > 1500) ORDER BY 1',
  ])('keys come back as they were: %s', async (sql) => {
    const exact = await stack.connect(stack.adminUrl);
    await exact.query(NOISE_FREE);
    expectSameResult(await resultOf(exact, sql), await resultOf(stack.direct, sql), { ordered: true });
  });
});

test('in an EUC_JP database, the code of a wide character is NULL and no error', async () => {
  const rows = `SELECT n AS id, CASE WHEN n = 42 THEN 'あ' ELSE 'a' END AS name FROM generate_series(1, 300) n`;
  const stack = await startStack({ setup: `CREATE TABLE people AS ${rows}`, policy, encoding: 'EUC_JP' });
  onTestFinished(() => stack.close());
  await stack.admin.query(NOISE_FREE);
  expect((await stack.admin.query('SELECT count(ascii(name))::int FROM people')).rows).toEqual([{ count: 299 }]);
});

test('a released key with invalid bytes fails whether or not a private row asks for it, and suspends nobody', async () => {
  const rows = `SELECT n AS id, chr(97) AS name FROM generate_series(1, 3000) n`;
  const stack = await startStack({
    // The bytes are those that ICU's upper() can give.
    setup: `CREATE CAST (bytea AS text) WITHOUT FUNCTION; CREATE TABLE people AS ${rows};
      UPDATE people SET name = '\\xce'::bytea::text; DROP CAST (bytea AS text)`,
    policy,
    encoding: 'EUC_JP',
  });
  onTestFinished(() => stack.close());
  for (const target of [7, -7]) {
    const sql = `SELECT count(*) FROM people p, (SELECT name FROM people GROUP BY 1) g
      WHERE CASE WHEN p.id = ${target} THEN g.name IS NULL ELSE true END`;
    await expect(stack.analyst.query(sql)).rejects.toMatchObject({ code: '22021' });
  }
});

test('pacsql installs in an encoding that has no accented letters', async () => {
  const stack = await startStack({ setup: 'CREATE TABLE people (id int)', policy, encoding: 'WIN1251' });
  onTestFinished(() => stack.close());
  expect((await stack.analyst.query('SELECT count(*) FROM people')).rows).toHaveLength(1);
});
