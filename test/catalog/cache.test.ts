import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { CATALOG_LEASE_MS } from '../../src/catalog/cache.js';
import { buildCatalog, factsOf, inCatalogSnapshot, loadCatalog } from '../../src/catalog/load.js';
import { readObjectsOf } from '../../src/catalog/objects.js';
import { NO_MENTIONS, mentions } from '../../src/catalog/mentions.js';
import { findRelation } from '../../src/catalog/names.js';
import { startScratchServer, type ScratchServer } from '../../src/scratch/server.js';
import { TypeOid } from '../../src/sql/values.js';
import { policyDatabase, SHOP, type PolicyDatabase } from '../ddl/policy-database.js';
import { createDatabase } from '../support/database.js';

// Roles belong to the whole server, so other tests' roles would change a shared server's fingerprint.
let server: ScratchServer;
let db: PolicyDatabase;
beforeAll(async () => {
  server = await startScratchServer({ settings: { autovacuum: 'off' } });
  db = await policyDatabase(await createDatabase(server.url));
});
beforeEach(() => db.reset().then(() => db.run(SHOP)));
afterAll(() => db.close().finally(() => server.stop()));

test('notices every change that matters, and reads again all that it alters', async () => {
  for (const change of [
    'CREATE TABLE t (a int)',
    'ALTER TABLE t RENAME a TO b',
    'ALTER TABLE t ALTER b SET NOT NULL',
    'CREATE UNIQUE INDEX i ON t (b)',
    'ALTER TABLE t ADD CONSTRAINT f FOREIGN KEY (b) REFERENCES nation NOT VALID',
    'ALTER TABLE t VALIDATE CONSTRAINT f',
    'ALTER TABLE nation RENAME id TO code',
    'DROP INDEX i',
    'CREATE TABLE child () INHERITS (t)',
    'ALTER TABLE child NO INHERIT t',
    'ALTER TABLE t ENABLE ROW LEVEL SECURITY',
    'CREATE VIEW v AS SELECT 1 AS a',
    'CREATE OR REPLACE VIEW v AS SELECT 2 AS a',
    "CREATE FUNCTION f(int) RETURNS date LANGUAGE sql AS 'SELECT current_date'",
    'ALTER FUNCTION f SECURITY DEFINER',
    'CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = f)',
    'CREATE CAST (int AS date) WITH FUNCTION f',
    'CREATE DOMAIN d AS int',
    'ALTER DOMAIN d ADD CHECK (VALUE > 0)',
    'CREATE VIEW w AS SELECT f(a)::text, a::d FROM v',
    'ALTER FUNCTION f RENAME TO g',
    'ALTER DOMAIN d RENAME TO e',
    'CREATE COLLATION plain FROM "C"',
    'CREATE SCHEMA other',
    'ALTER TABLE t SET SCHEMA other',
    'ALTER SCHEMA other RENAME TO another',
    'CREATE ROLE r',
    'ALTER ROLE r LOGIN',
    'GRANT pacsql_analyst TO r',
    'GRANT SELECT (email) ON customer TO r',
    'GRANT SELECT ON orders TO r',
    'ALTER ROLE r SUPERUSER',
    'ALTER ROLE r SET pac_mi = 0.001',
    'ALTER TABLE orders ADD PROTECTED (total)',
    "INSERT INTO pacsql.stand_in VALUES ('child')",
  ]) {
    const before = await db.cache.fresh();
    await db.run(change);
    const after = await db.cache.fresh();
    expect(after === before, change).toBe(false);
    const { own } = factsOf(after);
    const anew = await inCatalogSnapshot(db.database.client, () => readObjectsOf(db.database.client, 'user'));
    expect(JSON.stringify([own.relations, own.types]), change).toBe(JSON.stringify([anew.relations, anew.types]));
  }
});

test('ignores rows, TRUNCATE, temporary objects, the ledger, and declarations that say nothing new', async () => {
  const before = await db.cache.fresh();
  await db.run(`
    TRUNCATE customer CASCADE; INSERT INTO customer VALUES (1); ANALYZE customer;
    CREATE TEMP TABLE scratch (id serial PRIMARY KEY, note text CHECK (note <> ''));
    CREATE TEMP TABLE scratch_child () INHERITS (scratch); CREATE TEMP VIEW scratch_view AS TABLE customer;
    CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql AS 'SELECT 1';
    SELECT pacsql.budget_of(oid, rolname) FROM pg_roles WHERE rolname = current_user; ANALYZE pacsql.query_log;
    ${SHOP.replace(/CREATE.*/g, '')}`);
  expect((await db.cache.fresh()) === before).toBe(true);
  expect(before.relationsByName.has('scratch')).toBe(false);
});

test('a caller never gets a check that began before its call', async () => {
  await db.run('CREATE TABLE first ()');
  const early = db.cache.fresh();
  await db.run('CREATE TABLE second ()');
  const [a, b] = await Promise.all([db.cache.fresh(), db.cache.fresh(), early]);
  expect(a === b).toBe(true);
  expect(a.relationsByName.has('second')).toBe(true);
});

