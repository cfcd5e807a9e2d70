import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { exportPolicy } from '../../src/admin/export.js';
import { install } from '../../src/ddl/install.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { splitStatements } from '../../src/sql/split.js';
import { createDatabase } from '../support/database.js';
import { type Stack, startStack } from '../support/stack.js';
import { ask, SALES, SHOP, spentBy, total } from './fixture.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack(SHOP);
  // About one build in 100 would otherwise report hidden groups where there are none.
  await stack.admin.query(`ALTER ROLE ${stack.adminName} SET privacy_seed = 'lifecycle'`);
});
afterAll(() => stack.close());
afterEach(() =>
  stack.direct.query('DROP TABLE IF EXISTS sales; DELETE FROM pacsql.stored_answer').then(() => undefined),
);

const create = (clauses = '', query = SALES) =>
  ask(stack.admin, `CREATE PRIVATE MATERIALIZED VIEW sales ${clauses} AS ${query}`);
const table = async () => (await ask(stack.analyst, 'SELECT * FROM sales ORDER BY 1, 2')).rows;
const spending = async () => (await stack.admin.query('SHOW PRIVATE SPENDING')).rows;
const BY_REGION = 'SELECT region, sum(amount) FROM orders JOIN customer c ON c.id = customer GROUP BY 1 ORDER BY 1';
const source = async (sql = BY_REGION) => (await ask(stack.analyst, sql)).from;

test("a build's end tells nothing of short work", async () => {
  const admin = await stack.connect(stack.adminUrl);
  await admin.query('SET privacy_seed = NULL');
  const start = performance.now();
  await admin.query('CREATE PRIVATE MATERIALIZED VIEW sales AS SELECT count(*) FROM customer');
  expect(performance.now() - start).toBeGreaterThan(250);
});

test('a view is an ordinary noised table, and answers for its source at no cost', async () => {
  await create();
  const rows = await table();
  expect(rows).toHaveLength(9);
  expect(rows.some(([, , orders]) => orders !== 1000)).toBe(true);
  expect(Math.abs(total(rows.map(([, , orders]) => orders!)) - 9000)).toBeLessThan(600);

  const before = await spentBy(stack, stack.analystName);
  const served = await ask(stack.analyst, BY_REGION);
  expect(served.notices.at(-1)).toMatch(/^this is from the view public.sales, as of .* UTC, at no further cost/);
  expect(served.rows).toEqual(
    (await ask(stack.analyst, 'SELECT region, sum(revenue) FROM sales GROUP BY 1 ORDER BY 1')).rows,
  );
  const range = await ask(stack.analyst, 'SELECT count(*), pacsql.stderr(count(*)) FROM orders WHERE day >= $1', [
    '2025-03-01',
  ]);
  expect(range.rows[0]![0]).toBe(total(rows.slice(6).map(([, , orders]) => orders!)));
  expect(range.rows[0]![1]).toBeGreaterThan(0);
  expect((await ask(stack.analyst, `EXPLAIN ${BY_REGION}`)).rows[0]![0]).toMatch(
    /^Nothing is measured.*view public.sales/,
  );
  expect(await spentBy(stack, stack.analystName)).toBe(before);

  await stack.analyst.query('BEGIN; SET LOCAL privacy_answer_ttl = 0');
  expect(await source()).toBe('fresh');
  await stack.analyst.query('COMMIT');
  expect((await spending()).at(-1)).toMatchObject({
    purpose: 'CREATE PRIVATE MATERIALIZED VIEW public.sales',
    epsilon: 1,
  });
  expect((await stack.analyst.query('SHOW PRIVATE VIEWS')).rows).toMatchObject([
    { name: 'public.sales', expired: false },
  ]);
  expect((await stack.analyst.query('SHOW PRIVACY BUDGET')).rows[0].published).toBeGreaterThan(0);
  await stack.admin.query('DROP PRIVATE MATERIALIZED VIEW sales; DROP PRIVATE MATERIALIZED VIEW IF EXISTS sales');
  expect(await source('SELECT count(*) FROM orders')).toBe('fresh');
});

test('an answer is served without reading a private row', async () => {
  await create();
  await stack.direct.query('BEGIN; LOCK orders, customer');
  expect(await source().finally(() => stack.direct.query('ROLLBACK'))).toBe('public.sales');
});

test('a view that is far noisier than a fresh answer is not used', async () => {
  await create('WITH (epsilon = 0.05)', 'SELECT count(*) FROM orders');
  expect(await source('SELECT count(*) FROM orders')).toBe('fresh');
});

