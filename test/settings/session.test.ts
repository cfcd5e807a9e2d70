import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: 'CREATE TABLE people AS SELECT generate_series(1, 1000) AS id',
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU',
  });
});
afterAll(() => stack.close());

const COUNT = 'SELECT count(*) FROM people';
const show = async (client: Stack['admin'], name: string) => (await client.query(`SHOW ${name}`)).rows[0][name];

test('SET, SET LOCAL, RESET and rollback work as for any setting', async () => {
  const client = await stack.connect(stack.adminUrl);
  for (const [sql, expected] of [
    ['SELECT 1', '0.0078125'],
    ['SET pac_mi = 1/1024', '0.0009765625'],
    ['BEGIN; SET LOCAL pac_mi TO 0.5', '0.5'],
    ['COMMIT', '0.0009765625'],
    ["BEGIN; SET SESSION pacsql.pac_mi = '2'; ROLLBACK", '0.0009765625'],
    ['SET pac_mi TO DEFAULT', '0.0078125'],
    ['SET "PAC_MI" = 0', '0'],
    ['RESET ALL', '0.0078125'],
    ['SET pac_mi = 3; RESET pac_mi', '0.0078125'],
  ] as const) {
    await client.query(sql);
    expect([sql, await show(client, 'pac_mi')]).toEqual([sql, expected]);
  }
});

test('settings reach the query', async () => {
  const client = await stack.connect(stack.adminUrl, { options: '-c pac_mi=0' });
  await client.query('SET pac_clip_support = NULL');
  expect(await show(client, 'pac_clip_support')).toBe('NULL');
  expect((await client.query(COUNT)).rows).toEqual([{ count: '1000' }]);
});

test('an analyst cannot loosen a setting by any route', async () => {
  const { client, url, user } = await stack.addAnalyst();
  const denied = { code: '42501' };
  for (const sql of [
    'SET pac_mi = 0',
    'SET LOCAL pacsql.pac_clip_support = 1',
    "SELECT set_config('pacsql.pac_mi', '0', false)",
    'SHOW privacy_seed',
    `ALTER ROLE ${user} SET pacsql.pac_mi = 0`,
  ]) {
    await expect(client.query(sql)).rejects.toMatchObject(denied);
  }
  await expect(stack.connect(url, { options: '-c pacsql.pac_mi=0' })).rejects.toMatchObject(denied);
  await stack.direct.query(`ALTER ROLE ${user} SET pacsql.pac_mi = 0`);
  await expect((await stack.connect(url)).query(COUNT)).rejects.toMatchObject(denied);
});

test("a role's new default applies to open sessions at once", async () => {
  const { client, user } = await stack.addAnalyst();
  await client.query('SET pac_mi = 0.005');
  await stack.admin.query(`ALTER ROLE ${user} SET pac_mi = 0.001`);
  await expect(client.query(COUNT)).rejects.toMatchObject({
    code: '42501',
    hint: expect.stringContaining('RESET pac_mi'),
  });
  await client.query('RESET pac_mi');
  expect(await show(client, 'pac_mi')).toBe('0.001');
  expect((await client.query(COUNT)).rowCount).toBe(1);
});
