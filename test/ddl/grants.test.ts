import type pg from 'pg';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { exportPolicy } from '../../src/admin/export.js';
import { uniqueName } from '../support/database.js';
import { startStack, type Stack } from '../support/stack.js';

let stack: Stack;
let team: string;
let member: Awaited<ReturnType<Stack['addLogin']>>;

beforeAll(async () => {
  team = uniqueName('team');
  stack = await startStack({
    setup: `CREATE ROLE ${team} IN ROLE pacsql_analyst;
      CREATE TABLE people (id int PRIMARY KEY, town int, pay int, yearly int GENERATED ALWAYS AS (12 * pay) STORED);
      INSERT INTO people SELECT g, g % 2, g FROM generate_series(1, 400) g;
      CREATE TABLE sales (person int NOT NULL, amount int) PARTITION BY HASH (person);
      CREATE TABLE sales0 PARTITION OF sales FOR VALUES WITH (MODULUS 1, REMAINDER 0);
      INSERT INTO sales SELECT id, 1 FROM people;
      CREATE VIEW everyone AS TABLE people; CREATE VIEW rich AS SELECT town FROM people WHERE pay > 9;
      CREATE SCHEMA hr; CREATE TABLE hr.staff AS TABLE people; CREATE VIEW staff_view AS TABLE hr.staff;
      CREATE VIEW hr.people_view AS TABLE people`,
    policy: `ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ALTER TABLE sales ADD PRIVACY_LINK (person) REFERENCES people;
      ALTER TABLE hr.staff ADD PRIVACY_KEY (id), SET PU; ALTER ROLE pacsql_analyst SET PRIVACY BUDGET 100`,
  });
  member = await stack.addLogin('member', `IN ROLE ${team}`);
});
beforeEach(() =>
  stack.direct.query('DELETE FROM pacsql.aggregate_grant; UPDATE pacsql.declaration SET for_analysts = true'),
);
afterAll(() => stack.close());

const outcome = (sql: string, client: pg.Client = stack.analyst) =>
  client.query(sql).then(
    () => 'answered',
    ({ code, message }) => `${code} ${message}`,
  );
const NO_PAY = '42501 permission denied for column "pay" of table people';
const NO_PEOPLE = '42501 permission denied for table people';
const values = async (sql: string, client = stack.analyst) =>
  (await client.query({ text: sql, rowMode: 'array' })).rows.flat();

async function notices(sql: string) {
  const told: string[] = [];
  stack.admin.on('notice', ({ message, hint }) => told.push(`${message}. ${hint}`));
  await stack.admin.query(sql).finally(() => stack.admin.removeAllListeners('notice'));
  return told.join('\n');
}

test('a table and a view both need USAGE on the schema', async () => {
  for (const source of ['hr.staff', 'staff_view', 'hr.people_view']) {
    expect(await outcome(`SELECT avg(pay) FROM ${source}`)).toBe('42501 permission denied for schema hr');
  }
  await stack.direct.query(`GRANT USAGE ON SCHEMA hr TO ${team}`);
  expect(await outcome('SELECT avg(pay) FROM hr.staff', member.client)).toBe('answered');
  expect(await outcome('SELECT avg(pay) FROM hr.staff')).toMatch(/schema hr/);
  await stack.direct.query(`REVOKE USAGE ON SCHEMA hr FROM ${team}`);
  expect(await outcome('SELECT avg(pay) FROM hr.staff', member.client)).toMatch(/schema hr/);
});

test('a revoke reaches stored answers, prepared statements and programs compiled for another role', async () => {
  const query = { name: 'pay', text: 'SELECT avg(pay) FROM people' };
  await stack.analyst.query(query);
  await stack.admin.query(`revoke Aggregate on table PEOPLE from pacsql_analyst; GRANT AGGREGATE ON people TO ${team}`);
  expect(await outcome(query.text, member.client)).toBe('answered');
  await expect(stack.analyst.query(query)).rejects.toMatchObject({
    code: '42501',
    hint: expect.stringContaining(`GRANT AGGREGATE ON public.people TO ${stack.analystName};`),
  });
  expect(await outcome('EXPLAIN SELECT count(*) FROM everyone')).toBe(NO_PEOPLE);
  expect(await outcome('SELECT count(*) FROM people', stack.admin)).toBe('answered');
});

