import { connect } from 'node:net';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readCommand } from '../../src/release/commands.js';
import { translateReleaseStatement } from '../../src/release/statements.js';
import { Refusal } from '../../src/sql/refusal.js';
import { cancelPacket } from '../proxy/wire-client.js';
import { startStack, type Stack } from '../support/stack.js';
import { countOf, expectNear, NEARLY_EXACT, refusalOf, rowsOf, SIGNUPS, TRAFFIC_TREES } from './fixture.js';

let stack: Stack;

beforeAll(async () => {
  stack = await startStack(SIGNUPS);
});
afterAll(() => stack.close());

const listed = async (name: string, client = stack.analyst) =>
  (await client.query('SHOW PRIVATE RELEASES')).rows.find((row) => row.name === `public.${name}`);
const spending = async () => (await stack.admin.query('SHOW PRIVATE SPENDING')).rows;

test('a release is built with progress, refreshed and dropped, and its cost stays', async () => {
  const admin = await stack.connect(stack.adminUrl);
  const notices: unknown[] = [];
  admin.on('notice', ({ message }) => notices.push(message));
  const before = await spending();
  await admin.query(
    `/* a */ create Private RELEASE "Life cycle" on Public.SIGNUPS ${TRAFFIC_TREES} -- b\r\n WITH (Epsilon = 0.5, delta = 1e-7);`,
  );
  expect(notices).toEqual([
    'step 1 of 6: counting public.signups',
    'step 2 of 6: noising tree geo',
    'step 3 of 6: noising tree page',
    'step 4 of 6: noising tree age',
    'step 5 of 6: noising the joint table',
    'step 6 of 6: storing',
  ]);
  const first = await listed('"Life cycle"');
  expect(first).toMatchObject({
    source: 'public.signups',
    unit: 'public.signups',
    pick: null,
    trees: ['geo', 'page', 'age'],
    epsilon: 0.5,
    delta: 1e-7,
    seeded: false,
  });
  // Over six standard errors.
  expectNear(await countOf(stack.analyst, 'SELECT count(*) FROM "Life cycle"'), 12_001, 1500);
  expect(JSON.stringify(await rowsOf(stack.analyst, 'SHOW PRIVATE RELEASE "Life cycle" JSON'))).not.toMatch(
    /Tinyland|secret/,
  );

  await admin.query('ALTER TABLE "Life cycle" RENAME TO renamed');
  await admin.query(`REFRESH PRIVATE RELEASE renamed ${NEARLY_EXACT}`);
  expect(await listed('renamed')).toMatchObject({
    epsilon: 100,
    delta: 1e-7,
    build: expect.not.stringContaining(first.build),
  });
  expectNear(await countOf(stack.analyst, 'SELECT count(*) FROM renamed'), 12_001);

  await admin.query('CREATE PRIVATE RELEASE IF NOT EXISTS renamed ON signups (RANGE (age, 0, 9))');
  await admin.query('DROP PRIVATE RELEASE renamed; DROP PRIVATE RELEASE IF EXISTS renamed');
  expect(await listed('renamed')).toBeUndefined();
  expect(await refusalOf(stack.analyst, 'SELECT count(*) FROM renamed')).toMatch(/^42P01/);
  const spent = before.at(-1)?.total_epsilon ?? 0;
  expect((await spending()).slice(before.length)).toMatchObject([
    {
      unit: 'public.signups',
      purpose: 'CREATE PRIVATE RELEASE public."Life cycle"',
      epsilon: 0.5,
      total_epsilon: spent + 0.5,
    },
    {
      unit: 'public.signups',
      purpose: 'REFRESH PRIVATE RELEASE public.renamed',
      epsilon: 100,
      total_epsilon: spent + 100.5,
    },
  ]);
});

test('a build under a seed warns, and is listed as seeded', async () => {
  const admin = await stack.connect(stack.adminUrl);
  const notices: string[] = [];
  admin.on('notice', ({ message = '' }) => notices.push(message));
  await admin.query("SET privacy_seed = 'known'");
  await admin.query('CREATE PRIVATE RELEASE predictable ON signups (HIERARCHY (tier))');
  expect(notices).toContainEqual(expect.stringMatching(/^privacy_seed is set: .*compares two results/));
  const { rows } = await stack.analyst.query('SHOW PRIVATE RELEASES');
  expect(rows).toContainEqual(expect.objectContaining({ name: 'public.predictable', seeded: true }));
});

