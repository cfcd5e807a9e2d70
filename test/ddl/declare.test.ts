import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { ANALYST, policyDatabase, SHOP, type PolicyDatabase } from './policy-database.js';

let db: PolicyDatabase;
beforeAll(async () => void (db = await policyDatabase()));
beforeEach(() => db.reset());
afterAll(() => db.close());

const fails = (sql: string, code: string, message: RegExp) =>
  expect(db.run(sql)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
    hint: expect.any(String),
  });

describe('declaring', () => {
  test('a chain of links reaches the unit', async () => {
    await db.run(SHOP);
    const [customer, orders] = [await db.relation('customer'), await db.relation('orders')];
    expect(await db.policy('orders')).toEqual({
      declaredOn: orders.oid,
      unitTable: customer.oid,
      owner: {
        kind: 'link',
        columns: ['customer'],
        parent: customer.oid,
        references: ['id'],
        enforced: true,
        nullsOwnUnit: false,
        shared: false,
      },
      protectedColumns: new Set(['customer', 'id']),
    });
    expect(await db.policy('item')).toMatchObject({ unitTable: customer.oid, owner: { enforced: false } });
    expect(await db.protectedColumns('customer')).toEqual(['email', 'id']);
    expect(await db.status('nation')).toBe('public');
    expect(await db.run('SHOW PRIVACY', undefined, ANALYST)).toMatchObject([
      { table_name: 'public.customer', status: 'unit', privacy_key: 'id', protected: 'email', link_table: null },
      { table_name: 'public.item', status: 'linked', unit: 'public.customer', link_table: 'public.orders' },
      { table_name: 'public.orders', link_columns: 'customer', link_references: 'id', note: null },
    ]);
  });

  test('SHOW PRIVACY has no rows before anything is declared', async () =>
    expect(await db.run('SHOW PRIVACY')).toEqual([]));

  test('composite keys, quoted names and schemas, inside CREATE TABLE', async () => {
    await db.run(`
      CREATE SCHEMA other; SET search_path = other, public;
      CREATE PU TABLE "Odd ""One'" (tenant uuid, "User\\" text, PRIVACY_KEY (tenant, "User\\"));
      CREATE TABLE public.visit (u varchar(9), t uuid, PRIVACY_LINK (u, t) REFERENCES "Odd ""One'" ("User\\", tenant))`);
    expect(await db.status(`Odd "One'`, 'other')).toBe('key (tenant, User\\)');
    expect(await db.status('visit')).toBe(`link (t, u) -> Odd "One' (tenant, User\\)`);
  });

  test('REFERENCES defaults to the privacy key, then to the primary key', async () => {
    await db.run(`
      CREATE PU TABLE event (id int PRIMARY KEY, who text, PRIVACY_KEY (who));
      CREATE TABLE login (id int PRIMARY KEY, who text, PRIVACY_LINK (who) REFERENCES event);
      CREATE TABLE click (login int, PRIVACY_LINK (login) REFERENCES login)`);
    expect(await db.status('login')).toBe('link (who) -> event (who)');
    expect(await db.status('click')).toBe('link (login) -> login (id)');
  });

  test('a repeat changes nothing, and a rollback leaves nothing', async () => {
    await db.run(SHOP);
    const before = await db.cache.fresh();
    await db.run(SHOP.replace(/CREATE.*/g, ''));
    await db.run('ALTER TABLE IF EXISTS absent SET PU; BEGIN; ALTER TABLE customer UNSET PU; ROLLBACK');
    expect((await db.cache.fresh()).policyVersion).toBe(before.policyVersion);
    await db.run('ALTER TABLE customer ADD note text, ADD PROTECTED (note)');
    expect((await db.cache.fresh()).policyVersion).not.toBe(before.policyVersion);
    expect(await db.protectedColumns('customer')).toContain('note');
  });

  test('undoing every clause makes the tables public again', async () => {
    await db.run(`${SHOP}
      ALTER TABLE item DROP PRIVACY_LINK (order_id) REFERENCES orders (id);
      ALTER TABLE orders DROP PRIVACY_LINK (customer);
      ALTER PU TABLE customer DROP PROTECTED (email), UNSET PU, DROP PRIVACY_KEY (id)`);
    expect((await db.cache.fresh()).declarations).toEqual([]);
    expect(await db.status('customer')).toBe('public');
  });

  test('Postgres itself denies an analyst, and admits an admin who is no superuser', async () => {
    await db.run(SHOP);
    const login = async (group: string) =>
      db.database.connect((await db.database.createLogin('r', `NOINHERIT IN ROLE ${group}`)).url);
    const analyst = await login('pacsql_analyst');
    await analyst.query('SET ROLE pacsql_analyst');
    for (const sql of [
      'ALTER TABLE customer UNSET PU',
      'DROP PRIVACY ON customer',
      'ALTER ROLE CURRENT_USER SET pac_mi = 0',
      'DELETE FROM pacsql.clause',
      'CALL pacsql.remember(true)',
      'TABLE pacsql.role_setting',
      'SELECT pacsql.role_settings()',
    ]) {
      await expect(db.run(sql, analyst)).rejects.toMatchObject({ code: '42501' });
    }
    const admin = await login('pacsql_admin');
    await db.run('SET ROLE pacsql_admin; ALTER TABLE orders ADD PROTECTED (total)', admin);
    expect(await db.protectedColumns('orders')).toContain('total');
  });
});

