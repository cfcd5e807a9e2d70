import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { suggest } from '../../src/admin/suggest.js';
import { NOISE_FREE } from '../queries/oracle.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE TABLE people (id int PRIMARY KEY, town int); INSERT INTO people SELECT g, 1 FROM generate_series(1, 50) g;
      CREATE TABLE towns AS SELECT 1 AS town; GRANT SELECT ON towns TO PUBLIC;
      CREATE POLICY few ON people USING (1 / (id - 42) > 0 OR town IN (TABLE towns));
      ALTER TABLE people ENABLE ROW LEVEL SECURITY`,
    policy: `ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ${NOISE_FREE}`,
  });
});
beforeEach(() =>
  stack.direct.query('DROP POLICY IF EXISTS pacsql_measure ON people; DROP POLICY IF EXISTS other ON people'),
);
afterAll(() => stack.close());

const MEASURE = 'CREATE POLICY pacsql_measure ON public.people FOR SELECT TO pacsql_service USING (true)';
const count = () =>
  stack.admin.query('SELECT count(*) FROM people').then(
    ({ rows }) => rows[0].count,
    ({ detail, hint }) => `${detail} ${hint}`,
  );

test('the refusal and suggest both give the policy, with which no other policy is run', async () => {
  expect(await count()).toContain(MEASURE);
  expect(await count()).not.toMatch(/disable/i);
  const draft = await suggest(stack.directUrl, { units: ['people'] });
  expect(draft).toContain(`\n${MEASURE};`);
  await stack.admin.query(draft);
  expect(await count()).toBe('50');
  expect(await suggest(stack.directUrl, { units: ['people'] })).not.toContain('CREATE POLICY');
});

test.each([
  'CREATE POLICY other ON people TO pacsql_service USING (id > 0)',
  'CREATE POLICY other ON people FOR UPDATE TO pacsql_service USING (true)',
  'CREATE POLICY other ON people TO pacsql_admin USING (true)',
  'CREATE POLICY other ON people AS RESTRICTIVE USING (true)',
  `${MEASURE}; ALTER POLICY pacsql_measure ON people USING (false)`,
  `${MEASURE}; CREATE POLICY other ON people AS RESTRICTIVE USING (id > 9)`,
  `${MEASURE}; CREATE POLICY other ON people AS RESTRICTIVE TO pg_read_all_data USING (id > 9)`,
])('the table is refused after %s', async (policies) => {
  await stack.direct.query(policies);
  expect(await count()).toContain('may hide rows');
});

test.each([
  'CREATE POLICY other ON people USING (true)',
  `${MEASURE}; CREATE POLICY other ON people AS RESTRICTIVE TO pacsql_analyst USING (id > 9)`,
  `${MEASURE}; CREATE POLICY other ON people AS RESTRICTIVE FOR DELETE USING (id > 9)`,
])('every row is counted after %s', async (policies) => {
  await stack.direct.query(policies);
  expect(await count()).toBe('50');
});

test('a public table with row-level security is still not read beside private rows', async () => {
  await stack.direct.query(`${MEASURE}; CREATE POLICY measured ON towns TO pacsql_service USING (true);
    ALTER TABLE towns ENABLE ROW LEVEL SECURITY; CREATE VIEW places AS TABLE towns; GRANT SELECT ON places TO PUBLIC`);
  for (const source of ['towns', 'places']) {
    await expect(stack.analyst.query(`SELECT count(*) FROM people JOIN ${source} USING (town)`)).rejects.toMatchObject({
      detail: expect.stringContaining('row-level security'),
    });
  }
});

describe("a public table's row policy", () => {
  beforeAll(() =>
    stack.direct
      .query(`CREATE TABLE shops AS SELECT generate_series(1, 5) AS code; CREATE TABLE open AS SELECT 2 AS code;
      ALTER TABLE shops ENABLE ROW LEVEL SECURITY; CREATE VIEW shop_list AS TABLE shops;
      CREATE MATERIALIZED VIEW shop_copy AS TABLE shops; CREATE POLICY few ON shops USING (code = 1);
      CREATE FUNCTION staffed(int) RETURNS bool SECURITY DEFINER LANGUAGE sql AS 'SELECT $1 IN (SELECT id FROM people)';
      CREATE FUNCTION is_even(int) RETURNS bool LANGUAGE sql AS 'SELECT $1 % 2 = 0';
      CREATE OPERATOR @! (FUNCTION = staffed, RIGHTARG = int);
      GRANT SELECT ON shops, open, shop_list, shop_copy TO pacsql_analyst`),
  );
  const under = (policy: string) =>
    stack.direct.query(`DROP POLICY IF EXISTS tried ON shops; CREATE POLICY tried ON shops ${policy}`);
  const codes = async (source: string) =>
    (await stack.analyst.query(`SELECT code FROM ${source} ORDER BY 1`)).rows.map(({ code }) => code);

  test.each(['code IN (SELECT id FROM people)', 'staffed(code)', '@! code'])('may not be %s', async (condition) => {
    await under(`USING (${condition})`);
    for (const source of ['shops', 'shop_list', 'shop_copy', 'shops, (SELECT count(*) FROM people) n']) {
      await expect(codes(source)).rejects.toMatchObject({ detail: expect.stringMatching(/row policy|"shops"/) });
    }
  });

  test('is vetted for every role that a login can take', async () => {
    const shared = await stack.addLogin('shared', `NOINHERIT IN ROLE pacsql_analyst, ${stack.analystName}`);
    await under(`TO ${stack.analystName} USING (staffed(code))`);
    await shared.client.query(`SET ROLE ${stack.analystName}`);
    await expect(shared.client.query('TABLE shops')).rejects.toMatchObject({ message: 'cannot read "shops"' });
  });

  test.each([
    ['USING (code IN (TABLE open))', [1, 2]],
    ['USING (is_even(code))', [1, 2, 4]],
    ['TO pacsql_admin USING (staffed(code))', [1]],
    ['FOR DELETE USING (staffed(code))', [1]],
  ])('may be %s', async (policy, expected) => {
    await under(policy);
    expect(await codes('shops')).toEqual(expected);
  });
});
