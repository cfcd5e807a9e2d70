import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import postgres from 'postgres';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';
import { countOf, expectNear, NEARLY_EXACT, refusalOf, rowsOf, SIGNUPS, TRAFFIC_TREES } from './fixture.js';

const RELEASES = {
  traffic: TRAFFIC_TREES,
  times: "(RANGE (joined, DATE '2024-01-01', '2024-12-31'), RANGE (seen, '2024-01-01', '2025-01-01'))",
  numbers: '(RANGE (score, -1, 1), RANGE (price, 0, 100), HIERARCHY (tier, "Is ""on""", code))',
  places: '(INET (ip), PARENT (dept) REFERENCES departments (id, parent_id), LTREE (topic, 3))',
  coarse: '(RANGE (age, 20, 59, 10))',
  wide: '(INET (ip, 16, 48))',
  days: '(HIERARCHY (joined))',
};

let stack: Stack;

beforeAll(async () => {
  stack = await startStack(SIGNUPS);
  await stack.admin.query("SET privacy_seed = 'questions'");
  for (const [name, trees] of Object.entries(RELEASES)) {
    await stack.admin.query(`CREATE PRIVATE RELEASE ${name} ON signups ${trees} ${NEARLY_EXACT}`);
  }
});
afterAll(() => stack.close());

/** The same text on the source table, without its one tiny group. */
const plainly = (sql: string) =>
  `WITH ${Object.keys(RELEASES).map((name) => `${name} AS (SELECT * FROM signups WHERE id > 0)`)} SELECT * FROM (${sql}\n) q`;