test('nor is one that hides groups which a fresh answer shows', async () => {
  await create('WITH (epsilon = 0.05)', 'SELECT items, count(*) FROM orders GROUP BY 1');
  expect(await table()).toEqual([]);
  expect((await ask(stack.analyst, 'SELECT DISTINCT items FROM orders')).rows).toHaveLength(5);
});

test('infinite dates are counted in a range, and are not taken for NULL', async () => {
  onTestFinished(() => stack.direct.query('DELETE FROM orders WHERE at IS NULL').then(() => undefined));
  await stack.direct.query(`INSERT INTO orders SELECT id, day FROM customer, unnest('{infinity, NULL}'::date[]) day`);
  await create('APPEND BY month', "SELECT date_trunc('month', day)::date AS month, count(*) FROM orders GROUP BY 1");
  const [, , march, infinite, missing] = (await table()).map(([, count]) => count!);
  for (const [condition, count] of [
    ["day >= '2025-03-01'", march! + infinite!],
    ['day IS NULL', missing],
  ]) {
    const answer = await ask(stack.analyst, `SELECT count(*) FROM orders WHERE ${condition}`);
    expect(answer).toMatchObject({ from: 'public.sales', rows: [[count]] });
  }
});

test('an open period that was too small to show is not held against the view for good', async () => {
  onTestFinished(() => stack.direct.query('DELETE FROM orders WHERE at IS NULL').then(() => undefined));
  const arrive = (most: number) =>
    stack.direct.query(`INSERT INTO orders SELECT id, current_date FROM customer WHERE id <= ${most}`);
  await create('APPEND BY month', "SELECT date_trunc('month', day) AS month, count(*) FROM orders GROUP BY 1");
  await stack.direct.query('INSERT INTO orders SELECT id, make_date(1000 + id % 1000, 1, 1) FROM customer');
  await stack.admin.query('REFRESH PRIVATE MATERIALIZED VIEW sales');
  await stack.direct.query('DELETE FROM orders WHERE at IS NULL');
  await arrive(3000);
  await stack.admin.query('REFRESH PRIVATE MATERIALIZED VIEW sales');
  expect(await source('SELECT count(*) FROM orders')).toBe('public.sales');
});

test.each(['RENAME month TO period', 'DROP orders, ADD note numeric', 'ALTER revenue TYPE point USING NULL'])(
  'after ALTER TABLE .. %s a refresh fails before it pays',
  async (change) => {
    await create('APPEND BY month');
    await stack.direct.query(`ALTER TABLE sales ${change}`);
    const before = await spending();
    await expect(stack.admin.query('REFRESH PRIVATE MATERIALIZED VIEW sales')).rejects.toThrow(/column|refresh/);
    expect(await spending()).toEqual(before);
  },
);

test('APPEND BY keeps closed periods, and measures open and missing ones', async () => {
  onTestFinished(() => stack.direct.query('DELETE FROM orders WHERE at IS NULL').then(() => undefined));
  await stack.direct.query('INSERT INTO orders SELECT id, current_date, NULL, 1, 30 FROM customer');
  await create(
    "APPEND BY month WITH (max_age = '0')",
    `SELECT *, sum(orders) OVER (ORDER BY month, region) FROM (${SALES}) s`,
  );
  const before = await table();
  await stack.direct.query(`INSERT INTO orders SELECT id, day, NULL, 1, 30
    FROM customer, unnest('{2024-12-05, 2025-01-05, today}'::date[]) day`);
  await stack.admin.query("SET TimeZone = 'Asia/Tokyo'; SET search_path = ''");
  await stack.admin.query('REFRESH PRIVATE MATERIALIZED VIEW public.sales WITH (epsilon = 2)');
  expect((await stack.admin.query('SHOW TimeZone')).rows[0].TimeZone).toBe('Asia/Tokyo');
  await stack.admin.query('RESET ALL');
  const after = await table();
  expect(after).toHaveLength(15);
  expect(after.slice(3, 12)).toEqual(before.slice(0, 9));
  expect(after[12]![2]).toBeGreaterThan(1600);
  expect(after.at(-1)![4]).toBe(total(after.map(([, , orders]) => orders!)));
  expect((await spending()).at(-1)).toMatchObject({ epsilon: 2 });

  // It has expired, but its closed periods do not age.
  expect(await source("SELECT count(*) FROM orders WHERE day < '2025-04-01'")).toBe('public.sales');
  expect(await source("SELECT count(*) FROM orders WHERE day < '2025-05-01'")).toBe('fresh');
  expect(await source()).toBe('fresh');
});

