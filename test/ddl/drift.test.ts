import { execFileSync, spawnSync } from 'node:child_process';
import path from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createDatabase } from '../support/database.js';
import { policyDatabase, SHOP, type PolicyDatabase } from './policy-database.js';

let db: PolicyDatabase;
beforeAll(async () => void (db = await policyDatabase()));
beforeEach(() => db.reset().then(() => db.run(SHOP)));
afterAll(() => db.close());

const tool = (name: string) => path.join(process.env.PACSQL_PG_BIN?.replace(/^embedded$/, '') ?? '', name);
const CUSTOMER = '(pad int, email text, id int PRIMARY KEY)';

describe('tables', () => {
  test('a rename and a move are followed, and every name stays guarded', async () => {
    await db.run('ALTER TABLE customer RENAME TO client');
    expect(await db.status('orders')).toBe('link (customer) -> client (id)');
    await db.run(
      'CREATE SCHEMA other; ALTER TABLE client SET SCHEMA other; CREATE TABLE client (a int); CREATE VIEW customer AS SELECT 1',
    );
    expect(await db.status('client', 'other')).toBe('key (id)');
    for (const name of ['client', 'customer']) expect(await db.status(name)).toMatch(/^refused.*bears a name/);
    await db.run('DROP VIEW customer; CREATE VIEW customer AS TABLE other.client; DROP PRIVACY ON client');
    expect([await db.status('customer'), await db.status('client')]).toEqual(['privateView', 'public']);
    expect(await db.status('client', 'other')).toBe('key (id)');
  });

  test('a table created again takes the policy over', async () => {
    const { policyVersion } = await db.cache.fresh();
    await db.run('DROP TABLE customer CASCADE');
    expect(await db.status('orders')).toMatch(/^refused.*public.customer, no longer exists/);
    await db.run(`CREATE TABLE customer ${CUSTOMER}`);
    expect(await db.status('orders')).toBe('link (customer) -> customer (id)');
    expect(await db.protectedColumns('customer')).toEqual(['email', 'id']);
    expect((await db.cache.fresh()).policyVersion).toBe(policyVersion);
  });

  test.each([
    [
      '(key int, email text)',
      /column id of its PRIVACY_KEY no longer exists/,
      'DROP PRIVACY ON customer; DROP PRIVACY ON item; DROP PRIVACY ON orders',
      'public',
    ],
    [
      '(id int, mail text)',
      /column email of its PROTECTED no longer exists/,
      'ALTER TABLE customer DROP PROTECTED (email)',
      'key (id)',
    ],
  ])('created again as %s, it is refused', async (columns, reason, fix, fixed) => {
    await db.run(`DROP TABLE customer CASCADE; CREATE TABLE customer ${columns}`);
    expect(await db.status('customer')).toMatch(reason);
    await db.run(fix);
    expect(await db.status('customer')).toBe(fixed);
  });

  test('a table swapped in is refused, even if marked public, until the old one is dropped', async () => {
    await db.run(`CREATE TABLE staged ${CUSTOMER}; ALTER TABLE staged SET PUBLIC;
      ALTER TABLE customer RENAME TO old; ALTER TABLE staged RENAME TO customer`);
    expect(await db.status('customer')).toMatch(/^refused/);
    expect(await db.status('old')).toBe('key (id)');
    await db.run('DROP TABLE old CASCADE');
    expect(await db.status('orders')).toBe('link (customer) -> customer (id)');
  });

  test('declaring the policy again moves it to the table swapped in', async () => {
    await db.run(
      `ALTER TABLE customer RENAME TO old; CREATE TABLE customer ${CUSTOMER}; ${SHOP.replace(/CREATE.*/g, '')}`,
    );
    expect([await db.status('orders'), await db.status('old')]).toEqual([
      'link (customer) -> customer (id)',
      'key (id)',
    ]);
  });

  test('a dropped table can be forgotten', async () => {
    await db.run('DROP TABLE item; DROP PRIVACY ON item; CREATE TABLE item ()');
    expect(await db.status('item')).toBe('public');
    expect((await db.cache.fresh()).declarations).toHaveLength(2);
  });

  test('a link that stops being sound is refused', async () => {
    await db.run('ALTER TABLE orders DROP CONSTRAINT orders_pkey');
    expect(await db.status('item')).toMatch(/^refused.*nor unique/);
    await db.run('ALTER TABLE orders ADD UNIQUE (id); ALTER TABLE item ALTER order_id TYPE text');
    expect(await db.status('item')).toMatch(/^refused.*of type text/);
  });
});

