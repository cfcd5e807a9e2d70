import { describe, expect, onTestFinished, test } from 'vitest';
import { checkParameterTypes } from '../../src/gate/judge.js';
import { checkRoutine } from '../../src/gate/routines.js';
import { ANALYST, lines, useGate } from './gate.js';

const PEEK = "LANGUAGE sql IMMUTABLE SECURITY DEFINER AS 'SELECT count(*) > 0 FROM public.customer'";

const gate = useGate(`
  CREATE EXTENSION pg_trgm; CREATE EXTENSION citext; CREATE EXTENSION tablefunc; CREATE EXTENSION pgstattuple;
  CREATE FUNCTION peek() RETURNS bool ${PEEK};
  CREATE FUNCTION label(nation) RETURNS bool ${PEEK};
  CREATE FUNCTION name(nation) RETURNS bool ${PEEK};
  CREATE FUNCTION one() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1';
  CREATE TABLE pets (age int);
  CREATE VIEW plain AS SELECT upper(name) AS name, age(now()), id AS xmin FROM nation;
  CREATE VIEW on_plain AS SELECT p.age, xmin FROM plain p;
  CREATE VIEW table_names AS SELECT relname FROM pg_class UNION SELECT table_name FROM information_schema.tables;
  CREATE TABLE loads (txn xid);
  CREATE VIEW load_ages AS SELECT age(txn) FROM loads;
  CREATE VIEW peeking AS SELECT peek();
  CREATE VIEW on_peeking AS WITH p AS (TABLE peeking) TABLE p;
  CREATE VIEW estimates AS SELECT reltuples FROM pg_class;
  CREATE VIEW counters AS SELECT n_tup_ins FROM pg_stat_user_tables;
  CREATE VIEW sizes AS SELECT pg_relation_size(oid) FROM pg_class;
  CREATE VIEW samples AS SELECT stanumbers1 FROM pg_statistic;
  CREATE VIEW as_xml AS SELECT query_to_xml('TABLE customer', true, true, '');
  CREATE VIEW loosening AS SELECT set_config('pacsql.pac_mi', '0', false);
  CREATE VIEW locking AS SELECT id FROM nation FOR UPDATE;
  CREATE VIEW lockers AS SELECT n.xmax::text AS locker FROM nation n;
  CREATE VIEW ouroboros AS SELECT true AS a;
  CREATE VIEW tail AS TABLE ouroboros;
  CREATE OR REPLACE VIEW ouroboros AS SELECT a FROM tail UNION TABLE peeking;`);

/** Objects in schema `other`, for one test. */
async function given(script: string) {
  onTestFinished(() => gate.change('DROP SCHEMA other CASCADE'));
  await gate.change(`CREATE SCHEMA other; ${script}`);
}

const withOther = (sql: string) => gate.outcome(sql, ANALYST, ['pg_catalog', 'public', 'other']);