test('a rolled-back build stores nothing, and is paid for all the same', async () => {
  const before = (await spending()).length;
  await stack.admin.query('BEGIN; CREATE PRIVATE RELEASE undone ON signups (RANGE (age, 0, 120)); ROLLBACK');
  expect(await listed('undone')).toBeUndefined();
  expect(await spending()).toHaveLength(before + 1);
});

test('a release is not mistaken for an empty table before it is committed', async () => {
  const sql = 'CREATE PRIVATE RELEASE early ON signups (RANGE (age, 0, 120)); SELECT count(*) FROM early';
  expect(await refusalOf(stack.admin, sql)).toMatch(/commit/i);
});

test('an admin who is no superuser can build, refresh from a re-created view, and drop', async () => {
  const { client, user } = await stack.addLogin('dba', 'IN ROLE pacsql_admin');
  await stack.direct.query(
    `CREATE SCHEMA marts AUTHORIZATION ${user}; CREATE VIEW adults AS SELECT id, age FROM signups WHERE age > 20`,
  );
  expect(await refusalOf(client, 'CREATE PRIVATE RELEASE pacsql.ages ON adults (RANGE (age, 0, 120))')).toMatch(
    /^42501 /,
  );
  await client.query(`CREATE PRIVATE RELEASE marts.ages ON adults (RANGE (age, 0, 120)) ${NEARLY_EXACT}`);
  await stack.direct.query('DROP VIEW adults; CREATE VIEW adults AS SELECT id, age FROM signups WHERE age > 200');
  await client.query('REFRESH PRIVATE RELEASE marts.ages');
  expectNear(await countOf(client, 'SELECT count(*) FROM marts.ages'), 0);
  await client.query('DROP PRIVATE RELEASE marts.ages');
});

test('a cancelled build stores and costs nothing', async () => {
  const before = await spending();
  const admin = await stack.connect(stack.adminUrl);
  await stack.direct.query('BEGIN; LOCK signups');
  try {
    const refusal = refusalOf(admin, 'CREATE PRIVATE RELEASE stopped ON signups (RANGE (age, 0, 120))');
    await new Promise((resolve) => admin.once('notice', resolve));
    const { processID, secretKey } = admin as any;
    const secret = Buffer.alloc(4);
    secret.writeInt32BE(secretKey);
    connect(stack.port, '127.0.0.1').end(cancelPacket({ processId: processID >>> 0, secret }));
    expect(await refusal).toMatch(/^57014/);
  } finally {
    await stack.direct.query('ROLLBACK');
  }
  expect(await listed('stopped')).toBeUndefined();
  expect(await spending()).toEqual(before);
});

describe('each unit is counted once', () => {
  const groups = async (name: string, definition: string, column = 'kind') => {
    await stack.admin.query(`CREATE PRIVATE RELEASE ${name} ON ${definition} ${NEARLY_EXACT}`);
    return Object.fromEntries(
      await rowsOf(
        stack.analyst,
        `SELECT ${column}, round(count(*) / 1000.0)::int FROM ${name} GROUP BY 1 HAVING count(*) > 50`,
      ),
    );
  };

  test('by PICK FIRST BY, which the description shows', async () => {
    expect(await groups('dearest', 'orders (HIERARCHY (kind)) PICK FIRST BY amount + 1 DESC NULLS LAST, id')).toEqual({
      third: 6,
    });
    expect((await listed('dearest')).pick).toBe('PICK FIRST BY amount + 1 DESC NULLS LAST, id');
  });

  test("with ties broken by the unit's own values", async () => {
    expect(await groups('tied', 'orders (HIERARCHY (kind)) PICK FIRST BY amount > 100')).toEqual({ first: 6 });
  });

  test('by PICK RANDOM', async () => {
    expect(await groups('drawn', 'orders (HIERARCHY (kind)) PICK RANDOM')).toEqual({ first: 2, second: 2, third: 2 });
  });

  test('in a view grouped by the unit', async () => {
    expect(await groups('bought', 'buyers (RANGE (bought, 0, 9))', 'bought')).toEqual({ 3: 6 });
  });
});

