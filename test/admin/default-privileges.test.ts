import { afterAll, beforeAll, expect, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { uniqueName } from '../support/database.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
let readers: string;
beforeAll(async () => {
  readers = uniqueName('readers');
  stack = await startStack({
    setup: `CREATE TABLE people AS SELECT 1 AS id, 9 AS pay; CREATE TABLE towns AS SELECT 1 AS id; GRANT SELECT ON towns TO PUBLIC`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ALTER TABLE towns SET PUBLIC',
  });
  await stack.direct.query(`CREATE ROLE ${readers} ROLE ${stack.analystName}`);
});
afterAll(() => stack.close());

const findings = async () => (await check(stack.directUrl)).filter(({ code }) => code === 'default-privilege');

test.each([
  'GRANT SELECT ON TABLES TO pacsql_analyst',
  'IN SCHEMA public GRANT ALL ON TABLES TO PUBLIC',
  'IN SCHEMA public GRANT SELECT ON TABLES TO readers',
])("after ALTER DEFAULT PRIVILEGES %s, a migration's copy is closed", async (action) => {
  const { direct, analyst, admin } = stack;
  await direct.query(`ALTER DEFAULT PRIVILEGES ${action.replace('readers', readers)};
    CREATE TABLE staging (a, b) AS TABLE people; CREATE VIEW over AS TABLE staging; CREATE TABLE lookup AS SELECT 1`);
  for (const source of ['staging', 'over', 'lookup']) {
    await expect(analyst.query(`TABLE ${source}`)).rejects.toMatchObject({ code: '42501' });
  }
  await admin.query('ALTER TABLE lookup SET PUBLIC');
  expect((await analyst.query('TABLE lookup UNION ALL TABLE towns')).rowCount).toBe(2);

  const [finding] = await findings();
  expect(finding?.severity).toBe('leak');
  await admin.query(finding!.fix);
  expect(await findings()).toEqual([]);
  for (const source of ['staging', 'over']) {
    await expect(analyst.query(`TABLE ${source}`)).rejects.toMatchObject({ code: '42501' });
  }
  expect((await analyst.query('TABLE lookup')).rowCount).toBe(1);
  await direct.query('DROP TABLE staging, lookup CASCADE');
});
