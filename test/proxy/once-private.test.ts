import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';

/** PostgreSQL keeps rows and statistics past the change that makes their relation look public. */

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE accounts (id int, kind text, balance int) PARTITION BY LIST (kind);
      CREATE TABLE firms PARTITION OF accounts FOR VALUES IN ('firm');
      CREATE TABLE persons PARTITION OF accounts FOR VALUES IN ('person');
      INSERT INTO accounts VALUES (1, 'firm', 10), (2, 'person', 7654321);
      CREATE VIEW holders AS TABLE persons; CREATE VIEW every_account AS TABLE accounts;
      CREATE MATERIALIZED VIEW of_parent AS TABLE accounts; CREATE MATERIALIZED VIEW of_view AS TABLE holders;
      CREATE EXTENSION pgstattuple; CREATE MATERIALIZED VIEW bloat AS SELECT tuple_count FROM pgstattuple('public.persons');
      CREATE FUNCTION richest() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN max(balance) FROM public.persons; END';
      CREATE VIEW top AS SELECT richest() AS balance; CREATE MATERIALIZED VIEW of_function AS TABLE top;
      CREATE TABLE staff AS SELECT id, 'name' || id AS name FROM generate_series(1, 9) id;
      ALTER TABLE staff ADD PRIMARY KEY (id);
      CREATE TABLE reviews AS TABLE staff; ALTER TABLE reviews ADD FOREIGN KEY (id) REFERENCES staff; ANALYZE`,
    policy: `ALTER TABLE persons ADD PRIVACY_KEY (id), SET PU; ALTER TABLE staff ADD PRIVACY_KEY (id), SET PU`,
  });
  await stack.admin.query(
    'ALTER TABLE accounts DETACH PARTITION persons; CREATE OR REPLACE VIEW holders AS TABLE firms',
  );
  await stack.admin.query(
    'CREATE OR REPLACE VIEW top AS SELECT 10 AS balance; GRANT SELECT ON of_function, accounts, firms, every_account, of_parent, of_view, bloat TO pacsql_analyst',
  );
});
afterAll(() => stack.close());

const rowsOf = async (sql: string) => (await stack.analyst.query(sql)).rows;

test.each(['of_parent', 'of_view', 'of_function'])(
  'the stored copy %s stays refused until it is declared public',
  async (name) => {
    await expect(rowsOf(`TABLE ${name}`)).rejects.toMatchObject({ detail: expect.stringContaining('may still hold') });
    await stack.admin.query(`REFRESH MATERIALIZED VIEW ${name}; ALTER TABLE ${name} SET PUBLIC`);
    expect(await rowsOf(`SELECT balance FROM ${name}`)).toEqual([{ balance: 10 }]);
  },
);

test("a copy that an extension's function fills is refused", () =>
  expect(rowsOf('TABLE bloat')).rejects.toMatchObject({ detail: expect.stringContaining('through a function') }));

describe.each(['accounts', 'every_account'])('%s, which had a private partition,', (name) => {
  test('can be read', async () => expect(await rowsOf(`SELECT balance FROM ${name}`)).toEqual([{ balance: 10 }]));

  test('shows no estimates', async () => {
    await expect(rowsOf(`EXPLAIN TABLE ${name}`)).rejects.toMatchObject({ code: '42501' });
    await rowsOf(`PREPARE ${name} AS TABLE ${name}`);
    await expect(rowsOf(`EXPLAIN EXECUTE ${name}`)).rejects.toMatchObject({ code: '42501' });
  });
});

test.each([
  ['reviews', 'ALTER TABLE reviews SET PUBLIC'],
  ['staff', 'DROP PRIVACY ON staff'],
])('%s, made public, shows neither the rows nor the statistics that it had', async (name, opening) => {
  const { client: early } = await stack.addAnalyst();
  await early.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
  await stack.admin.query(`DELETE FROM ${name} WHERE id > 1; ${opening}`);
  await stack.admin.query(`GRANT SELECT ON ${name} TO pacsql_analyst`);
  for (const sql of [`TABLE ${name}`, `COPY ${name} TO STDOUT`, `SELECT * FROM ${name} WHERE id > $1`]) {
    await early.query('SAVEPOINT asking');
    await expect(early.query(sql, sql.includes('$') ? [0] : undefined)).rejects.toMatchObject({ code: '40001' });
    await early.query('ROLLBACK TO asking');
  }
  await early.query('COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ');
  expect((await early.query(`TABLE ${name}`)).rows).toEqual([{ id: 1, name: 'name1' }]);
  await early.query('COMMIT');
  const sampled = `SELECT histogram_bounds::text FROM pg_stats WHERE tablename = '${name}' AND attname = 'name'`;
  expect((await stack.direct.query(sampled)).rows).toEqual([{ histogram_bounds: null }]);
});
