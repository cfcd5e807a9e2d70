import { expect, test } from 'vitest';
import { bucketSql, hashOfAll } from '../../src/measure/probes/hash.js';
import { bandOfCode, bandSql } from '../../src/measure/probes/bands.js';
import type { Probe } from '../../src/measure/probes/probe.js';
import { bandOf } from '../../src/mechanisms/primitives/tally.js';
import { TypeOid } from '../../src/sql/values.js';
import { useMeasuring } from './harness.js';

const { query } = useMeasuring('SELECT 1');
const hash = (...columns: [sql: string, type: number][]) =>
  hashOfAll(
    columns.map(([sql]) => `(${sql})`),
    columns.map(([, type]) => ({ type, nullable: true })),
    '987654321987::int8',
  );

test('a unit hashes alike in every type that can hold it', async () => {
  const [[...differing]] = (await query(`
    SELECT count(*) FILTER (WHERE ${hash(['(i / 100000)::int2', TypeOid.int2])} <> ${hash(['(i / 100000)::int8', TypeOid.int8])}),
           count(*) FILTER (WHERE ${hash(['i::int4', TypeOid.int4])} <> ${hash(['i', TypeOid.int8])}),
           count(*) FILTER (WHERE ${hash(['i::text', TypeOid.text])} <> ${hash(['i::varchar', TypeOid.varchar])}),
           count(*) FILTER (WHERE ${hash(['i::text', TypeOid.text])} <> ${hash(['i::char(20)', TypeOid.bpchar])}),
           count(*) FILTER (WHERE ${hash(['i::numeric', TypeOid.numeric])} <> ${hash(['i::numeric(20, 3)', TypeOid.numeric])}),
           count(*) FILTER (WHERE ${hash(['i', TypeOid.int8])} <> ${hash(['i', TypeOid.int8], ['NULL::uuid', TypeOid.uuid])})
    FROM generate_series(-2147483648, 2147483647, 16843009) i`)) as [string[]];
  expect(differing).toEqual(['0', '0', '0', '0', '0', '0']);
});

test.each<[string, [string, number][]]>([
  ['sequential int4', [['i', TypeOid.int4]]],
  ['tenant << 32 | id', [['(i / 160)::int8 << 32 | i % 160', TypeOid.int8]]],
  ['negative int8', [['-((i / 160)::int8 << 31) - i % 160', TypeOid.int8]]],
  ['text', [["'user' || i", TypeOid.text]]],
  ['uuid', [["lpad(i::text, 32, '0')::uuid", TypeOid.uuid]]],
  ['numeric', [['i * 10000.0', TypeOid.numeric]]],
  ['money', [['i::money', TypeOid.money]]],
  [
    'symmetric composite',
    [
      ['i / 160', TypeOid.int4],
      ['nullif(i % 160, 0)', TypeOid.int4],
    ],
  ],
])('%s keys fill the 126 buckets evenly', async (_, columns) => {
  const counts = await query(
    `SELECT count(*)::int FROM generate_series(1, 25200) i GROUP BY (${hash(...columns)} & 9223372036854775807) % 126`,
  );
  const chiSquare = counts.reduce((sum, [count]) => sum + (count - 200) ** 2 / 200, 0);
  expect(counts).toHaveLength(126);
  // 125 degrees of freedom: outside this range for one key in 100,000.
  expect(chiSquare).toBeGreaterThan(65);
  expect(chiSquare).toBeLessThan(210);
});

test.each([
  ['numeric', TypeOid.numeric, '17', '-17'],
  ['timestamp', TypeOid.timestamp, '2000-01-01 00:00:00.000001', '2000-01-01 01:11:34.967296'],
  ['timetz', TypeOid.timetz, '00:00:00.000001+00', '01:11:34.967296+00'],
])('two %s keys that PostgreSQL hashes alike under every seed are told apart', async (name, type, one, other) => {
  expect(await query(`SELECT ${hash([`'${one}'::${name}`, type])} = ${hash([`'${other}'::${name}`, type])}`)).toEqual([
    [false],
  ]);
});

test('the masks of three composite keys tell nothing of a fourth', async () => {
  const columns = [0, 1].map(() => ({ type: TypeOid.int4, nullable: false }));
  const bucket = bucketSql({ hasWorlds: true, keySql: 'seed', measurement: { unit: { columns } } } as unknown as Probe);
  const [[even]] = (await query(`SELECT count(*)::int FROM generate_series(1::int8, 1000) seed
    WHERE (SELECT sum(${bucket}) % 2 FROM generate_series(1, 2) u0, generate_series(1, 2) u1) = 0`)) as [number[]];
  // Six standard deviations.
  expect(Math.abs(even! - 500)).toBeLessThan(95);
});

test('every power of two ends a level, for either sign', async () => {
  const rows = await query(`
    SELECT k, sign, ${bandSql('v', undefined)}::int, ${bandSql('past', undefined)}::int, ${bandSql('v', '4')}::int
    FROM generate_series(-560, 500) k, unnest(ARRAY[-1, 1]) sign,
    LATERAL (SELECT sign * 2::float8 ^ k AS v, sign * 2::float8 ^ k * (1 + 1e-9::float8) AS past) x`);
  expect(rows.map((row) => row.slice(2).map(bandOfCode))).toEqual(
    rows.map(([k, sign]) => [k, k + 1, k + 2].map((level) => bandOf(sign, level))),
  );
});
