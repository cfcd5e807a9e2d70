import { expect, test } from 'vitest';
import { ADMIN, lines, useGate } from './gate.js';

const gate = useGate();

test.each(
  lines(`
    SET TIME ZONE INTERVAL '+01:00' HOUR TO MINUTE
    SET LOCAL "Search_Path" TO a, b
    SET search_path = pg_catalog, pg_temp
    SET NAMES 'utf-8'
    SET standard_conforming_strings = true
    SET enable_seqscan = off
    SET app.tenant = 7
    SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY
    RESET client_min_messages
    RESET ALL
    SELECT set_config('jit', $1, false), current_setting('TimeZone')
    SELECT pg_catalog.set_config('client_min_messages'::text, 'error', true)`),
)('an analyst may run %s', (sql) => expect(gate.outcome(sql)).toBe('unchanged'));

test.each([
  ['debug_print_plan', 'on', '42501'],
  ['log_statement_stats', 'on', '42501'],
  ['force_parallel_mode', 'on', '42501'],
  ['client_min_messages', 'LOG', '0A000'],
  ['transform_null_equals', '1', '0A000'],
  ['array_nulls', 'off', '0A000'],
  ['search_path', 'missing, PG_TEMP', '0A000'],
  ['search_path', 'pg_catalog_, pg_temp', '0A000'],
])('only an admin may set %s to %s', (name, value, sqlstate) => {
  for (const sql of [`SET ${name} = ${value}`, `SELECT set_config('${name.toUpperCase()}', '${value}', false)`]) {
    expect(gate.outcome(sql).slice(0, 5)).toBe(sqlstate);
    expect(gate.outcome(sql, ADMIN)).toBe('unchanged');
  }
});

test.each(
  lines(`
    SET standard_conforming_strings = 0
    SET NAMES 'SJIS'
    SELECT set_config('client_encoding', 'GBK', false)
    SELECT set_config('standard_conforming_strings', 'of' || 'f', false)`),
)('nobody may run %s', (sql) => {
  expect(gate.outcome(sql)).toMatch(/^0A000/);
  expect(gate.outcome(sql, ADMIN)).toMatch(/^0A000/);
});

test.each([
  ["set_config('pac_mi', '0', false)", '42501'],
  ["set_config('PACSQL.privacy_noise', 'off', false)", '42501'],
  ["set_config(E'privacy\\137seed', '1', false)", '42501'],
  ["set_config('pacsql.other', '1', false)", '42704'],
  ["set_config('pac_mi', 'much', false)", '22023'],
  ["set_config('pacsql.' || 'pac_mi', '0', false)", '0A000'],
  ["set_config('debug_print_plan.x'::varchar(16), 'on', false)", '0A000'],
  ["set_config(VARIADIC 'jit', 'on', false)", '42601'],
  ["current_setting('privacy_seed')", '42501'],
  ["current_setting('pacsql.privacy_seed', true)", '42501'],
])('an analyst is refused %s', (call, sqlstate) => {
  expect(() => gate.judge(`SELECT ${call}`)).toThrow(
    expect.objectContaining({ fields: expect.objectContaining({ sqlstate }) }),
  );
});

test('privacy settings are read and tightened by their own names', async () => {
  const before = await gate.query("SELECT current_setting('pac_mi')");
  expect([before.fields[0].name, before.rows]).toEqual(['current_setting', [['0.0078125']]]);
  expect(await gate.rows("SELECT 'é', set_config( 'PAC_MI' /* , */ , '1/1024', false)")).toEqual([
    ['é', '0.0009765625'],
  ]);
  expect(await gate.rows("SELECT current_setting('pac_mi'), current_setting('pacsql.pac_mi')")).toEqual([
    ['0.0009765625', '0.0009765625'],
  ]);
});

test('an admin may loosen one', () => {
  expect(gate.judge("SELECT set_config('pac_mi', '0', true)", ADMIN)).toEqual({
    kind: 'public',
    sql: "SELECT set_config('pacsql.pac_mi', '0', true)",
  });
});

test('SET of a privacy setting is never forwarded as it is', () => {
  expect(gate.outcome('SET pacsql.pac_mi = 0')).toMatch(/^0A000/);
});
