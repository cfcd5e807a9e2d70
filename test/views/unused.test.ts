import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { ask, SALES, SHOP, spentBy } from './fixture.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack(SHOP);
  await stack.admin.query(`ALTER ROLE ${stack.adminName} SET privacy_seed = 'unused'`);
});
afterAll(() => stack.close());
afterEach(async () => {
  await stack.direct.query('DROP TABLE IF EXISTS sales, other');
  await stack.analyst.query('RESET ALL');
});

const create = (query = SALES, clauses = '', name = 'sales') =>
  stack.admin.query(`CREATE PRIVATE MATERIALIZED VIEW ${name} ${clauses} AS ${query}`);

/** By the name of the view. */
async function reasons(sql: string) {
  const lines = (await ask(stack.analyst, `EXPLAIN ${sql}`)).rows.map(String);
  const found = lines.map((line) => /^The view public\.(\w+) is not used: (.*)$/.exec(line)?.slice(1));
  return Object.fromEntries(found.filter((each) => each !== undefined));
}

async function expectReasons(cases: Record<string, string | undefined>) {
  for (const [sql, sales] of Object.entries(cases)) expect.soft(await reasons(sql), sql).toEqual({ sales });
}

const COUNT = 'SELECT count(*) FROM orders';

test('EXPLAIN says what a view lacks, at no cost', async () => {
  await create();
  await expectReasons({
    [COUNT]: undefined,
    'SELECT sum(items) FROM orders': 'it lacks sum(items)',
    'SELECT sum(amount * items) FROM orders': 'it lacks sum(an expression of amount, items)',
    'SELECT count(*) FILTER (WHERE items > 1) FROM orders': 'it lacks count(*) with a FILTER on items',
    [`${COUNT} GROUP BY items`]: "it lacks a key for the query's grouping by items",
    [`${COUNT} GROUP BY date_trunc('week', day)`]: "it lacks a key for the query's grouping by an expression of day",
    [`${COUNT} WHERE amount > 9`]: "it lacks a key for the query's filter on amount",
    [`${COUNT} WHERE day >= '2025-02-10'`]: "the query's range cuts one of its periods",
    [`${COUNT} WHERE day >= '2026-01-01'`]: 'it shows no group that passes the filters',
    [`${COUNT} a JOIN orders b USING (customer)`]: 'it aggregates other rows: its tables, joins or subqueries differ',
    [`SELECT (${COUNT}), (SELECT sum(items) FROM orders WHERE amount > 9)`]: 'for measure 2, it lacks sum(items)',
  });
  await stack.analyst.query('SET privacy_answer_ttl = 0');
  await expectReasons({ [COUNT]: 'privacy_answer_ttl is 0' });
  expect(await spentBy(stack, stack.analystName)).toBe(0);
});

test('EXPLAIN says why figures cannot be added up', async () => {
  await create('SELECT items, count(DISTINCT customer) FROM orders WHERE amount > 5 GROUP BY 1');
  await expectReasons({
    'SELECT count(DISTINCT customer) FROM orders': 'it has a filter that the query lacks',
    'SELECT count(DISTINCT customer) FROM orders WHERE amount > 5':
      'count(DISTINCT customer) cannot be added up from its groups',
  });
  await create('SELECT least(amount * items, 100) AS size, count(*) FROM orders GROUP BY 1', '', 'other');
  expect((await reasons(COUNT)).other).toBe('the groups or cells that it withholds could change the answer');
});

test('EXPLAIN says that a view is too rough, each time', async () => {
  await create(COUNT, 'WITH (epsilon = 0.1)');
  await stack.analyst.query(`SET privacy_mode = 'dp_standard'; SET privacy_accuracy = 0.001`);
  const reason = "its error in count(*) is over privacy_accuracy, and over a fresh answer's";
  await expectReasons({ [COUNT]: reason, [`${COUNT} o`]: reason });
});

test('EXPLAIN says that a view is too old, or of another time zone or policy', async () => {
  await create(SALES, "APPEND BY month WITH (max_age = '1 day')");
  await stack.direct.query("UPDATE pacsql.private_view SET built_at = built_at - interval '2 days'");
  const expired = 'it is past its max_age, and the query does not keep to closed periods';
  await expectReasons({
    [COUNT]: expired,
    [`${COUNT} WHERE day < '2999-01-01'`]: expired,
    [`${COUNT} WHERE day < '2025-02-01'`]: undefined,
  });

  const daily = "SELECT date_trunc('day', at) AS day, count(*) FROM orders GROUP BY 1";
  await create(daily, '', 'other');
  await stack.analyst.query("SET TimeZone = 'Asia/Tokyo'");
  expect((await reasons(daily)).other).toBe('its periods are those of another time zone');
  await stack.admin.query('ALTER TABLE orders ADD PROTECTED (amount)');
  expect((await reasons(COUNT)).other).toBe('its tables or their policy have changed since it was built');
  await stack.admin.query('ALTER TABLE orders DROP PROTECTED (amount)');
});

test('EXPLAIN names only views on the same tables that the role may read', async () => {
  await create();
  await create(COUNT, '', 'other');
  expect(await reasons(COUNT)).toEqual({ sales: 'it could answer, but other figures come first' });
  await stack.admin.query('REVOKE SELECT ON sales FROM pacsql_analyst');
  expect(await reasons('SELECT sum(items) FROM orders')).toEqual({ other: 'it lacks sum(items)' });
  expect(await reasons('SELECT count(*) FROM customer')).toEqual({});
});
