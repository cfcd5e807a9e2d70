import { afterAll, beforeAll, expect, test } from 'vitest';
import type { CatalogCache } from '../../src/catalog/cache.js';
import { mentionsIn } from '../../src/catalog/mentions.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { parseStatements } from '../../src/sql/parse.js';
import { policyDatabase, type PolicyDatabase } from '../ddl/policy-database.js';
import { createDatabase } from '../support/database.js';

// Roles belong to the whole server, so other tests' roles would change a shared server's fingerprint.
let server: ScratchServer;
let db: PolicyDatabase;
let cache: CatalogCache;
beforeAll(async () => {
  server = await startScratchServer({ settings: { autovacuum: 'off' } });
  db = await policyDatabase(await createDatabase(server.url));
  cache = db.cache;
  await db.run(`
    CREATE TABLE people (id int PRIMARY KEY) PARTITION BY RANGE (id);
    ALTER TABLE people ADD PRIVACY_KEY (id), SET PU;
    CREATE TABLE visits (person int);
    ALTER TABLE visits ADD PRIVACY_LINK (person) REFERENCES people (id);
    CREATE DOMAIN code AS text;
    CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE zones (id int PRIMARY KEY, codes code[], mood mood);
    CREATE TABLE towns (id int PRIMARY KEY, zone int REFERENCES zones);
    CREATE FUNCTION inner_one() RETURNS int RETURN 1;
    CREATE FUNCTION outer_one(date) RETURNS int LANGUAGE sql AS 'SELECT inner_one()';
    CREATE VIEW near AS SELECT id FROM towns;
    CREATE VIEW far AS SELECT id, outer_one(current_date) FROM near;
    CREATE TABLE other (a int PRIMARY KEY, note text);
    CREATE SEQUENCE numbers;
    CREATE SCHEMA second`);
});
afterAll(() => db.close().finally(() => server.stop()));

async function notices(sql: string, change: string): Promise<boolean> {
  const before = await cache.fresh();
  await db.run(change);
  return (await cache.freshFor(mentionsIn(parseStatements(sql)[0]!.node))) !== before;
}

test.each([
  ['TABLE later', 'CREATE TABLE later (id int NOT NULL)'],
  ['TABLE later', 'CREATE TABLE second.later ()'],
  ['TABLE people', 'ALTER TABLE people ATTACH PARTITION later FOR VALUES FROM (0) TO (9)'],
  ['TABLE visits', 'ALTER TABLE later ENABLE ROW LEVEL SECURITY'],
  ['TABLE far', 'ALTER TABLE zones ADD person int'],
  ['TABLE far', 'GRANT SELECT (person) ON zones TO PUBLIC'],
  ['TABLE far', 'GRANT SELECT ON near TO PUBLIC'],
  ['TABLE far', 'ALTER FUNCTION inner_one SECURITY DEFINER'],
  ['TABLE zones', "ALTER DOMAIN code ADD CHECK (VALUE <> '') NOT VALID"],
  ['TABLE zones', "ALTER TYPE mood ADD VALUE 'glad'"],
  ['TABLE zones', 'CREATE TABLE heir () INHERITS (zones)'],
  ['SELECT t.label FROM towns t', 'CREATE FUNCTION label(towns) RETURNS int RETURN 1'],
  ["SELECT json_value('1', '$')", 'CREATE FUNCTION json_value(text, text) RETURNS int RETURN 1'],
  ['SELECT 1', 'CREATE CAST (date AS int) WITH FUNCTION outer_one AS IMPLICIT'],
  ['SELECT 1', 'ALTER FUNCTION inner_one SECURITY INVOKER'],
  ['SELECT 1', 'GRANT SELECT ON visits TO pacsql_analyst'],
  ['TABLE pg_stats', 'CREATE TABLE any_one ()'],
  ['SELECT pg_relation_size(1)', 'DROP TABLE any_one'],
  ['TABLE numbers', "ALTER TABLE visits ALTER person SET DEFAULT nextval('numbers')"],
])('%s waits for the catalog after %s', async (sql, change) => {
  expect(await notices(sql, change)).toBe(true);
});

test.each([
  ['TABLE far', 'ALTER TABLE other ADD b int'],
  ['SELECT count(*) FROM visits', 'CREATE TABLE unrelated (zone int REFERENCES other)'],
  ['SELECT lower(note) FROM other', 'CREATE FUNCTION unrelated() RETURNS int RETURN 1'],
])('%s does not wait for the catalog after %s', async (sql, change) => {
  expect(await notices(sql, change)).toBe(false);
});

test('what no statement names is read in the background', async () => {
  await db.run('CREATE TABLE unnamed ()');
  const seen = async () => (await cache.freshFor(mentionsIn({ List: {} }))).relationsByName.has('unnamed');
  await expect.poll(seen, { timeout: 60_000 }).toBe(true);
});