test('a view stops answering when the rights or the policy change', async () => {
  await create();
  const grant = (sql: string) =>
    stack.admin.query(sql).then(() => stack.direct.query('DELETE FROM pacsql.stored_answer'));
  await grant('REVOKE SELECT ON sales FROM pacsql_analyst');
  expect(await source()).toBe('fresh');
  expect((await stack.analyst.query('SHOW PRIVATE VIEWS')).rows).toEqual([]);
  await grant('GRANT SELECT ON sales TO pacsql_analyst; REVOKE AGGREGATE (amount) ON orders FROM pacsql_analyst');
  await expect(source()).rejects.toMatchObject({ code: '42501' });
  expect(await source('SELECT count(*) FROM orders')).toBe('public.sales');
  await stack.admin.query('CREATE PRIVATE MATERIALIZED VIEW closed AS SELECT max(amount) FROM orders');
  await expect(stack.analyst.query('TABLE closed')).rejects.toMatchObject({ code: '42501' });

  await grant(
    'DROP TABLE closed; GRANT AGGREGATE ON orders TO pacsql_analyst; ALTER TABLE customer ADD PROTECTED (region)',
  );
  expect(await source('SELECT count(*) FROM orders')).toBe('fresh');
  await expect(stack.admin.query('REFRESH PRIVATE MATERIALIZED VIEW sales')).rejects.toThrow(/protected/);
  await grant('ALTER TABLE customer DROP PROTECTED (region)');
  expect(await source()).toBe('public.sales');
});

test('default privileges do not open a view that not every analyst may use, and a refresh says if one is open', async () => {
  await create();
  await stack.admin.query(`ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pacsql_analyst, PUBLIC;
    REVOKE AGGREGATE (amount) ON orders FROM pacsql_analyst`);
  onTestFinished(async () => {
    await stack.admin.query(`ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM pacsql_analyst, PUBLIC;
      GRANT AGGREGATE ON orders TO pacsql_analyst; DROP TABLE closed`);
  });
  await stack.admin.query('CREATE PRIVATE MATERIALIZED VIEW closed AS SELECT sum(amount) FROM orders');
  await expect(stack.analyst.query('TABLE closed')).rejects.toMatchObject({ code: '42501' });
  const { notices } = await ask(stack.admin, 'REFRESH PRIVATE MATERIALIZED VIEW sales');
  expect(notices[0]).toMatch(/^every analyst may read public.sales, though .* public.orders/);
});

test('one transaction may replace and refresh views, but may have written nothing else', async () => {
  const run = (script: string) => stack.admin.query(script.replaceAll('%', 'PRIVATE MATERIALIZED VIEW'));
  const counting = 'WITH data AS (SELECT count(*) FROM orders) TABLE data WITH DATA';
  await run(`CREATE % sales AS ${counting}; CREATE % other AS ${counting}`);
  await run(`BEGIN; DROP % sales; CREATE % sales AS ${SALES}; REFRESH % CONCURRENTLY other WITH DATA; COMMIT`);
  expect(await table()).toHaveLength(9);
  const joining = 'CREATE % joined AS SELECT count(*) FROM customer WHERE region IN (SELECT region FROM sales)';
  for (const first of ['DELETE FROM orders', 'ALTER TABLE customer ADD PROTECTED (region)', 'REFRESH % sales']) {
    await expect(run(`${first}; ${joining}`)).rejects.toMatchObject({ code: '25001' });
  }
  await run('DROP % sales, other');
  expect((await stack.admin.query('SHOW PRIVATE VIEWS')).rows).toEqual([]);
});

test('a view whose keys hold a label that has been renamed is not used', async () => {
  await create('', SALES.replace('region', 'tier'));
  await stack.admin.query("ALTER TYPE tier RENAME VALUE 'free' TO 'gratis'");
  const answer = await ask(stack.analyst, BY_REGION.replace('region', 'tier'));
  expect([answer.from, answer.rows[0]![0]]).toEqual(['fresh', 'gratis']);
});

test('a cancelled build leaves nothing behind but its price', async () => {
  const before = (await spending()).length;
  await stack.direct.query('BEGIN; LOCK orders');
  await stack.admin.query('SET statement_timeout = 800');
  await expect(create()).rejects.toMatchObject({ code: '57014' });
  await stack.direct.query('ROLLBACK');
  await stack.admin.query('RESET statement_timeout');
  await sleep(50);
  expect((await ask(stack.direct, "SELECT to_regclass('sales')")).rows).toEqual([[null]]);
  expect(await spending()).toHaveLength(before + 1);
});

