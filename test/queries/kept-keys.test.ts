import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { valuesOf } from './expressions.js';
import { VALUES } from './extremes.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';

/** Ownership is proved before the guards are added. A guard that made a key NULL would let NOT IN span units. */

const MODIFIED = { 'timestamp(3)': 'timestamp', 'timestamptz(3)': 'timestamptz', 'time(3)': 'time' };
const KEYS = [...Object.keys(VALUES), 'citext'].map((type) => [type, type]).concat(Object.entries(MODIFIED));

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    setup: `CREATE EXTENSION citext SCHEMA pg_catalog; CREATE TABLE people AS SELECT generate_series(1, 99) AS id;
      CREATE TABLE users AS SELECT 'a'::citext AS email; ALTER TABLE users ADD PRIMARY KEY (email);
      CREATE TABLE signups (email citext NOT NULL); INSERT INTO signups VALUES ('b'), (repeat('c', 1100000));
      CREATE TABLE spans (span interval PRIMARY KEY)`,
    policy: `ALTER TABLE people ADD PRIVACY_KEY (id), SET PU; ALTER TABLE users ADD PRIVACY_KEY (email), SET PU;
      ALTER TABLE signups ADD PRIVACY_LINK (email) REFERENCES users;
      ${NOISE_FREE}`,
  });
});
afterAll(() => stack.close());

const expectAsInPostgres = async (sql: string) =>
  expectSameResult(await resultOf(stack.admin, sql), await resultOf(stack.direct, sql));

test.for(KEYS.filter(([type]) => !/^(_|json)/.test(type!)))('no copy of a unique %s is NULL', async ([type, base]) => {
  const rows = valuesOf(base!).map((value, index) => `(${index + 1}, (${value})::${type})`);
  await stack.admin.query(`DROP TABLE IF EXISTS t; CREATE TABLE t (who int NOT NULL, k ${type} PRIMARY KEY);
      INSERT INTO t VALUES ${rows.join()} ON CONFLICT DO NOTHING; ALTER TABLE t ADD PRIVACY_LINK (who) REFERENCES people`);
  for (const copies of [
    `SELECT k::${base} AS k FROM t`,
    'SELECT DISTINCT who, k FROM t',
    'SELECT who, k FROM t INTERSECT SELECT who, k FROM t',
  ]) {
    const sql = `SELECT count(*) FROM (${copies}) s WHERE k NOT IN (SELECT k FROM t WHERE who = 1)`;
    if (type === 'interval') await expect(stack.admin.query(sql)).rejects.toMatchObject({ code: '42501' });
    else await expectAsInPostgres(sql);
  }
});

test.for([
  'users WHERE email NOT IN (SELECT email FROM signups)',
  'signups WHERE email NOT IN (SELECT email FROM users)',
])('a citext of any length is compared: %s', (rest) => expectAsInPostgres(`SELECT count(*) FROM ${rest}`));

test.for(['jsonb', 'pg_lsn', 'xid8'])('a %s, whose values can be made to hash alike, is no privacy key', (type) =>
  expect(stack.admin.query(`CREATE TABLE odd (k ${type}); ALTER TABLE odd ADD PRIVACY_KEY (k)`)).rejects.toThrow(
    'cannot identify a unit',
  ),
);

test('an interval cannot be a privacy key, nor become one', async () => {
  const declare = () => stack.admin.query('ALTER TABLE spans ADD PRIVACY_KEY (span), SET PU');
  await expect(declare()).rejects.toThrow('cannot identify a unit');
  await stack.direct.query('ALTER TABLE spans ALTER span TYPE time');
  await declare();
  await stack.direct.query('ALTER TABLE spans ALTER span TYPE interval');
  await expect(stack.admin.query('SELECT count(*) FROM spans')).rejects.toMatchObject({
    detail: expect.stringContaining('cannot identify a unit'),
  });
});

test.for([
  '(SELECT id FROM people UNION ALL SELECT 1 FROM (SELECT id::numeric FROM people GROUP BY 1) s) u',
  'people a FULL JOIN (SELECT id::numeric FROM people GROUP BY 1) b ON a.id = b.id',
])('an integer key and its copy as a numeric name one unit in %s', (rows) =>
  expectAsInPostgres(`SELECT count(*) FROM ${rows}`),
);

test('a "char", which has no collation, can be a key', async () => {
  await stack.admin.query(`CREATE TABLE tickets AS SELECT n, 'a'::"char" AS grade FROM generate_series(1, 600) n;
    ALTER TABLE tickets ADD PRIVACY_KEY (n), SET PU`);
  expect((await stack.admin.query('SELECT grade FROM tickets GROUP BY 1')).rows).toEqual([{ grade: 'a' }]);
});

test('equal keys of any length get one hash, and so stay one group', async () => {
  await stack.admin
    .query(`CREATE TABLE notes AS SELECT 1 AS who, 'hi' || repeat(' ', n) AS note FROM unnest('{0,1100000}'::int[]) n;
    ALTER TABLE notes ADD PRIVACY_LINK (who) REFERENCES people`);
  await expectAsInPostgres(
    'SELECT count(*), sum(n) FROM (SELECT count(DISTINCT note) AS n FROM notes GROUP BY who, note::bpchar) s',
  );
});

test('a row that starts with a citext is not compared without case throughout', () =>
  expect(
    stack.admin.query(`SELECT count(*) FROM users WHERE (email, 'A'::text) IN (SELECT email, email::text FROM users)`),
  ).rejects.toThrow('this row comparison'));