test('a column that is not granted cannot be used anywhere', async () => {
  await stack.admin.query(
    'REVOKE AGGREGATE ON people FROM pacsql_analyst; GRANT AGGREGATE (id, town) ON people TO PUBLIC',
  );
  for (const sql of [
    'SELECT sum(pay) FROM people',
    'SELECT count(*) FROM people WHERE pay > 9',
    'SELECT count(*) FILTER (WHERE pay > 9) FROM people',
    'SELECT count(*) FROM people GROUP BY pay / 100',
    'SELECT town FROM people GROUP BY 1 HAVING sum(pay) > 0',
    'SELECT town FROM people GROUP BY 1 ORDER BY sum(pay)',
    'SELECT count(*) FROM people JOIN sales ON person = id AND amount < pay',
    'SELECT count(*) FROM people a NATURAL JOIN people b',
    'SELECT count(*) FROM sales WHERE EXISTS (SELECT FROM people WHERE id = person AND pay > 9)',
    'SELECT sum((SELECT pay FROM people WHERE id = person)) FROM sales',
    'SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY id ORDER BY pay) r FROM people) s',
    'SELECT count(*) FROM (SELECT DISTINCT id, pay FROM people) s',
    'SELECT count(*) FROM (SELECT id, pay FROM people EXCEPT TABLE sales) s',
    'SELECT sum(c) FROM people p (a, b, c)',
    'SELECT count(*) FROM people, LATERAL (VALUES (pay)) v (x) WHERE x > 9',
    'SELECT sum(pay) FROM everyone',
    'SELECT count(*) FROM rich',
    'COPY (SELECT sum(pay) FROM people) TO STDOUT',
  ]) {
    expect(await outcome(sql), sql).toBe(NO_PAY);
  }
  expect(await outcome('SELECT town, count(*) FROM everyone GROUP BY 1')).toBe('answered');
});

test('links need no grant, and a partition follows its table', async () => {
  await stack.admin.query(`REVOKE AGGREGATE ON ALL TABLES IN SCHEMA public FROM pacsql_analyst;
    GRANT AGGREGATE (amount) ON sales TO pacsql_analyst`);
  expect(await outcome('SELECT sum(amount) FROM sales0')).toBe('answered');
  expect(await outcome('SELECT sum(amount) FROM sales0 WHERE person = 1')).toMatch(/column "person"/);
  expect(await outcome('SELECT count(*) FROM people')).toBe(NO_PEOPLE);
});

test('revoking a column leaves the others, but not those generated from it or added later', async () => {
  expect(await notices('REVOKE AGGREGATE (pay) ON people FROM pacsql_analyst')).toContain('keeps the other columns');
  await stack.direct.query('ALTER TABLE people ADD bonus int');
  for (const column of ['pay', 'yearly', 'bonus']) {
    expect(await outcome(`SELECT sum(${column}) FROM people`)).toContain(`denied for column "${column}"`);
  }
  expect(await outcome('SELECT sum(town) FROM people')).toBe('answered');
  await stack.direct.query('ALTER TABLE people DROP bonus');
});

test('a role that does not inherit has the rights after SET ROLE, and so do its listings', async () => {
  const { client } = await stack.addLogin('shared', `NOINHERIT IN ROLE ${team}`);
  await stack.admin.query(`REVOKE AGGREGATE ON people, sales FROM pacsql_analyst;
    GRANT AGGREGATE (town) ON people TO ${team}`);
  const listings = async () => [
    await values(`SELECT table_name FROM information_schema.tables WHERE table_name ~ 'people|sales|staff'`, client),
    await values(`SELECT column_name FROM information_schema.columns WHERE table_name = 'people'`, client),
    await values(`SELECT column_name FROM information_schema.column_privileges WHERE table_name = 'people'`, client),
    (await client.query('SHOW PRIVACY')).rows.map((row) => `${row.table_name} (${row.limited_to})`),
  ];
  expect(await outcome('SELECT sum(town) FROM people', client)).toBe(NO_PEOPLE);
  expect(await listings()).toEqual([[], [], [], []]);
  await client.query(`SET ROLE ${team}`);
  expect(await outcome('SELECT sum(town) FROM people', client)).toBe('answered');
  expect(await listings()).toEqual([['people'], ['town'], ['town'], ['public.people (town)']]);
  expect((await stack.admin.query('SHOW PRIVACY')).rows).toMatchObject([
    { granted: 'pacsql_analyst' },
    { granted: `${team} (town)`, limited_to: null },
    { granted: null },
  ]);
});

