import { afterAll, beforeAll, expect, test } from 'vitest';
import { withoutSecrets } from '../../src/ledger/secrets.js';
import { uniqueName } from '../support/database.js';
import { type Stack, startStack } from '../support/stack.js';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `
      CREATE TABLE people AS SELECT id, 20 + id % 40 AS age FROM generate_series(1, 400) id;
      ALTER TABLE people ADD PRIMARY KEY (id);
      CREATE VIEW adults AS TABLE people;
      CREATE TABLE towns (name text);
      GRANT SELECT ON towns TO pacsql_analyst`,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id), SET PU',
  });
});
afterAll(() => stack.close());

const logOf = async (role: string) => (await stack.admin.query(`SHOW PRIVACY LOG FOR ${role}`)).rows.reverse();
const addAdmin = () => stack.addLogin('admin', 'SUPERUSER');
const PROBE = 'SELECT age FROM people WHERE id = 42';

test('every refusal is logged once, with its reason, by either protocol', async () => {
  const { client, user } = await stack.addAnalyst();
  const expected = [];
  for (const question of [
    PROBE,
    'CHECKPOINT',
    'CHECKPOINT',
    'SET pac_mi = 0',
    'SELECT 1; TABLE pacsql.budget',
    'DROP PRIVACY ON people',
  ]) {
    const { message } = await client.query(question).catch((error) => error);
    expected.push({ role: user, outcome: 'refused', reason: message, question, nats: 0 });
  }
  await expect(client.query('SELECT age FROM people WHERE id = $1', [42])).rejects.toMatchObject({ code: '42501' });
  expect(await logOf(user)).toMatchObject([...expected, { outcome: 'refused' }]);
  expect((await client.query('SHOW PRIVACY LOG')).rows).toHaveLength(7);
});

test("public queries, syntax errors and PostgreSQL's own errors are not", async () => {
  const { client, user } = await stack.addAnalyst();
  for (const sql of ['TABLE towns', 'SELEC 1', 'SELECT 1 / 0']) await client.query(sql).catch(String);
  expect(await logOf(user)).toEqual([]);
});

test('a refusal in a transaction outlives it, and fails it as any error would', async () => {
  const { client, user } = await stack.addAnalyst();
  await expect(client.query(`BEGIN; ${PROBE}`)).rejects.toMatchObject({ code: '42501' });
  await expect(client.query(PROBE)).rejects.toMatchObject({ code: '25P02' });
  await client.query('ROLLBACK');
  expect(await logOf(user)).toMatchObject([{ outcome: 'refused' }]);
});

test('a setting that is refused on connecting is logged, but only after the password', async () => {
  const { url, user, password } = await stack.addAnalyst();
  const options = '-c pac_mi=0';
  await expect(stack.connect(url.replace(password, 'wrong'), { options })).rejects.toMatchObject({ code: '28P01' });
  await expect(stack.connect(url, { options })).rejects.toMatchObject({ code: '42501' });
  expect(await logOf(user)).toMatchObject([{ outcome: 'refused', reason: expect.stringContaining('pac_mi') }]);
});

test('behind a shared login, the person is named and pays, and so does the login', async () => {
  const [person, other] = [uniqueName('person'), uniqueName('other')];
  const { client, user } = await stack.addLogin('shared', 'NOINHERIT IN ROLE pacsql_analyst');
  for (const role of [person, other]) {
    await stack.admin.query(`CREATE ROLE ${role} IN ROLE pacsql_analyst ROLE ${user}`);
    await stack.admin.query(`ALTER ROLE ${role} SET PRIVACY BUDGET 0.1`);
  }
  await client.query(`SET ROLE ${person}`);
  await client.query(PROBE).catch(String);
  await client.query(`RESET ROLE; BEGIN; SET LOCAL ROLE ${person}; SELECT count(*) FROM people; COMMIT`);
  const log = await logOf(person);
  expect(log).toMatchObject(['refused', 'answered'].map((outcome) => ({ role: person, login: user, outcome })));
  const { rows } = await stack.admin.query('SHOW PRIVACY BUDGET');
  const spent = [person, user, other].map((role) => rows.find((row) => row.role === role).spent);
  expect(spent).toEqual([expect.closeTo(log[1].nats, 9), expect.closeTo(log[1].nats, 9), 0]);
  expect(log[1].nats).toBeGreaterThan(1e-8);
});

