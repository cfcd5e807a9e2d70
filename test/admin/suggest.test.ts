import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { suggest } from '../../src/admin/suggest.js';
import { modeAdvice } from '../../src/admin/suggest-mode.js';
import { policyDatabase, type PolicyDatabase } from '../ddl/policy-database.js';

let db: PolicyDatabase;
beforeAll(async () => void (db = await policyDatabase()));
beforeEach(() => db.reset());
afterAll(() => db.close());

const suggestFor = (...units: string[]) => suggest(db.database.url, { units });

test('drafts a policy that runs as it is', async () => {
  await db.run(`
    CREATE SCHEMA other;
    CREATE TABLE country (id int PRIMARY KEY, name text);
    CREATE TABLE staff (id int PRIMARY KEY, last_name text);
    CREATE TABLE address (id int PRIMARY KEY, street text, country_id int REFERENCES country);
    CREATE TABLE "Users" (id int PRIMARY KEY, name text, "homePhone" text, email_verified bool, badge int UNIQUE, plan text,
      address_id int UNIQUE REFERENCES address, referrer int REFERENCES "Users");
    CREATE TABLE rental ("order" int PRIMARY KEY, gift_for int REFERENCES "Users", renter int NOT NULL REFERENCES "Users");
    CREATE TABLE other.payment (rental int, day int, notes text) PARTITION BY LIST (day);
    CREATE TABLE other.payment1 PARTITION OF other.payment (FOREIGN KEY (rental) REFERENCES rental) DEFAULT;
    CREATE TABLE visit (user_id int8, origin inet);
    CREATE TABLE legacy (user_id numeric);
    CREATE TABLE "line
SELECT 1/0; --" ()`);
  const draft = await suggestFor('Users');
  await expect(draft).toMatchFileSnapshot('suggested.sql');
  await db.run(draft);
  expect(await db.status('payment1', 'other')).toBe('link (rental) -> rental (order)');
  expect((await db.run('SHOW PRIVACY')).map((row) => row.status).sort()).toEqual([...Array(4).fill('linked'), 'unit']);
  await db.run(await suggestFor('public."Users"'));
  expect(await db.status('rental')).toBe('link (renter) -> Users (id)');
});

test('takes several units, and a key for a table that has none', async () => {
  await db.run(
    `CREATE TABLE customer (c_custkey int PRIMARY KEY); CREATE TABLE orders (o_custkey int); CREATE TABLE events (device_id text)`,
  );
  await expect(suggestFor('events')).rejects.toMatchObject({
    fields: { hint: expect.stringContaining("'public.events(user_id)'") },
  });
  await db.run(await suggestFor('customer', 'events(device_id)'));
  expect([await db.status('orders'), await db.status('events')]).toEqual([
    'link (o_custkey) -> customer (c_custkey)',
    'key (device_id)',
  ]);
});

test('says what is wrong with a unit', async () => {
  await db.run('CREATE SCHEMA other; CREATE TABLE t (a json); CREATE TABLE other.t ()');
  await expect(suggestFor('t')).rejects.toThrow('ambiguous');
  await expect(suggestFor('u')).rejects.toMatchObject({ fields: { hint: 'Choose among other.t, public.t.' } });
  await expect(suggestFor('other.u')).rejects.toThrow('table "other.u" does not exist');
  await expect(suggestFor('public.t(b)')).rejects.toMatchObject({
    message: expect.stringContaining('column "b"'),
    fields: { hint: 'Choose among a.' },
  });
  await expect(suggestFor('public.t(a)')).rejects.toThrow('cannot identify a unit');
  await db.run('CREATE VIEW v AS SELECT 1; CREATE TABLE child () INHERITS (t)');
  await expect(suggestFor('v')).rejects.toThrow('public.v cannot be a unit, since it is a view');
  await expect(suggestFor('child')).rejects.toThrow('a part of another table');
});

test("a name is protected where it is a person's", async () => {
  await db.run(`CREATE TABLE person (person_id int PRIMARY KEY, name text); CREATE TABLE backup AS TABLE person;
    CREATE TABLE profile (person_id int PRIMARY KEY, name text, age int); CREATE TABLE event (person_id int, name text, day date)`);
  await db.run(await suggestFor('person'));
  for (const table of ['backup', 'profile']) expect(await db.protectedColumns(table)).toContain('name');
  expect(await db.protectedColumns('event')).toEqual(['person_id']);
});

const commentedStatements = (draft: string) => (draft.match(/(?<=^-- )(GRANT|ALTER) .*/gm) ?? []).join('\n');

test('the commented grants are enough to read a lookup table in another schema', async () => {
  await db.run('CREATE SCHEMA other; CREATE TABLE other.region (code text); CREATE TABLE person (id int PRIMARY KEY)');
  await db.run(commentedStatements(await suggestFor('person')));
  expect(await db.run('SET ROLE pacsql_analyst; SELECT count(*) FROM other.region')).toEqual([{ count: '0' }]);
  await db.run('RESET ROLE');
});

test('a commented grant works on any name', async () => {
  await db.run('CREATE TABLE "a\n""b\\" (); CREATE TABLE person (id int PRIMARY KEY)');
  await db.run(commentedStatements(await suggestFor('person')));
  expect(await db.run('SET ROLE pacsql_analyst; TABLE "a\n""b\\"')).toEqual([]);
  await db.run('RESET ROLE');
});

test('recommends a mode from the number of units', async () => {
  await db.run('CREATE TABLE events AS SELECT g % 1000 AS user_id FROM generate_series(1, 5000) g');
  const draft = await suggestFor('events(user_id)');
  expect(draft.replaceAll('\n-- ', ' ')).toMatch(/mode: dp_standard.* has 1,000 units.* 80% in pac, and 20% in dp_/);
  await db.run(commentedStatements(draft));
  expect((await db.cache.fresh()).roleSettings).toMatchObject([{ role: 'pacsql_analyst', value: 'dp_standard' }]);
  expect(modeAdvice('t', 1_600_000).join().replaceAll('\n-- ', ' ')).toMatch(/^-- Recommended mode: pac.* 2% in pac/);
});

test('takes a composite key, and says how to keep a unit that is linked already', async () => {
  await db.run(`CREATE TABLE person (id int PRIMARY KEY);
    CREATE TABLE visit (site int, number int, person int REFERENCES person, card_last4 text, PRIMARY KEY (site, number));
    CREATE TABLE finding (site int, number int, FOREIGN KEY (site, number) REFERENCES visit)`);
  await db.run(await suggestFor('person'));
  expect(await db.protectedColumns('visit')).toContain('card_last4');
  const draft = await suggestFor('visit(site, number)');
  await db.run(draft);
  expect(await db.status('visit')).toMatch(/^refused/);
  await db.run(commentedStatements(draft));
  expect([await db.status('visit'), await db.status('finding')]).toEqual([
    'key (site, number)',
    'link (site, number) -> visit (site, number)',
  ]);
  expect(await suggestFor('visit')).not.toContain('PRIVACY_PATH');
});
