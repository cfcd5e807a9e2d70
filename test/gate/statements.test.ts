import { describe, expect, test } from 'vitest';
import { MAX_SOURCES } from '../../src/gate/vet.js';
import { ADMIN, ANALYST, lines, useGate } from './gate.js';

const gate = useGate(`
  CREATE VIEW big_orders AS SELECT * FROM orders WHERE total > 100;
  CREATE TABLE reviews (customer int REFERENCES customer);
  CREATE TABLE traffic (country text);
  INSERT INTO pacsql.stand_in VALUES ('traffic');
  CREATE SCHEMA other;
  CREATE TABLE other.nation (id int);
  CREATE TABLE other.orders (id int);`);

describe('an analyst', () => {
  test.each(
    lines(`
      SELECT 'customer' AS customer /* FROM customer */
      SELECT n.name, count(*) FILTER (WHERE id BETWEEN 1 AND 2) OVER () FROM nation n ORDER BY name USING <
      SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), xmlelement(name a), CURRENT_DATE FROM nation GROUP BY ROLLUP (name)
      SELECT extract(year FROM now() AT TIME ZONE 'UTC'), trim(' a'), 'a' SIMILAR TO 'b', int4('1'), (ROW(1)).f1
      SELECT 'a\\' AS x, name FROM nation --' FROM customer
      WITH customer AS (SELECT 1) SELECT * FROM customer UNION SELECT * FROM (TABLE customer) c
      WITH customer AS (SELECT 1), b AS (TABLE customer) TABLE b
      WITH RECURSIVE b AS (TABLE customer), customer AS (SELECT 1) TABLE b
      VALUES (1), (2)
      EXPLAIN (FORMAT json) SELECT * FROM nation
      PREPARE p (int) AS SELECT * FROM nation WHERE id = $1
      EXECUTE p (abs(-1))
      DECLARE c SCROLL CURSOR WITH HOLD FOR TABLE nation
      COPY nation (id) TO STDOUT (FORMAT csv, HEADER)
      COPY (TABLE nation) TO STDOUT
      MOVE 2 FROM c
      CLOSE ALL
      DEALLOCATE ALL
      DISCARD ALL
      UNLISTEN *
      BEGIN ISOLATION LEVEL REPEATABLE READ
      ROLLBACK TO SAVEPOINT s
      SHOW ALL`),
  )('may run %s', (sql) => expect(gate.outcome(sql)).toBe('unchanged'));

  test.each(
    lines(`
      TABLE ONLY Public.Customer
      SELECT 1 FROM U&"cust\\006fmer"
      SELECT 1 FROM postgres.public.customer
      SELECT * FROM big_orders
      SELECT EXISTS (TABLE customer)
      SELECT CASE WHEN true THEN (SELECT 1 FROM customer) END
      VALUES ((SELECT 1 FROM customer))
      SELECT 1 ORDER BY (SELECT 1 FROM customer)
      SELECT 1 LIMIT (SELECT 1 FROM customer)
      SELECT sum(1) OVER (PARTITION BY (SELECT 1 FROM customer))
      SELECT 1 WINDOW w AS (ROWS (SELECT 1 FROM customer) PRECEDING)
      SELECT (ARRAY[1])[(SELECT 1 FROM customer)]
      SELECT json_array(SELECT id FROM customer)
      SELECT 1 FROM nation TABLESAMPLE system ((SELECT 1 FROM customer))
      SELECT 1 FROM generate_series(1, (SELECT 1 FROM customer))
      SELECT 1 FROM xmltable('/' PASSING '' COLUMNS a int DEFAULT (SELECT 1 FROM customer))
      SELECT 1 UNION (SELECT 2 EXCEPT SELECT 1 FROM customer)
      SELECT 1 FROM pg_class, traffic, customer
      WITH customer AS (TABLE customer) TABLE customer
      WITH b AS (TABLE customer), customer AS (SELECT 1) TABLE b
      WITH customer AS (SELECT 1) TABLE public.customer
      WITH "Customer" AS (SELECT 1) TABLE customer
      WITH unused AS (TABLE customer) SELECT 1
      (WITH customer AS (SELECT 1) TABLE customer) UNION SELECT 1 FROM customer
      SELECT 1 FROM (WITH customer AS (SELECT 1) TABLE customer) c, customer
      EXPLAIN ANALYZE TABLE customer
      PREPARE p AS TABLE customer
      DECLARE c CURSOR FOR TABLE customer
      COPY (TABLE customer) TO STDOUT`),
  )('reads something private in %s', (sql) => expect(gate.outcome(sql)).toBe('private'));

  test('reads a release', () => {
    expect(gate.outcome('SELECT pacsql.low(count(*)) FROM traffic, nation')).toBe('release');
  });

  test.each([
    ['INSERT INTO nation VALUES (3)', 'INSERT'],
    ['WITH d AS (DELETE FROM customer RETURNING *) TABLE d', 'DELETE'],
    ["EXPLAIN ANALYZE UPDATE pg_settings SET setting = 'on'", 'UPDATE'],
    ['COPY (DELETE FROM nation RETURNING *) TO STDOUT', 'DELETE'],
    ['PREPARE p AS MERGE INTO nation USING customer ON true WHEN MATCHED THEN DELETE', 'MERGE'],
    ['SELECT 1 INTO TEMP t UNION SELECT 2', 'SELECT INTO'],
    ['SELECT * FROM (SELECT * FROM nation FOR KEY SHARE) n', 'SELECT FOR UPDATE or FOR SHARE'],
    ['EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1', 'CREATE TABLE AS'],
    ['CREATE TEMP TABLE t (a int)', 'CREATE TABLE'],
    ["CREATE FUNCTION pg_temp.f() RETURNS int LANGUAGE sql AS 'SELECT 1'", 'CREATE FUNCTION'],
    ['ALTER ROLE CURRENT_USER SET pacsql.pac_mi = 0', 'ALTER ROLE SET'],
    ["DO 'BEGIN END'", 'DO'],
    ['CALL p()', 'CALL'],
    ['LISTEN changes', 'LISTEN'],
    ['LOCK nation', 'LOCK'],
    ['ANALYZE VERBOSE customer', 'VACUUM or ANALYZE'],
    ['COPY nation FROM STDIN', 'COPY FROM'],
    ["COPY nation TO PROGRAM 'true'", 'COPY to a file or program'],
    ["PREPARE TRANSACTION 'x'", 'two-phase commit'],
    ["SET TRANSACTION SNAPSHOT '1-1-1'", 'SET TRANSACTION SNAPSHOT'],
    ['EXPLAIN (ANALYZE off, BUFFERS) TABLE nation', 'EXPLAIN option BUFFERS'],
    ['explain analyse verbose TABLE nation', 'EXPLAIN option ANALYZE'],
    ['EXPLAIN (ANALYSE, BUFFERS off) TABLE nation', 'EXPLAIN option ANALYZE'],
    ['EXPLAIN ANALYZE EXECUTE p', 'EXPLAIN option ANALYZE'],
  ])('may not run %s', (sql, name) => expect(gate.outcome(sql)).toBe(`42501 ${name} is not allowed for analysts`));

  test.each([
    ['COPY customer TO STDOUT', '42501 cannot copy the rows of "customer"'],
    ['COPY pg_class TO STDOUT', '42501 cannot copy the rows of "pg_class"'],
    ['TABLE reviews', '42501 cannot read "reviews"'],
    ['TABLE pacsql.declaration', '42501 cannot read "declaration"'],
    ['TABLE missing', '42P01 relation "missing" does not exist'],
    ['TABLE pg_toast.pg_toast_2619', '42P01 relation "pg_toast.pg_toast_2619" does not exist'],
    ['SELECT merge_action()', '0A000 MergeSupportFunc is not supported'],
    [`SELECT FROM nation${', nation'.repeat(MAX_SOURCES)}`, '54001 statement has more than 1000 items in FROM clauses'],
  ])('is refused %#', (sql, refusal) => expect(gate.outcome(sql)).toBe(refusal));
});