describe('columns', () => {
  test('a rename is followed, and a protected name stays protected', async () => {
    await db.run('ALTER TABLE customer RENAME id TO key; ALTER TABLE customer RENAME email TO old_email');
    expect(await db.status('orders')).toBe('link (customer) -> customer (key)');
    await db.run('ALTER TABLE customer ADD email text');
    expect(await db.protectedColumns('customer')).toEqual(['email', 'key', 'old_email']);
    await db.run('ALTER TABLE customer RENAME email TO mail');
    expect(await db.protectedColumns('customer')).toEqual(['key', 'mail', 'old_email']);
    await db.run('ALTER TABLE customer DROP PROTECTED (old_email)');
    expect(await db.protectedColumns('customer')).toEqual(['key', 'mail']);
  });

  test('a protected column may be dropped, and is protected if it returns', async () => {
    await db.run('ALTER TABLE customer DROP email');
    expect(await db.protectedColumns('customer')).toEqual(['id']);
    await db.run('ALTER TABLE customer ADD email text');
    expect(await db.protectedColumns('customer')).toEqual(['email', 'id']);
  });

  test('a key swapped with another column is refused until it is declared again', async () => {
    await db.run(
      'ALTER TABLE customer RENAME id TO x; ALTER TABLE customer RENAME nation TO id; ALTER TABLE customer RENAME x TO nation',
    );
    expect(await db.status('customer')).toMatch(/^refused.*any of the columns id, nation/);
    await db.run(
      'ALTER TABLE customer ADD PRIVACY_KEY (nation); ALTER TABLE orders ADD PRIVACY_LINK (customer) REFERENCES customer',
    );
    expect(await db.status('orders')).toBe('link (customer) -> customer (nation)');
  });

  test('a link column replaced by a new one of its name is followed', async () => {
    await db.run(
      'ALTER TABLE item ADD wider int8; ALTER TABLE item DROP order_id; ALTER TABLE item RENAME wider TO order_id',
    );
    expect(await db.status('item')).toBe('link (order_id) -> orders (id)');
  });
});

test.each([[[]], [['--no-owner', '--no-acl']]])('the policy survives pg_dump and pg_restore %j', async (flags) => {
  const { user } = await db.database.createLogin('analyst', 'IN ROLE pacsql_analyst');
  await db.run(`
    CREATE PU TABLE gone (id int, PRIVACY_KEY (id)); CREATE PU TABLE shifted (pad int, id int, a int, PRIVACY_KEY (id));
    CREATE PU TABLE unseen (id int, a text, PRIVACY_KEY (id), PROTECTED (a));
    CREATE TABLE tally (c int REFERENCES customer); ALTER TABLE tally SET PUBLIC; ALTER ROLE ${user} SET pac_mi = 0.001;
    DROP TABLE gone; ALTER TABLE shifted DROP pad; ALTER TABLE customer RENAME TO client; ALTER TABLE unseen RENAME a TO b`);
  const target = await createDatabase();
  const input = execFileSync(tool('pg_dump'), ['--format=custom', db.database.url]);
  execFileSync(tool('pg_restore'), ['--exit-on-error', ...flags, '--dbname', target.url], { input });

  const restored = await policyDatabase(target);
  try {
    await restored.run('CREATE TABLE gone (id int); CREATE TABLE customer ()');
    expect(await restored.status('orders')).toBe('link (customer) -> client (id)');
    expect(await restored.protectedColumns('client')).toEqual(['email', 'id']);
    expect([await restored.status('shifted'), await restored.status('gone')]).toEqual(['key (id)', 'key (id)']);
    expect(await restored.status('tally')).toBe('public');
    for (const name of ['unseen', 'customer']) expect(await restored.status(name)).toMatch(/^refused/);
    expect((await restored.cache.fresh()).roles.get(user)?.defaults.get('pac_mi')).toBe('0.001');
  } finally {
    await restored.close();
  }
});

test('a restore that lacks a declared table leaves the others refused', async () => {
  const target = await createDatabase();
  const input = execFileSync(tool('pg_dump'), ['--format=custom', '--exclude-table=item', db.database.url]);
  expect(String(spawnSync(tool('pg_restore'), ['--dbname', target.url], { input }).stderr)).toContain('pacsql');
  const restored = await policyDatabase(target);
  try {
    for (const name of ['customer', 'orders']) expect(await restored.status(name)).toMatch(/^refused/);
  } finally {
    await restored.close();
  }
});