test('only a statement that names nothing may rely on a check from before it arrived', async () => {
  let now = performance.now() + 1;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  try {
    const arrival = now++;
    await db.cache.fresh();
    now += CATALOG_LEASE_MS / 4;
    const nation = mentions(['nation'], []);
    expect([db.cache.holds(nation, arrival), db.cache.holds(nation, now)]).toEqual([true, false]);
    expect(db.cache.holds(NO_MENTIONS, now)).toBe(true);
    now += CATALOG_LEASE_MS;
    expect(db.cache.holds(NO_MENTIONS, now)).toBe(false);
  } finally {
    clock.mockRestore();
  }
});

test('open transactions hold up nothing but the views they lock', async () => {
  await db.run('CREATE VIEW names AS SELECT name FROM nation');
  const other = await db.database.connect();
  await db.run('BEGIN; ALTER TABLE nation ADD x int; ALTER TABLE customer ADD x int, UNSET PU', other);
  expect(await db.status('names')).toMatch(/^refused.*locked/);
  expect(await db.status('customer')).toBe('key (id)');
  await other.query('ROLLBACK');
  await expect.poll(() => db.status('names'), { timeout: 60_000 }).toBe('public');
});

test('recovers from a lost connection', async () => {
  await db.cache.fresh();
  await db.run(
    "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename LIKE 'pacsql_service%'; CREATE TABLE later ()",
  );
  await expect.poll(() => db.status('later'), { timeout: 60_000 }).toBe('public');
});

test('describes keys, types, functions, operators and casts', async () => {
  await db.run(`
    CREATE DOMAIN code AS varchar(3) CHECK (VALUE <> '');
    CREATE TABLE keyed (a int, b int, c code, d int UNIQUE DEFERRABLE, UNIQUE (c) INCLUDE (a), PRIMARY KEY (b, a));
    CREATE UNIQUE INDEX ON keyed (a) WHERE b > 0; CREATE UNIQUE INDEX ON keyed (b, abs(a));
    CREATE FUNCTION pair(OUT int, x int, VARIADIC rest text[] DEFAULT '{}', OUT y text) LANGUAGE sql AS 'SELECT 1, NULL'`);
  const catalog = await loadCatalog(db.database.client);
  const find = (name: string) => findRelation(catalog, { name }, ['pg_catalog', 'public']);
  expect(find('keyed')).toMatchObject({ uniqueKeys: [['b', 'a'], ['c']], primaryKey: ['b', 'a'] });
  expect(find('pg_class')?.exposure).toEqual({ kind: 'public' });
  expect(findRelation(catalog, { schema: 'information_schema', name: 'tables' }, [])?.definition).toContain('pg_class');
  expect(catalog.typesByName.get('code')).toMatchObject([
    { kind: 'd', base: TypeOid.varchar, baseTypmod: 7, checks: [expect.stringContaining('VALUE')] },
  ]);
  expect(catalog.types.get(TypeOid.name)?.element).toBe(0);
  expect(catalog.types.get(TypeOid.textArray)).toMatchObject({ element: TypeOid.text, display: 'text[]' });
  expect(catalog.typesByName.get('datemultirange')?.[0]?.rangeSubtype).toBe(TypeOid.date);
  expect(catalog.functionsByName.get('pair')).toMatchObject([
    {
      argumentTypes: [TypeOid.int4, TypeOid.textArray],
      argumentNames: ['x', 'rest'],
      defaultCount: 1,
      variadic: TypeOid.text,
      outputColumns: [
        { name: 'column1', type: TypeOid.int4 },
        { name: 'y', type: TypeOid.text },
      ],
      body: 'SELECT 1, NULL',
    },
  ]);
  const negate = catalog.operatorsByName
    .get('-')
    ?.find(({ argumentTypes }) => argumentTypes.join() === `${TypeOid.int4}`);
  expect(negate?.routine.name).toBe('int4um');
  expect(catalog.casts.get(`${TypeOid.int8}>${TypeOid.int4}`)).toMatchObject({
    context: 'a',
    routine: { name: 'int4' },
  });
});

test('describes generated columns', async () => {
  const virtual = (await db.cache.fresh()).serverVersion >= 180000;
  await db.run(`CREATE TABLE g (a int, b int, c int GENERATED ALWAYS AS (b / 2) ${virtual ? 'VIRTUAL' : 'STORED'})`);
  expect((await db.cache.fresh()).relationsByName.get('g')?.[0]?.columns.map(({ generated }) => generated)).toEqual([
    undefined,
    undefined,
    { from: ['b'], virtual, expression: virtual ? '(b / 2)' : undefined },
  ]);
});

test('other work goes on while a large catalog is built', async () => {
  const facts = factsOf(await loadCatalog(db.database.client));
  const nation = facts.own.relations.find(({ name }) => name === 'nation')!;
  const relations = Array.from({ length: 10_000 }, (_, index) => ({ ...nation, oid: 1e9 + index }));
  let hadTurn = false;
  setImmediate(() => (hadTurn = true));
  const catalog = await buildCatalog({ ...facts, own: { ...facts.own, relations } });
  expect([hadTurn, catalog.relationsByName.get('nation')?.length]).toEqual([true, 10_000]);
});
