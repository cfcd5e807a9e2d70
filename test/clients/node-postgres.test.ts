import pg from 'pg';
import Cursor from 'pg-cursor';
import { expect, test } from 'vitest';
import { BY_TOWN, expectTownCounts, MIXED, useShop } from './shop.js';

const shop = useShop();

const outcome = ({ fields, rows, command, rowCount }) => ({
  columns: fields.map(({ name, dataTypeID, format }) => [name, dataTypeID, format]),
  rows,
  command,
  rowCount,
});

test('a private query comes back noised, with a notice', async () => {
  const notices = [];
  shop.analyst.once('notice', (notice) => notices.push(notice.severity));
  expectTownCounts((await shop.analyst.query(BY_TOWN)).rows);
  expect(notices).toEqual(['NOTICE']);
});

test('one simple query holds public and private statements', async () => {
  const [first, second, third] = await shop.analyst.query(
    `SELECT count(*) FROM towns; ${BY_TOWN}; SHOW pac_clip_support`,
  );
  expect(first.rows).toEqual([{ count: '4' }]);
  expectTownCounts(second.rows);
  expect(third.rows).toEqual([{ pac_clip_support: '64' }]);
});

test.each([
  ['unnamed', { text: MIXED }],
  ['named', { text: MIXED, name: 'mixed' }],
  ['row-limited', { text: MIXED, rows: 2 }],
  ['binary', { text: 'SELECT count(*)::int FROM purchases WHERE kind = $1 AND amount > $2 + 7.5', binary: true }],
])('a statement that is %s equals plain Postgres', async (_, config) => {
  for (const values of [
    ['book', 12.5],
    ['tool', 12],
  ]) {
    const [ours, plain] = await Promise.all(
      [shop.admin, shop.direct].map((client) => client.query({ ...config, values })),
    );
    expect(outcome(ours)).toEqual(outcome(plain));
  }
});

test('a cursor pages through one answer', async () => {
  const cursor = shop.analyst.query(new Cursor(BY_TOWN));
  const pages = [await cursor.read(3), await cursor.read(3)];
  await cursor.close();
  expect(pages.map((page) => page.length)).toEqual([3, 1]);
  expectTownCounts(pages.flat());
});

test('a refused cursor leaves the connection usable', async () => {
  await expect(shop.analyst.query(new Cursor('SELECT name FROM people')).read(1)).rejects.toMatchObject({
    code: '42501',
  });
  expect((await shop.analyst.query('SELECT $1::int AS n', [1])).rows).toEqual([{ n: 1 }]);
});

test('a refusal has a position, and fails the transaction until rollback', async () => {
  await shop.analyst.query('BEGIN');
  await expect(shop.analyst.query("SELECT 'é', pg_current_wal_lsn()")).rejects.toMatchObject({
    code: '42501',
    position: '13',
  });
  await expect(shop.analyst.query(BY_TOWN)).rejects.toMatchObject({ code: '25P02' });
  await shop.analyst.query('ROLLBACK');
  expectTownCounts((await shop.analyst.query(BY_TOWN)).rows);
});

test('a pool starts its connections with timeouts and options', async () => {
  const pool = new pg.Pool({
    connectionString: shop.analystUrl,
    max: 3,
    application_name: 'suite',
    statement_timeout: 60_000,
    lock_timeout: 60_000,
    idle_in_transaction_session_timeout: 60_000,
    options: '-c search_path=public',
  });
  try {
    const answers = await Promise.all(Array.from({ length: 6 }, () => pool.query(BY_TOWN)));
    for (const { rows } of answers) expectTownCounts(rows);
    expect((await pool.query('SHOW statement_timeout')).rows).toEqual([{ statement_timeout: '1min' }]);
  } finally {
    await pool.end();
  }
});

test('a prepared statement does not slip past the gate when the search path changes', async () => {
  await shop.direct.query(`
    CREATE SCHEMA reports;
    CREATE VIEW reports.towns AS SELECT name FROM people;
    GRANT USAGE ON SCHEMA reports TO pacsql_analyst`);
  await shop.analyst.query(BY_TOWN);
  const client = await shop.connect(shop.analystUrl);
  const statement = { name: 'names', text: 'SELECT name FROM towns ORDER BY 1 LIMIT 1' };
  expect((await client.query(statement)).rows).toEqual([{ name: 'Ash' }]);
  await client.query('SET search_path = reports');
  await expect(client.query(statement)).rejects.toMatchObject({ code: '42501' });
});