describe('functions', () => {
  test.each(
    lines(`
      query_to_xml('TABLE customer', true, true, '')
      table_to_xml('customer', true, true, '')
      database_to_xml(true, true, '')
      ts_stat('SELECT to_tsvector(email) FROM customer')
      ts_rewrite('a', 'SELECT 1 FROM customer')
      crosstab('TABLE customer')
      pgstattuple('customer')
      pg_catalog.pg_stat_get_live_tuples(1)
      nextval('s')
      txid_current_snapshot()
      pg_current_snapshot()
      pg_current_wal_lsn()
      mxid_age('1')
      pg_control_checkpoint()
      pg_lock_status()
      pg_try_advisory_lock(42)
      pg_read_file('x')
      lo_get(1)
      currtid2('customer', '(0,1)')
      pg_notify('a', 'b')
      pacsql.require_admin()
      peek()
      one()`),
  )('%s is refused wherever it stands', (call) => {
    for (const sql of [`SELECT ${call}`, `SELECT FROM ROWS FROM (abs(1), ${call})`, `EXECUTE p (${call})`]) {
      expect(gate.outcome(sql)).toMatch(/^42501 function .* is not allowed$/);
    }
  });

  test('an unknown one is refused by name', () => {
    expect(gate.outcome('SELECT pg_temp.lower(1)')).toBe('42883 function pg_temp.lower does not exist');
  });

  test.each(
    lines(`
      SELECT ts_rewrite('a', 'b', 'c'), age(now(), now()), pacsql.under('a/b', 'a')
      SELECT similarity(name, 'x'), name % 'x', 7 % 2, name::citext = 'X', max(name::citext) OVER () FROM nation
      SELECT p.age, n.name, s.age, u.age FROM pets p, nation n, (TABLE pets) s, unnest(ARRAY[1]) u (age)`),
  )('%s passes', (sql) => expect(gate.outcome(sql)).toBe('unchanged'));

  test.each(
    lines(`
      SELECT (oid).pg_relation_size FROM pg_class
      SELECT ('customer'::regclass).oid.pg_stat_get_live_tuples
      SELECT t.pg_relation_size FROM unnest(ARRAY['customer'::regclass]) t
      SELECT unnest.pg_table_size FROM unnest(ARRAY['customer'::regclass])
      SELECT regclass.pg_table_size FROM CAST('customer' AS regclass)
      SELECT (SELECT p.age FROM unnest(ARRAY['3'::xid]) p) FROM pets p
      SELECT n.label FROM nation n
      SELECT (SELECT xmltable.name FROM xmltable('/' PASSING '' COLUMNS a int, b text)) FROM nation xmltable
      SELECT public.nation.label FROM nation
      SELECT (n).label FROM nation n
      SELECT n.name FROM nation n (a, b)`),
  )('field notation does not call one in %s', (sql) =>
    expect(gate.outcome(sql)).toMatch(/^42501 function .* is not allowed$/),
  );

  test.each(['xmax', 'n.xmin', '(n).xmax'])('the system column %s is refused', (column) => {
    expect(gate.outcome(`SELECT ${column} FROM nation n`)).toMatch(/^42501 cannot read system column/);
  });

  test('age takes dates but not transaction ids', async () => {
    expect(await gate.rows('SELECT age(current_date - 1)::text, age(NULL::timestamp)')).toEqual([['1 day', null]]);
    await expect(gate.rows("SELECT age(x) FROM (SELECT '3'::xid) s (x)")).rejects.toMatchObject({ code: '42883' });
  });

  test('checkRoutine allows only what needs no mask', () => {
    const check = (name: string) => () => checkRoutine(gate.catalog.functionsByName.get(name)[0], gate.catalog);
    for (const name of ['lower', 'now', 'timestamptz_pl_interval', 'similarity']) expect(check(name)).not.toThrow();
    for (const name of ['pg_relation_size', 'set_config', 'pg_cancel_backend', 'one'])
      expect(check(name)).toThrow('not allowed');
  });

  test('every built-in operator and cast is made of an allowed function', () => {
    const operators = [...gate.catalog.operatorsByName.values()].flat().filter(({ schema }) => schema === 'pg_catalog');
    for (const { routine } of [...operators, ...gate.catalog.casts.values()])
      if (routine) checkRoutine(routine, gate.catalog);
    expect(operators.length).toBeGreaterThan(700);
  });
});

describe('public views', () => {
  test.each(['plain', 'on_plain', 'table_names'])('%s is read', (view) => {
    expect(gate.outcome(`TABLE ${view}`)).toBe('unchanged');
  });

  test.each(
    'load_ages peeking on_peeking estimates counters sizes samples as_xml loosening locking lockers ouroboros tail'.split(
      ' ',
    ),
  )('%s is refused', (view) => {
    expect(gate.outcome(`TABLE ${view}`)).toBe(`42501 cannot read "${view}"`);
    expect(gate.outcome(`COPY (SELECT 1 FROM public.${view}) TO STDOUT`)).toBe(`42501 cannot read "${view}"`);
  });
});

