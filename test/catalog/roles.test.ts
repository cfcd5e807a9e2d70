import { afterAll, beforeAll, expect, test } from 'vitest';
import { policyDatabase, SHOP, type PolicyDatabase } from '../ddl/policy-database.js';
import { uniqueName } from '../support/database.js';

let db: PolicyDatabase;
beforeAll(async () => {
  db = await policyDatabase();
  await db.run(`${SHOP}
    CREATE TABLE log (c int, PRIVACY_LINK (c) REFERENCES customer) PARTITION BY LIST (c); CREATE TABLE log1 PARTITION OF log DEFAULT;
    CREATE VIEW totals AS SELECT total FROM orders; GRANT SELECT ON nation, totals TO pacsql_analyst`);
});
afterAll(() => db.close());

const role = async (name: string) => (await db.cache.fresh()).roles.get(name);

async function people() {
  const names = { alice: uniqueName('alice'), team: uniqueName('team'), app: uniqueName('app') };
  const named = (text: string) => text.replace(/\b(alice|team|app)\b/g, (word) => names[word as 'alice']);
  await db.run(
    named('CREATE ROLE team IN ROLE pacsql_analyst; CREATE ROLE alice LOGIN NOINHERIT IN ROLE team; CREATE ROLE app'),
  );
  return { ...names, named };
}

test.each([
  ['GRANT SELECT ON customer TO alice', 'REVOKE ALL ON public.customer FROM alice'],
  ['GRANT REFERENCES (email) ON customer TO team', 'REVOKE ALL ON public.customer FROM team'],
  ['GRANT INSERT ON item TO PUBLIC', 'REVOKE ALL ON public.item FROM PUBLIC'],
  ['GRANT SELECT ON log1 TO pacsql_analyst', 'REVOKE ALL ON public.log1 FROM pacsql_analyst'],
  ['GRANT SELECT ON pacsql.role_setting TO alice', 'REVOKE ALL ON pacsql.role_setting FROM alice'],
  ['ALTER TABLE item OWNER TO alice', 'ALTER TABLE public.item OWNER TO CURRENT_USER'],
  ['GRANT SELECT ON orders TO app; GRANT app TO alice', 'REVOKE app FROM alice'],
  ['ALTER ROLE app SUPERUSER; GRANT app TO team', 'REVOKE app FROM team'],
  ['GRANT pg_read_all_data TO alice', 'REVOKE pg_read_all_data FROM alice'],
  ['GRANT pg_monitor TO app; GRANT app TO alice', 'REVOKE app FROM alice'],
  ['ALTER ROLE alice REPLICATION', 'ALTER ROLE alice NOREPLICATION'],
  [
    'GRANT SELECT ON orders TO app WITH GRANT OPTION; SET ROLE app; GRANT SELECT ON orders TO alice; RESET ROLE',
    'SET ROLE app; REVOKE ALL ON public.orders FROM alice; RESET ROLE',
  ],
])('after %s, the revocation is right and works', async (fault, revocation) => {
  const { alice, named } = await people();
  await db.run(named(fault));
  const revocations = (await role(alice))?.revocations ?? [];
  expect(revocations.map((it) => it.replace(/ GRANTED BY .*/, ''))).toEqual([named(revocation)]);
  await db.run(revocations.join(';'));
  expect(await role(alice)).toMatchObject({ admin: false, revocations: [] });
});

test('only members and superusers are listed', async () => {
  const { alice, team, app, named } = await people();
  await db.run(named('ALTER ROLE app LOGIN; GRANT pacsql_admin TO team'));
  expect([await role(team), await role(app), await role(new URL(db.serviceUrl).username)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  expect((await role(alice))?.admin).toBe(true);
  await db.run(named('ALTER ROLE app SUPERUSER'));
  expect((await role(app))?.admin).toBe(true);
});

test('defaults come from the nearest role that has one, and follow a rename', async () => {
  const { alice, named } = await people();
  await db.run(
    named(`
    ALTER ROLE pacsql_analyst SET privacy_mode = dp_standard; ALTER ROLE pacsql_analyst SET pac_mi = 1;
    ALTER ROLE team SET pacsql.pac_mi TO 1/4; ALTER USER alice IN DATABASE ${db.database.name} SET pac_clip_support = NULL;
    ALTER ROLE alice SET dp_epsilon = 2; ALTER ROLE alice RESET dp_epsilon; ALTER ROLE alice RENAME TO ${alice}x`),
  );
  expect(Object.fromEntries((await role(`${alice}x`))?.defaults ?? [])).toEqual({
    privacy_mode: 'dp_standard',
    pac_mi: '0.25',
    pac_clip_support: 'NULL',
  });
  await expect(db.run('ALTER ROLE nobody_at_all SET pac_mi = 1')).rejects.toMatchObject({ code: '42704' });
  await expect(db.run(named('ALTER ROLE team IN DATABASE template1 SET pac_mi = 1'))).rejects.toMatchObject({
    code: '0A000',
  });
});
