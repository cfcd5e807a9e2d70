import { describe, expect, test } from 'vitest';
import { useShop } from './shop.js';

// Statements of the shapes that each tool sends. The tools themselves are not run.
const shop = useShop();

async function rows(text: string, values?: unknown[], client = shop.analyst) {
  return (await client.query({ text, values, rowMode: 'array' })).rows;
}

/** With no noise, the answer is that of plain Postgres, and an analyst gets one too. */
async function expectExact(text: string, values?: unknown[]) {
  expect(await rows(text, values, shop.admin)).toEqual(await rows(text, values, shop.direct));
  expect((await rows(text, values)).length).toBeGreaterThan(0);
}

describe('Prisma', () => {
  test('counts by a relation, in a subquery with an offset', () =>
    expectExact(
      `SELECT COUNT(*) FROM (SELECT "public"."people"."id" FROM "public"."people" WHERE EXISTS(
        SELECT "t0"."person_id" FROM "public"."purchases" AS "t0"
        WHERE "t0"."kind" = $1 AND ("public"."people"."id") = ("t0"."person_id") AND "t0"."person_id" IS NOT NULL
      ) OFFSET $2) AS "sub"`,
      ['book', '0'],
    ));

  test('pages through groups', () =>
    expectExact(
      'SELECT COUNT(*), "town" FROM "people" WHERE 1=1 GROUP BY "town" HAVING AVG("age") > $1 ORDER BY "town" LIMIT $2 OFFSET $3',
      ['10', '2', '1'],
    ));
});

describe('sqlx', () => {
  const setIfKnown = (setting: string, more = '') => `DO $$ BEGIN
    IF EXISTS (SELECT 1 FROM pg_settings WHERE name = 'plan_cache_mode') THEN SET SESSION ${setting}; END IF; ${more}
  END $$;`;

  test('asks for generic plans in a DO block, and no other block runs', async () => {
    const client = await shop.connect(shop.analystUrl);
    await client.query(setIfKnown("plan_cache_mode = 'force_generic_plan'"));
    expect(await rows('SHOW plan_cache_mode', [], client)).toEqual([['force_generic_plan']]);
    for (const block of [
      setIfKnown("client_min_messages = 'log'"),
      setIfKnown("plan_cache_mode = 'auto'", 'PERFORM txid_current();'),
    ])
      await expect(client.query(block)).rejects.toMatchObject({ code: '42501' });
  });

  test('explains its prepared statements, and sees the plans of public ones only', async () => {
    const client = await shop.connect(shop.analystUrl);
    const plans = [];
    for (const [name, text] of Object.entries({
      open: 'SELECT name FROM towns WHERE area > $1',
      counted: 'SELECT count(*) FROM people WHERE age > $1',
      masked: 'SELECT relname FROM pg_class WHERE reltuples > $1',
    })) {
      await client.query({ name, text, values: [1] });
      const [[[{ Plan }]]] = await rows(`EXPLAIN (VERBOSE, FORMAT JSON) EXECUTE ${name}(NULL)`, [], client);
      plans.push(Plan);
    }
    const hidden = { 'Node Type': 'Hidden' };
    expect(plans).toEqual([expect.objectContaining({ Output: ['name'] }), hidden, hidden]);
    for (const sql of ['EXPLAIN EXECUTE masked(1)', 'EXPLAIN (ANALYZE, FORMAT JSON) EXECUTE counted(1)'])
      await expect(client.query(sql)).rejects.toMatchObject({ code: '42501' });
    await expect(client.query('EXPLAIN EXECUTE missing')).rejects.toMatchObject({ code: '26000' });
  });

  test('looks up types and nullability', async () => {
    expect(await rows('SELECT enumlabel FROM pg_enum WHERE enumtypid = $1::regtype::oid ORDER BY 1', ['tier'])).toEqual(
      [['basic'], ['plus']],
    );
    const nullable = `SELECT NOT attnotnull, attrelid::regclass::text FROM (SELECT $1::regclass AS id, $2::int2 AS number) col
      LEFT JOIN pg_catalog.pg_attribute ON attrelid = id AND attnum = number`;
    expect(await rows(nullable, ['people', 1])).toEqual([[false, 'people']]);
  });
});

describe('dbt', () => {
  test('lists relations, columns and what views depend on', async () => {
    const described = `/* {"app": "dbt"} */ select c.relname, count(a.attname)::int from pg_class c
      join pg_namespace n on n.oid = c.relnamespace join pg_attribute a on a.attrelid = c.oid and a.attnum > 0
      left join pg_description d on d.objoid = c.oid and d.objsubid = a.attnum
      where upper(n.nspname) = 'PUBLIC' and not pg_is_other_temp_schema(n.oid) and c.relkind = 'r'
        and pg_get_userbyid(c.relowner) <> '' and format_type(a.atttypid, a.atttypmod) <> ''
        and not exists (select from pg_depend where refobjid = c.oid and classid = 'pg_rewrite'::regclass)
      group by 1 order by 1`;
    expect(await rows(described)).toEqual([
      ['people', 5],
      ['purchases', 6],
      ['towns', 5],
    ]);
    const columns = `select column_name from "${shop.database.name}".INFORMATION_SCHEMA.columns where table_name = 'people'`;
    expect(await rows(columns)).toHaveLength(5);
  });

  test('probes a model, checks freshness and runs a test', async () => {
    const people = `"${shop.database.name}"."public"."people"`;
    expect(
      (await shop.analyst.query(`select * from (select * from ${people}) as model where false limit 0`)).fields,
    ).toHaveLength(5);
    await expectExact(`select max(joined), now() is null from ${people}`);
    await expectExact(`select count(*), count(*) != 0 from (select town from ${people} where town is null) failures`);
  });
});

