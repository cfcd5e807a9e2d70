import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { quoteQualified } from '../../src/sql/quote.js';
import { lines, useGate } from './gate.js';

const gate = useGate(`
  CREATE VIEW big_orders AS SELECT * FROM orders WHERE total > 100;
  CREATE TABLE traffic (country text); GRANT SELECT ON traffic TO pacsql_analyst;
  INSERT INTO pacsql.stand_in VALUES ('traffic');
  CREATE TABLE ungranted (a int);
  CREATE SEQUENCE tickets;
  SELECT nextval('tickets'), lo_create(0);
  CREATE MATERIALIZED VIEW emails AS SELECT email FROM customer;
  GRANT SELECT ON tickets, emails TO pacsql_analyst;
  ANALYZE emails, pg_class;`);

const LISTED = [['big_orders'], ['customer'], ['item'], ['nation'], ['orders'], ['traffic']];

test('every system relation that Postgres shows to all keeps its columns and their types', async () => {
  const system = [...gate.catalog.relations.values()].filter(({ schema }) =>
    /^(pg_catalog|information_schema)$/.test(schema),
  );
  expect(system.length).toBeGreaterThan(150);
  const shape = ({ fields }) => fields.map(({ name, dataTypeID }) => [name, dataTypeID]);
  for (const relation of system) {
    const sql = `SELECT * FROM ${quoteQualified(relation)} LIMIT 0`;
    const plain = await gate.analyst.query(sql).catch(() => undefined);
    if (plain) expect(shape(await gate.query(sql)), sql).toEqual(shape(plain));
  }
});

test.each(['pg_statistic', 'pg_statistic_ext_data', 'pg_authid', 'pg_largeobject'])('%s is refused', (name) => {
  expect(gate.outcome(`TABLE ${name}`)).toBe(`42501 cannot read "${name}"`);
});