test('a grant follows a rename, and never passes to a namesake', async () => {
  const [first, second] = [uniqueName('first'), uniqueName('second')];
  await stack.direct.query(`CREATE ROLE ${first} ROLE ${stack.analystName}`);
  await stack.admin.query(
    `REVOKE AGGREGATE ON people FROM pacsql_analyst; GRANT AGGREGATE (town) ON people TO ${first}`,
  );
  await stack.direct.query(`ALTER ROLE ${first} RENAME TO ${second}; ALTER TABLE people RENAME town TO city`);
  expect(await outcome('SELECT sum(city) FROM people')).toBe('answered');
  await stack.direct.query('ALTER TABLE people RENAME city TO town; ALTER TABLE people RENAME pay TO city');
  expect(await outcome('SELECT sum(city) FROM people')).toMatch(/^42501/);
  await stack.direct.query('ALTER TABLE people RENAME city TO pay');
  expect(await outcome('SELECT sum(town) FROM people')).toBe('answered');

  await stack.direct.query(`DROP ROLE ${second}; CREATE ROLE ${second} ROLE ${stack.analystName}`);
  expect(await outcome('SELECT sum(town) FROM people')).toBe(NO_PEOPLE);
  const stale = async () => (await check(stack.directUrl)).filter(({ message }) => message.includes('gives nothing'));
  await stack.admin.query((await stale())[0]!.fix);
  expect(await stale()).toEqual([]);
});

test('declaring again or replacing a link does not undo a revoke', async () => {
  await stack.admin.query(`REVOKE AGGREGATE ON people, sales FROM pacsql_analyst; ALTER TABLE people SET PU;
    ALTER TABLE sales DROP PRIVACY_LINK (person), ADD PRIVACY_LINK (person) REFERENCES people`);
  expect(await outcome('SELECT count(*) FROM people')).toBe(NO_PEOPLE);
  expect(await outcome('SELECT count(*) FROM sales')).toMatch(/denied for table sales/);
  await stack.admin.query('DROP PRIVACY ON sales; ALTER TABLE sales ADD PRIVACY_LINK (person) REFERENCES people');
  expect(await outcome('SELECT count(*) FROM sales')).toBe('answered');
});

test('an export replays to the same grants', async () => {
  await stack.admin.query(`REVOKE AGGREGATE (pay) ON people FROM pacsql_analyst; GRANT AGGREGATE ON people TO ${team};
    GRANT AGGREGATE (amount) ON sales TO PUBLIC`);
  const exported = await exportPolicy(stack.directUrl);
  expect(exported).toContain('GRANT AGGREGATE (id, town) ON public.people TO pacsql_analyst;');
  await stack.admin.query('DROP PRIVACY ON sales; DROP PRIVACY ON people');
  await stack.admin.query(exported);
  expect(await exportPolicy(stack.directUrl)).toBe(exported);
  expect(await outcome('SELECT sum(pay) FROM people')).toBe(NO_PAY);
});

test('a statement that does less than it seems to says so', async () => {
  expect(await notices(`REVOKE AGGREGATE ON people FROM ${team}`)).toMatch(/still aggregate .* through pacsql_analyst/);
  expect(await notices(`GRANT AGGREGATE (town) ON people TO ${team}`)).toMatch(/every analyst may aggregate the whole/);
  expect(await notices(`GRANT AGGREGATE ON hr.staff TO ${team}`)).toContain('GRANT USAGE ON SCHEMA hr');
});

test('a plain GRANT or REVOKE says what to write instead', async () => {
  for (const [sql, hint] of [
    [`GRANT SELECT ON people TO ${team}`, `GRANT AGGREGATE ON public.people TO ${team}`],
    ['GRANT ALL ON sales0 TO PUBLIC', 'GRANT AGGREGATE ON public.sales TO PUBLIC'],
    ['GRANT SELECT ON ALL TABLES IN SCHEMA public TO pacsql_analyst', 'GRANT AGGREGATE ON'],
    [`REVOKE SELECT (pay) ON people FROM ${team}`, `REVOKE AGGREGATE ON public.people FROM ${team}`],
    ['REVOKE SELECT ON rich FROM pacsql_analyst', 'REVOKE AGGREGATE ON the tables that it reads'],
  ] as const) {
    await expect(stack.admin.query(sql), sql).rejects.toMatchObject({ hint: expect.stringContaining(hint) });
  }
  const { user: application } = await stack.database.createLogin('application');
  expect(await notices(`GRANT SELECT ON people TO ${application}`)).toContain('without noise');
  await stack.direct.query(`GRANT SELECT ON people TO ${team}`);
  expect(await notices(`REVOKE ALL ON people FROM ${team}, ${application} -- tidy`)).toContain('REVOKE AGGREGATE');
  expect(
    await values("SELECT count(*) FROM pg_class, aclexplode(relacl) WHERE relname = 'people' AND grantee <> relowner"),
  ).toEqual(['0']);
});

