import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';
import { CLINIC, credentialsOf, startSite, type Site } from './support.js';

type Browser = Awaited<ReturnType<Site['logIn']>>;

let stack: Stack;
let site: Site;
let analyst: Browser;
let admin: Browser;

beforeAll(async () => {
  stack = await startStack(CLINIC);
  const limits = { resultRows: 1000, resultBytes: 2_000_000, shownRows: 100, statements: 10, waitingRequests: 2 };
  site = await startSite(stack, { limits });
  analyst = await site.logIn(credentialsOf(stack.analystUrl));
  admin = await site.logIn(credentialsOf(stack.adminUrl));
});

afterAll(async () => {
  await site?.close();
  await stack?.close();
});

async function answer(browser: Browser, sql: string) {
  const { results, error } = await browser.query(sql);
  expect(error).toBeUndefined();
  return results.at(-1);
}

const hasIntervals = ({ table }: any) => table.columns.map(({ intervals }: any) => intervals !== undefined);

describe('queries', () => {
  test('run on the login of the user, with values as Postgres prints them', async () => {
    const result = await answer(
      analyst,
      `SELECT session_user, 1.50 AS n, date '2024-02-03' AS n, NULL, 2::int8 ^ 62.0 > 0`,
    );
    expect(result).toMatchObject({
      source: 'other',
      table: { rows: [[stack.analystName, '1.50', '2024-02-03', null, 't']] },
    });
    expect(result.table.columns.map(({ kind }: any) => kind)).toEqual(['text', 'number', 'time', 'text', 'text']);
  });

  test('a private one gains error bars and its rewrite, and is the answer that the wire gives', async () => {
    const sql = 'SELECT town, count(*), round(avg(age), 1) mean FROM people GROUP BY 1 ORDER BY town';
    await stack.admin.query(`SET privacy_seed = 'same'`);
    const wire = await stack.admin.query({ text: sql, rowMode: 'array' });
    const result = await answer(admin, `BEGIN; SET LOCAL privacy_seed = 'same'; ${sql}`);
    expect(result.table.rows).toEqual(wire.rows);
    expect(result.table.columns.map(({ name }: any) => name)).toEqual(['town', 'count', 'mean']);
    expect(result).toMatchObject({ source: 'private', notices: [expect.stringMatching(/nois/)] });
    expect(result.rewrite.join('\n')).toContain('people');
    for (const column of [1, 2]) {
      for (const [row, [low, high]] of result.table.columns[column].intervals.entries()) {
        expect(Number(low)).toBeLessThan(Number(result.table.rows[row][column]));
        expect(Number(high)).toBeGreaterThan(Number(result.table.rows[row][column]));
      }
    }
  });

  test('intervals change neither the question that is paid for nor the one in the log', async () => {
    const login = await stack.addAnalyst();
    const sql = 'SELECT count(*), sum(age) FROM people';
    await answer(await site.logIn(login), sql);
    await login.client.query(sql);
    const { entries } = (await admin.call(`/console/log?role=${login.user}`)).body;
    expect(entries).toMatchObject([
      { outcome: 'replayed', question: sql },
      { outcome: 'answered', question: sql },
    ]);
  });

  test.each([
    'SELECT name FROM people',
    'SELECT sum(nothing) FROM people',
    'SELECT name, count(*) FROM people GROUP BY 1',
  ])('a refusal is logged once, as it was written: %s', async (sql) => {
    const { error } = await analyst.query(sql);
    const { entries } = (await analyst.call(`/console/history?containing=${encodeURIComponent(sql)}`)).body;
    expect(entries).toMatchObject([{ outcome: 'refused', question: sql, reason: error.message }]);
  });

  const YEARS = 'WITH t AS (SELECT extract(year FROM joined) y, town, count(*) n FROM people GROUP BY 1, 2)';

  test.each([
    [`${YEARS} SELECT * FROM t ORDER BY n LIMIT 2`, 'key key statistic±'],
    [`${YEARS} SELECT y, round(100 - n / 2.0), n / sum(n) OVER (), ln(n) FROM t`, 'key statistic± statistic statistic'],
    [`${YEARS} SELECT a.n, b.n, a.n - b.n FROM t a JOIN t b USING (town)`, 'statistic± statistic± statistic'],
    [`${YEARS} SELECT v, coalesce(n, 0) FROM (VALUES ('Ayr'), ('Oz')) w (v) LEFT JOIN t ON town = v`, 'key statistic±'],
    [`${YEARS} SELECT DISTINCT y, n FROM t`, 'key statistic'],
    [`${YEARS} SELECT y, n FROM t UNION ALL SELECT 0, 0`, 'key statistic'],
    ['SELECT town, 1.0 * sum(age) / count(*), count(*) FROM people GROUP BY ROLLUP (1)', 'key statistic± statistic±'],
    ['SELECT n, count(*) FROM (SELECT count(*) n FROM visits GROUP BY "Person, id") v GROUP BY 1', 'key statistic±'],
    ['SELECT count(*), pacsql.low(count(*)) FROM people', 'statistic± bar'],
    ['SELECT 2024, count(*) FROM notes', 'key statistic'],
  ])('the plan says what each column is: %s', async (sql, expected) => {
    const { columns, rows } = (await answer(admin, sql)).table;
    expect(columns.map(({ role, intervals }: any) => role + (intervals ? '±' : '')).join(' ')).toBe(expected);
    for (const [column, { intervals = [] }] of columns.entries()) {
      for (const [row, [low, high]] of intervals.entries()) {
        expect(Number(rows[row][column])).toBeGreaterThanOrEqual(Number(low ?? -Infinity));
        expect(Number(rows[row][column])).toBeLessThanOrEqual(Number(high ?? Infinity));
      }
    }
  });

  test('a view answers the console as it does any client, with intervals', async () => {
    const sql = 'SELECT fee, count(*) FROM visits GROUP BY 1';
    await answer(admin, `CREATE PRIVATE MATERIALIZED VIEW fees AS ${sql}`);
    const result = await answer(analyst, sql);
    await answer(admin, 'DROP PRIVATE MATERIALIZED VIEW fees');
    expect(result.notices.join()).toContain('from the view public.fees');
    expect(hasIntervals(result)).toEqual([false, true]);
  });

  test('COPY is refused before it is charged', async () => {
    const login = await stack.addAnalyst();
    const { error } = await (await site.logIn(login)).query('COPY (SELECT count(*) FROM people) TO STDOUT');
    expect(error.hint).toContain('CSV');
    expect((await admin.call(`/console/log?role=${login.user}`)).body.entries).toEqual([]);
  });

  test('a cancelled run keeps the results that it has, and only its own role can cancel it', async () => {
    const sleeping = async () =>
      (
        await stack.direct.query(
          `SELECT FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(500)' AND state = 'active' AND datname = current_database()`,
        )
      ).rowCount;
    const run = admin.query('SELECT count(*) FROM people; SELECT pg_sleep(500)', { id: 'one' });
    await expect.poll(sleeping, { timeout: 30_000 }).toBe(1);
    await analyst.call('/console/cancel', { body: { id: 'one' } });
    expect(await sleeping()).toBe(1);
    await admin.call('/console/cancel', { body: { id: 'one' } });
    expect(await run).toMatchObject({ results: [{ source: 'private' }], error: { sqlstate: '57014' } });
  });

  test('settings are applied as far as the role may choose them', async () => {
    const browser = await site.logIn(await stack.addAnalyst());
    const apply = async (body: object) => (await browser.call('/console/standing', { body })).body;
    expect(await apply({ pac_mi: '0', dp_epsilon: '0.1', privacy_mode: 'dp_standard' })).toMatchObject({
      settings: { privacy_mode: 'dp_standard', pac_mi: '0.0078125', dp_epsilon: '0.1' },
      refused: { sqlstate: '42501' },
    });
    expect((await apply({ dp_epsilon: 'NULL' })).settings.dp_epsilon).toBe('NULL');
  });

  test.each([
    ['SELECT count(*), count(*) + sum(age), count(*) > 5 FROM people', [true, false, false]],
    ['SELECT count(*), pacsql.low(count(*)) FROM people', [true, false]],
    ['SELECT count(*) FROM notes', [false]],
    ['SELECT sum(n) FROM (SELECT count(*) AS n FROM people GROUP BY town) towns', [false]],
    ['BEGIN; SELECT min(age) / avg(age), avg(age) FROM people', [false, true]],
    ['SELECT max(joined) FROM people -- the last', [true]],
  ])('error bars go where they apply: %s', async (sql, expected) => {
    expect(hasIntervals(await answer(admin, sql))).toEqual(expected);
  });

  test('an exact answer has no error bars', async () => {
    const exact = await answer(admin, 'BEGIN; SET LOCAL privacy_noise = off; SELECT count(*) FROM people');
    expect(exact).toMatchObject({ source: 'other', table: { rows: [['8000']] } });
    expect(hasIntervals(exact)).toEqual([false]);
  });

  test.each([
    [`SELECT '😀é';\nSELECT name FROM people; SELECT 2`, 'people;', '42501'],
    [`SELECT '😀é'; SELECT 'é', FROM notes`, 'FROM notes', '42601'],
    [`SELECT '😀é'; SELECT count(*), missing FROM people`, 'missing', '42703'],
  ])('a script stops at its first error, which is placed in the whole text: %j', async (sql, at, sqlstate) => {
    const { results, error } = await analyst.query(sql);
    expect([results.length, error.sqlstate]).toEqual([1, sqlstate]);
    expect([...sql].slice(error.position - 1).join('')).toMatch(new RegExp(`^${at}`));
  });

  test('an analyst can no more loosen a setting or change the policy than over the wire', async () => {
    for (const sql of ['SET privacy_noise = off', 'SET pac_mi = 0', 'ALTER TABLE people UNSET PU', 'TABLE unshared']) {
      expect((await analyst.query(sql)).error.sqlstate).toBe('42501');
    }
  });

  test('settings last, and transactions do not', async () => {
    await answer(admin, `SET application_name = 'kept'`);
    expect((await admin.query(`BEGIN; DELETE FROM notes`)).rolledBack).toBe(true);
    expect(await admin.query(`BEGIN; SELECT 1 / 0`)).toMatchObject({ rolledBack: true, error: { sqlstate: '22012' } });
    const { table } = await answer(admin, `SELECT current_setting('application_name'), count(*) FROM notes`);
    expect(table.rows).toEqual([['kept', '1']]);
  });

  test('a request that is abandoned is cancelled upstream, and the queue behind it is bounded', async () => {
    const sleeping = async () =>
      (
        await stack.direct.query(`SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND usename = $1`, [
          stack.adminName,
        ])
      ).rowCount;
    const abandon = new AbortController();
    const slow = admin.call('/console/query', { body: { sql: 'SELECT pg_sleep(600)' }, signal: abandon.signal });
    await expect.poll(sleeping, { timeout: 30_000 }).toBe(1);
    const queued = [admin.query('SELECT 1'), admin.query('SELECT 1')];
    expect((await Promise.race(queued)).error.sqlstate).toBe('53400');
    abandon.abort();
    await expect(slow).rejects.toThrow();
    expect((await Promise.all(queued)).flatMap(({ results = [] }) => results)).toHaveLength(1);
    expect(await sleeping()).toBe(0);
  });
});