describe('errors say what to do', () => {
  test('for each faulty statement', async () => {
    await db.run(`${SHOP} CREATE VIEW v AS SELECT 1 AS a; CREATE TEMP TABLE scratch (a int); CREATE TABLE loose (a int);
      ALTER TABLE nation SET PUBLIC`);
    await fails('ALTER TABLE loose ADD PRIVACY_KEY (b)', '42703', /column "b" of public.loose does not exist/);
    await fails('ALTER TABLE loose ADD PROTECTED (ctid)', '42703', /ctid/);
    await fails('ALTER TABLE loose ADD PRIVACY_KEY (a, a)', '42701', /twice/);
    await fails('ALTER TABLE loose SET PU', '55000', /no privacy key/);
    await fails('ALTER TABLE customer ADD PRIVACY_KEY (email)', '42710', /already has a privacy key/);
    await fails('ALTER TABLE customer ADD PRIVACY_LINK (id) REFERENCES orders (id)', '42P17', /cycle/);
    await fails('ALTER TABLE orders ADD PRIVACY_LINK (id) REFERENCES orders (id)', '42P17', /cycle/);
    await fails('ALTER TABLE loose ADD PRIVACY_LINK (a) REFERENCES orders (customer)', '42830', /neither.*nor unique/);
    await fails('ALTER TABLE loose ADD PRIVACY_LINK (a) REFERENCES orders (id, total)', '42830', /pair up/);
    await fails('ALTER TABLE loose ADD PRIVACY_LINK (a) REFERENCES item', '42830', /no primary key/);
    await fails('ALTER TABLE loose ADD PRIVACY_LINK (a) REFERENCES nation', '55000', /marked public/);
    await fails('ALTER TABLE orders ADD PRIVACY_LINK (customer) REFERENCES loose (a)', '42830', /unique/);
    await fails('ALTER TABLE orders DROP PRIVACY_LINK (customer) REFERENCES nation', '42704', /no such privacy link/);
    await fails('ALTER TABLE orders DROP PROTECTED (total)', '42704', /no such protected column/);
    await fails('ALTER TABLE orders SET PRIVACY_PATH (total)', '42704', /not a path/);
    await fails('ALTER TABLE orders SET PUBLIC', '55000', /has a privacy policy/);
    await fails('ALTER TABLE v ADD PRIVACY_KEY (a)', '42809', /not a table/);
    await fails('ALTER TABLE scratch ADD PRIVACY_KEY (a)', '42809', /temporary/);
    await fails('ALTER TABLE pacsql.clause SET PUBLIC', '42809', /system/);
    await fails('DROP PRIVACY ON absent', '42P01', /absent/);
    await expect(db.run('ALTER TABLE absent SET PU')).rejects.toMatchObject({ code: '42P01' });
  });

  test('types that may be linked', async () => {
    await db.run(`CREATE DOMAIN inner_id AS int NOT NULL; CREATE DOMAIN outer_id AS inner_id; CREATE TYPE mood AS ENUM ('a');
      CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`);
    const link = (own: string, key: string) =>
      db
        .run(
          `BEGIN; CREATE PU TABLE p (k ${key}, PRIVACY_KEY (k)); CREATE TABLE c (k ${own}, PRIVACY_LINK (k) REFERENCES p)`,
        )
        .then(
          () => 'ok',
          (error: { code: string }) => error.code,
        )
        .finally(() => db.run('ROLLBACK'));
    for (const [own, key, outcome] of [
      ['int8', 'int2', 'ok'],
      ['outer_id', 'numeric', 'ok'],
      ['text', 'varchar(3) COLLATE "C"', 'ok'],
      ['mood', 'mood', 'ok'],
      ['numeric', 'int', '42804'],
      ['text', 'uuid', '42804'],
      ['char(3)', 'text', '42804'],
      ['json', 'json', '42804'],
      ['money', 'money', '42804'],
      ['text', 'text COLLATE blind', '42P21'],
      ['text COLLATE blind', 'text', '42P21'],
      ['text COLLATE "POSIX"', 'text COLLATE "C"', '42P21'],
    ] as const) {
      expect([own, key, await link(own, key)]).toEqual([own, key, outcome]);
    }
  });
});

