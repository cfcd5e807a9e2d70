import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useShop } from './shop.js';

// Queries of the shapes that each tool sends. The tools themselves are not run.
const shop = useShop();

async function rows(text: string, values?: unknown[], client = shop.analyst) {
  return (await client.query({ text, values, rowMode: 'array' })).rows;
}

/** With no noise, the answer is that of plain Postgres. */
async function expectExact(text: string) {
  const plain = await rows(text, undefined, shop.direct);
  expect(plain.length).toBeGreaterThan(0);
  expect(await rows(text, undefined, shop.admin)).toEqual(plain);
  expect((await rows(text)).length).toBeGreaterThan(0);
}

describe('Metabase', () => {
  test('connects', async () => {
    const client = await shop.connect(shop.analystUrl);
    await client.query('SET extra_float_digits = 3');
    await client.query("SET application_name = 'Metabase v0.50 [id]'");
    await client.query('SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED');
    await client.query("SET SESSION TIMEZONE TO 'Europe/Paris'");
    await client.query('SET ROLE pacsql_analyst; SET ROLE NONE');
    expect(await rows('show timezone', undefined, client)).toEqual([['Europe/Paris']]);
  });

  test('finds the tables it may select from', async () => {
    const qualified = `'"' || replace(t.schemaname, '"', '""') || '"."' || replace(t.objectname, '"', '""') || '"'`;
    expect(
      await rows(`
        with privileges as (
          select t.schemaname as schema, t.objectname as table,
            pg_catalog.has_any_column_privilege(current_user, ${qualified}, 'select') as select,
            pg_catalog.has_any_column_privilege(current_user, ${qualified}, 'update') as update,
            pg_catalog.has_table_privilege(current_user, ${qualified}, 'delete') as delete
          from (select schemaname, tablename as objectname from pg_catalog.pg_tables
            union select schemaname, viewname from pg_catalog.pg_views
            union select schemaname, matviewname from pg_catalog.pg_matviews) t
          where t.schemaname !~ '^pg_' and t.schemaname <> 'information_schema'
            and pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage'))
        select p.* from privileges p where p.schema = 'public' order by 2`),
    ).toEqual(['people', 'purchases', 'towns'].map((name) => ['public', name, true, false, false]));
  });

  test('gets a row estimate for public tables only', async () => {
    const listed = await rows(
      `SELECT "c"."relname", "d"."description", NULLIF("stat"."n_live_tup", 0) IS NOT NULL
       FROM "pg_catalog"."pg_class" AS "c" JOIN "pg_catalog"."pg_namespace" AS "n" ON "c"."relnamespace" = "n"."oid"
       LEFT JOIN "pg_catalog"."pg_description" AS "d"
         ON "c"."oid" = "d"."objoid" AND "d"."objsubid" = 0 AND "d"."classoid" = 'pg_class'::regclass
       LEFT JOIN "pg_stat_user_tables" AS "stat" ON "n"."nspname" = "stat"."schemaname" AND "c"."relname" = "stat"."relname"
       WHERE "c"."relkind" IN ('r', 'p', 'v', 'f', 'm') AND "n"."nspname" IN ($1) ORDER BY 1`,
      ['public'],
    );
    expect(listed.slice(0, 2)).toEqual([
      ['people', 'Everyone', false],
      ['purchases', null, false],
    ]);
    expect(listed[2][0]).toBe('towns');
  });

  test('reads columns and foreign keys', async () => {
    const columns = `
      SELECT c.column_name, c.udt_name, c.ordinal_position - 1, c.is_nullable, c.column_default,
        col_description(format('%I.%I', c.table_schema, c.table_name)::regclass, c.ordinal_position::int)
      FROM information_schema.columns c
      LEFT JOIN (SELECT tc.table_name, kc.column_name FROM information_schema.table_constraints tc
        JOIN information_schema.key_column_usage kc USING (constraint_name, table_schema)
        WHERE tc.constraint_type = 'PRIMARY KEY') pk ON (c.table_name, c.column_name) = (pk.table_name, pk.column_name)
      WHERE c.table_schema = 'public' ORDER BY c.table_name, c.ordinal_position`;
    expect(await rows(columns)).toEqual(await rows(columns, undefined, shop.direct));
    expect(
      await rows(`
        SELECT fk.relname, a.attname, pk.relname FROM pg_constraint c
        JOIN pg_class fk ON c.conrelid = fk.oid JOIN pg_class pk ON c.confrelid = pk.oid
        JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
        WHERE c.contype = 'f'::char AND c.connamespace = 'public'::regnamespace`),
    ).toEqual([['purchases', 'person_id', 'people']]);
  });

  test('probes with no rows, and is refused a sample', async () => {
    expect(await rows('SELECT TRUE AS "_" FROM "public"."people" WHERE 1 <> 1 LIMIT 0')).toEqual([]);
    const probe = await shop.analyst.query('SELECT * FROM "public"."people" WHERE 1 <> 1 LIMIT 0');
    expect(probe.fields.map(({ name }) => name)).toEqual(['id', 'name', 'town', 'age', 'joined']);
    await expect(rows('SELECT "public"."people"."age" FROM "public"."people" LIMIT 10000')).rejects.toMatchObject({
      code: '42501',
    });
  });

  test('charts a running total by month', () =>
    expectExact(`-- Metabase:: userID: 1 queryType: MBQL
      SELECT "source"."made", SUM(COUNT(*)) OVER (ORDER BY "source"."made" ASC ROWS UNBOUNDED PRECEDING) AS "count"
      FROM (SELECT CAST(DATE_TRUNC('month', "public"."purchases"."made") AS date) AS "made" FROM "public"."purchases") AS "source"
      GROUP BY "source"."made" ORDER BY "source"."made" ASC`));
});