describe('a condition counts what it does in PostgreSQL, within its bounds', () => {
  const conditions: [release: string, where: string, plain?: string][] = [
    ['traffic', "country = 'DE' AND (age >= 30 OR NOT pacsql.under(url, '/admin'))"],
    ['traffic', "country <> 'DE'"],
    ['traffic', "NOT (country = 'DE' AND region = 'süd')"],
    ['traffic', "region = 'north' OR region IS NULL"],
    ['traffic', "country IN ('FR', 'd''Ivoire\\', 'Atlantis')"],
    ['traffic', "country NOT IN ('FR', NULL)"],
    ['traffic', "country IS DISTINCT FROM 'FR' AND age IS NOT DISTINCT FROM NULL"],
    ['traffic', "(age > 25) IS NOT TRUE AND 'DE' = traffic.country"],
    ['traffic', "country = ANY ('{DE,FR}') AND age <> ALL (ARRAY[18, 30])"],
    ['traffic', "NOT country = ANY ('{}')"],
    ['traffic', "(country, region) NOT IN (('DE', 'north'), ('FR', 'süd'))"],
    ['traffic', "(country, age) = ('DE', 30)"],
    ['traffic', 'age BETWEEN 25 AND 47'],
    ['traffic', 'age NOT BETWEEN SYMMETRIC 47 AND 25'],
    ['traffic', '29.5 < age AND age <= 2 * 15'],
    ['traffic', 'age = 30.5 OR age < -3 OR age > 1e30'],
    ['traffic', "1 = 1 AND pacsql.under(url, 'shop/list/')"],
    ['traffic', "pacsql.under(url, '/', '/') AND country = upper('de')"],
    ['traffic', "url IS NULL OR pacsql.under(url, '/shop/cart/x')"],
    ['traffic', "country = 'Tinyland'"],
    ['traffic', "pacsql.under(url, '/secret') AND age IS NULL"],
    ['times', "joined >= '2024-02-29' AND seen < '2024-03-02'"],
    ['times', "joined < DATE '2024-03-01' - INTERVAL '1' DAY"],
    ['times', "joined > now() - interval '500 years' AND joined < 'infinity' AND joined <= current_date"],
    ['times', "seen = '2024-03-02 00:30+01'"],
    ['times', "joined BETWEEN '2024-02-29T12:00:00Z' AND '2024-12-31T12:00:00Z'"],
    ['times', "joined = ANY ('{2024-02-29 12:00}') OR joined >= timestamp '2024-12-31 12:00'"],
    ['days', "joined = timestamp '2024-02-29 12:00' OR joined IN ('2024-01-20 12:00', '2024-01-21')"],
    ['days', "joined = date_trunc('year', timestamptz '2024-06-01') OR joined = date '2024-12-31'"],
    ['numbers', 'score > 0 AND price <= 10'],
    ['numbers', 'score = -0.5 OR price IN (0.99, 19.50)'],
    ['numbers', `tier = 'paid' AND NOT "Is ""on""" AND code = 'a  '`],
    ['places', "ip <<= '10.0.0.0/8' AND topic <@ 'art'"],
    ['places', "NOT '10.128.0.0/9' >> ip OR 'art.film' @> topic"],
    ['places', "ip << '2001:db8::/32' OR ip = '192.168.0.7'"],
    ['places', "ip > '10.1.2.3' AND dept <> 2"],
    ['places', "pacsql.under(dept, 2) AND pacsql.under(ip, '10.1.0.0/16')", "dept IN (2, 4) AND ip <<= '10.1.0.0/16'"],
    ['places', 'NOT pacsql.under(dept, 1)', 'dept IN (5, 6, 99)'],
    ['coarse', 'age < 20 OR age >= 60 OR age BETWEEN 30 AND 39'],
    ['wide', "ip <<= '10.1.0.0/16' OR ip <<= '2001:db8::/48'"],
  ];
  test.each(conditions)('%s: %s', async (release, where, plain) => {
    const truth = await countOf(stack.direct, `SELECT count(*) FROM signups traffic WHERE ${plain ?? where}`);
    const [count, low, high] = (
      await rowsOf(
        stack.analyst,
        `SELECT count(*), pacsql.low(count(*)), pacsql.high(count(*)) FROM ${release} WHERE ${where}`,
      )
    )[0]!;
    expectNear(count, truth);
    expect([low <= truth, truth <= high, high - low < 500]).toEqual([true, true, true]);
  });

  test.each(['age <= 30', 'age = 47', 'age > 62', 'age = 18'])(
    'inside a step or outside the range, %s has true bounds',
    async (where) => {
      const truth = await countOf(stack.direct, `SELECT count(*) FROM signups WHERE ${where}`);
      const [low, high] = (
        await rowsOf(stack.analyst, `SELECT pacsql.low(count(*)), pacsql.high(count(*)) FROM coarse WHERE ${where}`)
      )[0]!;
      expect([low <= truth, truth <= high]).toEqual([true, true]);
    },
  );

  test('units at infinity, or too far out to tell apart, stay within the bounds', async () => {
    await stack.direct.query(`CREATE VIEW terms AS SELECT id,
      CASE WHEN tier = 'paid' THEN date 'infinity' WHEN age = 18 THEN '-infinity' ELSE joined END AS ends,
      CASE WHEN tier = 'paid' THEN 2000000000 ELSE age END AS quota FROM signups`);
    await stack.admin.query(
      `CREATE PRIVATE RELEASE far ON terms (RANGE (ends, '2024-01-01', '2024-12-31'), RANGE (quota, 0, 120)) ${NEARLY_EXACT}`,
    );
    for (const where of ["ends = 'infinity'", "ends < 'infinity'", "ends > '-infinity'", 'quota = 2000000000']) {
      const truth = await countOf(stack.direct, `SELECT count(*) FROM terms WHERE ${where}`);
      const [low, high] = (
        await rowsOf(stack.analyst, `SELECT pacsql.low(count(*)), pacsql.high(count(*)) FROM far WHERE ${where}`)
      )[0]!;
      expect([low <= truth, truth <= high], where).toEqual([true, true]);
    }
  });
});