describe('limits', () => {
  test('a long result is cut, and says so', async () => {
    const { table } = await answer(analyst, 'SELECT generate_series(1, 1000)');
    expect([table.rows.length, table.rowCount]).toEqual([100, 1000]);
  });

  test.each([
    'SELECT generate_series(1, 1001)',
    'SELECT generate_series(1, 1e12::int8)',
    `SELECT repeat('x', 10000) FROM generate_series(1, 250)`,
    'SELECT 1;'.repeat(11),
  ])('%s is refused, and the session goes on', async (sql) => {
    expect((await admin.query(sql)).error.sqlstate).toBe('54000');
    expect((await answer(admin, 'SELECT 1')).table.rows).toEqual([['1']]);
  });

  test('one enormous value ends the session, not the server', async () => {
    const browser = await site.logIn(credentialsOf(stack.adminUrl));
    expect((await browser.query(`SELECT repeat('x', 20000000)`)).error.sqlstate).toBe('54000');
    expect((await browser.call('/console/session')).status).toBe(401);
  });

  test.each(['', ' ; -- nothing'])('%j has no results', async (sql) => {
    expect(await analyst.query(sql)).toEqual({ results: [], rolledBack: false });
  });

  test('a zero byte is refused', async () => {
    expect((await analyst.query('SELECT 1\0')).error.message).toMatch(/zero byte/);
  });
});

