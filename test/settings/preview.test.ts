import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people AS SELECT generate_series(1, 500) AS id, 'north' AS town;
      CREATE TABLE sales AS SELECT id AS person, 9.5::numeric(4, 1) AS amount FROM people`,
    policy:
      'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ALTER TABLE sales ADD PRIVACY_LINK (person) REFERENCES people',
  });
});
afterAll(() => stack.close());

const JOINED = 'SELECT town, amount FROM people JOIN sales ON person = id';
const BY_PERSON = 'SELECT person, sum(amount) FROM sales GROUP BY 1';

test('with privacy_preview = empty, a request for the first rows gets their columns and none of them', async () => {
  const { analyst, admin, analystName, direct } = stack;
  await expect(analyst.query(`${JOINED} LIMIT 1`)).rejects.toMatchObject({ code: '42501' });
  await admin.query(`ALTER ROLE ${analystName} SET privacy_preview = empty`);
  for (const sql of [
    `${JOINED} LIMIT 1`,
    `SELECT * FROM (${JOINED}) v ORDER BY 2 LIMIT 1000`,
    `${BY_PERSON} LIMIT 1`,
  ]) {
    const [preview, plain] = [await analyst.query(sql), await direct.query(sql)];
    const columns = ({ fields }: typeof plain) => fields.map(({ name, dataTypeID }) => [name, dataTypeID]);
    expect([preview.rows, columns(preview)]).toEqual([[], columns(plain)]);
  }
  for (const sql of [JOINED, `${BY_PERSON} LIMIT 1000`]) {
    await expect(analyst.query(sql)).rejects.toMatchObject({ code: '42501' });
  }
  expect((await analyst.query(`SELECT town, count(*) FROM (${JOINED}) v GROUP BY 1 LIMIT 1`)).rowCount).toBe(1);
});

test('with privacy_preview = blank, it gets one row of NULLs, whether or not any row matches', async () => {
  const analyst = await stack.connect(stack.analystUrl);
  await analyst.query('SET privacy_preview = blank');
  for (const sql of [`${JOINED} LIMIT 1`, `${JOINED} WHERE id < 0 LIMIT 1001`])
    expect((await analyst.query(sql)).rows).toEqual([{ town: null, amount: null }]);
  expect((await analyst.query(`${JOINED} LIMIT 0`)).rows).toEqual([]);
});

test("a misspelt privacy setting is reported as such, and the DuckDB extension's spellings work", async () => {
  await expect(stack.analyst.query('SET dp_epsilom = 1')).rejects.toMatchObject({
    code: '42704',
    hint: expect.stringContaining('dp_epsilon'),
  });
  await stack.analyst.query('SET priv_clip_support = 100; SET PRIV_CLIP_SCALE TO false');
  expect((await stack.analyst.query('SHOW pac_clip_support')).rows).toEqual([{ pac_clip_support: '100' }]);
});