describe('a release reads like a table', () => {
  test.each([
    'SELECT country, region, count(*) FROM traffic GROUP BY 1, 2 ORDER BY 1, 2',
    'SELECT region AS r, COUNT( * )::int, count(age) n FROM traffic t WHERE t.age > 20 /* ) */ GROUP BY r ORDER BY r DESC',
    'select age, country, count(1) from traffic group by (age, country) having count(*) > 50 order by 1, 2 limit 7 offset 2',
    "SELECT count(*) FILTER (WHERE age >= 30) AS older, count(*) FILTER (WHERE (country = 'FR')) + 1 FROM traffic -- why",
    'SELECT country, sum(count(*)) OVER (ORDER BY country) FROM traffic WHERE country IS NOT NULL GROUP BY country ORDER BY 1',
    "SELECT to_char(date_trunc('month', joined), 'Mon'), count(*) FROM times GROUP BY 1 HAVING count(*) > 50 ORDER BY 1",
    'SELECT CASE WHEN age < 30 THEN 0 ELSE 1000 END AS band, count(*) FROM traffic GROUP BY band ORDER BY 1',
    'SELECT seen, count(*) FROM times GROUP BY seen ORDER BY 1',
    `SELECT tier, "Is ""on""", code, price, count(*) FROM numbers GROUP BY 1, 2, 3, 4 HAVING count(*) > 50 ORDER BY 1, 2, 3, 4`,
    'SELECT dept, count(*) FROM places WHERE dept IN (2, 6) GROUP BY 1 ORDER BY 1',
    'SELECT DISTINCT country FROM traffic ORDER BY 1',
    "SELECT DISTINCT tier, COUNT(*) FROM numbers WHERE tier = 'paid' GROUP BY Tier ORDER BY count( * ) DESC",
    'SELECT age >= 30, count(*) FROM coarse WHERE age >= 20 AND age < 60 GROUP BY 1 ORDER BY 1',
    'SELECT count(*), (SELECT count(age) FROM traffic), (SELECT max(c.code) FROM countries c) FROM numbers',
    'SELECT name, n FROM countries JOIN (SELECT country, count(*) n FROM traffic GROUP BY 1) c ON country = code ORDER BY 1',
    "(SELECT count(*) FROM traffic WHERE age = 18) UNION ALL SELECT count(*) FROM numbers WHERE tier = 'free' ORDER BY 1",
    'SELECT country, 1000 * count(*) / (SELECT count(*) FROM traffic) FROM traffic GROUP BY 1 ORDER BY 1',
    "SELECT percentile_cont(0.4) WITHIN GROUP (ORDER BY age) * 100, percentile_disc(0.1) WITHIN GROUP (ORDER BY age DESC) FILTER (WHERE country = 'FR') * 100 FROM traffic",
    'SELECT percentile_disc(0.6) WITHIN GROUP (ORDER BY joined) FROM times',
    'SELECT count(*), percentile_disc(0.5) WITHIN GROUP (ORDER BY age) FROM traffic WHERE false',
    'SELECT * FROM (SELECT country, region, url, age FROM traffic WHERE 1 <> 1) probe',
    "SELECT name, count(*), count(age) FROM traffic JOIN countries ON countries.code = country WHERE pacsql.under(url, '/shop') GROUP BY 1 ORDER BY 1",
    "SELECT name, count(*), count(name), count(*) FILTER (WHERE age > 25 AND name < 'G') FROM traffic LEFT JOIN countries ON countries.code = country AND region = 'north' GROUP BY 1 ORDER BY 1",
    "SELECT c, count(*), count(country) FROM (VALUES ('DE'), ('XX')) v (c) LEFT JOIN traffic ON c = country AND pacsql.under(url, '/admin') GROUP BY 1 ORDER BY 1",
    "SELECT c FROM (VALUES ('DE'), ('XX')) v (c) LEFT JOIN traffic ON c = country WHERE country IS NULL GROUP BY 1",
    "SELECT c, count(*) FROM traffic FULL JOIN (VALUES ('DE'), ('XX')) v (c) ON c = country GROUP BY 1 ORDER BY 1",
    'SELECT low, count(*) FROM generate_series(0, 60, 30) low, traffic WHERE age >= low GROUP BY 1 ORDER BY 1',
    'SELECT name, (SELECT count(*) FROM traffic WHERE country = countries.code AND age < 30) FROM countries ORDER BY 1',
    'SELECT count(*) FROM traffic WHERE country NOT IN (SELECT code FROM countries) AND age > (SELECT 20)',
    'SELECT count(*) FROM traffic WHERE age > (SELECT percentile_disc(0.4) WITHIN GROUP (ORDER BY age) FROM traffic)',
    'WITH young AS (SELECT country AS c, age < 26 AS is_young, url FROM traffic ORDER BY age) SELECT c, count(*) FROM young WHERE is_young GROUP BY 1 ORDER BY 1',
    'SELECT country, region, count(*) FROM traffic GROUP BY ROLLUP (1, 2) ORDER BY grouping(country, region), 1, 2',
    'SELECT round(1e4 * count(*) FILTER (WHERE age > 25) / count(*)) FROM traffic',
    "SELECT 'all' FROM traffic WHERE country = 'Atlantis' GROUP BY 1",
  ])('%s', async (sql) => {
    const [actual, expected] = await Promise.all([
      stack.analyst.query({ text: sql, rowMode: 'array' }),
      stack.direct.query({ text: plainly(sql), rowMode: 'array' }),
    ]);
    const shape = ({ fields }: typeof actual) => fields.map(({ name, dataTypeID }) => [name, dataTypeID]);
    expect(shape(actual)).toEqual(shape(expected));
    expect(actual.rows).toHaveLength(expected.rows.length);
    expected.rows.forEach((row, index) =>
      row.forEach((value: unknown, column: number) => {
        const own = actual.rows[index]![column];
        if (!(value instanceof Date) && Number(value) > 150) expectNear(own, value);
        else expect(own).toEqual(value);
      }),
    );
  });

  test.each([
    ['traffic', 'url, 1', ['/admin', '/administer', '/shop', null]],
    ['traffic', 'url, 2', ['/admin/users', '/shop/cart', '/shop/list']],
    ['places', 'topic, 1', ['art', 'sport']],
    ['places', 'ip, 8', ['10.0.0.0/8', '192.0.0.0/8', '2000::/8', null]],
    ['places', 'dept, 2', [2, 3, 6, null]],
  ])('GROUP BY pacsql.ancestor on %s (%s)', async (release, args, nodes) => {
    const { rows } = await stack.analyst.query(
      `SELECT pacsql.ancestor(${args}), count(*) FROM ${release} GROUP BY pacsql.ancestor(${args}) ORDER BY 1`,
    );
    expect(rows.map((row) => row.ancestor)).toEqual(nodes);
  });

  test('to a probe around a question that Postgres could not run itself', async () => {
    const question = 'SELECT pacsql.ancestor(ip, 8), count(*) FROM places WHERE pacsql.under(dept, 1) GROUP BY 1';
    expect((await stack.analyst.query(`SELECT * FROM (${question}) probe LIMIT 0`)).fields).toHaveLength(2);
  });

  test('with a standard error, of a count, of an expression and of a percentile', async () => {
    const [count, scaled, width, median] = (
      await rowsOf(
        stack.analyst,
        `SELECT pacsql.stderr(count(*)), pacsql.stderr(count(*) / 10.0), pacsql.high(count(*)) - pacsql.low(count(*)),
           pacsql.stderr(percentile_disc(0.5) WITHIN GROUP (ORDER BY age))
         FROM traffic WHERE country = 'DE' AND age > 20`,
      )
    )[0]!;
    expect([count > 0, 8 * count < width, median]).toEqual([true, true, 0]);
    expect(scaled).toBeCloseTo(count / 10, 6);
  });

  test('by its full name, and to a probe for its columns', async () => {
    const sql =
      'SELECT "public"."traffic"."country" AS c, count(*) FROM ONLY "public"."traffic" GROUP BY public.traffic.country;';
    expect(await rowsOf(stack.analyst, sql)).toHaveLength(4);
    for (const probe of ['SELECT * FROM traffic LIMIT 0', 'TABLE traffic LIMIT 0']) {
      expect((await stack.analyst.query(probe)).fields.map(({ name }) => name)).toEqual([
        'country',
        'region',
        'url',
        'age',
      ]);
    }
    expect(
      await rowsOf(stack.analyst, "SELECT table_type FROM information_schema.tables WHERE table_name = 'traffic'"),
    ).toEqual([['BASE TABLE']]);
  });

  test('with parameters', async () => {
    const where = 'country = ANY($1) AND age BETWEEN $2 AND $3 AND NOT pacsql.under(url, $4)';
    const values = [['DE', 'FR'], 20, 50, '/admin'];
    const truth = await countOf(stack.direct, `SELECT count(*) FROM signups WHERE ${where}`, values);
    expectNear(
      await countOf(stack.analyst, `SELECT count(*) FROM traffic WHERE ${where} HAVING count(*) > $5 LIMIT $6`, [
        ...values,
        1,
        1,
      ]),
      truth,
    );

    const sql = postgres(stack.analystUrl, { onnotice: () => undefined });
    const described =
      await sql`SELECT count(*) FROM times WHERE joined > ${'2024-02-01'} AND seen < ${new Date()} LIMIT ${1}`.describe();
    await sql.end();
    expect(described.types).toEqual([1082, 1184, 20]);
  });

  test('from psql, in PREPARE, cursors, COPY and EXPLAIN', async () => {
    const question = "SELECT count(*) FROM traffic WHERE country = 'FR'";
    const commands = [
      'PREPARE p AS SELECT count(*) FROM traffic WHERE country = $1',
      "EXECUTE p('FR')",
      `BEGIN; DECLARE c CURSOR WITH HOLD FOR ${question}; FETCH c`,
      `\\copy (${question}) to stdout`,
      `EXPLAIN (VERBOSE) (${question})`,
      '\\dt traffic',
    ];
    const { stdout } = await promisify(execFile)('psql', [
      '-XAtq',
      stack.analystUrl,
      ...commands.flatMap((command) => ['-c', command]),
    ]);
    const count = String(await countOf(stack.analyst, question));
    expect(stdout.split('\n').slice(0, 4)).toEqual([count, count, count, 'Private release: public.traffic']);
    expect(stdout).toContain('public|traffic|table');
  });

  test("in the client's time zone", async () => {
    const { client } = await stack.addAnalyst();
    await client.query("SET TimeZone = 'Asia/Tokyo'");
    const truth = await countOf(stack.direct, "SELECT count(*) FROM signups WHERE seen < '2024-03-02 00:00+09'");
    expectNear(await countOf(client, "SELECT count(*) FROM times WHERE seen < '2024-03-02'"), truth);
  });

  test('free, and while its source is locked', async () => {
    const { client } = await stack.addAnalyst();
    await stack.direct.query('BEGIN; LOCK signups');
    try {
      expectNear(await countOf(client, 'SELECT count(*) FROM traffic'), 12_001);
    } finally {
      await stack.direct.query('ROLLBACK');
    }
    expect((await client.query('SHOW PRIVACY LOG')).rows).toEqual([]);
  });
});