describe('an incomplete or ambiguous policy refuses', () => {
  test('a key with no PU, and the chain below it', async () => {
    await db.run(`${SHOP} ALTER TABLE customer UNSET PU`);
    expect(await db.status('customer')).toMatch(/^refused.*not a PU table/);
    expect(await db.status('item')).toMatch(/^refused.*links to public.orders.*not a PU table/);
    await db.run('DROP PRIVACY ON customer');
    expect(await db.status('customer')).toMatch(/^refused.*reaches no privacy unit/);
    expect(await db.status('orders')).toMatch(/^refused/);
    await db.run('ALTER TABLE customer SET PU, ADD PRIVACY_KEY (id)');
    expect(await db.status('item')).toBe('link (order_id) -> orders (id)');
    await db.run('ALTER PU TABLE customer DROP PRIVACY_KEY (id)');
    expect(await db.status('customer')).toMatch(/^refused.*no privacy key/);
  });

  test('two links, until a path is chosen', async () => {
    await db.run(`${SHOP} CREATE PU TABLE clerk (id int PRIMARY KEY, PRIVACY_KEY (id));
      ALTER TABLE orders ADD clerk int, ADD PRIVACY_LINK (clerk) REFERENCES clerk`);
    expect(await db.status('orders')).toMatch(/^refused.*more than one unit, through \(customer\) or \(clerk\)/);
    await db.run('ALTER TABLE orders SET PRIVACY_PATH (clerk)');
    expect((await db.policy('item')).unitTable).toBe((await db.relation('clerk')).oid);
    expect(await db.protectedColumns('orders')).toEqual(['clerk', 'customer', 'id']);
    await db.run('ALTER TABLE orders SET PRIVACY_PATH (customer)');
    expect((await db.run('SHOW PRIVACY')).at(-1)).toMatchObject({
      link_columns: 'customer',
      note: expect.stringMatching(/Also links \(clerk\)/),
    });
    await db.run('ALTER TABLE orders UNSET PRIVACY_PATH');
    expect(await db.status('orders')).toMatch(/^refused/);
  });

  test('a PU table that links to another, until its key is chosen', async () => {
    await db.run(
      `${SHOP} CREATE PU TABLE seat (id int, c int, PRIVACY_KEY (id), PRIVACY_LINK (c) REFERENCES customer)`,
    );
    expect(await db.status('seat')).toMatch(/^refused.*more than one unit/);
    await fails('ALTER TABLE seat SET PRIVACY_PATH (c)', '42704', /not a path/);
    await db.run('ALTER TABLE seat SET PRIVACY_PATH (id)');
    expect(await db.status('seat')).toBe('key (id)');
  });

  test('a foreign key into a private table, at any depth, until it is linked or public', async () => {
    await db.run(`${SHOP} CREATE TABLE review (id int PRIMARY KEY, c int REFERENCES customer); CREATE TABLE vote (r int REFERENCES review);
      ALTER TABLE customer ADD referrer int REFERENCES customer`);
    expect(await db.status('vote')).toMatch(/^refused.*foreign key into public.review/);
    expect(await db.protectedColumns('customer')).toContain('referrer');
    await db.run('ALTER TABLE review SET PUBLIC');
    expect([await db.status('review'), await db.status('vote')]).toEqual(['public', 'public']);
    await db.run('ALTER TABLE review UNSET PUBLIC');
    const { exposure } = await db.relation('review');
    await db.run(/ALTER TABLE.*\)/.exec(exposure.kind === 'refused' ? exposure.hint : '')?.[0] ?? '');
    expect(await db.status('review')).toBe('link (c) -> customer (id)');
  });

  test('but not a linked table with a privacy key, which a child may reference only if it is unique', async () => {
    await db.run(`${SHOP} ALTER TABLE orders ADD PRIVACY_KEY (id);
      CREATE TABLE parcel (id int, PRIVACY_KEY (id)); CREATE TABLE scan (p int, PRIVACY_LINK (p) REFERENCES parcel)`);
    expect(await db.status('orders')).toBe('link (customer) -> customer (id)');
    expect(await db.status('item')).toBe('link (order_id) -> orders (id)');
    await db.run('ALTER TABLE parcel ADD sender int, ADD PRIVACY_LINK (sender) REFERENCES customer');
    expect(await db.protectedColumns('parcel')).toEqual(['id', 'sender']);
    expect(await db.status('scan')).toMatch(/^refused.*nor unique/);
    await db.run('CREATE UNIQUE INDEX ON parcel (id)');
    expect(await db.status('scan')).toBe('link (p) -> parcel (id)');
  });

  test('row-level security', async () => {
    await db.run(`${SHOP} ALTER TABLE orders ENABLE ROW LEVEL SECURITY`);
    expect(await db.status('orders')).toMatch(/^refused: Row-level security/);
    expect(await db.status('item')).toMatch(/^refused/);
  });

  test('a cycle that concurrent transactions made', async () => {
    await db.run(
      'CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY); ALTER TABLE a ADD PROTECTED (id); ALTER TABLE b ADD PROTECTED (id)',
    );
    const other = await db.database.connect();
    await other.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    await db.run('ALTER TABLE a ADD PRIVACY_LINK (id) REFERENCES b');
    await db.run('ALTER TABLE b ADD PRIVACY_LINK (id) REFERENCES a; COMMIT', other);
    expect(await db.status('a')).toMatch(/^refused.*cycle/);
  });
});