describe('Grafana', () => {
  const onSearchPath = `quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
      array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
      string_to_array(current_setting('search_path'), ',') s)`;

  test('connects', async () => {
    const [[version]] = await rows("SELECT current_setting('server_version_num')::int / 100 AS version");
    expect(version).toBeGreaterThanOrEqual(1400);
    expect(await rows("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'")).toEqual([]);
  });

  test('lists tables and columns', async () => {
    expect(
      await rows(
        `SELECT quote_ident(table_name) AS "table" FROM information_schema.tables WHERE ${onSearchPath} ORDER BY 1`,
      ),
    ).toEqual([['people'], ['purchases'], ['towns']]);
    const columns = await rows(`
      SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
      WHERE CASE WHEN array_length(parse_ident('people'), 1) = 2
        THEN quote_ident(table_schema) = (parse_ident('people'))[1] AND quote_ident(table_name) = (parse_ident('people'))[2]
        ELSE quote_ident(table_name) = 'people' AND ${onSearchPath} END ORDER BY ordinal_position`);
    expect(columns.map((column) => column.join(' '))).toEqual([
      'id integer',
      'name text',
      'town text',
      'age integer',
      'joined date',
    ]);
  });

  test('charts a time series', () =>
    expectExact(`
      SELECT floor(extract(epoch from made) / 604800) * 604800 AS "time", count(*) AS n FROM purchases
      WHERE made BETWEEN '2024-01-04T00:00:00Z' AND '2024-02-28T23:59:59.999Z' GROUP BY 1 ORDER BY 1`));
});