test.each([
  ['SELECT * FROM traffic', /^0A000 private release "traffic" has no rows/],
  ['SELECT age FROM traffic WHERE true', /^0A000 private release "traffic" has no rows/],
  ["SELECT count(*) FROM traffic WHERE url LIKE '/a%'", /^0A000 .* pacsql.under\(url, '\/a\/b'\).*BETWEEN/],
  ["SELECT count(*) FROM traffic WHERE url = '/admin'", /^0A000 .*this condition on "url"/],
  ["SELECT count(*) FROM traffic WHERE country > 'D'", /^0A000 .*this condition on "country"/],
  ['SELECT count(*) FROM traffic WHERE age % 2 = 0', /^0A000 .*cannot answer this condition/],
  ['SELECT count(*) FROM traffic WHERE country = region', /^0A000 .*cannot answer this condition/],
  ["SELECT count(*) FROM traffic WHERE email = 'x'", /^42703 column "email"/],
  ["SELECT count(*) FROM traffic WHERE pacsql.under(url, '/a/b/c/d')", /^0A000 tree "page" has only 3 levels/],
  ["SELECT count(*) FROM traffic WHERE pacsql.under(url, 'a.b', '.')", /^22023 .*another delimiter/],
  ["SELECT count(*) FROM traffic WHERE age = 'old'", /^22P02 /],
  ["SELECT count(*) FROM wide WHERE ip <<= '10.1.2.0/24'", /^0A000 .*up to 16 bits/],
  ['SELECT count(*) FROM places WHERE dept = 99', /^22023 tree "dept" has no node 99/],
  ['SELECT url, count(*) FROM traffic GROUP BY 1', /^0A000 .*pacsql.ancestor\(url, depth\)/],
  ['SELECT country, count(*) FROM traffic', /^42803 /],
  ['SELECT avg(age) FROM traffic', /^0A000 .*avg \| Use count/],
  ['SELECT count(*), (SELECT max(age)) FROM traffic', /^0A000 an aggregate of an outer/],
  ['SELECT count(DISTINCT country) FROM traffic', /^0A000 /],
  ['SELECT count(*), (SELECT max(age) FROM countries LIMIT 1) FROM traffic', /^0A000 an aggregate of an outer/],
  ['SELECT DISTINCT country, count(*) OVER (PARTITION BY country) FROM traffic', /^0A000 .*no rows .*before a window/],
  ['SELECT count(*) FROM traffic WHERE random() < 0.5', /^0A000 .*volatile function random/],
  ['SELECT count(*) FILTER (WHERE age > 100 * random()) FROM traffic', /^0A000 .*volatile function random/],
  ['SELECT count(*) FROM traffic GROUP BY random() < 0.5', /^0A000 .*volatile function random/],
  ['SELECT count(*) FROM traffic WHERE age = generate_series(18, 30)', /^0A000 set-returning/],
  ['SELECT age >= 30, count(*) FROM coarse GROUP BY 1', /^0A000 .*outside its range.*WHERE age >= 20 AND age < 60/],
  ['SELECT pacsql.high(count(*)) FROM traffic GROUP BY age / 10', /^0A000 bounds and percentiles/],
  ["SELECT count(*) FROM times GROUP BY date_trunc('day', seen)", /^0A000 .*too many values/],
  ['SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY country) FROM traffic', /^0A000 .*percentile of "country"/],
  ['SELECT count(*) FROM traffic, numbers', /^0A000 .*"numbers" has no rows/],
  ['SELECT count(*) FROM (SELECT * FROM traffic LIMIT 5) few', /^0A000 .*has no rows/],
  ['SELECT count(*) FROM numbers WHERE score::int = 1', /^0A000 .*cannot answer this condition/],
  ['SELECT count(*) FROM traffic WHERE age >= ALL (ARRAY[18, 30])', /^0A000 .*cannot answer this condition/],
  ['SELECT count(*) FROM places JOIN countries ON pacsql.under(topic, code)', /^0A000 .*pacsql.under here/],
  ['SELECT pacsql.ancestor(dept, 1), count(*) FROM places GROUP BY dept', /^0A000 .*before it is grouped/],
  ['SELECT pacsql.low(count(*)) FROM traffic JOIN countries ON code = country', /^0A000 bounds and percentiles/],
  ['SELECT pacsql.stderr(1.0 * count(age) / count(*)) FROM traffic', /^0A000 .*a ratio/],
  ['SELECT pacsql.stderr(percentile_disc(0.5) WITHIN GROUP (ORDER BY joined)) FROM times', /^0A000 /],
  ['SELECT percentile_disc(1.5) WITHIN GROUP (ORDER BY age) FROM traffic', /^22023 /],
  ['SELECT count(*), (SELECT count(*) FROM signups) FROM traffic', /^(0A000|42501) /],
  ["SELECT count(*), pg_read_file('x') FROM traffic", /^42501 /],
  ["SELECT count(*) FROM traffic WHERE age < pg_relation_size('signups')", /^(0A000|42501) /],
  ['SELECT count(*) FROM traffic WHERE age = ANY (array_fill(1, ARRAY[1001]))', /^54000 /],
])('refuses %s', async (sql, expected) => {
  expect(await refusalOf(stack.analyst, sql)).toMatch(expected);
});