describe('pages', () => {
  test('the schema has the policy, and the other tables that the user can read', async () => {
    await answer(
      admin,
      `CREATE TABLE bills (visit int, payer int REFERENCES people, PRIVACY_LINK (visit) REFERENCES visits (id));
 CREATE VIEW named AS SELECT upper(name) AS who, town FROM people; GRANT SELECT ON named TO pacsql_analyst;
 CREATE PRIVATE RELEASE ages ON people (TREE age RANGE (age, 0, 120))`,
    );
    const tables = (await analyst.call('/console/schema')).body;
    const summary = tables.map(({ sql, status, columns }: any) => [
      sql,
      status,
      columns.map(({ role }: any) => role).join(),
    ]);
    expect(summary).toEqual([
      ['ages', 'release', 'open'],
      ['bills', 'linked', 'link,protected'],
      ['named', 'view', 'protected,open'],
      ['notes', 'public', 'open'],
      ['people', 'unit', 'key,protected,open,open,open'],
      ['visits', 'linked', 'protected,link,open'],
    ]);
    expect(tables.at(-1).link).toEqual({ table: 'public.people', columns: '"Person, id"', references: 'id' });
    expect(hasIntervals(await answer(analyst, 'SELECT count(*) FROM ages WHERE age < 40'))).toEqual([true]);
  });

  test("a release's tree tells NULL from empty text and from the word", async () => {
    await answer(
      admin,
      `CREATE TABLE tags (person int, tag text, PRIVACY_LINK (person) REFERENCES people (id));
       INSERT INTO tags SELECT i, (ARRAY['', 'NULL', NULL])[1 + i % 3] FROM generate_series(1, 3000) i;
       CREATE PRIVATE RELEASE tagged ON tags (TREE tag HIERARCHY (tag)) PICK RANDOM`,
    );
    const { children } = (await analyst.call('/api/releases/tagged/trees/tag')).body;
    expect(children.map(({ label }: any) => label)).toEqual(expect.arrayContaining([`''`, `'NULL'`, 'NULL']));
  });

  test('an analyst sees their own budget and history only', async () => {
    await answer(analyst, 'SELECT count(*) FROM visits');
    await (await stack.addAnalyst()).client.query('SELECT count(*) FROM visits');
    const roles = (rows: any[]) => [...new Set(rows.map(({ role }) => role))];
    const budgets = async (browser: Browser) => (await browser.call('/console/standing', { body: {} })).body.budgets;
    expect(roles(await budgets(analyst))).toEqual([stack.analystName]);
    expect(roles((await analyst.call(`/console/history?role=${stack.adminName}`)).body.entries)).toEqual([
      stack.analystName,
    ]);
    expect(roles(await budgets(admin)).length).toBeGreaterThan(1);
  });

  test('the log is paged, and a role name stays a name', async () => {
    const login = await stack.addAnalyst();
    for (let count = 0; count < 51; count++) await login.client.query('SELECT count(*) FROM people');
    const first = (await admin.call(`/console/log?role=${login.user}`)).body;
    const second = (await admin.call(`/console/log?role=${login.user}&before=${first.next}`)).body;
    expect([first.entries.length, second.entries.length, second.next]).toEqual([50, 1, undefined]);
    const count = async (filter: string) =>
      (await admin.call(`/console/log?role=${login.user}&${filter}`)).body.entries.length;
    expect(await count('outcome=answered&since=2020-01-01T00:00:00.000Z')).toBe(1);
    expect(await count('until=2020-01-01T00:00:00.000Z')).toBe(0);
    const odd = await admin.call(`/console/log?role=${encodeURIComponent('x"; DROP TABLE notes; --')}`);
    expect(odd.body.entries ?? []).toEqual([]);
    expect((await stack.direct.query('TABLE notes')).rowCount).toBe(1);
  });

  const compare = (browser: Browser, sql: string, variant: object) =>
    browser.call('/console/compare', { body: { sql, variant } });

  test('an admin compares exact and private answers, and keeps their settings', async () => {
    const count = async (variant: object) =>
      (await compare(admin, 'select count(*) from people;', variant)).body.results[0];
    const width = ({ table }: any) => table.columns[0].intervals[0][1] - table.columns[0].intervals[0][0];
    expect((await count({ kind: 'exact' })).table.rows).toEqual([['8000']]);
    for (const kind of ['pac', 'dp_standard']) {
      expect(width(await count({ kind, value: 0.01 }))).toBeGreaterThan(3 * width(await count({ kind, value: 1 })));
    }
    expect((await answer(admin, 'SHOW privacy_noise')).table.rows).toEqual([['on']]);
    expect((await answer(admin, 'SHOW privacy_mode')).table.rows).toEqual([['pac']]);
  });

  test('the error bars of an exact answer have no width', async () => {
    const sql = `SELECT PacSQL.low(count(*)), "pacsql" . high /* ( */ (count(*)), pacsql.stderr(sum(age)), 'pacsql.low(é)' FROM people`;
    const { results } = (await compare(admin, sql, { kind: 'exact' })).body;
    expect(results[0].table.rows).toEqual([['8000', '8000', '0', 'pacsql.low(é)']]);
  });

  test.each(['DELETE FROM notes', 'SELECT 1; COMMIT', 'WITH gone AS (DELETE FROM notes RETURNING 1) SELECT 1'])(
    'a comparison cannot write: %s',
    async (sql) => expect((await compare(admin, sql, { kind: 'exact' })).body.error.sqlstate).toMatch(/0A000|25006/),
  );

  test('an analyst is denied the admin pages', async () => {
    for (const page of ['log', 'roles']) expect((await analyst.call(`/console/${page}`)).status).toBe(403);
    expect((await compare(analyst, 'SELECT count(*) FROM people', { kind: 'exact' })).status).toBe(403);
  });

  test('none is served without a login', async () => {
    for (const page of ['session', 'schema', 'views', 'roles', 'history', 'log']) {
      expect((await site.request(`/console/${page}`)).status).toBe(401);
    }
    for (const page of ['query', 'compare', 'cancel', 'standing']) {
      expect((await site.request(`/console/${page}`, { body: { sql: 'SELECT 1' } })).status).toBe(401);
    }
  });
});
