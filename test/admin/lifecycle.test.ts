import { afterAll, beforeAll, expect, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { uninstall } from '../../src/admin/uninstall.js';
import { FORMAT } from '../../src/catalog/format.js';
import { loadCatalog } from '../../src/catalog/load.js';
import { install, UPSTREAM_WARNING } from '../../src/ddl/install.js';
import { startProxy } from '../../src/proxy/server.js';
import { withClient } from '../../src/scratch/connect.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { changeUrl } from '../../src/scratch/url.js';

// The groups belong to the whole server, and these tests create and drop them.
let server: ScratchServer;
beforeAll(async () => void (server = await startScratchServer()));
afterAll(() => server.stop());

const query = (url: string, sql: string) =>
  withClient(url, async (client) => [await client.query(sql)].flat().at(-1)?.rows);
const leftovers = () => query(server.url, "SELECT rolname FROM pg_roles WHERE rolname ^@ 'pacsql'");

async function newDatabase(name: string, owner = 'postgres') {
  await query(server.url, `CREATE DATABASE "${name}" OWNER ${owner}`);
  return changeUrl(server.url, { database: name });
}

test('a DBA with only CREATEROLE installs, repeats, declares, checks and uninstalls', async () => {
  await query(server.url, "CREATE ROLE dba LOGIN CREATEROLE PASSWORD 'x'");
  const url = changeUrl(await newDatabase('managed', 'dba'), { user: 'dba', password: 'x' });
  await query(url, 'REVOKE CONNECT ON DATABASE managed FROM PUBLIC; CREATE TABLE people (id int)');
  const warnings: string[] = [];
  const { serviceUrl } = await install(url, { warn: (message) => warnings.push(message) });
  expect(warnings[0]).toBe(UPSTREAM_WARNING);
  await query(
    url,
    `CREATE SCHEMA later; CREATE TABLE later.t (); GRANT SELECT ON later.t TO pacsql_analyst;
    CALL pacsql.alter_table('people', 'add privacy_key', '{id}'); CALL pacsql.alter_table('people', 'set pu')`,
  );
  expect(await install(url)).toEqual({ serviceUrl: changeUrl(serviceUrl, { password: '' }) });

  expect(await query(serviceUrl, 'TABLE people; TABLE later.t')).toEqual([]);
  await expect(query(serviceUrl, 'DELETE FROM people')).rejects.toMatchObject({ code: '42501' });
  const catalog = await withClient(serviceUrl, loadCatalog);
  expect(catalog.relationsByName.get('people')?.[0]?.exposure.kind).toBe('private');
  expect(catalog.roles.get('dba')?.admin).toBe(true);
  const findings = await check(url);
  expect(findings.map(({ code }) => code)).toEqual(['login-rules-unread']);
  await query(changeUrl(server.url, { database: 'managed' }), findings[0]!.fix.split('\n').at(-1)!);
  expect(await check(url)).toEqual([]);

  await uninstall(url);
  expect(await leftovers()).toEqual([]);
  expect(await query(url, 'TABLE people; TABLE later.t')).toEqual([]);
});

test('a second admin adds analysts and rotates the password, but reads nothing through the group', async () => {
  await query(
    server.url,
    "CREATE ROLE one LOGIN CREATEROLE PASSWORD 'x'; CREATE ROLE two LOGIN CREATEROLE PASSWORD 'x'",
  );
  const first = changeUrl(await newDatabase('team', 'one'), { user: 'one', password: 'x' });
  const second = changeUrl(first, { user: 'two' });
  await install(first);
  await query(first, 'GRANT pacsql_admin TO two; CREATE TABLE people (id int)');
  await query(second, 'CREATE ROLE newcomer LOGIN; GRANT pacsql_analyst TO newcomer');
  await query((await install(second, { rotatePassword: true })).serviceUrl, 'TABLE people');
  await expect(query(second, 'TABLE people')).rejects.toMatchObject({ code: '42501' });
  // All that pg_upgrade leaves an admin to manage the roles with.
  const managed = `SELECT roleid::regrole::text AS role FROM pg_auth_members
    WHERE member = 'pacsql_admin'::regrole AND admin_option ORDER BY 1`;
  expect((await query(second, managed))?.map(({ role }) => role)).toEqual([
    'pacsql_analyst',
    'pacsql_service',
    'pacsql_service_team',
  ]);
  await query(second, 'DROP ROLE newcomer');
  await uninstall(changeUrl(server.url, { database: 'team' }));
  expect(await leftovers()).toEqual([]);
});

test('a login with no such right is told what it needs', async () => {
  await query(server.url, "CREATE ROLE plain LOGIN PASSWORD 'x'");
  const url = changeUrl(await newDatabase('plain', 'plain'), { user: 'plain', password: 'x' });
  await expect(install(url)).rejects.toMatchObject({ fields: { hint: expect.stringContaining('CREATEROLE') } });
  await expect(check(url)).rejects.toThrow('pacsql is not installed');
  await expect(install('host=localhost')).rejects.toThrow('invalid database URL');

  const superuser = changeUrl(server.url, { database: 'plain' });
  await install(superuser);
  for (const command of [check, uninstall])
    await expect(command(url)).rejects.toThrow('may not read the privacy policy');
  await uninstall(superuser);
});

test('databases install at the same time, and the groups stay until the last one goes', async () => {
  const [one, two] = [await newDatabase('one'), await newDatabase('Two Words')];
  const [first, again, second] = await Promise.all([install(one), install(one), install(two)]);
  expect([first, again].filter(({ serviceUrl }) => new URL(serviceUrl).password)).toHaveLength(1);

  await query(
    one,
    "CREATE TABLE traffic (); INSERT INTO pacsql.stand_in VALUES ('traffic'); CREATE VIEW mine AS TABLE pacsql.format",
  );
  await expect(uninstall(one)).rejects.toMatchObject({ fields: { detail: expect.stringContaining('public.mine') } });
  await query(one, "DROP VIEW mine; CREATE TABLE kept AS SELECT 1 AS a; INSERT INTO pacsql.stand_in VALUES ('kept')");
  expect((await uninstall(one)).at(-1)).toMatch(/^Kept .* Two Words/);
  expect(await query(one, "SELECT to_regclass('traffic') AS t, to_regnamespace('pacsql') AS s")).toEqual([
    { t: null, s: null },
  ]);
  expect(await query(one, 'TABLE kept')).toEqual([{ a: 1 }]);
  expect(await query(second.serviceUrl, 'TABLE pacsql.format')).toEqual([{ version: FORMAT }]);
  await uninstall(two);
  expect(await leftovers()).toEqual([]);
  expect(await uninstall(two)).toEqual(['The schema pacsql was not there.']);
});

test('the password changes only on request, and a newer format is refused', async () => {
  const url = await newDatabase('shop');
  const { serviceUrl } = await install(url);
  await query(url, "ALTER ROLE pacsql_service_shop PASSWORD 'by hand'");
  const warnings: string[] = [];
  expect(new URL((await install(url, { warn: (message) => warnings.push(message) })).serviceUrl).password).toBe('');
  expect(warnings.at(-1)).toContain('is unchanged');
  await query(changeUrl(serviceUrl, { password: 'by hand' }), 'SELECT');

  const rotated = await install(url, { rotatePassword: true });
  await expect(query(serviceUrl, 'SELECT')).rejects.toMatchObject({ code: '28P01' });
  await expect(startProxy({ upstream: serviceUrl, port: 0 })).rejects.toMatchObject({
    message: "PostgreSQL rejects the proxy's service login",
    fields: { sqlstate: '08006', hint: expect.stringContaining('pacsql init') },
  });
  await query(url, 'UPDATE pacsql.format SET version = version + 1');
  for (const attempt of [() => install(url), () => uninstall(url), () => withClient(rotated.serviceUrl, loadCatalog)]) {
    await expect(attempt()).rejects.toThrow(`format version ${FORMAT + 1}`);
  }
});