test('a change of policy is logged if it commits', async () => {
  const { client, user } = await addAdmin();
  const changes = [
    'ALTER TABLE people ADD PROTECTED (age)',
    'ALTER TABLE people DROP PROTECTED (age)',
    `ALTER ROLE ${stack.analystName} SET pac_mi = 0.001`,
    'CREATE PRIVATE RELEASE ages ON people (TREE age RANGE (age, 0, 100, 10))',
    'REFRESH PRIVATE RELEASE ages',
    'DROP PRIVATE RELEASE ages',
  ];
  for (const change of changes) await client.query(change);
  await client.query('BEGIN; ALTER TABLE people UNSET PU; ROLLBACK');
  await client.query('ALTER TABLE people ADD PROTECTED (missing)').catch(String);
  expect(await logOf(user)).toMatchObject(changes.map((question) => ({ outcome: 'changed', question })));
});

test("each of an admin's exact reads is logged, however it is run, and even if it is rolled back", async () => {
  const { client, user } = await addAdmin();
  await client.query('COPY people TO STDOUT; COPY towns TO STDOUT');
  await client.query('SET privacy_noise = off; TABLE towns');
  await client.query('BEGIN; TABLE adults; ROLLBACK');
  const prepared = { name: 'one', text: 'SELECT age FROM people WHERE id = $1', values: [1] };
  for (let run = 0; run < 2; run += 1) expect((await client.query(prepared)).rows).toEqual([{ age: 21 }]);
  await client.query('PREPARE two AS SELECT id FROM people WHERE id = $1');
  await client.query('EXECUTE two (2)');
  await client.query('CREATE TEMP TABLE copied AS TABLE people');
  const log = await logOf(user);
  expect(new Set(log.map(({ outcome }) => outcome))).toEqual(new Set(['exact']));
  expect(log.map(({ question }) => question.trim())).toEqual([
    'COPY people TO STDOUT',
    'TABLE adults',
    prepared.text,
    prepared.text,
    'SELECT id FROM people WHERE id = $1',
    'CREATE TEMP TABLE copied AS TABLE people',
  ]);
});

test('no password or seed is logged', async () => {
  const [{ client, user }, admin] = [await stack.addAnalyst(), await addAdmin()];
  await client.query(`ALTER ROLE ${admin.user} PASSWORD 'hunter2'`).catch(String);
  await admin.client.query(`ALTER ROLE ${user} SET privacy_seed = 'hunter2'`);
  const log = [...(await logOf(user)), ...(await logOf(admin.user))];
  expect(log.map(({ outcome }) => outcome)).toEqual(['refused', 'changed']);
  expect(JSON.stringify(log)).not.toContain('hunter2');
});

test.each([
  [
    `select 'é'; alter user a ENCRYPTED Password /* new */ $x$s$x$`,
    `select 'é'; alter user a ENCRYPTED Password /* new */ '***'`,
  ],
  ['SET pacsql."privacy_seed" TO -12345', `SET pacsql."privacy_seed" TO -'***'`],
  [`SELECT set_config('pacsql.privacy_seed', 's', false)`, `SELECT set_config('pacsql.privacy_seed', '***', false)`],
  [`/* password */ SELECT password FROM people WHERE password = 'guess'`, undefined],
  ['ALTER TABLE people ADD PROTECTED (password, age)', undefined],
])('only secrets are hidden in %s', (text, shown) => expect(withoutSecrets(text, 100)).toBe(shown ?? text));

test('no part of a secret shows, wherever the text is cut', () => {
  const text = `ALTER ROLE "é" PASSWORD E'7\\u0037''7'; SET privacy_seed = 777; ALTER ROLE b PASSWORD $x$77$x$`;
  for (let length = 0; length < text.length; length++) expect(withoutSecrets(text, length)).toMatch(/^[^7]* \.\.\.$/);
  expect(withoutSecrets(text, 62)).toBe(`ALTER ROLE "é" PASSWORD '***'; SET privacy_seed = '***'; ...`);
});
