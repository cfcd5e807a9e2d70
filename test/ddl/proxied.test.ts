import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => void (stack = await startStack()));
afterAll(() => stack.close());

const exists = async (table: string) =>
  (await stack.direct.query('SELECT to_regclass($1) AS t', [table])).rows[0].t !== null;

test('a declaration is seen at once by another proxy', async () => {
  const elsewhere = await stack.connect((await stack.addProxy()).urlFor(stack.adminUrl));
  await stack.admin.query('CREATE TABLE seen (id int)');
  for (let round = 0; round < 3; round++) {
    await elsewhere.query('SELECT id FROM seen');
    await stack.admin.query('ALTER TABLE seen ADD PRIVACY_KEY (id)');
    await expect(elsewhere.query('SELECT id FROM seen')).rejects.toMatchObject({ code: '42501' });
    await stack.admin.query('DROP PRIVACY ON seen');
  }
});

test('a faulty clause undoes its whole statement, in either protocol', async () => {
  const text = 'CREATE PU TABLE undone (id int, PRIVACY_KEY (missing))';
  for (const query of [
    { text },
    { text, name: 'extended' },
    { text: `CREATE TABLE undone (id int); ALTER TABLE undone SET PU` },
  ]) {
    await expect(stack.admin.query(query)).rejects.toMatchObject({ hint: expect.any(String) });
    expect(await exists('undone')).toBe(false);
  }
});

test('statements report their own tags, and may use a table made earlier in the string', async () => {
  const results = await stack.admin
    .query(`CREATE PU TABLE person (id uuid, PRIVACY_KEY (id)); CREATE TABLE pet (owner uuid);
    alter table pet add privacy_link (owner) references person; SET pac_mi = 1/64`);
  expect([results].flat().map(({ command, rows }) => [command, rows.length])).toEqual([
    ['CREATE', 0],
    ['CREATE', 0],
    ['ALTER', 0],
    ['SET', 0],
  ]);
  expect((await stack.analyst.query({ text: 'SHOW PRIVACY', name: 'show' })).rows.map((row) => row.status)).toEqual([
    'unit',
    'linked',
  ]);
  await stack.admin.query('ALTER TABLE pet DROP PRIVACY_LINK (owner)');
  expect((await stack.analyst.query({ text: 'SHOW PRIVACY', name: 'show' })).rows).toHaveLength(1);
});