test.each([
  ['', 'SELECT 1', /aggregates no private rows/],
  ['', 'SELECT * FROM orders', /individual|rows/],
  ['', `${SALES} WITH NO DATA`, /left empty/],
  ['', 'DELETE FROM orders', /made from a SELECT/],
  ['', 'SELECT count(*), count(*) FROM orders', /more than once/],
  ['', 'SELECT count(*) FROM orders WHERE items = $1', /parameters/],
  ['WITH (epsilon = 0)', SALES, /epsilon must be from/],
  ["WITH (max_age = 'soon')", SALES, /invalid input syntax/],
  ["WITH (max_age = '-1 day')", SALES, /max_age must be/],
  ['WITH (age = 1)', SALES, /unknown option/],
  ['APPEND BY week', SALES, /no column "week"/],
  ['APPEND BY region', SALES, /cannot append/],
  ['APPEND BY day', 'SELECT day, count(*) FROM orders GROUP BY ROLLUP (day)', /cannot append/],
  ['APPEND BY day', 'SELECT day, count(*) FROM orders WHERE day > current_date - 9 GROUP BY 1', /cannot append/],
])('refusal %# comes before anything is spent', async (clauses, query, message) => {
  const before = (await spending()).length;
  await expect(create(clauses, query)).rejects.toThrow(message);
  expect(await spending()).toHaveLength(before);
  expect((await ask(stack.direct, "SELECT to_regclass('sales')")).rows).toEqual([[null]]);
});

test('only an admin builds or drops a view, and only a view', async () => {
  for (const sql of [`CREATE % v AS ${SALES}`, 'REFRESH % sales', 'DROP % sales']) {
    await expect(stack.analyst.query(sql.replace('%', 'PRIVATE MATERIALIZED VIEW'))).rejects.toMatchObject({
      code: '42501',
    });
  }
  await expect(stack.admin.query('DROP PRIVATE MATERIALIZED VIEW orders')).rejects.toMatchObject({ code: '42809' });
});

test('the exported policy builds a view again', async () => {
  await create("APPEND BY month WITH (epsilon = 0.5, max_age = '2 days')", `${SALES} -- a comment`);
  const script = await exportPolicy(stack.directUrl);
  await stack.admin.query('DROP PRIVATE MATERIALIZED VIEW sales');
  for (const { text } of splitStatements(script + script)) await stack.admin.query(text);
  expect(await exportPolicy(stack.directUrl)).toBe(script);
  expect(await table()).toHaveLength(9);
});

test('the exported policy reads dates as they were written, and builds a view before one that joins it', async () => {
  await stack.admin.query("SET DateStyle = 'ISO, DMY'");
  await create('', "SELECT items, count(*) FROM orders WHERE day >= '01/03/2025' GROUP BY 1");
  await stack.admin.query(`RESET DateStyle;
    CREATE PRIVATE MATERIALIZED VIEW joined AS SELECT count(*) FROM orders WHERE items IN (SELECT items FROM sales)`);
  const script = await exportPolicy(stack.directUrl);
  await stack.direct.query('DROP TABLE sales, joined');
  for (const { text } of splitStatements(script)) await stack.admin.query(text);
  await stack.admin.query('DROP PRIVATE MATERIALIZED VIEW joined');
  expect(total((await table()).map(([, count]) => count!))).toBeLessThan(4000);
});

test('a view gives the same answers after dump and restore', async () => {
  await create('APPEND BY month', SALES.replace('region', 'tier'));
  const question = BY_REGION.replace('region', 'tier');
  const [answer, rows] = [await ask(stack.analyst, question), await table()];
  const copy = await createDatabase();
  onTestFinished(() => copy.close());
  const tool = (name: string) => path.join(process.env.PACSQL_PG_BIN ?? '', name);
  const input = execFileSync(tool('pg_dump'), ['--format=custom', stack.database.url], { maxBuffer: 2 ** 28 });
  execFileSync(tool('pg_restore'), ['--exit-on-error', '--dbname', copy.url], { input });
  const { serviceUrl } = await copy.exclusively(() => install(copy.url, { rotatePassword: true }));
  const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  onTestFinished(() => copy.disconnect().then(() => proxy.close()));

  const through = (url: string) => copy.connect(changeUrl(url, { port: proxy.port, database: copy.name }));
  const analyst = await through(stack.analystUrl);
  expect(await ask(analyst, question)).toEqual({ ...answer, from: 'public.sales' });
  await (await through(stack.adminUrl)).query('REFRESH PRIVATE MATERIALIZED VIEW sales');
  expect((await ask(analyst, 'SELECT * FROM sales ORDER BY 1, 2 LIMIT 4')).rows).toEqual(rows.slice(0, 4));
});