test("an admin's INSERT does not count the release's empty table", async () => {
  for (const sql of [
    'INSERT INTO departments SELECT count(*) FROM traffic',
    'WITH counted AS (SELECT count(*) FROM traffic) INSERT INTO departments TABLE counted',
  ]) {
    expect(await refusalOf(stack.admin, sql)).toMatch(/^0A000 cannot insert from private release "traffic"/);
  }
});

test('a long question obeys statement_timeout', async () => {
  const { client } = await stack.addAnalyst();
  await client.query("SET statement_timeout = '300ms'");
  const prices = Array.from({ length: 900 }, (_, index) => index / 10);
  expect(await refusalOf(client, `SELECT count(*) FROM numbers WHERE price IN (${prices}) GROUP BY price`)).toMatch(
    /^57014 /,
  );
});

test('the cover and the balanced predicates can be asked, and mean the same on the source', async () => {
  for (const release of Object.keys(RELEASES)) {
    const cover = (await stack.analyst.query(`SHOW PRIVATE RELEASE ${release} COVER`)).rows;
    expect(cover.length).toBeGreaterThan(2);
    for (const { tree, predicate, count } of cover) {
      expect(await countOf(stack.analyst, `SELECT count(*) FROM ${release} WHERE ${predicate}`), predicate).toBe(
        Number(count),
      );
      if (tree !== 'dept')
        expectNear(count, await countOf(stack.direct, `SELECT count(*) FROM signups WHERE ${predicate}`));
    }
  }
  const balanced = async (release: string) =>
    (await stack.analyst.query(`SHOW PRIVATE RELEASE ${release}`)).rows.map((row) => row.balanced);
  expect(await balanced('traffic')).toEqual(["country = 'DE'", expect.stringMatching(/admin'|shop'/), 'age >= 30']);
  expect(await balanced('places')).toEqual([
    expect.stringContaining('ip <<='),
    "pacsql.under(dept, '1')",
    expect.stringContaining('topic <@'),
  ]);
});