describe('what depends on a private table', () => {
  test('views, materialized views and sequences', async () => {
    await db.run(`${SHOP}
      CREATE VIEW v1 AS SELECT total FROM orders; CREATE VIEW v2 AS SELECT name FROM nation WHERE EXISTS (TABLE v1);
      CREATE VIEW open AS TABLE nation; CREATE MATERIALIZED VIEW open_copy AS TABLE open;
      CREATE MATERIALIZED VIEW copy AS TABLE v2; CREATE VIEW over_copy AS TABLE copy;
      CREATE FUNCTION peek() RETURNS text LANGUAGE sql AS 'SELECT email FROM public.customer';
      CREATE VIEW calls AS SELECT peek(); CREATE MATERIALIZED VIEW called AS TABLE calls;
      CREATE MATERIALIZED VIEW counted AS SELECT reltuples FROM pg_class;
      CREATE MATERIALIZED VIEW quoted AS SELECT query_to_xml('TABLE public.customer', true, true, '')::text;
      ALTER TABLE item ADD n serial; ALTER TABLE nation ADD n serial;
      ALTER TABLE copy SET PUBLIC`);
    for (const name of ['v1', 'v2', 'over_copy']) expect(await db.status(name)).toBe('privateView');
    for (const name of ['open', 'open_copy', 'nation_n_seq']) expect(await db.status(name)).toBe('public');
    for (const name of ['copy', 'called', 'counted', 'quoted', 'item_n_seq'])
      expect(await db.status(name)).toMatch(/^refused/);
    expect((await db.relation('v1')).definition).toContain('FROM public.orders');
    await db.run('ALTER TABLE called SET PUBLIC');
    expect(await db.status('called')).toBe('public');
  });

  test('partitions inherit the policy, and keep their distance once detached', async () => {
    await db.run(`${SHOP}
      CREATE TABLE log (c int REFERENCES customer, day int, PRIVACY_LINK (c) REFERENCES customer) PARTITION BY LIST (day);
      CREATE TABLE log1 PARTITION OF log FOR VALUES IN (1) PARTITION BY LIST (c); CREATE TABLE log1a PARTITION OF log1 DEFAULT`);
    expect(await db.policy('log1a')).toEqual(await db.policy('log'));
    await fails('ALTER TABLE log1a SET PUBLIC', '42809', /takes its privacy policy from public.log/);
    await db.run('ALTER TABLE log DROP CONSTRAINT log_c_fkey; ALTER TABLE log DETACH PARTITION log1');
    expect(await db.status('log1a')).toMatch(/^refused.*was a partition/);
    await db.run('ALTER TABLE log1 ADD PRIVACY_LINK (c) REFERENCES customer');
    expect(await db.status('log1a')).toBe('link (c) -> customer (id)');
  });

  test('children inherit it, and parents are refused', async () => {
    await db.run(`${SHOP} CREATE TABLE base (total numeric); CREATE TABLE sibling () INHERITS (base); ALTER TABLE orders INHERIT base;
      CREATE TABLE mixin (); CREATE TABLE old_item () INHERITS (item, mixin);
      CREATE TABLE root (); CREATE TABLE leaf (c int REFERENCES customer) INHERITS (root)`);
    expect(await db.status('old_item')).toBe('link (order_id) -> orders (id)');
    for (const name of ['base', 'mixin', 'root']) expect(await db.status(name)).toMatch(/^refused.*includes/);
    expect(await db.status('sibling')).toBe('public');
    await db.run('CREATE TABLE old_orders (payer int REFERENCES customer) INHERITS (orders)');
    expect(await db.protectedColumns('old_orders')).toContain('payer');
    expect(await db.policy('orders')).toMatchObject({ owner: { enforced: false } });
    expect(await db.status('item')).toMatch(/^refused.*nor unique/);
  });

  test('the pacsql schema is refused, and a stand-in is a release', async () => {
    await db.run("CREATE TABLE traffic (); INSERT INTO pacsql.stand_in VALUES ('traffic')");
    expect(await db.status('traffic')).toBe('release');
    expect(await db.status('declaration', 'pacsql')).toMatch(/^refused/);
  });
});