describe('Superset', () => {
  test('reflects with schema-qualified columns', async () => {
    expect(
      await rows(
        `SELECT pg_catalog.pg_class.relname, pg_catalog.pg_class.reltuples FROM pg_catalog.pg_class
         JOIN pg_catalog.pg_namespace ON pg_catalog.pg_namespace.oid = pg_catalog.pg_class.relnamespace
         WHERE pg_catalog.pg_class.relkind = ANY (ARRAY['r', 'p']::"char"[]) AND pg_catalog.pg_class.relpersistence != 't'
           AND pg_catalog.pg_table_is_visible(pg_catalog.pg_class.oid) AND pg_catalog.pg_namespace.nspname != $1 ORDER BY 1`,
        ['pg_catalog'],
      ),
    ).toEqual([
      ['people', -1],
      ['purchases', -1],
      ['towns', 4],
    ]);
  });

  test('stops a query by terminating its own backend', async () => {
    const running = await shop.connect(shop.analystUrl);
    running.on('error', () => {});
    const [[pid]] = await rows('SELECT pg_backend_pid()', undefined, running);
    const stopped = expect(running.query('SELECT pg_sleep(60)')).rejects.toMatchObject({ code: '57P01' });
    const state = `SELECT state FROM pg_stat_activity WHERE pid = ${pid}`;
    await vi.waitFor(async () => expect(await rows(state)).toEqual([['active']]), 30_000);
    expect(await rows(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid='${pid}'`)).toEqual([[true]]);
    await stopped;
  });

  test('stops a private query the same way', async () => {
    const running = await shop.connect(shop.analystUrl);
    running.on('error', () => {});
    const [[pid]] = await rows('SELECT pg_backend_pid()', undefined, running);
    await running.query('SET privacy_answer_ttl = 0');
    const locker = await shop.connect(shop.directUrl);
    await locker.query('BEGIN; LOCK purchases');
    onTestFinished(() => locker.query('ROLLBACK'));
    const stopped = expect(running.query('SELECT count(*) FROM purchases')).rejects.toMatchObject({ code: '57P01' });
    const waiting = () =>
      rows('SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))', [], locker);
    await vi.waitFor(async () => expect(await waiting()).not.toEqual([]), 30_000);
    await rows(`SELECT pg_terminate_backend(${pid})`);
    await stopped;
    await vi.waitFor(async () => expect(await waiting()).toEqual([]), 30_000);
  });

  test('gets a cost estimate for a public query only', async () => {
    expect((await rows('EXPLAIN SELECT * FROM towns')).join()).toMatch(/cost=/);
    expect((await rows('EXPLAIN SELECT count(*) FROM people')).join()).not.toMatch(/cost=|rows=/);
  });

  test('charts the top series', () =>
    expectExact(`
      SELECT DATE_TRUNC('month', made) AS made, kind AS kind, sum(amount) AS "SUM(amount)" FROM public.purchases
      JOIN (SELECT kind AS kind__, sum(amount) AS mme_inner__ FROM public.purchases GROUP BY kind
        ORDER BY mme_inner__ DESC LIMIT 2) AS series_limit ON kind = kind__
      GROUP BY DATE_TRUNC('month', made), kind ORDER BY "SUM(amount)" DESC, 1, 2 LIMIT 10000`));
});

describe('DBeaver', () => {
  test('connects', async () => {
    expect(await rows('SELECT current_schema(), session_user')).toEqual([['public', shop.analystName]]);
    for (const query of [
      'SHOW search_path',
      'SELECT db.oid, db.* FROM pg_catalog.pg_database db WHERE datname = current_database()',
      'SELECT * FROM pg_catalog.pg_settings',
      "SELECT string_agg(word, ',') FROM pg_catalog.pg_get_keywords() WHERE word <> ALL ('{a,abs}'::text[])",
      'SELECT a.oid, a.*, pg_catalog.shobj_description(a.oid, $$pg_authid$$) FROM pg_catalog.pg_roles a',
      `SELECT t.oid, t.*, c.relkind, format_type(nullif(t.typbasetype, 0), t.typtypmod) FROM pg_catalog.pg_type t
       LEFT OUTER JOIN pg_catalog.pg_class c ON c.oid = t.typrelid`,
    ]) {
      expect((await rows(query)).length, query).toBeGreaterThan(0);
    }
  });

  test('reads every column of pg_class and pg_attribute', async () => {
    const tables = `
      SELECT c.oid, c.*, d.description, pg_catalog.pg_get_expr(c.relpartbound, c.oid) AS partition_expr,
        pg_catalog.pg_get_partkeydef(c.oid) AS partition_key
      FROM pg_catalog.pg_class c
      LEFT OUTER JOIN pg_catalog.pg_description d ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
      WHERE c.relnamespace = $1 AND c.relname = 'people' AND c.relkind NOT IN ('i', 'I', 'c')`;
    const [ours, plain] = await Promise.all([shop.analyst, shop.direct].map((client) => client.query(tables, [2200])));
    const types = ({ fields }) => fields.map(({ name, dataTypeID }) => [name, dataTypeID]);
    expect(types(ours)).toEqual(types(plain));
    expect(ours.rows).toMatchObject([{ relname: 'people', reltuples: -1, relpages: 0, description: 'Everyone' }]);
    const columns = await rows(
      `SELECT c.relname, a.*, pg_catalog.pg_get_expr(ad.adbin, ad.adrelid, true) FROM pg_catalog.pg_attribute a
       INNER JOIN pg_catalog.pg_class c ON a.attrelid = c.oid
       LEFT OUTER JOIN pg_catalog.pg_attrdef ad ON a.attrelid = ad.adrelid AND a.attnum = ad.adnum
       WHERE NOT a.attisdropped AND a.attnum > 0 AND c.oid = $1`,
      [ours.rows[0].oid],
    );
    expect(columns).toHaveLength(5);
  });

  test('reads sizes and index usage', async () => {
    const sizes = await rows(
      `SELECT c.relname, pg_catalog.pg_total_relation_size(c.oid) > 0, pg_catalog.pg_relation_size(c.oid) > 0
       FROM pg_class c WHERE c.relnamespace = $1 AND c.relkind = 'r' ORDER BY 1`,
      [2200],
    );
    expect(sizes).toEqual([
      ['people', null, null],
      ['purchases', null, null],
      ['towns', true, true],
    ]);
    expect(
      await rows(`SELECT pg_catalog.pg_relation_size(i.indexrelid), pg_catalog.pg_stat_get_numscans(i.indexrelid)
        FROM pg_catalog.pg_index i WHERE i.indrelid = 'people'::regclass`),
    ).toEqual([[null, null]]);
  });

  test('gets a readable refusal for a row preview', async () => {
    await expect(rows('SELECT p.* FROM public.people AS p')).rejects.toMatchObject({
      code: '42501',
      hint: expect.any(String),
    });
  });
});
