import type pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { exportPolicy } from '../../src/admin/export.js';
import { FORMAT } from '../../src/catalog/format.js';
import { loadCatalog } from '../../src/catalog/load.js';
import { install } from '../../src/ddl/install.js';
import { startProxy, type RunningProxy } from '../../src/proxy/server.js';
import { createDatabase } from '../support/database.js';
import { restoreFormat1, type Format1 } from './format-1.js';

let old: Format1;
let proxy: RunningProxy;
let admin: pg.Client;
let tooNew: unknown;
let halfway: { error: unknown; schema: unknown[]; before: unknown[] };
const warnings: string[] = [];

const SCHEMA = `
  SELECT format('%s.%s %s %s %s', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull,
    pg_get_expr(adbin, adrelid)) AS line
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE relnamespace = 'pacsql'::regnamespace AND attnum > 0 AND NOT attisdropped
  UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'pacsql'::regnamespace
  UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'pacsql'
  UNION ALL SELECT concat(relname, relacl) FROM pg_class WHERE relnamespace = 'pacsql'::regnamespace
  UNION ALL SELECT concat(pg_get_functiondef(oid), proacl) FROM pg_proc WHERE pronamespace = 'pacsql'::regnamespace
  ORDER BY 1`;

const rowsOf = async (client: pg.Client, sql: string) => (await client.query(sql)).rows;

beforeAll(async () => {
  old = await restoreFormat1();
  const { client, url, exclusively } = old.database;
  tooNew = await loadCatalog(client).catch((error) => error);

  const before = await rowsOf(client, SCHEMA);
  await client.query(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'disk full'; END $$;
    CREATE TRIGGER fail BEFORE UPDATE ON pacsql.format EXECUTE FUNCTION fail()`);
  const error = await exclusively(() => install(url)).catch((error) => error);
  await client.query('DROP FUNCTION fail CASCADE');
  halfway = { error, before, schema: await rowsOf(client, SCHEMA) };

  const { serviceUrl } = await exclusively(() => install(url, { warn: (message) => warnings.push(message) }));
  proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  admin = await old.database.connect(old.urlOf('dba', proxy.port));
});

afterAll(async () => {
  await old.database.disconnect();
  await proxy.close();
  await old.database.close();
});

test('until init has run, this release says that it must', () => {
  expect(tooNew).toMatchObject({
    message: 'this pacsql is too new for the database, which has format version 1',
    fields: { hint: expect.stringContaining('pacsql init') },
  });
  expect(warnings).toContainEqual(expect.stringContaining(`Upgraded from format 1 to ${FORMAT}`));
});

test('an upgrade that fails changes nothing', () => {
  expect(halfway.error).toMatchObject({ message: 'disk full' });
  expect(halfway.schema).toEqual(halfway.before);
});

test('the upgraded schema is the same as a new one', async () => {
  const fresh = await createDatabase();
  await fresh.exclusively(() => install(fresh.url));
  const expected = await rowsOf(fresh.client, SCHEMA);
  await fresh.close();
  expect(await rowsOf(old.database.client, SCHEMA)).toEqual(expected);
});

test('the policy, settings and declared budgets are kept', async () => {
  const exported = await exportPolicy(old.database.url);
  for (const statement of [
    'ALTER TABLE public.people ADD PRIVACY_KEY (id);',
    'ALTER TABLE public.people SET PU;',
    'ALTER TABLE public.people ADD PROTECTED (mail);',
    'ALTER TABLE public.sales ADD PRIVACY_LINK (person) REFERENCES public.people (id)',
    'ALTER TABLE public.towns SET PUBLIC;',
    `ALTER ROLE ${old.role('dp')} SET dp_epsilon = '0.5';`,
    `ALTER ROLE ${old.role('pac')} SET pac_mi = '0.005';`,
    `ALTER ROLE ${old.role('team')} SET PRIVACY BUDGET 0.4 NATS EPSILON 8 DELTA 0.00001 REFILL EVERY '100 years';`,
    `ALTER ROLE ${old.role('pac')} SET PRIVACY BUDGET 0.5 NATS;`,
    `ALTER ROLE ${old.role('dp')} SET PRIVACY BUDGET EPSILON 5;`,
    'ALTER PRIVACY LOG RETAIN FOREVER;',
  ]) {
    expect(exported).toContain(statement);
  }
  expect(exported).not.toContain('pac_hash_repair');
});

test('the shares spent and the log are kept, and a budget that a refusal closed is open', async () => {
  const budget = async (name: string) => (await rowsOf(admin, `SHOW PRIVACY BUDGET FOR ${old.role(name)}`))[0];
  expect(await budget('dp')).toMatchObject({ used_percent: expect.closeTo(30, 1), queries: '3', epsilon_budget: 5 });
  expect(await budget('pac')).toMatchObject({ budget: 0.5, spent: 0.00004, queries: '4' });
  expect(await budget('plain')).toMatchObject({ budget: 0.25, spent: 0.00002, queries: '2' });
  expect(await budget('member')).toMatchObject({
    role: old.role('team'),
    shared: true,
    used_percent: expect.closeTo(12.51, 1),
  });
  expect(await budget('closed')).toMatchObject({ budget: 0.5, spent: 0.00001, exhausted: false });
  const log = await rowsOf(admin, `SHOW PRIVACY LOG FOR ${old.role('dp')}`);
  expect(log.map(({ outcome }) => outcome)).toEqual(['replayed', 'answered', 'answered', 'answered']);
  expect(log[1]).toMatchObject({ login: old.role('dp'), epsilon: 0.5, nats: null });
  expect(log[0].question).toBe('SELECT sum(amount) FROM sales WHERE person > 0');
});

test('releases, their spending and views that call pacsql are kept', async () => {
  const analyst = await old.database.connect(old.urlOf('plain', proxy.port));
  expect(await rowsOf(analyst, 'SELECT count(*) FROM ages WHERE age >= 40')).toEqual([{ count: '363' }]);
  expect(await rowsOf(admin, 'SHOW PRIVATE SPENDING')).toMatchObject([{ unit: 'public.people', total_epsilon: 2 }]);
  expect(await rowsOf(admin, 'TABLE northern')).toEqual([{ id: 0 }]);
});

test('analysts go on asking, and pay for what an old stored answer held', async () => {
  const analyst = await old.database.connect(old.urlOf('pac', proxy.port));
  await analyst.query('SELECT sum(amount) FROM sales WHERE person > 0');
  expect(await rowsOf(analyst, 'SHOW PRIVACY LOG LIMIT 1')).toMatchObject([{ outcome: 'answered' }]);
  await expect(analyst.query('TABLE people')).rejects.toMatchObject({ code: '42501' });
  expect(await rowsOf(old.database.client, 'SELECT count(*) FROM pacsql.stored_answer')).toEqual([{ count: '1' }]);
});

test('init waits for an open change of policy, and holds up no query meanwhile', async () => {
  const analyst = await old.database.connect(old.urlOf('plain', proxy.port));
  await admin.query('BEGIN; ALTER TABLE people ADD PROTECTED (age)');
  await old.database.exclusively(async () => {
    let warn!: (message: string) => void;
    const waiting = new Promise<string>((resolve) => (warn = resolve));
    const installed = install(old.database.url, { warn });
    expect(await waiting).toContain('Waiting for an open transaction');
    for (const age of [20, 21, 22]) await analyst.query(`SELECT count(*) FROM people WHERE age > ${age}`);
    await admin.query('ROLLBACK');
    await installed;
  });
});
