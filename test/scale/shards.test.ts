import { readFileSync } from 'node:fs';
import path from 'node:path';
import type pg from 'pg';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { withClient } from '../../src/scratch/connect.js';
import { type ScratchServer, startScratchServer } from '../../src/scratch/server.js';
import { type Stack, startStack } from '../support/stack.js';

const TABLES = {
  people: 'id integer NOT NULL, town text NOT NULL',
  purchases: 'person_id integer NOT NULL, kind text NOT NULL, amount integer NOT NULL',
};
const PEOPLE_PER_SHARD = 3000;

const declare = (people: string, purchases: string) => `
  ALTER TABLE ${people} ADD PRIVACY_KEY (id); ALTER TABLE ${people} SET PU;
  ALTER TABLE ${purchases} ADD PRIVACY_LINK (person_id) REFERENCES ${people} (id);`;

let servers: ScratchServer[];
let shards: ScratchServer[];
let stack: Stack;

/** Both tables are partitioned by the unit's key, one foreign partition to a shard. `whole` holds local copies. */
async function distribute(coordinator: pg.Client) {
  await coordinator.query(`
    CREATE EXTENSION postgres_fdw;
    CREATE TABLE people (${TABLES.people}) PARTITION BY RANGE (id);
    CREATE TABLE purchases (${TABLES.purchases}) PARTITION BY RANGE (person_id);
    ALTER DATABASE ${coordinator.database} SET enable_partitionwise_aggregate = on;
    ALTER DATABASE ${coordinator.database} SET enable_partitionwise_join = on`);
  for (const [n, shard] of shards.entries()) {
    await coordinator.query(`
      CREATE SERVER shard${n} FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '127.0.0.1', port '${shard.port}', dbname 'postgres',
          fetch_size '10000', use_remote_estimate 'on', fdw_tuple_cost '0.2');
      CREATE USER MAPPING FOR PUBLIC SERVER shard${n} OPTIONS (user 'postgres', password '${new URL(shard.url).password}')`);
    for (const [table, columns] of Object.entries(TABLES)) {
      await withClient(shard.url, (client) => client.query(`CREATE TABLE ${table} (${columns})`));
      await coordinator.query(`
        CREATE FOREIGN TABLE ${table}${n} PARTITION OF ${table}
        FOR VALUES FROM (${n * PEOPLE_PER_SHARD}) TO (${(n + 1) * PEOPLE_PER_SHARD})
        SERVER shard${n} OPTIONS (table_name '${table}', batch_size '5000')`);
    }
  }
  await coordinator.query(`
    CREATE SCHEMA whole;
    CREATE TABLE whole.people (LIKE people);
    CREATE TABLE whole.purchases (LIKE purchases);
    INSERT INTO whole.people
      SELECT i AS id, 'town ' || i % 3 AS town FROM generate_series(0, ${2 * PEOPLE_PER_SHARD - 1}) i;
    INSERT INTO whole.purchases
      SELECT id AS person_id, 'kind ' || n % 2 AS kind, (id * n) % 97 + 1 AS amount
      FROM whole.people, generate_series(1, 5 + id % 10) n;
    INSERT INTO people TABLE whole.people;
    INSERT INTO purchases TABLE whole.purchases;
    ANALYZE people, purchases, people0, people1, purchases0, purchases1`);
  for (const shard of shards) await withClient(shard.url, (client) => client.query('ANALYZE people, purchases'));
}

beforeAll(async () => {
  servers = await Promise.all([0, 1, 2].map(() => startScratchServer({ settings: { log_statement: 'all' } })));
  shards = servers.slice(1);
  const policy = declare('people', 'purchases') + declare('whole.people', 'whole.purchases');
  stack = await startStack({ serverUrl: servers[0]!.url, setup: distribute, policy });
});

afterAll(async () => {
  await stack?.close();
  await Promise.all(servers.map((server) => server.stop()));
});

const QUERIES = [
  'SELECT kind, count(*), sum(amount) FROM purchases WHERE amount > 3 GROUP BY 1 ORDER BY 1',
  'SELECT count(*), round(avg(amount), 6) FROM purchases',
  'SELECT town, count(*) FROM people GROUP BY 1 ORDER BY 1',
  'SELECT town, sum(amount) FROM people JOIN purchases ON person_id = id GROUP BY 1 ORDER BY 1',
];

async function askWith(settings: string, sql: string) {
  await stack.admin.query(`RESET ALL; ${settings}`);
  return (await stack.admin.query(sql)).rows;
}

test.each(QUERIES)('equals plain PostgreSQL with the noise off: %s', async (sql) => {
  const exact = (await stack.direct.query(sql)).rows;
  expect(await askWith('SET pac_mi = 0; SET pac_clip_support = NULL', sql)).toEqual(exact);
});