test.each([
  ['GRANT AGGREGATE ON rich TO PUBLIC', '42809'],
  ['GRANT AGGREGATE ON nothing TO PUBLIC', '42P01'],
  ['GRANT AGGREGATE ("Pay") ON people TO PUBLIC', '42703'],
  ['REVOKE AGGREGATE (pya) ON people FROM PUBLIC', '42703'],
  ['REVOKE AGGREGATE ON people FROM nobody', '42704'],
  ['GRANT AGGREGATE ON people TO PUBLIC WITH GRANT OPTION', '0A000'],
  ['REVOKE AGGREGATE ON people TO PUBLIC', '42601'],
])('%s is an error', (sql, code) => expect(stack.admin.query(sql)).rejects.toMatchObject({ code }));

test('an analyst cannot grant', async () => {
  expect(await outcome('GRANT AGGREGATE ON people TO CURRENT_USER')).toMatch(/^42501/);
  const direct = await stack.connect(member.directUrl);
  expect(await outcome(`CALL pacsql.change_grants(true, '{people}', '{}', NULL, '{public}')`, direct)).toMatch(
    /^42501/,
  );
});

test('a release is read with the rights of the acting role, and needs USAGE on its schema', async () => {
  const person = uniqueName('person');
  const shared = await stack.addLogin('shared', 'NOINHERIT IN ROLE pacsql_analyst');
  await stack.direct.query(`CREATE ROLE ${person} IN ROLE pacsql_analyst ROLE ${shared.user}`);
  for (const name of ['for_all', 'for_login', 'hr.closed']) {
    await stack.admin.query(`CREATE PRIVATE RELEASE ${name} ON people (RANGE (pay, 0, 400, 100))`);
  }
  await stack.direct.query(`REVOKE ALL ON for_login FROM pacsql_analyst; GRANT SELECT ON for_login TO ${shared.user}`);
  await shared.client.query(`SET ROLE ${person}`);
  expect(await outcome('SELECT count(*) FROM for_all', shared.client)).toBe('answered');
  for (const name of ['for_login', 'hr.closed']) {
    expect(await outcome(`SELECT count(*) FROM ${name}`, shared.client)).toMatch(/^42501/);
  }
  const { rows } = await shared.client.query('SHOW PRIVATE RELEASES');
  expect(rows.map(({ name }) => name)).toEqual(['public.for_all']);
});

test('a release of a table that not every analyst may aggregate is not granted to them', async () => {
  await stack.admin.query('REVOKE AGGREGATE (pay) ON people FROM pacsql_analyst');
  expect(await notices('CREATE PRIVATE RELEASE pays ON everyone (RANGE (pay, 0, 400, 100))')).toMatch(/not granted/);
  expect(await outcome('SELECT count(*) FROM pays')).toMatch(/^42501/);
});

test('nor is one that joins a public table which they may not read', async () => {
  await stack.direct.query(`CREATE TABLE bonuses (town int PRIMARY KEY, bonus int);
    CREATE VIEW rewarded AS SELECT id, bonus FROM people JOIN bonuses USING (town)`);
  const create = (name: string) => notices(`CREATE PRIVATE RELEASE ${name} ON rewarded (RANGE (bonus, 0, 400, 100))`);
  expect(await create('before_grant')).toMatch(/not granted/);
  await stack.direct.query('GRANT SELECT ON bonuses TO pacsql_analyst');
  expect(await create('after_grant')).not.toMatch(/not granted/);
});

test.for([
  ['town, pay > 200, count(*) FROM people GROUP BY 1, 2', 'town, count(*) FROM people GROUP BY 1'],
  ['pay > 200, count(*) FROM sales LEFT JOIN people ON id = person GROUP BY 1', 'count(*) FROM sales'],
])("a teammate's cells by a column are not added up for a role that may not use it: %s", async ([fine, coarse]) => {
  const other = await stack.addLogin('other', `IN ROLE ${team}`);
  await stack.admin.query(`ALTER ROLE ${team} SET PRIVACY BUDGET 100`);
  await stack.admin.query('REVOKE AGGREGATE (pay) ON people FROM pacsql_analyst');
  await stack.admin.query(`GRANT AGGREGATE ON people TO ${member.user}`);
  for (const { client } of [member, other]) await client.query("SET privacy_mode = 'dp_standard'; SET dp_epsilon = 8");
  await member.client.query(`SELECT ${fine}`);
  const isFree = async ({ client }: typeof member) => {
    const balance = () => values('SHOW PRIVACY BUDGET', client);
    const before = await balance();
    await client.query(`SELECT ${coarse}`);
    return String(await balance()) === String(before);
  };
  expect([await isFree(member), await isFree(other)]).toEqual([true, false]);
});
