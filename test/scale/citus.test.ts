/** Citus itself is not needed: a plain server is dressed up as a coordinator that is its own worker. */
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { check } from '../../src/admin/check.js';
import { suggest } from '../../src/admin/suggest.js';
import { FENCE } from '../../src/measure/probes/probe.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { allRows, textParameter, TypeOid } from '../../src/sql/values.js';
import { Tables } from '../../src/timing/tables.js';
import { UpstreamError } from '../../src/wire/backend.js';
import { forShards, onCitus } from '../../src/wire/citus.js';
import { MeasureFault, withoutRowData } from '../../src/wire/measure-fault.js';
import { Frontend } from '../../src/wire/protocol.js';
import { ServicePool, type Snapshot } from '../../src/wire/service-pool.js';
import { type Stack, startStack } from '../support/stack.js';

const SETUP = `
  CREATE TYPE mood AS ENUM ('glad', 'sad');
  CREATE TABLE people AS SELECT id, id % 100 AS pay, (enum_range(NULL::mood))[1 + id % 2] AS mood FROM generate_series(1, 4000) id;
  ALTER TABLE people ADD PRIMARY KEY (id);
  CREATE TABLE spread (n int);
  CREATE TABLE spread_1 AS SELECT generate_series(1, 300) AS n;
  CREATE TABLE spread_2 AS SELECT generate_series(1, 500) AS n;
  ANALYZE people, spread_1, spread_2;

  DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET citus.version = 14', current_database()); END $$;
  SET allow_system_table_mods = on;
  INSERT INTO pg_extension VALUES (99999999, 'citus', 10, 11, false, '14');
  CREATE TABLE pg_catalog.pg_dist_node AS SELECT 'worker' AS nodename, 1 AS nodeport, true AS isactive, 'primary' AS noderole;
  CREATE TABLE pg_catalog.pg_dist_shard AS SELECT 'spread'::regclass AS logicalrelid, generate_series(1, 2) AS shardid;
  CREATE VIEW pg_catalog.pg_dist_shard_placement AS
    SELECT shardid, 'worker' AS nodename, copy * shardid AS nodeport, copy AS placementid, 8192 AS shardlength
    FROM pg_dist_shard, generate_series(1, 2) copy;
  GRANT SELECT ON pg_dist_node, pg_dist_shard, pg_dist_shard_placement TO PUBLIC;
  CREATE FUNCTION pg_catalog.shard_name(regclass, int) RETURNS text LANGUAGE sql RETURN format('%s_%s', $1, $2);
  CREATE FUNCTION pg_catalog.master_run_on_worker(hosts text[], ports int[], commands text[], parallel bool)
  RETURNS TABLE (node_name text, node_port int, success bool, result text) STRICT LANGUAGE plpgsql AS $$
  BEGIN
    FOR node_name, node_port, result IN SELECT * FROM unnest(hosts, ports, commands) LOOP
      success := node_name = 'worker';
      IF success THEN EXECUTE result INTO result; ELSE result := 'failed to connect'; END IF;
      RETURN NEXT;
    END LOOP;
  END $$;
  CREATE FUNCTION pg_catalog.worker_partial_agg(oid) RETURNS int IMMUTABLE LANGUAGE sql RETURN 1;
  ALTER EXTENSION citus ADD FUNCTION worker_partial_agg`;

let stack: Stack;
let pool: ServicePool;
beforeAll(async () => {
  stack = await startStack({
    setup: SETUP,
    policy: 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU',
  });
  await stack.admin.query(`ALTER ROLE ${stack.analystName} SET privacy_seed = 17`);
  pool = new ServicePool(stack.serviceUrl);
});
afterAll(() => pool.close().then(() => stack.close()));

const inSnapshot = <T>(work: (snapshot: Snapshot) => Promise<T>) =>
  pool.withSnapshot({ locale: { TimeZone: 'Asia/Tokyo' }, statementTimeout: 0 }, new AbortController().signal, work);

test('the fence and the parameters are respelled, and text that looks like them is not', () => {
  const sql = `SELECT 'é $1 OFFSET ''0''', $12 AS "$2 ${FENCE}" FROM t ${FENCE}`;
  expect(forShards({ sql, parameters: [] }).sql).toBe(
    `SELECT 'é $1 OFFSET ''0''', COALESCE((SELECT $12)) AS "$2 ${FENCE}" FROM t ORDER BY 0::pg_catalog.int4`,
  );
});

