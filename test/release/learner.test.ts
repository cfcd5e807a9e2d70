import { afterAll, beforeAll, expect, test } from 'vitest';
import { drawsFor } from '../../src/demo/draws.js';
import { startStack, type Stack } from '../support/stack.js';
import { countOf, refusalOf } from './fixture.js';

const UNITS = 40_000;
const draw = drawsFor('i');
let stack: Stack;

beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE people AS SELECT i AS id, ${draw.fraction('x')}::float8 AS x, ${draw.integer('y', 0, 9999)} AS y,
        date '2020-01-01' + ${draw.integer('day', 0, 999)} AS day, inet '10.0.0.0' + ${draw.integer('ip', 0, 2 ** 20 - 1)} AS ip,
        concat_ws('/', '', ${['a', 'b', 'c'].map((level) => draw.integer(level, 1, 2))}, i) AS url,
        ${draw.integer('team', 3, 6)} AS team, ${draw.integer('a', 1, 2)} AS zone, ${draw.integer('b', 1, 2)} AS ward
      FROM generate_series(1, ${UNITS}) i;
      ALTER TABLE people ADD PRIMARY KEY (id);
      CREATE TABLE teams (id, parent) AS VALUES (1, NULL), (2, NULL), (3, 1), (4, 1), (5, 2), (6, 2)`,
    policy: "ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU; SET privacy_seed = 'learner'",
  });
});
afterAll(() => stack.close());

const learn = async (rule: string, trees: string, label: string) =>
  (await stack.admin.query(`LEARN PRIVATE ${rule} ON people (${trees}) FOR ${label}`)).rows[0].rule;

// Each end of a rule falls short by about ln 2 · blocks / units.
test.each([
  ['THRESHOLD', 'RANGE (x, 0, 1)', 'x >= 0.4', 0.025],
  ['INTERVAL', "RANGE (day, '2020-01-01', '2023-01-01')", "day BETWEEN '2020-10-01' AND '2021-12-01'", 0.07],
  ['BOX', 'RANGE (x, 0, 1), RANGE (y, 0, 9999)', 'x BETWEEN 0.2 AND 0.8 AND y BETWEEN 2000 AND 8000', 0.16],
])('%s over %s', async (rule, trees, label, limit) => {
  const learned = await learn(rule, trees, label);
  expect(
    (await countOf(stack.direct, `SELECT count(*) FROM people WHERE (${learned}) <> (${label})`)) / UNITS,
  ).toBeLessThan(limit);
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
  ['FOREST ON people (RANGE (x, 0, 1)) FOR true', /^42601 /],
])('refuses %s', async (sql, expected) => {
  expect(await refusalOf(stack.admin, `LEARN PRIVATE ${sql}`)).toMatch(expected);
});