describe('the search path', () => {
  test('is not needed where it makes no difference', () => {
    for (const sql of ['TABLE nation', 'TABLE other.orders', 'TABLE pg_class'])
      expect(gate.judge(sql).kind).toBe('public');
    expect(gate.judge('TABLE customer').kind).toBe('private');
  });

  test('chooses between a public and a private table, and the choice is written in', () => {
    expect(gate.judge('TABLE orders')).toEqual({ kind: 'needsSchemas' });
    expect(gate.judge('TABLE orders', ANALYST, ['public', 'other'])).toEqual({ kind: 'private' });
    expect(gate.judge('TABLE orders', ANALYST, ['other', 'public'])).toEqual({
      kind: 'public',
      sql: 'TABLE  "other".orders',
    });
    expect(gate.outcome('TABLE orders', ANALYST, ['pg_catalog'])).toMatch(/^42P01/);
  });
});

describe('an admin', () => {
  test.each(
    lines(`
      INSERT INTO orders SELECT id, id, 0 FROM customer
      WITH gone AS (DELETE FROM item RETURNING 1) SELECT count(*) FROM gone
      COPY customer FROM STDIN
      COPY customer TO STDOUT
      EXPLAIN (ANALYZE, BUFFERS) UPDATE customer SET email = NULL
      CREATE VIEW v AS TABLE customer
      CREATE TABLE t AS TABLE nation
      CREATE TABLE t AS TABLE customer WITH NO DATA
      SELECT * INTO t FROM nation
      SELECT pg_relation_size('customer'), txid_current(), made_a_moment_ago(), reltuples FROM pg_class, pg_locks
      SELECT * FROM nation n FOR UPDATE OF n
      TABLE a_temporary_table
      TABLE pacsql.declaration
      SET debug_print_plan = on
      DO 'BEGIN END'`),
  )('may run %s', (sql) => expect(gate.outcome(sql, ADMIN)).toBe('unchanged'));

  test.each(
    lines(`
      TABLE customer
      SELECT * FROM customer FOR UPDATE
      COPY (TABLE big_orders) TO STDOUT
      EXPLAIN DECLARE c CURSOR FOR TABLE customer
      WITH logged AS (INSERT INTO nation VALUES (3)) TABLE customer`),
  )('reads privately in %s', (sql) => expect(gate.outcome(sql, ADMIN)).toBe('private'));

  test.each(
    lines(`
      CREATE TABLE t AS SELECT count(*) FROM customer
      EXPLAIN ANALYZE CREATE TEMP TABLE t AS TABLE big_orders
      SELECT * INTO t FROM reviews
      CREATE MATERIALIZED VIEW m AS TABLE customer WITH NO DATA`),
  )('may not copy with %s', (sql) =>
    expect(gate.outcome(sql, ADMIN)).toMatch(/^42501 cannot make an unprotected copy/),
  );
});