test('no value, and no lack of rows, makes a build fail', async () => {
  await stack.admin.query(`
    CREATE TABLE odd (id int PRIMARY KEY, f float8, n numeric, d date, t timestamp, p text, ip inet);
    ALTER TABLE odd ADD PRIVACY_KEY (id); ALTER TABLE odd SET PU`);
  await stack.admin
    .query(`CREATE PRIVATE RELEASE odds ON odd (RANGE (f, 0, 1), RANGE (n, 0, 1, 0.25), RANGE (d, '2020-01-01', '2021-01-01', 7),
    RANGE (t, '2020-01-01', '2021-01-01', '1 hour'), PATH (p, '::', 40), INET (ip)) ${NEARLY_EXACT}`);
  expectNear(await countOf(stack.analyst, "SELECT count(*) FROM odds WHERE f > 0.5 AND NOT pacsql.under(p, 'a')"), 0);
  await stack.direct.query(`INSERT INTO odd
    SELECT i, (ARRAY['NaN', 'Infinity', '-1e308', '5e-324'])[1 + i % 4]::float8, (ARRAY['NaN', '-Infinity', '9e131071', '1e-16383'])[1 + i % 4]::numeric,
      (ARRAY['infinity', '-infinity', '5874897-12-31', '4713-01-01 BC'])[1 + i % 4]::date, (ARRAY['infinity', '294276-12-31'])[1 + i % 2]::timestamp,
      repeat('a::', i), (ARRAY['::/0', '255.255.255.255', 'ffff:ffff::1', '10.0.0.0/8'])[1 + i % 4]::inet
    FROM generate_series(1, 2000) i`);
  await stack.admin.query('REFRESH PRIVATE RELEASE odds');
  expectNear(await countOf(stack.analyst, 'SELECT count(*) FROM odds WHERE f >= 1.000001'), 1000, 100);
  expectNear(await countOf(stack.analyst, "SELECT count(*) FROM odds WHERE d < '2020-01-01'"), 1000, 100);

  await stack.admin.query('ALTER TABLE odd ALTER f TYPE numeric USING 0');
  expect(await refusalOf(stack.admin, 'REFRESH PRIVATE RELEASE odds')).toMatch(/^55000 cannot refresh/);
});

test('only those with SELECT on a release may read it', async () => {
  await stack.admin.query('CREATE PRIVATE RELEASE guarded ON signups (RANGE (age, 0, 120))');
  await stack.analyst.query('SELECT count(*) FROM guarded');
  await stack.admin.query('REVOKE SELECT ON guarded FROM pacsql_analyst');
  for (const sql of [
    'SELECT count(*) FROM guarded',
    ...['', 'COVER', 'JSON'].map((part) => `SHOW PRIVATE RELEASE guarded ${part}`),
  ]) {
    expect(await refusalOf(stack.analyst, sql)).toMatch(/^42501 permission denied for private release/);
  }
  expect(await listed('guarded')).toBeUndefined();

  await stack.admin.query('DROP TABLE guarded');
  expect(await listed('guarded', stack.admin)).toBeUndefined();
});

test.each([
  'CREATE PRIVATE RELEASE mine ON signups (RANGE (age, 0, 120))',
  'REFRESH PRIVATE RELEASE mine',
  'DROP PRIVATE RELEASE IF EXISTS mine',
  'LEARN PRIVATE THRESHOLD ON signups (RANGE (age, 0, 120)) FOR true',
  'SHOW PRIVATE SPENDING',
  'SELECT * FROM pacsql.release',
])('an analyst may not %s', async (sql) => {
  expect(await refusalOf(stack.analyst, sql)).toMatch(/^42501/);
});

