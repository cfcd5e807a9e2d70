import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { install } from '../../src/ddl/install.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { createDatabase } from '../support/database.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE SCHEMA shop; CREATE TABLE shop.people AS SELECT g AS id, 'z' || g % 2 AS area, g % 9 AS age
        FROM generate_series(1, 500) g; ALTER TABLE shop.people ADD PRIMARY KEY (id);
      CREATE VIEW renamed AS SELECT id, upper(area) AS place FROM shop.people; CREATE TABLE towns (); CREATE TABLE closed ();
      GRANT USAGE ON SCHEMA shop TO pacsql_analyst; GRANT SELECT ON towns, closed TO pacsql_analyst`,
    policy: 'ALTER TABLE shop.people ADD PRIVACY_KEY (id), SET PU',
  });
  for (const sql of [
    'CREATE PRIVATE RELEASE areas ON shop.people (HIERARCHY (area))',
    'CREATE PRIVATE RELEASE places ON renamed (HIERARCHY (place))',
    'CREATE PRIVATE RELEASE ages ON shop.people (RANGE (age, 0, 10))',
    'REVOKE SELECT ON places, closed FROM pacsql_analyst',
    'SHOW PRIVACY',
  ]) {
    await stack.admin.query(sql);
  }
});
afterAll(() => stack.close());

const found = async (url: string, code: string) => (await check(url)).filter((finding) => finding.code === code);
const tool = (name: string) => path.join(process.env.PACSQL_PG_BIN ?? '', name);

test('after a restore without grants, init gives each release back to its readers, and check lists the rest', async () => {
  const copy = await createDatabase();
  onTestFinished(() => copy.close());
  const input = execFileSync(tool('pg_dump'), ['--format=custom', stack.database.url], { maxBuffer: 2 ** 28 });
  execFileSync(tool('pg_restore'), ['--no-owner', '--no-acl', '--exit-on-error', '--dbname', copy.url], { input });
  const warnings: string[] = [];
  const { serviceUrl } = await copy.exclusively(() => install(copy.url, { warn: (text) => warnings.push(text) }));
  const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  onTestFinished(() => copy.disconnect().then(() => proxy.close()));

  const analyst = await copy.connect(changeUrl(stack.analystUrl, { port: proxy.port, database: copy.name }));
  expect((await analyst.query('SELECT count(*) FROM areas')).rowCount).toBe(1);
  await expect(analyst.query('SELECT count(*) FROM places')).rejects.toMatchObject({ code: '42501' });

  expect(warnings.join()).toContain('before the restore');
  const [{ fix }] = await found(copy.url, 'lost-grant');
  expect(fix.match(/^GRANT.*/gm)).toEqual([
    'GRANT SELECT ON public.towns TO pacsql_analyst;',
    'GRANT USAGE ON SCHEMA shop TO pacsql_analyst;',
  ]);
  await copy.client.query(fix);
  expect((await analyst.query('SELECT count(*) FROM shop.people, towns')).rowCount).toBe(1);
  expect(await found(copy.url, 'lost-grant')).toEqual([]);
});

test('protecting a column warns of each release and view that lists its values, and so does check', async () => {
  expect(await found(stack.directUrl, 'protected-listing')).toEqual([]);
  await stack.admin.query('CREATE PRIVATE MATERIALIZED VIEW totals AS SELECT place, count(*) FROM renamed GROUP BY 1');
  const told: string[] = [];
  stack.admin.on('notice', ({ message }) => told.push(String(message)));
  await stack.admin.query('ALTER TABLE shop.people ADD PROTECTED (area, age)');
  expect(told.sort()).toEqual([
    expect.stringContaining('public.totals still lists'),
    expect.stringContaining('public.areas still lists'),
    expect.stringContaining('public.places may still list'),
  ]);
  const findings = await found(stack.directUrl, 'protected-listing');
  expect(findings.map(({ message }) => /(\S+) lists values of \(area\)/.exec(message)?.[1])).toEqual([
    'public.areas',
    'public.places',
    'public.totals',
  ]);
  for (const { fix } of findings) await stack.admin.query(fix);
  expect(await found(stack.directUrl, 'protected-listing')).toEqual([]);
});