test('masks land in the right place whatever the spacing, comments and case', async () => {
  const tokens = `SELECT pg_catalog . pg_class . reltuples , pg_table_size ( pg_catalog . pg_class . oid ) IS NULL ,
    has_table_privilege ( oid , 'select' ) , current_setting ( 'pac_mi' , has_table_privilege ( oid , 'select' ) )
    FROM ONLY ( pg_catalog . pg_class ) WHERE relname = 'customer'`.split(/\s+/);
  const gap = fc.constantFrom(' ', '\r\n', '\t', '/* é😀 ) /* , */ */', "-- ' )\n", '--\r');
  const styles = fc.array(fc.tuple(gap, fc.boolean()), { minLength: tokens.length, maxLength: tokens.length });
  await fc.assert(
    fc.asyncProperty(styles, async (style) => {
      const typed = style.map(
        ([before, upper], at) => before + (upper && tokens[at][0] !== "'" ? tokens[at].toUpperCase() : tokens[at]),
      );
      expect(await gate.rows(typed.join(''))).toEqual([[-1, true, true, null]]);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('a statement may not grow without bound as it is masked', () => {
  expect(gate.outcome(`SELECT 1${', pg_table_size(1)'.repeat(1001)}`)).toMatch(/^54001 .* references to masked/);
  expect(gate.outcome(`SELECT FROM nation${', information_schema.columns'.repeat(999)}`)).toMatch(
    /^54001 .* characters/,
  );
});

describe('row counts', () => {
  test('are shown for public tables and their indexes only', async () => {
    expect(
      await gate.rows(`SELECT relname, reltuples, relpages > 0, relfrozenxid FROM pg_class
        WHERE relname ~ '^(customer|nation|emails$|pg_class$)' ORDER BY 1`),
    ).toEqual([
      ['customer', -1, false, '0'],
      ['customer_pkey', -1, false, '0'],
      ['emails', -1, false, '0'],
      ['nation', 2, true, '0'],
      ['nation_pkey', 2, true, '0'],
      ['pg_class', -1, false, '0'],
    ]);
  });

  test.each(
    lines(`
      SELECT reltuples FROM pg_class
      table pg_class
      TABLE ONLY (pg_catalog.pg_class)
      SELECT*FROM"pg_class"*
      SELECT 'é', c FROM ONLY pg_catalog /* . */ . PG_CLASS c
      SELECT pg_catalog.pg_class.* FROM U&"pg!005fclass" UESCAPE '!'
      SELECT to_json(pg_class) FROM pg_class
      SELECT c.row_to_json FROM pg_class c
      SELECT j FROM (pg_class CROSS JOIN (SELECT) s) j
      SELECT to_json(j.record) FROM (pg_class CROSS JOIN (SELECT) s) j
      SELECT j.record FROM ((pg_class c CROSS JOIN (SELECT) s) i CROSS JOIN (SELECT) t) j
      SELECT k FROM pg_class c (a, b, c1, d, e, f, g, h, i, j, k)
      SELECT k FROM (pg_class CROSS JOIN (SELECT) s) c (a, b, c1, d, e, f, g, h, i, j, k)
      SELECT 777 FROM pg_class NATURAL JOIN (SELECT 777 AS reltuples) s
      SELECT 777 FROM pg_class JOIN (SELECT 777 AS reltuples) s USING (reltuples)
      SELECT 777 WHERE 777 IN (SELECT reltuples FROM pg_class)
      WITH pg_index AS (SELECT 1) SELECT reltuples FROM pg_class`),
  )('do not show through %s', async (sql) => {
    const count = /(?<![\d.])777\b/;
    expect(JSON.stringify((await gate.analyst.query(sql)).rows)).toMatch(count);
    expect(JSON.stringify(await gate.rows(sql))).not.toMatch(count);
  });

  test('leave a query that cannot reach them as it is', () => {
    expect(gate.outcome('SELECT c.relname, count(*) FROM pg_class c GROUP BY c.oid')).toBe('unchanged');
  });

  test.each(['SELECT reltuples FROM pg_class', 'TABLE pg_stat_activity', "SELECT pg_table_size('customer')"])(
    'do not show in the plan of %s',
    (sql) => expect(gate.outcome(`EXPLAIN ${sql}`)).toMatch(/^42501 cannot explain/),
  );
});

describe('sizes', () => {
  test.each(['pg_relation_size', 'pg_table_size', 'pg_indexes_size', 'pg_catalog.pg_total_relation_size'])(
    '%s is NULL but for a public table',
    async (size) => {
      const sql = `SELECT ${size}('customer'), ${size}('customer_pkey'::text), ${size}('pacsql.declaration'), ${size}($1) > 0`;
      expect(await gate.rows(sql, ['nation'])).toEqual([[null, null, null, true]]);
    },
  );

  test("the mask takes any argument, and captures none of the client's names", async () => {
    expect(
      await gate.rows(`
        SELECT pg_relation_size((ARRAY[s.value, i])[1] -- )
          , 'main') > 0, pg_relation_size(ALL"lower"(U&'nation')) > 0, (SELECT * FROM pg_table_size(i)),
          pg_relation_size(CASE WHEN pg_relation_size(i) > 0 THEN s.value END)
        FROM (SELECT 'nation'::regclass AS value, 'customer'::regclass AS i) s`),
    ).toEqual([[true, true, null, null]]);
  });

  test('are hidden for a table that the role may not read, which may be a copy of a private one', async () => {
    await gate.change('INSERT INTO ungranted SELECT id FROM customer; ANALYZE ungranted');
    const sql = "SELECT reltuples, pg_table_size(oid) FROM pg_class WHERE relname = 'ungranted'";
    expect(await gate.rows(sql)).toEqual([[-1, null]]);
  });

  test.each([
    "SELECT pg_relation_size(min(oid) OVER ()) FROM pg_class WHERE relname IN ('nation', 'nation_pkey')",
    "SELECT pg_relation_size(unnest('{nation, nation_pkey}'::regclass[]))",
    "SELECT has_table_privilege(unnest('{nation, ungranted}'::text[]), 'select')",
    "SELECT has_table_privilege(min(oid) OVER (), 'select') FROM pg_class WHERE relname IN ('nation', 'ungranted')",
  ])('%s is answered as by PostgreSQL', async (text) =>
    expect(await gate.rows(text)).toEqual((await gate.analyst.query({ text, rowMode: 'array' })).rows),
  );

  test('of databases and tablespaces are NULL', async () => {
    expect(await gate.rows("SELECT pg_database_size(current_database()), pg_tablespace_size('pg_default')")).toEqual([
      [null, null],
    ]);
  });
});

describe('statistics and activity', () => {
  test('sampled values are not shown, even to a condition that fails', async () => {
    expect(await gate.rows('SELECT DISTINCT tablename FROM pg_stats')).toEqual([]);
    const quoting =
      "SELECT 1 FROM pg_stats WHERE (CASE WHEN tablename = 'emails' THEN histogram_bounds::text END)::int = 1";
    await expect(gate.analyst.query(quoting)).rejects.toThrow('secret');
    expect(await gate.rows(quoting)).toEqual([]);
  });

  test.each(['pg_stats', 'pg_stats_ext', 'pg_shdepend', 'pg_seclabels'])(
    'the rows of %s count for nothing when the planner orders conditions',
    (name) =>
      expect(
        gate.rows(`SELECT FROM (VALUES (0), (0)) v (z)
          WHERE (SELECT ('x' || count(*) * z)::int FROM generate_series(1, 9)) > 0 AND (SELECT count(*) / z FROM ${name}) > 0`),
      ).rejects.toMatchObject({ code: '22012' }),
  );

  test('no counter view shows a number but identifiers and the size of a public table', async () => {
    const views = [...gate.catalog.relations.values()].filter(({ name }) =>
      /^pg_stat(io)?_(?!activity|ssl|gssapi)/.test(name),
    );
    expect(views.length).toBeGreaterThan(30);
    for (const { name } of views) {
      const { fields, rows } = await gate.query(`TABLE ${name}`);
      const shown = fields.filter(
        ({ dataTypeID }, at) => ![19, 25, 26].includes(dataTypeID) && rows.some((row) => row[at] !== null),
      );
      expect(
        shown.map((field) => field.name).filter((column) => column !== 'n_live_tup'),
        name,
      ).toEqual([]);
    }
    expect(await gate.rows('SELECT relname FROM pg_stat_all_tables WHERE n_live_tup IS NOT NULL ORDER BY 1')).toEqual([
      ['nation'],
    ]);
  });

  test.each(['pg_locks', 'pg_largeobject_metadata', 'pg_replication_slots'])('%s is empty', async (name) => {
    expect(await gate.rows(`TABLE ${name}`)).toEqual([]);
  });

  test("a sequence's position is NULL", async () => {
    expect(
      await gate.rows(`SELECT t.last_value, s.last_value, pg_sequence_last_value('tickets')
        FROM tickets t, pg_sequences s WHERE sequencename = 'tickets'`),
    ).toEqual([[null, null, null]]);
  });

  test("only the login's own sessions are seen or signalled", async () => {
    expect(await gate.rows('SELECT pid = pg_backend_pid(), backend_xmin FROM pg_stat_activity')).toEqual([
      [true, null],
    ]);
    const [{ pid }] = await gate.db.run('SELECT pg_backend_pid() AS pid');
    expect(await gate.rows('SELECT pg_cancel_backend($1), pg_terminate_backend($1)', [pid])).toEqual([[null, null]]);
    expect(gate.outcome(`SELECT pg_terminate_backend(pid => ${pid})`)).toMatch(/^0A000/);
  });
});

describe('private tables, private views and releases', () => {
  test.each(['tables', 'columns', 'table_privileges', 'role_table_grants', 'column_privileges', 'role_column_grants'])(
    'are listed in information_schema.%s',
    async (view) => {
      const sql = `SELECT DISTINCT table_name FROM information_schema.${view} WHERE table_schema = 'public' ORDER BY 1`;
      expect(await gate.rows(sql)).toEqual(LISTED);
    },
  );

  test("are listed whatever a client's CTE is called", async () => {
    const sql = `WITH pg_class AS (SELECT * FROM pg_catalog.pg_class WHERE false)
      SELECT table_name FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1`;
    expect(await gate.rows(sql)).toEqual(LISTED);
  });

  test('are listed with their keys and views, under a bare name too', async () => {
    expect(await gate.rows("SELECT table_name FROM information_schema.views WHERE table_schema = 'public'")).toEqual([
      ['big_orders'],
    ]);
    const sql = "SELECT column_name FROM key_column_usage WHERE table_name = 'orders' ORDER BY 1";
    expect((await gate.query(sql, [], ['pg_catalog', 'information_schema'])).rows).toEqual([['customer'], ['id']]);
  });

  test.each([
    ["has_table_privilege('customer', 'SELECT')", true],
    ["has_table_privilege(current_user, 'public.orders'::regclass, 'insert, select')", true],
    ["has_table_privilege(current_user::regrole, 'traffic', 'select')", true],
    ["has_any_column_privilege('big_orders', 'select')", true],
    ["has_column_privilege('customer', 'email', 'select')", true],
    ["has_column_privilege(user, 'customer'::regclass, 1::int2, 'select')", true],
    ["has_table_privilege('nation', 'select')", true],
    ["has_table_privilege('customer', 'UPDATE')", false],
    ["has_table_privilege('customer', 'select with grant option')", false],
    ["has_table_privilege('public', 'customer', 'select')", false],
    ["has_table_privilege('ungranted', 'select')", false],
    ["has_table_privilege(1, 'select')", null],
  ])('%s is %s', async (call, expected) => {
    const { fields, rows } = await gate.query(`SELECT ${call}`);
    expect([fields[0].name, rows]).toEqual([call.split('(')[0], [[expected]]]);
  });
});

test('large objects cannot be counted by describing them', async () => {
  await gate.change('SELECT lo_create(424242)');
  const describing = (catalog: string, oid: string) =>
    gate.rows(`SELECT pg_describe_object(c, o, 0), (pg_identify_object(c, o, 0)).identity, a.object_names
      FROM (VALUES ('${catalog}'::regclass, ${oid})) v (c, o), pg_identify_object_as_address(c, o, 0) a`);
  expect(await describing('pg_largeobject', '424242')).toEqual([[null, null, null]]);
  expect(await describing('pg_largeobject_metadata', '424242')).toEqual([[null, null, null]]);
  expect(await describing('pg_class', "'nation'::regclass")).toEqual([
    ['table nation', 'public.nation', ['public', 'nation']],
  ]);
  expect(await gate.rows('TABLE pg_seclabels')).toEqual([]);
  expect(gate.outcome('EXPLAIN TABLE pg_seclabels')).toMatch(/^42501 cannot explain/);
});

test('file numbers, which count the long values written in between, are hidden', async () => {
  const sql = `SELECT relfilenode, pg_relation_filenode(oid), pg_relation_filepath(oid), to_json(c) ->> 'relallfrozen' > '0' IS TRUE
    FROM pg_class c WHERE relname = 'nation'`;
  await gate.change('VACUUM FREEZE nation');
  expect(await gate.rows(sql)).toEqual([[0, null, null, false]]);
});

test.each(['cmin', 'cmax', 'xmax'])('%s counts private writes, and is refused', (column) =>
  expect(gate.outcome(`SELECT ${column} FROM nation`)).toBe(`42501 cannot read system column "${column}"`),
);

test.each([
  "TREAT(coalesce(NULL::regclass, 'customer') AS pg_relation_size)",
  "TREAT(coalesce(NULL::oid, 'customer_pkey'::regclass) AS pg_stat_get_numscans)",
  "TREAT(xid('3'::xid8) AS age)",
])('a masked function cannot be called as %s', (call) =>
  expect(gate.outcome(`SELECT ${call}`)).toBe('0A000 a masked function cannot be called with this syntax'),
);

test('an index does not show that a row was updated just before it was built', async () => {
  await gate.change(`UPDATE pg_index SET indcheckxmin = true WHERE indexrelid = 'nation_pkey'::regclass`);
  expect(await gate.rows('SELECT FROM pg_index WHERE indcheckxmin')).toEqual([]);
  await expect(gate.rows('SELECT ctid FROM pg_index')).rejects.toMatchObject({ code: '42703' });
});

test.each([
  'BEGIN ISOLATION LEVEL SERIALIZABLE',
  'START TRANSACTION READ ONLY, ISOLATION LEVEL SERIALIZABLE, DEFERRABLE',
  'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE',
  'SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE',
  `SET default_transaction_isolation = 'Serializable'`,
  `SELECT set_config('default_transaction_isolation', 'serializable', false)`,
])('%s, which would conflict with private writes, is refused', (sql) =>
  expect(gate.outcome(sql)).toMatch(/^0A000 .*isolation cannot be set/),
);
