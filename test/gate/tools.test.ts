import { expect, test } from 'vitest';
import { useGate } from './gate.js';

const gate = useGate(`
  CREATE TABLE audit ("system_user" text); INSERT INTO audit VALUES ('cron'); GRANT SELECT ON audit TO PUBLIC;
  CREATE VIEW stamps AS SELECT xmin AS stamp FROM pg_class; CREATE VIEW clock AS SELECT txid_current();`);

test.each([
  ['SELECT CASE WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() ELSE false END', false],
  ['SELECT (pg_catalog.txid_current() % 4294967296)::varchar::bigint', null],
  ['SELECT pg_current_xact_id ( )', null],
  ['SELECT pg_export_snapshot()', null],
  ['SELECT DISTINCT n.xmin AS version FROM pg_namespace n', '2'],
  ["SELECT xmin::text || reltuples FROM pg_class WHERE relname = 'customer' GROUP BY xmin, reltuples", '2-1'],
  ["SELECT bool_and(age(t.xmin) <= greatest(age('1'::varchar::xid), -1)) FROM pg_type t", true],
  ["SELECT age('700'::xid)", 2 ** 31 - 1],
  ['SELECT count(age(l.transactionid)) FROM pg_locks l', '0'],
])('%s shows nothing of transactions', async (sql, expected) => expect(await gate.rows(sql)).toEqual([[expected]]));

test('a masked value keeps its name', async () => {
  const { fields } = await gate.query('SELECT txid_current(), c.xmin FROM pg_class c');
  expect(fields.map(({ name }) => name)).toEqual(['txid_current', 'xmin']);
});

test.each([
  'SELECT * FROM txid_current()',
  'SELECT n.xmin FROM nation n, pg_class',
  'SELECT xmax FROM pg_class',
  'SELECT (c).xmin FROM pg_class c',
  'SELECT pg_catalog.pg_class.xmin FROM pg_class',
  'SELECT xmin FROM (SELECT 1 AS xmin FROM pg_class) s',
  'TABLE stamps',
  'TABLE clock',
])('%s is refused', (sql) => expect(gate.outcome(sql)).toMatch(/^42501/));

test('before 16, system_user is an ordinary name', async ({ skip }) => {
  skip(gate.catalog.serverVersion >= 160000);
  expect(await gate.rows('SELECT system_user FROM audit')).toEqual([['cron']]);
  const wholeRow = `SELECT to_json(system_user) -> 'reltuples' FROM pg_class "system_user" WHERE relname = 'customer'`;
  expect(await gate.rows(wholeRow)).toEqual([[-1]]);
  expect(gate.outcome('SELECT * FROM system_user')).toMatch(/^42883/);
});