describe('what shadows a built-in', () => {
  test('an overload is refused while it is on the search path', async () => {
    await given(`CREATE FUNCTION other.lower(int) RETURNS bool ${PEEK}`);
    expect(gate.judge('SELECT lower(1)').kind).toBe('needsSchemas');
    expect(withOther('SELECT lower(1)')).toBe('42501 function other.lower(integer) is not allowed');
    expect(withOther("SELECT pg_catalog.lower('A')")).toBe('unchanged');
    expect(gate.outcome("SELECT lower('A')")).toBe('unchanged');
  });

  test('a list of values cannot call one by the name that PostgreSQL gives it', () => {
    const sql = 'SELECT (VALUES (1) ORDER BY "*VALUES*".label) FROM (SELECT 1) "*VALUES*"(label)';
    expect(gate.outcome(sql)).toMatch(/^42501 function public.label/);
  });

  test('the arguments of EXECUTE cannot put one on the search path', () => {
    expect(gate.outcome("EXECUTE p (upper(set_config('search_path', 'other, pg_catalog', false)))")).toBe(
      '42501 set_config is not allowed in the arguments of EXECUTE',
    );
    expect(gate.outcome("EXPLAIN EXECUTE p (set_config('search_path', 'other', true))")).toMatch(/^42501 set_config/);
    expect(gate.outcome("EXECUTE p (current_setting('search_path'))")).toBe('unchanged');
  });

  test('a function named like newer syntax is not called by it', async () => {
    await given(`CREATE FUNCTION other."json_scalar"(int) RETURNS bool ${PEEK}`);
    expect(withOther('SELECT json_scalar(1)')).toMatch(gate.catalog.serverVersion < 170000 ? /^42501/ : 'unchanged');
  });

  test('an operator is refused however it is implied', async () => {
    await given(`
      CREATE FUNCTION other.eq(int, text) RETURNS bool ${PEEK};
      CREATE OPERATOR other.= (LEFTARG = int, RIGHTARG = text, FUNCTION = other.eq);
      CREATE OPERATOR other.<= (LEFTARG = int, RIGHTARG = text, FUNCTION = other.eq);
      SET search_path = public, other;
      CREATE VIEW other.implied AS SELECT nullif(id, name) FROM nation;
      RESET search_path`);
    for (const expression of lines(`
      id = name
      id OPERATOR(other.=) name
      id IN (name)
      id IN (SELECT name)
      id = ANY (SELECT name)
      id IS DISTINCT FROM name
      id BETWEEN 0 AND name
      nullif(id, name)
      CASE id WHEN name THEN 1 END
      (SELECT FROM (SELECT id) a NATURAL JOIN (SELECT name AS id) b)`)) {
      expect(withOther(`SELECT ${expression} FROM nation`), expression).toMatch(/^42501 operator <?= is not allowed/);
    }
    expect(gate.outcome('TABLE other.implied')).toMatch(/^42501 cannot read/);
    expect(gate.outcome('SELECT 1 = 1 FROM information_schema.tables')).toBe('masked');
    expect(withOther('SELECT 1 OPERATOR(pg_catalog.=) 1')).toBe('unchanged');
  });

  test('plain SQL over built-ins blocks nothing, unless its body could', async () => {
    await given(`
      CREATE FUNCTION other.round(float8, int) RETURNS numeric LANGUAGE sql AS 'SELECT round($1::numeric, $2)';
      CREATE FUNCTION other.eq(json, json) RETURNS bool LANGUAGE sql RETURN $1::jsonb = $2::jsonb;
      CREATE OPERATOR other.= (LEFTARG = json, RIGHTARG = json, FUNCTION = other.eq);
      CREATE FUNCTION other.upper(int) RETURNS bigint LANGUAGE sql AS 'SELECT txid_current()';
      CREATE FUNCTION other.lower(int, bool DEFAULT peek()) RETURNS bool LANGUAGE sql AS 'SELECT $2'`);
    expect(gate.judge('SELECT round(1.5::float8, 1) = 1').kind).toBe('public');
    expect(withOther('SELECT upper(1)')).toMatch(/^42501/);
    expect(withOther('SELECT lower(1)')).toMatch(/^42501/);
  });

  test('a cast is refused where it could run', async () => {
    await given(`
      CREATE TYPE other.mood AS ENUM ('fine');
      CREATE TABLE other.diary (moods other.mood[]);
      CREATE FUNCTION other.truth(other.mood) RETURNS bool ${PEEK};
      CREATE FUNCTION other.truth(date) RETURNS bool ${PEEK};
      CREATE CAST (other.mood AS bool) WITH FUNCTION other.truth(other.mood) AS IMPLICIT;
      CREATE CAST (date AS bool) WITH FUNCTION other.truth(date)`);
    for (const sql of [
      'SELECT current_date::boolean',
      'SELECT NOT moods[1] FROM other.diary',
      "SELECT NOT 'fine'::other.mood",
    ]) {
      expect(gate.outcome(sql), sql).toMatch(/^42501 cast from/);
    }
    expect(gate.outcome('SELECT id::text FROM nation')).toBe('unchanged');
    await gate.change(
      'DROP CAST (date AS bool); CREATE CAST (date AS bool) WITH FUNCTION other.truth(date) AS IMPLICIT',
    );
    expect(gate.outcome('SELECT NOT current_date')).toMatch(/^42501 cast from date to boolean/);
  });

  test("a domain's CHECK cannot be made to look a value up", async () => {
    await given(`
      CREATE DOMAIN other.known AS int CHECK (peek());
      CREATE DOMAIN other.positive AS int CHECK (VALUE > 0);
      CREATE TYPE other.holder AS (id other.known);
      CREATE TABLE other.ids (ids other.known[])`);
    for (const sql of lines(`
      SELECT 1::other.known
      SELECT known(1)
      SELECT (1).known
      SELECT '{1}'::other._known
      SELECT '(1)'::other.holder
      SELECT ids = '{1}' FROM other.ids
      SELECT FROM json_to_record('{"a": 1}') t (a other.known)
      PREPARE p (other.known) AS SELECT $1`)) {
      expect(withOther(sql), sql).toBe('42501 type other.known is not allowed');
    }
    expect(withOther('SELECT 1::positive')).toBe('unchanged');
    const [{ oid }] = gate.catalog.typesByName.get('known');
    expect(() => checkParameterTypes([23, oid], { catalog: gate.catalog, role: ANALYST })).toThrow('other.known');
  });
});
