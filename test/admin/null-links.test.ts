import { afterAll, beforeAll, expect, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { exportPolicy } from '../../src/admin/export.js';
import { suggest } from '../../src/admin/suggest.js';
import { policyDatabase, type PolicyDatabase } from '../ddl/policy-database.js';

let db: PolicyDatabase;
beforeAll(async () => {
  db = await policyDatabase();
  await db.run(`CREATE PU TABLE people (id int PRIMARY KEY, PRIVACY_KEY (id)); INSERT INTO people VALUES (1), (7);
    CREATE TABLE visits (person int REFERENCES people ON DELETE SET NULL) PARTITION BY LIST (person);
    CREATE TABLE rest PARTITION OF visits DEFAULT; INSERT INTO visits VALUES (1), (7), (7), (7)`);
});
afterAll(() => db.close());

const LINK = 'ALTER TABLE public.visits ADD PRIVACY_LINK (person) REFERENCES public.people (id)';
const findings = async () => (await check(db.database.url)).filter(({ code }) => code === 'ownerless-rows');
const drafted = async () => (await suggest(db.database.url, { units: ['people'] })).replaceAll('\n-- ', ' ');

async function notices(sql: string, client = db.database.client) {
  const told: string[] = [];
  client.on('notice', ({ message, hint }) => told.push(`${message} ${hint}`));
  await db.run(sql, client).finally(() => client.removeAllListeners('notice'));
  return told;
}

test('nothing is said while every row has an owner', async () => {
  expect(await notices(LINK)).toEqual([]);
  expect(await findings()).toEqual([]);
  expect(await drafted()).not.toContain('NULL');
});

test('the statement, suggest and check count the rows that have none, and explain both choices', async () => {
  await db.run('DELETE FROM people WHERE id = 7');
  const told = /public.visits has 3 rows whose link \(person\) is NULL. Such rows are one unit .* ON NULL OWN UNIT/;
  expect(await notices(LINK)).toEqual([expect.stringMatching(told)]);
  expect(await drafted()).toMatch(told);
  expect(await findings()).toMatchObject([{ severity: 'warning', message: expect.stringMatching(told) }]);
});

test('the choice is stored, inherited, shown, exported and undone', async () => {
  await db.run((await findings())[0]!.fix);
  for (const table of ['visits', 'rest']) expect((await db.policy(table)).owner).toMatchObject({ nullsOwnUnit: true });
  expect((await db.run('SHOW PRIVACY')).map((row) => row.on_null)).toEqual([null, 'own unit']);
  expect(await exportPolicy(db.database.url)).toContain(`${LINK} ON NULL OWN UNIT;`);
  expect(await drafted()).toContain(`${LINK} ON NULL OWN UNIT;`);
  expect((await findings())[0]?.message).toContain('Each such row is a unit of its own');

  await db.run(LINK);
  expect((await db.policy('visits')).owner).toMatchObject({ nullsOwnUnit: false });
});

test('CREATE TABLE takes it too, and other endings are syntax errors', async () => {
  await db.run('CREATE TABLE tips (p int, privacy_link (p) references people on Null own UNIT, amount int)');
  expect((await db.policy('tips')).owner).toMatchObject({ nullsOwnUnit: true });
  await expect(db.run(`${LINK} ON DELETE CASCADE`)).rejects.toMatchObject({
    fields: { hint: expect.stringContaining('[ON NULL OWN UNIT]') },
  });
});

test('an admin who may not read the table is told that there may be such rows', async () => {
  const { url } = await db.database.createLogin('admin', 'IN ROLE pacsql_admin');
  expect(await notices(LINK, await db.database.connect(url))).toEqual([expect.stringContaining('may not count')]);
});
