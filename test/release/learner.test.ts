import { afterAll, beforeAll, expect, test } from 'vitest';
import { drawsFor } from '../../src/demo/draws.js';
import { startStack, type Stack } from '../support/stack.js';
import { countOf, refusalOf } from './fixture.js';

const UNITS = 40_000;
const draw = drawsFor('i');
let stack: Stack;

/** Each array column has a node that half of the articles hold. */
const ARTICLES = `
  CREATE EXTENSION ltree;
  CREATE TABLE articles AS SELECT i AS id, team, ARRAY[(team - 1) / 2, team] AS teams, ARRAY[i] AS authors,
    ARRAY[1, 1000 + i, NULL] || CASE WHEN i % 2 = 0 THEN ARRAY[77] END AS tags,
    CASE WHEN i % 2 = 0 THEN '{art, art.film}'::ltree[] ELSE ARRAY['art', 'art.' || i]::ltree[] END AS topics,
    3 AS home, CASE WHEN i % 2 = 0 THEN 4 END AS muted, CASE WHEN i % 2 = 0 THEN '{3}' ELSE '{1, 3}'::int[] END AS kept
  FROM generate_series(1, 2000) i, LATERAL (SELECT CASE WHEN i % 2 = 0 THEN 3 + i / 2 % 2 ELSE 5 + i / 2 % 2 END AS team) t;
  ALTER TABLE articles ADD PRIMARY KEY (id)`;

beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE people AS SELECT i AS id, ${draw.fraction('x')}::float8 AS x, ${draw.integer('y', 0, 9999)} AS y,
        date '2020-01-01' + ${draw.integer('day', 0, 999)} AS day, inet '10.0.0.0' + ${draw.integer('ip', 0, 2 ** 20 - 1)} AS ip,
        concat_ws('/', '', ${['a', 'b', 'c'].map((level) => draw.integer(level, 1, 2))}, i) AS url,
        ${draw.integer('team', 3, 6)} AS team, ${draw.integer('a', 1, 2)} AS zone, ${draw.integer('b', 1, 2)} AS ward,
        ${draw.integer('luck', 0, 99)} AS luck, ${draw.integer('age', 0, 79)} AS age,
        CASE WHEN i % 5 = 0 THEN 100000 * (1 + i / 5 % 5) ELSE ${draw.integer('sum', 0, 999_999)} END AS amount,
        (ARRAY['/a', '/a/b', 'a/c/', '/d', NULL])[${draw.integer('page', 1, 5)}] AS page
      FROM generate_series(1, ${UNITS}) i;
      ALTER TABLE people ADD PRIMARY KEY (id);
      ${ARTICLES};
      CREATE TABLE teams (id, parent) AS VALUES (1, NULL), (2, NULL), (3, 1), (4, 1), (5, 2), (6, 2)`,
    policy: `ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU; SET privacy_seed = 'learner';
      ALTER TABLE articles ADD PRIVACY_KEY (id); ALTER TABLE articles SET PU; ALTER TABLE articles ADD PROTECTED (authors)`,
  });
});
afterAll(() => stack.close());

const learn = async (rule: string, trees: string, label: string) =>
  (await stack.admin.query(`LEARN PRIVATE ${rule} ON people (${trees}) FOR ${label}`)).rows[0].rule;

const wrongShare = async (learned: string, truth: string) =>
  (await countOf(stack.direct, `SELECT count(*) FROM people WHERE ((${learned}) IS TRUE) <> ((${truth}) IS TRUE)`)) /
  UNITS;

test.each([
  ['THRESHOLD', 'RANGE (x, 0, 1)', 'x >= 0.4', '', 0.005],
  ['INTERVAL', "RANGE (day, '2020-01-01', '2023-01-01')", "day BETWEEN '2020-10-01' AND '2021-12-01'", '', 0.01],
  ['BOX', 'RANGE (x, 0, 1), RANGE (y, 0, 9999)', 'x BETWEEN 0.2 AND 0.8 AND y BETWEEN 2000 AND 8000', '', 0.04],
  [
    'INTERVALS',
    'RANGE (x, 0, 1)',
    'x < 0.2 OR x BETWEEN 0.4 AND 0.55 OR x BETWEEN 0.7 AND 0.9',
    'WITH (pieces = 4)',
    0.02,
  ],
  [
    'THRESHOLD',
    'RANGE (amount, 0, 999999)',
    '(amount > 350000) <> (amount IN (1e5, 2e5, 3e5, 4e5, 5e5))',
    'WITH (exceptions = 5)',
    0.02,
  ],
  ['SUBTREE', "PATH (url, '/', 12)", "url LIKE '/2/1/%'", '', 0],
  ['SUBTREE', 'INET (ip)', "ip <<= '10.4.0.0/14'", '', 0],
])('%s over %s bears 2% of wrong labels', async (rule, trees, truth, options, limit) => {
  const learned = await learn(rule, trees, `(${truth}) <> (luck < 2) ${options}`);
  expect(await wrongShare(learned, truth), learned).toBeLessThanOrEqual(limit);
});

test.each([
  ['THRESHOLD', 'RANGE (age, 0, 120)', 'age >= 65', '', 'age >= 65'],
  [
    'THRESHOLD',
    'RANGE (age, 0, 120)',
    '(age >= 65) <> (age IN (30, 70))',
    'WITH (exceptions = 4)',
    'age >= 65 AND (age = 70) IS NOT TRUE OR age = 30',
  ],
  ['INTERVALS', 'RANGE (age, 0, 120)', 'age < 18 OR age >= 65', 'WITH (pieces = 2)', 'age < 18 OR age >= 65'],
  ['VALUES', 'RANGE (age, 0, 120)', 'age IN (7, 9)', 'WITH (pieces = 5)', 'age = 7 OR age = 9'],
  ['VALUES', 'PARENT (team) REFERENCES teams (id, parent)', 'team = 4', 'WITH (pieces = 2)', "team = '4'"],
])('%s over %s for %s is spelled plainly', async (rule, trees, label, options, expected) => {
  expect(await learn(rule, trees, `${label} ${options}`)).toBe(expected);
});

test.each([
  ['VALUES', "PATH (page, '/', 3)", "page = '/a' OR page IS NULL", 'WITH (pieces = 3)'],
  ['VALUES', 'HIERARCHY (zone, team)', 'zone = 1 AND team > 4', 'WITH (pieces = 2, epsilon = 0.5)'],
  ['SUBTREE', 'HIERARCHY (zone, team)', '(zone = 1) <> (team = 3)', 'WITH (exceptions = 2)'],
  ['SUBTREE', 'INET (ip, 14)', "ip <<= '10.0.0.0/13' OR ip <<= '10.12.0.0/14'", 'WITH (exceptions = 1)'],
  [
    'INTERVALS',
    'RANGE (age, 0, 120)',
    '(age < 18 OR age >= 65) <> (age IN (9, 40, 70))',
    'WITH (pieces = 2, exceptions = 3)',
  ],
])('%s over %s for %s is exact', async (rule, trees, label, options) => {
  const learned = await learn(rule, trees, `${label} ${options}`);
  expect(await wrongShare(learned, label), learned).toBe(0);
});

const TEAMS = 'REFERENCES teams (id, parent)';

test.each([
  [`(PARENT (teams) ${TEAMS}) FOR teams WITH (exceptions = 0)`, /^'[12]' = ANY \(teams\)$/],
  [`(PARENT (team) ${TEAMS}) FOR teams`, /^'[12]' = ANY \(teams\)$/],
  [`(PARENT (tags) ${TEAMS}) FOR tags WITH (exceptions = 2)`, /^'77' = /],
  [`(PARENT (home) ${TEAMS}) FOR kept WITH (exceptions = 1)`, /^'1' = /],
  ['(LTREE (topics, 4)) FOR topics WITH (exceptions = 0)', /^'art.film' = /],
  [
    `(PARENT (home) ${TEAMS}, PARENT (muted) ${TEAMS}) FOR kept NEAR home AND NOT (muted) WITH (exceptions = 0)`,
    /^'1' = /,
  ],
  [`(TREE a LTREE (topics, 1), TREE b LTREE (topics, 2)) FOR topics`, /^'art.film' = /],
])('SPLIT %s', async (clauses, expected) => {
  const { rule } = (await stack.admin.query(`LEARN PRIVATE SPLIT ON articles ${clauses}`)).rows[0];
  expect(rule).toMatch(expected);
  expect(await countOf(stack.direct, `SELECT count(*) FROM articles WHERE ${rule}`)).toBe(1000);
});

test.each([
  ['no node is balanced', `(PARENT (home) ${TEAMS}) FOR ARRAY[1, 3]`],
  [
    'the sets are further from their anchors than was said',
    `(PARENT (team) ${TEAMS}) FOR ARRAY[9] WITH (exceptions = 0)`,
  ],
])('SPLIT gives NULL when %s', async (_, clauses) => {
  expect((await stack.admin.query(`LEARN PRIVATE SPLIT ON articles ${clauses}`)).rows).toEqual([{ rule: null }]);
});

test.each([
  ["PATH (url, '/', 12)", "url LIKE '/2/1/%'", "pacsql.under(url, '/2/1')"],
  ['HIERARCHY (zone, ward, team)', 'zone = 2 AND ward = 1', "zone = '2' AND ward = '1'"],
  ['INET (ip)', "ip <<= '10.4.0.0/14'", "ip <<= '10.4.0.0/14'"],
  ['PARENT (team) REFERENCES teams (id, parent)', 'team > 4', "pacsql.under(team, '2')"],
  ["PATH (url, '/', 12)", 'y = 7', 'false'],
])('SUBTREE over %s for %s', async (tree, label, expected) => {
  expect(await learn('SUBTREE', tree, label)).toBe(expected);
});

test('a rule with no positives is empty, and is paid for', async () => {
  expect(await learn('INTERVAL', 'RANGE (x, 0, 1)', 'x > 5 WITH (epsilon = 2)')).toBe('false');
  expect((await stack.admin.query('SHOW PRIVATE SPENDING')).rows.at(-1)).toMatchObject({
    purpose: 'LEARN PRIVATE INTERVAL ON public.people',
    epsilon: 2,
  });
});

test.each([
  ['THRESHOLD ON people (INET (ip)) FOR true', /^22023 these trees/],
  ['INTERVAL ON people (RANGE (x, 0, 1)) FOR y', /^42804 /],
  ['INTERVAL ON people (RANGE (x, 0, 1)) FOR x > (SELECT avg(x) FROM people)', /^(0A000|42501) /],
  ['INTERVALS ON people (RANGE (x, 0, 1)) FOR true', /^22023 .*pieces = 3/],
  ['INTERVALS ON people (RANGE (x, 0, 1)) FOR true WITH (pieces = 17)', /^22023 .*from 1 to 16/],
  ['THRESHOLD ON people (RANGE (x, 0, 1)) FOR true WITH (exceptions = 1.5)', /^22023 .*whole number/],
  ['THRESHOLD ON people (RANGE (x, 0, 1)) FOR true WITH (pieces = 2)', /^22023 .*epsilon, delta and exceptions/],
  ['THRESHOLD ON people (RANGE (x, 0, 1)) FOR true WITH (constructor = 2)', /^22023 unknown option/],
  ['SUBTREE ON articles (LTREE (topics, 2)) FOR true', /^42804 /],
  ['SPLIT ON articles (HIERARCHY (team)) FOR tags', /^22023 .*PARENT and LTREE/],
  ['SPLIT ON articles (LTREE (topics, 2)) FOR team', /^42804 .*an array/],
  ['SPLIT ON articles (LTREE (topics, 2)) FOR authors', /^42501 .*protected column "authors"/],
  ['SPLIT ON articles (LTREE (topics, 2)) FOR topics NEAR NOT topics', /^22023 NEAR must/],
  ['SPLIT ON articles (LTREE (topics, 2)) FOR topics NEAR tags', /^22023 there is no tree "tags"/],
  ['FOREST ON people (RANGE (x, 0, 1)) FOR true', /^42601 /],
])('refuses %s', async (sql, expected) => {
  expect(await refusalOf(stack.admin, `LEARN PRIVATE ${sql}`)).toMatch(expected);
});