describe("DuckDB's scanner", () => {
  test('attaches, and finds no pages in a private table and no snapshot to share', async () => {
    const client = await shop.connect(shop.analystUrl);
    const results = await client.query(`BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
      SELECT version(), (SELECT COUNT(*) FROM pg_settings WHERE name LIKE 'rds%');
      SELECT relpages, pg_is_in_recovery() AS standby, pg_export_snapshot() AS snapshot,
        (SELECT count(*)::int FROM pg_stat_wal_receiver) AS receivers FROM pg_class WHERE relname = 'people'`);
    expect(results[2].rows).toEqual([{ relpages: 0, standby: false, snapshot: null, receivers: 0 }]);
  });

  test.each([
    `SELECT "name", "tier"::VARCHAR, ctid FROM "public"."towns" WHERE ctid BETWEEN '(0,0)'::tid AND '(4294967295,0)'::tid`,
    'SELECT "town", "n" FROM (SELECT town, count(*) AS n FROM people GROUP BY 1) AS query WHERE "n" > 5 ORDER BY 1',
    'SELECT NULL FROM (SELECT town FROM people GROUP BY 1) AS query',
  ])('copies %s in binary', async (query) => {
    async function copy(client) {
      const chunks: Buffer[] = [];
      client.connection.on('copyData', ({ chunk }) => chunks.push(Buffer.from(chunk)));
      await client.query(`COPY (${query}) TO STDOUT (FORMAT "binary");`);
      return Buffer.concat(chunks).toString('hex');
    }
    const plain = await copy(shop.direct);
    expect(plain.length).toBeGreaterThan(50);
    expect(await copy(shop.admin)).toBe(plain);
    expect(await copy(shop.analyst)).toHaveLength(plain.length);
  });
});

describe('pgAdmin', () => {
  test('connects', async () => {
    const client = await shop.connect(shop.analystUrl);
    await client.query(`SET DateStyle=ISO; SET client_min_messages=notice;
      SELECT set_config('bytea_output','hex',false) FROM pg_show_all_settings() WHERE name = 'bytea_output';
      SET client_encoding='utf-8';`);
    expect(
      await rows('SELECT encrypted FROM pg_catalog.pg_stat_gssapi WHERE pid = pg_backend_pid()', [], client),
    ).toEqual([[false]]);
    const database = `SELECT pg_encoding_to_char(encoding), has_database_privilege(oid, 'CREATE') FROM pg_catalog.pg_database
      WHERE datname = current_database()`;
    expect(await rows(database)).toEqual([['UTF8', false]]);
  });

  test('draws its dashboard from blank counters', async () => {
    const chart =
      'SELECT row_to_json(t) FROM (SELECT (SELECT sum(tup_inserted) FROM pg_catalog.pg_stat_database) AS "Inserts") t';
    expect(await rows(chart)).toEqual([[{ Inserts: null }]]);
  });
});

describe('DataGrip', () => {
  test.each([
    `select extract(epoch from pg_postmaster_start_time() at time zone 'UTC'), usesuper from pg_user where usename = current_user`,
    'select T.xmin::varchar::bigint, pg_catalog.pg_tablespace_location(T.oid) from pg_catalog.pg_tablespace T',
    'select rolconfig, D.description from pg_roles R left join pg_shdescription D on D.objoid = R.oid',
    `select C.xmin, S.seqstart, S.seqcache, format_type(S.seqtypid, null) from pg_sequence S join pg_class C on C.oid = S.seqrelid`,
    `select T.xmin, pg_get_partkeydef(T.oid), pg_get_expr(T.relpartbound, T.oid), pg_get_viewdef(T.oid, true), T.relacl
      from pg_class T where relname = 'pg_roles' and pg_catalog.age(T.xmin) <= 2147483647`,
    'select min(pg_catalog.age(A.xmin)) over (partition by attrelid) as age from pg_attribute A limit 1',
    `select pg_get_indexdef(indexrelid, k::int, true), can from pg_index join pg_class on oid = indexrelid
      cross join unnest(indkey) with ordinality u(u, k) cross join pg_indexam_has_property(relam, 'can_order') can limit 1`,
    'select array(select unnest::regoper::varchar from unnest(conexclop)) from pg_constraint limit 1',
    `with routines as (select xmin as state, prolang as lang, pg_get_function_sqlbody(oid), pg_get_function_result(oid) from pg_proc)
      select * from routines natural join (select oid as lang from pg_language) languages limit 1`,
    `select E.xmin, array_agg(V.version) from pg_extension E left join pg_available_extension_versions() V on V.name = extname group by 1`,
    `select R.xmin, pg_get_ruledef(R.oid, true) from pg_rewrite R limit 1`,
    `select encode(tgargs, 'escape'), pg_get_triggerdef(oid, true) from pg_trigger`,
    `select count(*) from pg_user_mappings, pg_foreign_server, pg_foreign_data_wrapper, pg_foreign_table, pg_event_trigger, pg_policy`,
    'select abbrev, is_dst from pg_catalog.pg_timezone_abbrevs',
  ])('introspects with %s', async (sql) => expect((await rows(sql)).length).toBeGreaterThan(0));
});
