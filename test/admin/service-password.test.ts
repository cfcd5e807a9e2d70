import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serviceLoginName } from '../../src/catalog/names.js';
import { install, type InstallOptions } from '../../src/ddl/install.js';
import { newPassword } from '../../src/ddl/roles.js';
import { withClient } from '../../src/scratch/connect.js';
import { createDatabase, type TestDatabase } from '../support/database.js';
import { restoreFormat1 } from '../upgrade/format-1.js';

const dump = ({ url }: TestDatabase) =>
  execFileSync(path.join(process.env.PACSQL_PG_BIN ?? '', 'pg_dump'), [url], { maxBuffer: 2 ** 28 }).toString();
const logIn = (url: string) => withClient(url, (client) => client.query('SELECT'));

async function init(database: TestDatabase, options?: InstallOptions) {
  const warnings: string[] = [];
  const warn = (message: string) => warnings.push(message);
  const { serviceUrl } = await database.exclusively(() => install(database.url, { ...options, warn }));
  return { serviceUrl, password: decodeURIComponent(new URL(serviceUrl).password), warned: warnings.join() };
}

test('no dump holds the service password, whether made or given', async () => {
  const database = await createDatabase();
  onTestFinished(() => database.close());
  const made = await init(database);
  expect(dump(database)).not.toContain(made.password);
  expect(await init(database)).toMatchObject({ password: '', warned: expect.stringContaining('--rotate-password') });
  await logIn(made.serviceUrl);

  const servicePassword = `it's 100%41 @/#$$\\ mine`;
  const given = await init(database, { servicePassword });
  expect(given.password).toBe(servicePassword);
  await logIn(given.serviceUrl);
  expect(dump(database)).not.toContain('100%41');
  await expect(init(database, { servicePassword: '' })).rejects.toThrow('is empty');
  await expect(init(database, { servicePassword, rotatePassword: true })).rejects.toThrow('cannot be rotated');
});

test('the upgrade removes the stored password, and prints it one last time', async () => {
  const { database } = await restoreFormat1();
  onTestFinished(() => database.close());
  const login = serviceLoginName(database.name);
  await database.client.query(`CREATE ROLE ${login} LOGIN PASSWORD 'password-kept-by-format-1';
    UPDATE pacsql.service_login SET name = '${login}'`);
  const { serviceUrl, password, warned } = await init(database);
  expect(password).toBe('password-kept-by-format-1');
  expect(warned).toContain('Earlier dumps hold the password');
  expect(dump(database)).not.toContain(password);
  await logIn(serviceUrl);
});

test('init sees to a limit on temporary space', async () => {
  const database = await createDatabase();
  onTestFinished(() => database.close());
  const limit = await withClient((await init(database)).serviceUrl, async (client) => {
    // Before 15 the right cannot be granted, and the login has a limit of its own.
    await client.query("SET temp_file_limit = '10GB'").catch(() => undefined);
    return (await client.query('SHOW temp_file_limit')).rows;
  });
  expect(limit).toEqual([{ temp_file_limit: '10GB' }]);
});

test('a new password passes a policy that demands every class of character', () => {
  for (let round = 0; round < 200; round++) {
    expect(newPassword()).toMatch(/^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[^a-zA-Z\d]).{32}$/);
  }
});