test.each(['pac', 'dp_standard'])('respelled, a query still has its answer in %s', async (mode) => {
  await stack.analyst.query(`SET privacy_mode = ${mode}`);
  const sql = `SELECT mood, avg(pay)::float8 FROM people WHERE mood = 'sad' AND pay = ANY ($1) GROUP BY 1`;
  const { rows } = await stack.analyst.query(sql, [Array.from({ length: 50 }, (_, index) => 50 + index)]);
  expect(rows).toEqual([{ mood: 'sad', avg: expect.closeTo(75, -1.5) }]);
});

test("no planner sees a parameter's value, and the fence sorts nothing", async () => {
  const sql = `SELECT * FROM (SELECT id FROM public.people WHERE pay > $1 ${FENCE}) p`;
  const statement = forShards({ sql: `EXPLAIN ${sql}`, parameters: [textParameter(TypeOid.int4, '1000')] });
  const plan = await stack.direct.query({ text: statement.sql.replace('$1', '1000'), rowMode: 'array' });
  expect(plan.rows.join()).toMatch(/Subquery Scan.*Seq Scan on people .*rows=1333 /);
  expect(plan.rows.join()).not.toMatch(/Sort/);
});

test('workers are given each setting once, in a statement of its own, and again when it changes', async () => {
  const passedOn = await inSnapshot(async (snapshot) => {
    const sent: string[] = [];
    const recorded = onCitus({ ...snapshot, send: (sql) => (sent.push(sql), snapshot.send(sql)) }, 1);
    const after = async (change: string) => {
      recorded.send(change);
      await allRows(recorded, { sql: 'SELECT', parameters: [] });
      return sent.slice(sent.findLastIndex((sql) => sql.endsWith('propagate_set_commands = local')) + 1, -1);
    };
    return [
      await after("SELECT set_config('enable_mergejoin', 'off', true)"),
      await after('SET LOCAL enable_mergejoin = DEFAULT; SET LOCAL jit = off'),
    ];
  });
  const wanted = [`"TimeZone" = 'Asia/Tokyo'`, `"search_path" = 'pg_catalog'`, `"enable_mergejoin" = 'off'`];
  expect(passedOn[0]).toEqual(expect.arrayContaining(wanted.map((setting) => `SET LOCAL ${setting}`)));
  expect(passedOn[1]).toEqual([`SET LOCAL "enable_mergejoin" = 'on'`]);
});

test('a distributed table is as large as its shards, each counted once', async () => {
  const [{ oid }] = (await stack.direct.query(`SELECT 'spread'::regclass::oid AS oid`)).rows;
  const sizes = await inSnapshot((snapshot) => new Tables(seededRandom('sizes')).read([{ oid, name: '' }], snapshot));
  expect(sizes.get(oid)?.rows).toBe(800);
});

test.each([
  'SELECT shardlength FROM pg_dist_shard_placement',
  'SELECT * FROM pg_dist_shard',
  'SELECT worker_partial_agg(1)',
  'SET citus.override_table_visibility = off',
])('an analyst is refused: %s', async (sql) => {
  await expect(stack.analyst.query(sql)).rejects.toMatchObject({ code: '42501' });
  await stack.admin.query(sql);
});

test('suggest and check pass over the catalogs of Citus, and check names a node that is closed', async () => {
  expect(await suggest(stack.directUrl, { units: ['people'] })).not.toMatch(/pg_dist|pg_catalog/);
  await stack.direct.query(`INSERT INTO pg_dist_node VALUES ('closed', 7, true, 'primary')`);
  onTestFinished(async () => void (await stack.direct.query('DELETE FROM pg_dist_node WHERE nodeport = 7')));
  const messages = (await check(stack.directUrl)).map(({ message }) => message);
  expect(messages.filter((message) => /pg_dist|Citus/.test(message))).toEqual([
    expect.stringMatching(/cannot work on the Citus node closed:7: failed to connect/),
  ]);
});

test('a join that Citus cannot run is explained, and suspends nobody', () => {
  const complex = new UpstreamError({ C: '0A000', M: 'complex joins are only supported when' });
  const repartition = new UpstreamError({ C: 'XX000', R: 'JobExecutorType' });
  for (const error of [complex, repartition])
    expect(withoutRowData(error, Frontend.bind).message).toMatch(/not distributed by the columns that join them/);
  expect(withoutRowData(complex, Frontend.execute)).toBeInstanceOf(MeasureFault);
});