test.each([
  ['orders (HIERARCHY (kind))', /^55000 .*several rows.*PICK FIRST BY/],
  ['countries (HIERARCHY (code))', /^42809 /],
  ['nowhere (HIERARCHY (code))', /^42P01 /],
  ['signups (HIERARCHY (planet))', /^42703 /],
  ['signups (HIERARCHY (email))', /^42501 .*protected/],
  ["contacts (PATH (address, '@', 2))", /^42501 .*protected column "email"/],
  ['signups (HIERARCHY (extra))', /^42804 .*jsonb/],
  ['signups (RANGE (url, 0, 1))', /^42804 /],
  ['signups (HIERARCHY (age), RANGE (age, 0, 9))', /^22023 column "age" is used twice/],
  ['signups (RANGE (age, 9, 0))', /^22023 .*low to high/],
  ['signups (RANGE (age, 0, 9, 0.5))', /^22023 the step/],
  ['signups (RANGE (age, 0, 1e14))', /^54000 .*larger step/],
  ['signups (RANGE (score, 0, 1e300))', /^22023 .*too far/],
  ["signups (RANGE (joined, '2020-01-01', '2021-01-01', '1 month'))", /^22023 the step/],
  ["signups (RANGE (joined, 'soon', 'later'))", /^22007 /],
  ["signups (PATH (url, '', 3))", /^22023 /],
  ["signups (PATH (url, '/', 0))", /^22023 /],
  ['signups (PARENT (dept) REFERENCES orders (id, amount))', /^42501 .*public table/],
  ['signups (PARENT (country) REFERENCES (SELECT 1))', /^42601 /],
  ['signups (RANGE (age, 0, 9)) WITH (delta = 0)', /^22023 delta must be/],
  ['signups (RANGE (age, 0, 9)) WITH (epsilom = 1)', /^22023 unknown option/],
  [`signups (${[...'abcdefg'].map((column) => `INET (${column})`)})`, /^54000 at most 6/],
  ['signups (TREE t SHRUB (age))', /^42601 .*CREATE PRIVATE RELEASE name/],
])('refuses a release on %s, at no cost', async (definition, expected) => {
  const before = await spending();
  expect(await refusalOf(stack.admin, `CREATE PRIVATE RELEASE refused ON ${definition}`)).toMatch(expected);
  expect(await spending()).toEqual(before);
});

test('refuses a parent table whose rows a policy could hide', async () => {
  await stack.direct.query(`CREATE TABLE guarded (id, parent) AS VALUES (1, 1), (2, 1);
    ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON guarded USING (id = 1)`);
  expect(
    await refusalOf(stack.admin, 'CREATE PRIVATE RELEASE r ON signups (PARENT (dept) REFERENCES guarded (id, parent))'),
  ).toMatch(/^42501 .*row.level security/);
});

test('refuses a parent table with a cycle, and to drop an ordinary table', async () => {
  await stack.direct.query('CREATE TABLE loop (id, parent) AS VALUES (1, 2), (2, 1), (3, NULL)');
  expect(
    await refusalOf(stack.admin, 'CREATE PRIVATE RELEASE r ON signups (PARENT (dept) REFERENCES loop (id, parent))'),
  ).toMatch(/cycle/);
  expect(await refusalOf(stack.admin, 'CREATE PRIVATE RELEASE loop ON signups (INET (ip))')).toMatch(/^42P07/);
  expect(await refusalOf(stack.admin, 'DROP PRIVATE RELEASE loop')).toMatch(/^42704 .*not a private release/);
});

test('a damaged statement is read, passed over or refused', () => {
  const words =
    `CREATE PRIVATE RELEASE r ON s ( TREE a PATH ( u , '/' , 3 ) , RANGE ( x , - 1 , DATE 'd' ) , PARENT ( p ) REFERENCES t ( i , j ) ) PICK FIRST BY x DESC WITH ( epsilon = 1 )`.split(
      ' ',
    );
  const word = fc.constantFrom(
    ...words,
    'LEARN',
    'BOX',
    'FOR',
    'SHOW',
    'DROP',
    'REFRESH',
    'INET',
    '"',
    ';',
    '1e999',
    '',
  );
  const context = { role: { admin: true } } as any;
  const property = fc.property(fc.array(fc.tuple(fc.nat(words.length), word), { maxLength: 3 }), (changes) => {
    const text = changes.reduce((all, [at, other]) => all.toSpliced(at, 1, other), words).join(' ');
    try {
      readCommand(text, context, {} as any);
      translateReleaseStatement(text, context);
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
