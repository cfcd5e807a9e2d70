import { appendFile, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { check, formatFindings, type CheckOptions } from '../../src/admin/check.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { policyDatabase, SHOP, type PolicyDatabase } from '../ddl/policy-database.js';
import { createDatabase } from '../support/database.js';

// The check looks at every analyst and every login rule on the server.
let server: ScratchServer;
let db: PolicyDatabase;
beforeAll(async () => {
  server = await startScratchServer();
  db = await policyDatabase(await createDatabase(server.url));
  await db.run('CREATE ROLE alice LOGIN IN ROLE pacsql_analyst');
});
beforeEach(async () => {
  await db.reset();
  await db.run(
    `${SHOP} CREATE INDEX by_customer ON orders (customer); CREATE INDEX ON item (order_id); GRANT SELECT ON nation TO pacsql_analyst`,
  );
});
afterAll(() => db.close().finally(() => server.stop()));

const summary = async (options?: CheckOptions) =>
  (await check(db.database.url, options)).map(({ severity, code }) => `${severity} ${code}`);
const DEFINER = 'CREATE FUNCTION f() RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS';

test('a sound database has no findings', async () => {
  await db.run(`CREATE VIEW totals AS SELECT total FROM orders; CREATE TABLE product (id int PRIMARY KEY, total numeric);
    GRANT SELECT ON product TO alice; ALTER ROLE alice SET pac_mi = 0.001; ALTER ROLE postgres SET pac_mi = 0`);
  expect(formatFindings(await check(db.database.url))).toBe('0 leaks, 0 warnings.\n');
});

test.each([
  ['GRANT SELECT (email) ON customer TO alice', 'leak analyst-grant'],
  ['GRANT pg_read_all_data TO pacsql_analyst', 'leak analyst-grant'],
  ['CREATE VIEW v AS TABLE customer; GRANT SELECT ON v TO PUBLIC', 'leak exposing-view'],
  [`${DEFINER} 'BEGIN PERFORM FROM Customer; END'`, 'leak definer-function'],
  [`${DEFINER} $$BEGIN EXECUTE 'SELECT'; END$$`, 'leak definer-function'],
  [`${DEFINER} 'BEGIN END'`, 'warning definer-function'],
  ['ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO alice', 'leak default-privilege'],
  ['ALTER ROLE pacsql_analyst SET pac_clip_support = NULL', 'leak loose-setting'],
  ['ALTER ROLE alice SET privacy_seed = 7', 'leak loose-setting'],
  ['ALTER ROLE alice SET privacy_timing = off', 'warning loose-setting'],
  ['CREATE ROLE bob; ALTER ROLE bob SET pac_mi = 0.001; DROP ROLE bob', 'warning stale-policy'],
  ['ALTER TABLE orders ADD "contactEmail" text UNIQUE, ADD origin inet', 'warning personal-column'],
  ['ALTER TABLE customer ADD name text', 'warning personal-column'],
  ['CREATE SCHEMA other; ALTER TABLE item SET SCHEMA other', 'warning closed-schema'],
  ['CREATE ROLE anon; GRANT ALL ON customer TO anon', 'leak published-table'],
  ['DROP INDEX by_customer', 'warning missing-index'],
])('finds %s, and its fix works', async (fault, expected) => {
  await db.run(fault);
  const findings = await check(db.database.url);
  expect(findings.map(({ severity, code }) => `${severity} ${code}`)).toEqual([expected]);
  await db.run(findings[0]?.fix ?? '');
  expect(await summary()).toEqual([]);
});

test.each([
  ['CREATE TABLE backup AS TABLE customer', ['warning copy']],
  ['CREATE TABLE mails AS SELECT email FROM customer; GRANT SELECT ON mails TO alice', ['leak copy']],
  ['CREATE TABLE backup (LIKE customer INCLUDING ALL); GRANT SELECT ON backup TO alice', ['leak copy']],
  ['CREATE MATERIALIZED VIEW m AS TABLE customer; GRANT SELECT ON m TO alice', ['leak copy', 'warning copy']],
  ['CREATE TABLE review (c int REFERENCES customer)', ['warning unlinked-table']],
  ['CREATE TABLE review ("customerId" int8, stars int); GRANT SELECT ON review TO alice', ['leak unlinked-table']],
  ['CREATE TABLE review (customer_id int); ALTER TABLE review SET PUBLIC', []],
  ['DROP TABLE item', ['warning stale-policy']],
  ['ALTER TABLE item DROP order_id', ['warning stale-policy']],
  ['ALTER TABLE orders ADD recipient int REFERENCES customer', ['warning second-unit']],
  ['ALTER TABLE customer UNSET PU', ['warning no-unit', ...Array(3).fill('warning stale-policy')]],
])('finds %s', async (fault, expected) => {
  await db.run(fault);
  expect(await summary()).toEqual(expected);
});

const OPAQUE = "RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN true; END'";
const equals = (schema: string) => `CREATE OPERATOR ${schema}.= (LEFTARG = int, RIGHTARG = text, FUNCTION = eq)`;

test.each([
  [`CREATE FUNCTION eq(int, text) ${OPAQUE}; ${equals('public')}`, ['every public statement that uses =']],
  [`CREATE FUNCTION lower(int) ${OPAQUE}`, ['every public statement that calls lower']],
  [
    `CREATE FUNCTION truth(date) ${OPAQUE}; CREATE CAST (date AS bool) WITH FUNCTION truth AS IMPLICIT`,
    ['every public query'],
  ],
  [`CREATE FUNCTION truth(date) ${OPAQUE}; CREATE CAST (date AS bool) WITH FUNCTION truth`, []],
  [`CREATE FUNCTION eq(int, text) RETURNS bool RETURN $1::text = $2; ${equals('public')}`, []],
  [`CREATE FUNCTION eq(int, text) ${OPAQUE}; CREATE SCHEMA aside; ${equals('aside')}`, []],
  ['CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION pgcrypto', []],
])('says what is blocked by %s', async (code, blocked) => {
  await db.run(code);
  expect(await check(db.database.url)).toMatchObject(
    blocked.map((what) => ({ severity: 'warning', code: 'blocking-code', message: expect.stringContaining(what) })),
  );
});

test('finds tables that the service login cannot read', async () => {
  const { username } = new URL(db.serviceUrl);
  await db.run(`REVOKE pg_read_all_data FROM ${username}; GRANT SELECT ON customer, orders TO ${username}`);
  const findings = await summary();
  await db.run(`GRANT pg_read_all_data TO ${username}`);
  expect(findings).toEqual(['warning service-rights']);
});

// Postgres reports the file as it is on disk, so these rules are read but never in force.
test('finds login rules that need no password or bypass the proxy', async () => {
  const file = path.join(server.directory, 'data/pg_hba.conf');
  const original = await readFile(file);
  const withRules = async (rules: string[], options?: CheckOptions) => {
    await appendFile(file, rules.map((rule) => `${rule}\n`).join(''));
    return summary(options).finally(() => writeFile(file, original));
  };
  const PROXY = 'host all +pacsql_analyst 192.0.2.5/32 scram-sha-256';
  expect(await withRules(['local all all trust'])).toEqual(['leak no-password']);
  expect(await withRules(['host all all 0.0.0.0/0 scram-sha-256'])).toEqual(['leak proxy-bypass']);
  expect(await withRules(['host all alice 2001:db8::/64 trust'])).toEqual(['leak no-password', 'leak proxy-bypass']);
  expect(await withRules(['host other all all trust', 'host all bob all trust', 'host all postgres all md5'])).toEqual(
    [],
  );
  expect(await withRules([PROXY, 'host all +pacsql_analyst all reject', 'host all all all md5'])).toEqual([]);
  expect(await withRules(['hostnossl all all all reject', 'host all all all md5'])).toEqual(['leak proxy-bypass']);
  expect(await withRules([PROXY], { proxyHosts: ['192.0.2.0/24'] })).toEqual([]);
  expect(await withRules([PROXY], { proxyHosts: ['192.0.2.6'] })).toEqual(['leak proxy-bypass']);
  await expect(summary({ proxyHosts: ['192.0.2.6/40'] })).rejects.toThrow('not an address');
});

test('finds an admin whom the rule for analysts locks out', async () => {
  const file = path.join(server.directory, 'data/pg_hba.conf');
  const original = await readFile(file);
  const withRules = (rules: string) => writeFile(file, rules).then(() => summary());
  const RULES =
    'host all +pacsql_analyst 192.0.2.5/32 md5\nhost all +pacsql_analyst all reject\nhost all all all md5\n';
  await db.run('CREATE ROLE deputy LOGIN IN ROLE pacsql_admin');
  const found = [await withRules(RULES), await withRules(`host all +pacsql_admin 192.0.2.9/32 md5\n${RULES}`)];
  await writeFile(file, original);
  expect(found).toEqual([['warning locked-out'], []]);
});

test('names cannot steer the terminal or forge a finding', () => {
  expect(formatFindings([{ severity: 'leak', code: 'copy', message: '"a\x1b[2J\nLEAK"', fix: 'Drop it.' }])).toBe(
    'LEAK [copy] "a\ufffd[2J\n       LEAK"\n  Fix: Drop it.\n\n1 leak, 0 warnings.\n',
  );
});