test.each(QUERIES)('equals one server with the same seed: %s', async (sql) => {
  const seed = `SET privacy_seed = 'shards'`;
  const sharded = await askWith(seed, sql);
  expect(sharded).not.toEqual((await stack.direct.query(sql)).rows);
  expect(sharded).toEqual(await askWith(`${seed}; SET search_path = whole`, sql));
});

// Where a unit has one row, a shard has nothing to sum up.
test.each(QUERIES.filter((sql) => sql.includes('purchases')))('each shard sums up its own units: %s', async (sql) => {
  const logs = () => shards.map((shard) => readFileSync(path.join(shard.directory, 'server.log'), 'utf8'));
  const before = logs();
  await stack.analyst.query(sql);
  for (const [n, log] of logs().entries()) {
    const received = log.slice(before[n]!.length).match(/(?<=CURSOR FOR\s+)SELECT .*/g);
    expect(received).not.toBeNull();
    for (const statement of received!) expect(statement).toMatch(/GROUP BY/);
  }
});

test('a foreign partition is as private as its parent', async () => {
  await expect(stack.analyst.query('SELECT * FROM purchases0')).rejects.toMatchObject({ code: '42501' });
});

test.for(['ALTER SERVER shard1 OPTIONS (%s)', 'ALTER FOREIGN TABLE purchases1 OPTIONS (%s)'])(
  'a shard must have planned what it may be asked to run: %s',
  async (alter) => {
    const isServer = alter.includes('SERVER');
    const change = (option: string) => stack.direct.query(alter.replace('%s', option));
    await stack.analyst.query('SELECT count(*) FROM purchases');
    await change(`${isServer ? 'SET' : 'ADD'} use_remote_estimate 'off'`);
    onTestFinished(
      async () => void (await change(isServer ? "SET use_remote_estimate 'on'" : 'DROP use_remote_estimate')),
    );
    await expect(stack.analyst.query('SELECT count(*) FROM purchases')).rejects.toMatchObject({
      code: '0A000',
      hint: expect.stringContaining("use_remote_estimate 'on' for the server"),
    });
  },
);

test("a wrapper that could run a query's expressions in its own way is refused", async () => {
  await stack.admin.query(`RESET ALL; CREATE FOREIGN DATA WRAPPER other; CREATE SERVER other FOREIGN DATA WRAPPER other;
    CREATE FOREIGN TABLE far (id int) SERVER other; ALTER TABLE far ADD PRIVACY_KEY (id), SET PU`);
  await expect(stack.analyst.query('SELECT count(*) FROM far')).rejects.toThrow('cannot measure the foreign table');
});

test("an outer join's NULL is never read as a domain", async () => {
  await stack.admin.query(`CREATE DOMAIN cents AS int NOT NULL;
    CREATE FOREIGN TABLE paid (person_id int NOT NULL, amount cents) SERVER shard0 OPTIONS (table_name 'purchases');
    ALTER TABLE paid ADD PRIVACY_LINK (person_id) REFERENCES people (id)`);
  const through = (join: string) =>
    stack.analyst.query(`SELECT count(amount) FROM people0 ${join} paid ON person_id = id AND id <> 42`);
  await through('JOIN');
  await through('LEFT JOIN (SELECT person_id, sum(amount) AS amount FROM paid GROUP BY 1)');
  await expect(through('LEFT JOIN')).rejects.toThrow('through an outer join');
  await expect(through('FULL JOIN')).rejects.toThrow('through an outer join');
});

test.for([
  ['22023', "SET TIME ZONE 'UTC-20'; SET DateStyle = 'SQL'", 'true'],
  [
    '22023',
    'SET IntervalStyle = iso_8601',
    "amount * interval '1 s' > interval '-2562047788:00:54.775807' - interval '1 microsecond'",
  ],
  ['0A000', "SET lc_monetary = 'POSIX'", 'true'],
])('what a shard could not read fails for every target, with %s: %s', async ([code, settings, condition], { skip }) => {
  const { client } = await stack.addAnalyst();
  await client.query(settings!);
  const { rows } = await stack.direct.query("SELECT current_setting('server_version_num')::int >= 170000 AS is_new");
  skip(rows[0].is_new && condition !== 'true', 'PostgreSQL 17 reads every interval that it prints');
  for (const id of [42, -42]) {
    const sql = `SELECT count(*) FROM people JOIN purchases ON person_id = id WHERE id + 0 = ${id} AND ${condition}`;
    await expect(client.query(sql)).rejects.toMatchObject({ code });
  }
});
