import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkTimeZone } from '../../src/rewriter/guard/zones.js';
import { type Stack, startStack } from '../support/stack.js';

/** Ways to read one person through an answer's own cells and keys. */

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people (id int PRIMARY KEY, pay int, age int, yearly int GENERATED ALWAYS AS (12 * pay) STORED,
        parity int GENERATED ALWAYS AS (id % 2) STORED, decade int GENERATED ALWAYS AS (age / 10) STORED);
      INSERT INTO people SELECT n, 50000, 35 FROM generate_series(1, 2000) n; ANALYZE people`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU, ADD PROTECTED (pay)',
  });
});
afterAll(() => stack.close());

test("a sum of floats does not show how one person's row changed the order of everybody's", async () => {
  await stack.admin.query('SET pac_mi = 0');
  const sums = [];
  for (const guess of [50000, 50001]) {
    const { rows } = await stack.admin.query(`SELECT sum(x) FROM (
      SELECT x, rank() OVER (PARTITION BY id = 42 AND pay >= ${guess}, id) r FROM (
        SELECT id, pay, x, rank() OVER (PARTITION BY id ORDER BY k) r0
        FROM people, (VALUES (1, -1::float8), (2, 1e30), (3, -1e30), (4, 1)) v(k, x)) s WHERE r0 > 0) t WHERE r > 0`);
    sums.push(rows[0].sum);
  }
  expect(sums).toEqual([0, 0]);
});

const bits = [1, 2, 4, 8, 16, 32, 64, 128, 256];

test.each([
  `generate_series(0, 511) g, LATERAL (SELECT ${bits.map((bit) => `coalesce(b${bit}.v, 0)`).join(' + ')} AS n
     FROM (VALUES (0)) one ${bits.map((bit) => `LEFT JOIN (VALUES (${bit})) b${bit}(v) ON g & ${bit} > 0`).join(' ')}) s
   WHERE g = n`,
  `(WITH RECURSIVE a(x) AS (SELECT 1::numeric(5, 2) UNION SELECT x FROM a),
      b(x, n) AS (SELECT x, 2 FROM a UNION ALL SELECT round(1, n + 1), n + 1 FROM b WHERE n < 500)
    SELECT DISTINCT x, n FROM b) s WHERE x = 1 AND n = length(x::text) - 2`,
  `(SELECT (g * interval '1 month')::interval month AS k FROM people, generate_series(1, 180) g GROUP BY 1) r
   WHERE k = interval '0'`,
])('one person is not taken for hundreds when joined to %s', async (rest) =>
  expect((await stack.analyst.query(`SELECT age FROM people, ${rest} AND id = 42 GROUP BY 1`)).rows).toEqual([]),
);

test.each(['bpchar(-10)', 'varchar(0)', 'numeric(32768)', 'numeric(5, 2000)', 'numeric(5, 2, 1)', 'text(5)'])(
  'the modifier of %s, which nothing would enforce, is refused',
  (type) =>
    expect(stack.analyst.query(`SELECT age::${type} FROM people GROUP BY 1`)).rejects.toMatchObject({
      code: '22023',
      message: expect.stringContaining('invalid modifier'),
    }),
);

const truncated = [1, 2, 3, 4, 5, 6, 7, 8].reduce(
  (inner, hours) => `date_trunc('millennium', ${inner}, 'Etc/GMT+${hours}')`,
  `CASE WHEN id = 42 THEN timestamptz '0001-06-01' END`,
);
const factors = (times: number, factor: string) => ` * ${factor}`.repeat(times);

test.each([
  `people WHERE ${truncated} IS NULL`,
  ...['timestamp', 'timestamptz'].map(
    (type) => `people WHERE date_trunc('millennium',
      (CASE WHEN id = 42 THEN '4713-01-01 BC'::${type}(3) ELSE '2000-01-01'::${type}(3) END)::${type}) IS NULL`,
  ),
  `people p WHERE (SELECT (SELECT sum(m.x + s.z) FROM (SELECT 0 AS z FROM generate_series(1, 2) WHERE p.id = 42) s)
     FROM (VALUES (1)) m (x)) IS NULL`,
  `people WHERE ((CASE WHEN id = 42 THEN 1e-326 ELSE 0 END)::numeric(330, 330)${factors(4, '1e99')})::int IS NOT NULL`,
  `people WHERE ((id = 42)::int${factors(11, `0.${'0'.repeat(29)}1`)}${factors(12, `1${'0'.repeat(29)}`)})::int IS NOT NULL`,
  `people WHERE (CASE WHEN id = 42 THEN '1073741823'::float4 END)::int * 2 IS NULL`,
  `people WHERE reverse((CASE WHEN id = 42 THEN (-16)::"char" END)::bpchar) IS NULL`,
  `(SELECT sum(x::numeric${factors(16, 'x')} * 0), sum(x::numeric * 0) FROM (
     SELECT CASE WHEN id = 42 THEN 4000000000000000000 ELSE (0 / (id${factors(11, `0.${'0'.repeat(29)}1`)}))::int8 END AS x
     FROM people) s) sums (a, b) WHERE a = b`,
])("one person's row cannot make a count of %s fail", async (rows) =>
  expect((await stack.analyst.query(`SELECT count(*) FROM ${rows}`)).rows).toHaveLength(1),
);

test('an interval that was rounded up to the limit is not rounded again for one row', async ({ skip }) => {
  const longest = `'2562047788:00:54.77575'::interval(4)`;
  await stack.direct.query(`SELECT ${longest}`).catch(() => skip('PostgreSQL 14 cannot read so many hours'));
  await stack.admin.query(`CREATE DOMAIN span AS interval(4);
    CREATE TABLE waits AS SELECT id, (CASE WHEN id = 42 THEN '2562047788:00:54.77575' END)::span AS span FROM generate_series(1, 99) id;
    ALTER TABLE waits ADD PRIVACY_LINK (id) REFERENCES people`);
  for (const value of ['span', `CASE WHEN id = 42 THEN ${longest} END`])
    expect((await stack.analyst.query(`SELECT count(*) FROM waits WHERE (${value}) IS NULL`)).rows).toHaveLength(1);
});

test.each([`(CASE WHEN id = 42 THEN '{1}' END)::int2vector`, 'ARRAY[nullif(id, 42)]::int2vector::text'])(
  '%s is refused, as it is no ordinary array',
  (value) =>
    expect(stack.analyst.query(`SELECT count(*) FROM people WHERE ${value} IS NULL`)).rejects.toMatchObject({
      code: expect.stringMatching(/^(0A000|42846)$/),
    }),
);

test.each([
  [`'<T>5'`, '22023'],
  [`'EST5PM'`, '22023'],
  [`'<AAA,>5T'`, '22023'],
  [`'AAA5${'B'.repeat(28)},M3.2.0,M11.1.0'`, '22023'],
  [`'Etc/GMT+5'`, undefined],
  [`'America/Port-au-Prince'`, undefined],
  [`INTERVAL '+05:30' HOUR TO MINUTE`, undefined],
  [`'EST5EDT,M3.2.0,M11.1.0'`, undefined],
  [`'US/Eastern'`, undefined],
  [`'GMT+05:30'`, undefined],
  ['-5', undefined],
])('time zone %s cannot change how a private text is read', async (zone, code) => {
  await stack.analyst.query(`BEGIN; SET LOCAL TIME ZONE ${zone}`);
  const sql = `SELECT count(*) FROM people WHERE (CASE WHEN id = 42 THEN '2024-01-01T10:00Z' END)::timestamptz IS NULL`;
  const error = await stack.analyst.query(sql).then(
    () => undefined,
    (thrown) => thrown,
  );
  await stack.analyst.query('ROLLBACK');
  expect(error?.code).toBe(code);
});

test('a pattern with so many classes and wide characters that compiling it could fail is refused', async () => {
  const classes = 'print alnum alpha word digit punct space lower upper graph'
    .split(' ')
    .map((name) => `[[:${name}:]]`);
  const wide = String.fromCodePoint(...Array.from({ length: 40 }, (_, index) => 0x4e00 + index));
  const count = (pattern: string) => stack.analyst.query(`SELECT count(*) FROM people WHERE age::text ~ '${pattern}'`);
  await expect(count(`(?:${classes.join('')}){0}${wide}`)).rejects.toMatchObject({ code: '54000' });
  expect((await count('^[一-龥\\w\\s]+\\d$')).rows).toHaveLength(1);
});

test('every zone that has a name is allowed', async () => {
  const { rows } = await stack.direct.query(`SELECT name FROM pg_timezone_names WHERE name !~ '^(posix|right)/'`);
  expect(rows.length).toBeGreaterThan(300);
  for (const { name } of rows) expect(() => checkTimeZone(name)).not.toThrow();
});

test.each(['yearly', 'parity'])('%s is generated from a protected column, and is no group key', (column) =>
  expect(stack.analyst.query(`SELECT ${column}, count(*) FROM people GROUP BY 1`)).rejects.toMatchObject({
    code: '42501',
    message: `cannot group by protected column "${column}"`,
  }),
);

test('a column that is generated from an open one is a group key', async () =>
  expect((await stack.analyst.query('SELECT DISTINCT decade FROM people')).rows).toEqual([{ decade: 3 }]));

test.each([
  '((SELECT id FROM people WHERE id = 42) p CROSS JOIN (SELECT id FROM people WHERE id = o.id) t) FULL JOIN people q ON q.id = t.id',
  '(SELECT id FROM people WHERE id = 42) p FULL JOIN (people q CROSS JOIN (SELECT id FROM people WHERE id = o.id) t) ON q.id = t.id',
])("one person cannot decide everybody's match in %s", (join) =>
  expect(
    stack.analyst.query(`SELECT count(*) FROM people o WHERE EXISTS (SELECT FROM (
      SELECT q.id FROM ${join} WHERE p.id IS NULL UNION ALL SELECT id FROM people WHERE pay < 0) u
      WHERE u.id = o.id)`),
  ).rejects.toMatchObject({ code: '42501' }),
);

test("what holds of a full join's left rows does not make one person's row everybody's", () =>
  expect(
    stack.analyst.query(`SELECT avg((SELECT max(q.age) FROM (SELECT id FROM people WHERE id = o.id AND id = k) p
      FULL JOIN (SELECT id, age FROM people WHERE id = k) q USING (id))) FROM people o, generate_series(42, 42) k`),
  ).rejects.toMatchObject({ code: '42501' }));

test("a NULL in a child of a table that forbids it cannot decide everybody's NOT IN", async () => {
  await stack.admin.query(`CREATE TABLE events (person int NOT NULL); CREATE TABLE recent () INHERITS (events);
    CREATE TABLE archive () INHERITS (recent); ALTER TABLE events ADD PRIVACY_LINK (person) REFERENCES people (id)`);
  const sql = 'SELECT count(*) FROM people WHERE id NOT IN (SELECT person FROM events)';
  await stack.analyst.query(sql);
  await stack.direct.query('ALTER TABLE archive ALTER person DROP NOT NULL').catch(async () => {
    // From PostgreSQL 18, a child cannot drop what it inherits.
    await stack.direct.query(
      `ALTER TABLE events ALTER person DROP NOT NULL; ALTER TABLE events ADD NOT NULL person NO INHERIT`,
    );
  });
  await expect(stack.analyst.query(sql)).rejects.toMatchObject({ message: expect.stringContaining('a NULL in one') });
});

test('an index that is unique only by the rules of another type names nobody', async () => {
  await stack.admin
    .query(`CREATE EXTENSION citext; CREATE TABLE members (id int, handle citext NOT NULL, mail varchar(9));
    CREATE UNIQUE INDEX ON members (handle text_ops); CREATE UNIQUE INDEX ON members (mail);
    ALTER TABLE members ADD PRIVACY_KEY (id), SET PU`);
  const joined = (key: string) => stack.analyst.query(`SELECT count(*) FROM members a JOIN members b USING (${key})`);
  await joined('mail');
  await expect(joined('handle')).rejects.toMatchObject({ code: '42501' });
});

test("|| runs no user's cast, on private rows or in a public statement", async () => {
  await stack.direct.query(`CREATE TYPE mood AS ENUM ('calm', 'cross');
    CREATE FUNCTION mood_text(mood) RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN current_user; END $$;
    CREATE CAST (mood AS text) WITH FUNCTION mood_text; ALTER TABLE people ADD mood mood DEFAULT 'calm'`);
  for (const sql of [`SELECT mood || '', count(*) FROM people GROUP BY 1`, `SELECT 'calm'::mood || ''`]) {
    await expect(stack.analyst.query(sql)).rejects.toMatchObject({ message: expect.stringMatching(/cast.* to text/) });
  }
});

test('no row gets a time of day with a huge offset, which is slow to convert', async () => {
  const inZone = (offset: string) =>
    stack.analyst.query(
      `SELECT count((CASE WHEN id = 42 THEN timetz '10:00Z' END) AT TIME ZONE ${offset}) FROM people`,
    );
  await expect(inZone("interval '-500000 hours'")).rejects.toThrow('must be under 15 hours');
  // PostgreSQL 14 takes this form for volatile.
  await expect(inZone("'UTC-20'")).rejects.toThrow(/must be under 15 hours|volatile|cannot be used/);
  expect((await inZone("interval '14:00'")).rows).toHaveLength(1);
});

test('a constant that the server cannot read back suspends nobody', async () => {
  const far = `timetz '10:00Z' AT TIME ZONE interval '500 hours'`;
  const counted = stack.analyst.query(`SELECT count(*) FROM people WHERE CASE WHEN id > 0 THEN ${far} END IS NULL`);
  await expect(counted).rejects.toMatchObject({ code: '22009' });
  expect((await stack.analyst.query('SELECT count(*) FROM people')).rows).toHaveLength(1);
});

test('with no threshold, groups whose noised weights are negative are answered', async () => {
  await stack.admin.query('RESET pac_mi; SET pac_clip_support = NULL');
  for (let seed = 0; seed < 12; seed++) {
    await stack.admin.query(`SET privacy_seed = 'light ${seed}'`);
    expect(
      (
        await stack.admin.query(
          'SELECT parity_of, sum(age) FROM (SELECT age % 2 AS parity_of, age FROM people WHERE id < 2) p GROUP BY 1',
        )
      ).rows,
    ).toHaveLength(1);
  }
});

describe('a row that PostgreSQL could not form is refused, whoever is in it:', () => {
  const list = (count: number, item: (n: number) => string) => Array.from({ length: count }, (_, n) => item(n)).join();
  const wide = `(SELECT id, ${list(850, (n) => `age AS c${n}`)} FROM people
    UNION ALL SELECT id, ${list(850, () => 'age')} FROM people WHERE pay < 0)`;
  beforeAll(() =>
    stack.admin.query(
      `CREATE TABLE documents (id int, doc jsonb, note text, amount numeric, PRIVACY_LINK (id) REFERENCES people)`,
    ),
  );
  const texts = '(SELECT id, reverse(age::text) AS x FROM people WHERE id = 42) s';

  test.each([
    [
      'columns',
      `SELECT sum(coalesce(${list(850, (n) => `a.c${n}, b.c${n}`)})) OVER (PARTITION BY id) AS n
       FROM ${wide} a JOIN ${wide} b USING (id) WHERE id = 42`,
    ],
    [
      'columns of text',
      `SELECT id AS n, ${list(220, (n) => `x AS c${n}`)} FROM ${texts} UNION SELECT id, ${list(220, () => 'x')} FROM ${texts}`,
    ],
    [
      'columns of text',
      `SELECT length(coalesce(${list(220, (n) => `max(x) FILTER (WHERE id > ${n})`)})) AS n FROM ${texts} GROUP BY id`,
    ],
    [
      'columns from',
      `SELECT max(age ORDER BY ${list(1700, (n) => `(age # ${n % 50}) & ${n % 37}`)}) AS n FROM people WHERE id = 42 GROUP BY id`,
    ],
    [
      'columns from',
      `SELECT max(age) OVER (PARTITION BY id ORDER BY ${list(1500, (n) => `${n} + 1`)}) AS n FROM people`,
    ],
    [
      'columns of text',
      `SELECT row_number() OVER (PARTITION BY id) + num_nulls(${list(60, (n) => `c${n}`)}) AS n
       FROM (SELECT id, ${list(60, (n) => `doc AS c${n}`)} FROM documents
         UNION ALL SELECT id, ${list(60, () => 'doc')} FROM documents) copies`,
    ],
    ['texts', `SELECT cardinality(ARRAY[${list(500, () => 'note')}]) AS n FROM documents`],
    ['numerics', `SELECT cardinality(ARRAY[${list(100, () => 'amount')}]) AS n FROM documents`],
  ])('too many %s, number %#', (what, rows) =>
    expect(stack.analyst.query(`SELECT count(*) FROM (${rows}) r WHERE n > 0`)).rejects.toSatisfy(({ message, hint }) =>
      `${message} ${hint}`.includes(`0 ${what}`),
    ),
  );
});

test.each(['extract(day FROM ?)::text', '?::text', `concat(?, '')`])(
  'hours that PostgreSQL 14 cannot split do not make %s fail',
  async (form) => {
    const long = `CASE WHEN id = 42 THEN interval '2000000000 hours' + interval '200000000 hours' END`;
    const { rowCount } = await stack.analyst.query(`SELECT count(*) FROM people WHERE ${form.replace('?', long)} > ''`);
    expect(rowCount).toBe(1);
  },
);
