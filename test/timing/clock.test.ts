import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../src/mechanisms/random.js';
import type { StageTable } from '../../src/rewriter/stages/model.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { SessionState } from '../../src/settings/model.js';
import { float8Array } from '../../src/sql/arrays.js';
import { allRows, type Parameter, type Statement, textParameter, TypeOid } from '../../src/sql/values.js';
import { type Bound, boundOf } from '../../src/timing/bound.js';
import { Padding, type PaddingOptions } from '../../src/timing/padding.js';
import { pinPlanner, planPass } from '../../src/timing/planner.js';
import { scaleOf } from '../../src/timing/scale.js';
import { Tables } from '../../src/timing/tables.js';
import { Uniqueness } from '../../src/timing/uniqueness.js';
import { MeasureFault } from '../../src/wire/measure-fault.js';
import { ServicePool, type Snapshot } from '../../src/wire/service-pool.js';
import { createDatabase, type TestDatabase } from '../support/database.js';

const SETUP = `
  CREATE TABLE people AS SELECT id, id AS pay, id % 500 AS town FROM generate_series(1, 5000) id;
  CREATE TABLE clicks AS SELECT id AS person, page, id * 10 + page AS at FROM people, generate_series(1, 10) page;
  CREATE TABLE visits AS TABLE clicks;
  CREATE TABLE "odd ""hashed SubPlan 1"" name" AS SELECT person AS "a = b", page AS "hashed SubPlan 1 " FROM clicks;
  CREATE TABLE towns AS SELECT code, code % 5 AS zone FROM generate_series(0, 499) code;
  CREATE TABLE products AS SELECT code, code % 1000 AS kind FROM generate_series(1, 2000) code;
  CREATE TABLE parts (LIKE clicks) PARTITION BY LIST (page);
  ${[1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => `CREATE TABLE part${n} PARTITION OF parts FOR VALUES IN (${n});`).join('')}
  INSERT INTO parts TABLE clicks;
  ALTER TABLE people ADD PRIMARY KEY (id);
  ALTER TABLE products ADD PRIMARY KEY (code);
  CREATE INDEX ON people (pay);
  CREATE INDEX ON visits (person);
  CREATE INDEX ON visits (at);
  ANALYZE`;

let database: TestDatabase;
let pool: ServicePool;
let tables: StageTable[];
beforeAll(async () => {
  database = await createDatabase();
  await database.client.query(SETUP);
  const oidOf = async (name: string): Promise<number> =>
    (await database.client.query('SELECT oid FROM pg_class WHERE relname = $1', [name])).rows[0].oid;
  const unitTable = await oidOf('people');
  tables = [{ oid: unitTable, name: 'people', owner: { kind: 'key', columns: ['id'], unique: true } }];
  for (const name of ['clicks', 'visits', 'parts', 'odd "hashed SubPlan 1" name']) {
    tables.push({
      oid: await oidOf(name),
      name,
      owner: { kind: 'link', columns: ['person'], parent: unitTable, unitTable },
    });
  }
  for (const name of ['towns', 'products']) tables.push({ oid: await oidOf(name), name });
  pool = new ServicePool(database.url, { size: 1 });
});
afterAll(async () => {
  await pool.close();
  await database.close();
});

const never = new AbortController().signal;
const session = { loginRole: 'analyst', admin: false, settings: DEFAULT_SETTINGS, statementTimeout: 0 };
const analyst = { ...session, locale: { search_path: 'public' } } as unknown as SessionState;
const int = (value: number) => textParameter(TypeOid.int4, String(value));
const FREE = { perRow: 0, perPair: 0, perDescent: 0, listBytes: 0, keptBytes: 0, once: 0 };
const MEMORY = { most: 2 ** 29, fits: 2 ** 28 };
const fanOuts = () => [{ rowsOf: tables[1]!.oid, perParent: false }];

describe('the bound on a plan', () => {
  const boundFor = (sql: string, parameters: Parameter[] = [], cost = FREE): Promise<Bound> =>
    pool.withSnapshot(analyst, never, async (snapshot) => {
      const random = seededRandom('bounds');
      pinPlanner(snapshot, random);
      const extent = { tables, hasArms: sql.includes('UNION'), mostSent: 3, madeUpKeys: false };
      const scale = scaleOf(extent, fanOuts(), await new Tables(random).read(tables, snapshot));
      return (await planPass(snapshot, { sql: `SELECT count(*) FROM ${sql}`, parameters }, scale, cost, MEMORY)).bound;
    });

  // In microseconds. A scan of 50,000 rows is put at about 3,600, and a unit's 40 rows in it at about 3.
  const [A_SCAN, A_UNIT] = [2000, 200];

  test('a scan pays for pages that hold no rows', async () => {
    const rescanned = () => boundFor('people WHERE pay > (SELECT count(*) FROM rates WHERE code > town)');
    await database.client.query(`CREATE TABLE rates (code int) WITH (fillfactor = 10); INSERT INTO rates VALUES (1)`);
    const [{ oid }] = (await database.client.query(`SELECT 'rates'::regclass::oid`)).rows;
    tables.push({ oid, name: 'rates' });
    onTestFinished(() => void tables.pop());
    await database.client.query(
      `INSERT INTO rates SELECT generate_series(2, 44000); DELETE FROM rates WHERE code < 44000`,
    );
    await database.client.query('VACUUM ANALYZE rates');
    // It has one row, and 2,000 pages.
    expect((await rescanned()).unit).toBeGreaterThan(2000);
  });

  test.for([
    'people JOIN clicks ON person = id',
    'people LEFT JOIN clicks ON person = id',
    'people WHERE NOT EXISTS (SELECT FROM clicks WHERE person = id)',
    'people WHERE pay > (SELECT count(*) FROM visits WHERE person = id)',
    '(SELECT person FROM clicks UNION ALL SELECT person FROM visits) both_tables',
    // Estimated at one row, for which the planner would scan the towns again for each person.
    'people JOIN towns ON code = town WHERE id + 0 = id AND id * 1 = id',
    'parts WHERE page > $1',
  ])('one unit decides little of %s', async (sql) => {
    const bound = await boundFor(sql, sql.includes('$1') ? [int(0)] : []);
    expect(bound).toMatchObject({ skippable: 0, rescans: false });
    expect(bound.unit).toBeGreaterThan(0);
    expect(bound.unit).toBeLessThan(A_UNIT);
    expect(bound.whole).toBeLessThan(50 * A_SCAN);
  });

  test.for([
    '(SELECT id FROM people UNION ALL SELECT id FROM people JOIN clicks ON person = id WHERE pay = 7) arms',
    'people a LEFT JOIN (people b JOIN clicks ON person = b.id AND b.pay > 7) ON b.id = a.id',
    'people WHERE CASE WHEN pay = 7 THEN id IN (SELECT person FROM clicks) END',
    'people WHERE pay <> 7 OR town < (SELECT max(page) FROM clicks)',
    'people WHERE pay <> 7 OR town > ALL (SELECT count(*) FROM products, towns)',
    'people WHERE pay <> 7 OR town > ALL (SELECT max(page) FROM clicks)',
  ])('one unit can switch a scan off in %s', async (sql) => {
    expect((await boundFor(sql)).skippable).toBeGreaterThan(A_SCAN);
  });

  test.for([
    'people WHERE pay > (SELECT count(*) FROM clicks WHERE person = id)',
    'people WHERE pay > (SELECT count(*) FROM visits WHERE person + 0 = id AND at > pay)',
    'people WHERE "pay" > (SELECT count(*) FROM "odd ""hashed SubPlan 1"" name" WHERE "a = b" = id)',
    '"odd ""hashed SubPlan 1"" name" WHERE "hashed SubPlan 1 " > (SELECT count(*) FROM clicks WHERE person = "a = b")',
    // This equality cannot be hashed, so each person meets every click.
    'people JOIN clicks ON person::money = id::money',
  ])('each unit causes a scan in %s', async (sql) => {
    expect((await boundFor(sql)).unit).toBeGreaterThan(A_SCAN);
  });

  test.for([
    'clicks JOIN unnest($1) listed ON listed = at',
    'clicks WHERE CASE WHEN page > 0 THEN at IN (SELECT unnest($1)) END',
  ])('a list may have all its values in one bucket: %s', async (sql) => {
    const list = float8Array(Array.from({ length: 50_000 }, (_, index) => index));
    expect((await boundFor(sql, [list])).unit).toBeGreaterThan(A_SCAN);
    expect((await boundFor(sql, [float8Array([1, 2, 3])])).unit).toBeLessThan(A_UNIT);
  });

  test.for([
    'people WHERE CASE WHEN id = 42 THEN pay::int8 NOT IN (SELECT unnest($1)::int8 * 4294967297) END',
    'people WHERE id <> 42 OR pay < (SELECT count(*) FROM (SELECT DISTINCT unnest($1)) different)',
    'people WHERE id <> 42 OR pay < (SELECT count(*) FROM unnest($1) a JOIN unnest($1) b ON a = b)',
  ])('hashing such a list may take quadratic time, if one unit asks for it: %s', async (sql) => {
    const list = float8Array(Array.from({ length: 8000 }, (_, index) => index));
    expect((await boundFor(sql, [list])).skippable).toBeGreaterThan(1e6);
  });

  test.for([
    // The lookup is by a constant, so each product meets all of one person's visits.
    [
      `products JOIN visits ON (code + 0)::money = at::money WHERE person = $1 AND code + 0 = code AND kind * 1 = kind`,
      true,
    ],
    ['people JOIN products ON kind = pay AND code::money = town::money', true],
    [
      'people JOIN (SELECT count(*) AS n, kind FROM products GROUP BY kind) p ON n = pay AND kind::money = town::money',
      true,
    ],
    ['people JOIN products ON kind = pay AND code > town', false],
    ['people JOIN products p ON p.code = pay JOIN towns t ON t.zone = p.kind', false],
  ] as const)('is a private row paired with public ones that a later equality rejects in %s? %s', async ([sql, is]) => {
    const { outgrowsFanOut, unit } = await boundFor(sql, sql.includes('$1') ? [int(7)] : []);
    expect([outgrowsFanOut, unit > A_UNIT]).toEqual([is, is]);
  });

  test.for([
    ['kind', true],
    ['code', false],
  ] as const)('may equal values of %s fill the bucket that a stored key falls in? %s', async ([column, may]) => {
    const { unit } = await boundFor(`clicks WHERE NOT EXISTS (SELECT FROM products WHERE ${column} = at)`);
    expect(unit > A_UNIT).toBe(may);
  });

  test("one unit can switch on the subqueries of all other units' rows", async () => {
    const each = 'SELECT id FROM people q WHERE pay > (SELECT count(*) FROM clicks WHERE person = q.id)';
    expect((await boundFor(`people WHERE pay <> 7 OR id IN (${each})`)).skippable).toBeGreaterThan(1000 * A_SCAN);
  });

  test('a row with a NULL in it goes through a whole hash table', async () => {
    const sql = 'clicks WHERE (NULLIF(page, 1), at) NOT IN (SELECT code, kind FROM products)';
    expect((await boundFor(sql)).unit).toBeGreaterThan(A_SCAN);
  });

  test.for([
    ['people JOIN clicks ON person = id', true],
    ['people WHERE NOT EXISTS (SELECT FROM clicks WHERE person = id)', true],
    ['clicks WHERE page = $1', false],
    ['clicks JOIN towns ON code = page', false],
    ['people JOIN visits ON person = id WHERE id = $1', false],
  ] as const)('with no other unit in the answer, can one switch a scan off in %s? %s', async ([sql, can]) => {
    const { skippableIfNarrow } = await boundFor(sql, sql.includes('$1') ? [int(7)] : []);
    expect(skippableIfNarrow > A_SCAN).toBe(can);
  });

  test('a moving frame over public rows takes the square of their number', async () => {
    const framed = `SELECT max(code) OVER (ORDER BY code ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM products`;
    const { skippable } = await boundFor(`people WHERE pay <> 7 OR town IN (${framed})`, [], { ...FREE, perPair: 1 });
    expect(skippable).toBeGreaterThan(2000 ** 2);
  });

  test('every unit that public rows look up counts in the whole work', async () => {
    const scan = (table: string, more = {}) => ({
      'Node Type': 'Seq Scan',
      Schema: 'public',
      'Relation Name': table,
      Alias: table,
      ...more,
    });
    const perPerson = { ...scan('clicks'), 'Parent Relationship': 'SubPlan', 'Subplan Name': 'SubPlan 1' };
    const lookup = {
      'Node Type': 'Index Scan',
      'Index Name': 'people_pkey',
      'Index Cond': '(people.id = products.code)',
    };
    const Plans = [scan('products'), scan('people', { ...lookup, Plans: [perPerson] })];
    const plan = { 'Node Type': 'Nested Loop', 'Join Type': 'Inner', 'Inner Unique': true, Plans };
    const sizes = await pool.withSnapshot(analyst, never, (snapshot) =>
      new Tables(seededRandom('sweep')).read(tables, snapshot),
    );
    const scale = scaleOf({ tables, hasArms: false, madeUpKeys: false }, fanOuts(), sizes);
    const { whole, unit } = boundOf({ plan, loopsAreForced: false, lengths: [], memory: MEMORY }, scale, FREE);
    // Each of 2,000 lookups goes through all the clicks, of which one unit has a small share.
    expect(whole).toBeGreaterThan(1000 * unit);
  });

  test.for([
    ['(SELECT rank() OVER (PARTITION BY page % 7, person) FROM clicks) s WHERE rank > 0', true],
    ['(SELECT rank() OVER (PARTITION BY hashint4extended(person, 7), person) FROM clicks) s WHERE rank > 0', false],
    ['(SELECT FROM clicks GROUP BY (page + person)::money) s', true],
    [
      '(SELECT rank() OVER (PARTITION BY person), m FROM clicks, (SELECT max(zone) AS m FROM towns) t) s WHERE rank > m',
      true,
    ],
    // With so few rows expected, the planner would rather sort.
    ['(SELECT FROM clicks WHERE page + 0 = page AND at * 1 = at GROUP BY person, page) s', false],
  ] as const)('one unit can decide how long the sort in %s takes: %s', async ([sql, decides]) => {
    expect((await boundFor(sql)).skippable > A_SCAN).toBe(decides);
  });

  test('no parallel worker is started only because some row asks', async () => {
    const sql = 'SELECT count(*) FROM people WHERE pay > 0 OR town < (SELECT max(page) FROM clicks)';
    const hasLazyWorkers = async (snapshot: Snapshot, explained: string) =>
      /InitPlan[^]*Gather/.test(String(await allRows(snapshot, { sql: `EXPLAIN ${explained}`, parameters: [] })));
    const seen = await pool.withSnapshot(analyst, never, async (snapshot) => {
      pinPlanner(snapshot, seededRandom('forks'));
      snapshot.send('SET LOCAL parallel_setup_cost = 0; SET LOCAL min_parallel_table_scan_size = 0');
      const extent = { tables, hasArms: false, madeUpKeys: false, longestValues: 0 };
      const scale = scaleOf(extent, fanOuts(), await new Tables(seededRandom('forks')).read(tables, snapshot));
      const pass = await planPass(snapshot, { sql, parameters: [] }, scale, FREE, MEMORY);
      const [chosen, rehearsed] = [
        await hasLazyWorkers(snapshot, 'EXECUTE pacsql_free'),
        await hasLazyWorkers(snapshot, sql),
      ];
      await pass.run(() => undefined);
      return { chosen, rehearsed, afterwards: await hasLazyWorkers(snapshot, sql) };
    });
    expect(seen).toEqual({ chosen: false, rehearsed: false, afterwards: true });
  });

  test('a set operation may not read its second input', async () => {
    const sql =
      '(SELECT id FROM people UNION ALL (SELECT id FROM people WHERE pay = 7 EXCEPT SELECT person FROM clicks)) arms';
    const { rows } = await database.client.query(`SELECT current_setting('server_version_num')::int >= 180000 AS does`);
    expect((await boundFor(sql)).skippable > A_SCAN).toBe(rows[0].does);
  });

  test('a unit that is looked up may own the whole table', async () => {
    const { whole, unit } = await boundFor('visits WHERE person = $1', [int(7)]);
    expect(whole).toBeGreaterThan(A_SCAN);
    expect(unit).toBeLessThan(A_UNIT);
  });

  test.for([
    [
      'a grouping',
      '(SELECT kind FROM products WHERE code < $1 AND code > $1 - 9 GROUP BY kind) few JOIN visits ON at = kind',
      true,
    ],
    ['nothing', 'products JOIN visits ON at = kind WHERE code < $1 AND code > $1 - 9', false],
  ] as const)('lookups visit each row once if their keys are made unique by %s', async ([, sql, isSwept]) => {
    const rows = await pool.withSnapshot(analyst, never, async (snapshot) => {
      pinPlanner(snapshot, seededRandom('swept'));
      const extent = { tables, hasArms: false, madeUpKeys: false };
      const scale = scaleOf(extent, fanOuts(), await new Tables(seededRandom('swept')).read(tables, snapshot));
      const [[json] = []] = await allRows(snapshot, {
        sql: `EXPLAIN (VERBOSE, FORMAT JSON) SELECT page FROM ${sql.replaceAll('$1', '20')}`,
        parameters: [],
      });
      const [{ Plan: plan }] = JSON.parse(String(json));
      return [plan['Node Type'], new Uniqueness(scale).keepsRight(plan)];
    });
    expect(rows).toEqual(['Nested Loop', isSwept]);
  });

  test('an index still serves a join to a few public rows', async () => {
    const sql = 'products JOIN visits ON at = code WHERE kind = $1';
    const [looked, hashed] = [await boundFor(sql, [int(7)]), await boundFor(sql.replace('visits', 'clicks'), [int(7)])];
    expect([looked.rescans, hashed.rescans]).toEqual([false, false]);
    const plan = await pool.withSnapshot(analyst, never, async (snapshot) => {
      const random = seededRandom('index');
      pinPlanner(snapshot, random);
      const extent = { tables, hasArms: false, mostSent: 3, madeUpKeys: false };
      const scale = scaleOf(extent, fanOuts(), await new Tables(random).read(tables, snapshot));
      const scans = `SELECT pg_stat_get_xact_numscans('visits_at_idx'::regclass)::int4`;
      const count = async () => (await allRows(snapshot, { sql: scans, parameters: [] }))[0]![0]!.readInt32BE();
      const pass = await planPass(
        snapshot,
        { sql: `SELECT count(page) FROM ${sql}`, parameters: [int(7)] },
        scale,
        FREE,
        MEMORY,
      );
      const before = await count();
      await pass.run(() => undefined);
      return (await count()) - before;
    });
    expect(plan).toBe(2);
  });
});

describe('the padded clock', () => {
  interface Trial extends PaddingOptions {
    readonly narrow?: boolean;
    readonly who?: Partial<SessionState>;
    readonly signal?: AbortSignal;
    readonly parameters?: Parameter[];
    readonly padding?: Padding;
    readonly rehearsals?: Statement[];
  }
  function measure(
    sql: string,
    { narrow = true, who, signal = never, parameters = [], rehearsals = [], ...options }: Trial,
  ) {
    const padding = options.padding ?? new Padding(pool, { random: seededRandom('clock'), ...options });
    const extent = { tables, hasArms: false, mostSent: 3, madeUpKeys: false };
    const facts = { extent, fanOuts: fanOuts(), rowCost: FREE, rehearsals, isNarrow: () => narrow };
    return padding.withClock({ session: { ...analyst, ...who }, signal, budget: { rho: 1 } }, tables, (clock) =>
      clock.stage(facts, (runner) => allRows(runner, { sql, parameters })),
    );
  }
  const spy = () => {
    const waits: number[] = [];
    return { waits, wait: async (milliseconds: number) => void waits.push(milliseconds) };
  };
  const CORRELATED = 'SELECT (SELECT count(*) FROM clicks WHERE person = id) FROM people WHERE id + 0 = 0';

  const holding = { settings: { ...DEFAULT_SETTINGS, privacy_hold: true } };

  test('a narrow answer waits for a unit with 10,000 rows, unless the whole deadline comes first', async () => {
    const { waits, wait } = spy();
    const lookup = 'SELECT count(*) FROM visits WHERE person = 7';
    for (const trial of [{ narrow: false }, { narrow: true }, { narrow: false, who: holding }])
      await measure(lookup, { wait, ...trial });
    const [broad, narrow, held] = waits as [number, number, number];
    expect(narrow).toBeGreaterThan(10 * broad);
    expect(Math.abs(narrow - held)).toBeLessThan(held / 2);
  });

  test('a broad answer is only delayed, unless every reply is to be held', async () => {
    const { waits, wait } = spy();
    await measure(CORRELATED, { wait, narrow: false });
    await measure(CORRELATED, { wait, narrow: false, who: holding });
    const [delay, hold] = waits as [number, number];
    // One person causes one scan of the clicks, and all of them 5,000.
    expect(delay).toBeGreaterThan(200);
    expect(hold).toBeGreaterThan(20 * delay);
  });

  test('a raised fee shortens the delay, and is not paid where every reply is held', async () => {
    const { waits, wait } = spy();
    const extent = { tables, hasArms: false, mostSent: 3, madeUpKeys: false };
    const facts = {
      extent,
      fanOuts: fanOuts(),
      rowCost: { ...FREE, perRow: 100 },
      rehearsals: [],
      isNarrow: () => false,
    };
    const feeAt = (price: number, who = {}) =>
      new Padding(pool, { random: seededRandom('fees'), wait }).withClock(
        { session: { ...analyst, ...who }, signal: never, budget: { rho: 1 } },
        tables,
        async (clock) => {
          await clock.stage(facts, (runner) => allRows(runner, { sql: 'SELECT count(*) FROM clicks', parameters: [] }));
          return clock.settle(price);
        },
      );
    expect([await feeAt(0), await feeAt(0.0006), await feeAt(0.0006, holding)]).toEqual([1e-4, 3 * 1e-4, 1e-4]);
    expect(waits[0]! / waits[1]!).toBeCloseTo(Math.sqrt(3), 5);
  });

  test('public work that one unit can switch on counts for as long as it took beforehand', async () => {
    const { waits, wait } = spy();
    const slow = 'SELECT count(*) FROM (SELECT pg_sleep(0.3) FROM towns WHERE code = 1) slept';
    const lazy = `SELECT count(*) FROM people WHERE pay > 0 OR town < (${slow})`;
    await measure(lazy, { wait, narrow: false });
    await measure(lazy, { wait, narrow: false, rehearsals: [{ sql: slow, parameters: [] }] });
    expect(waits).toEqual([expect.toSatisfy((ms: number) => ms < 300), expect.toSatisfy((ms: number) => ms > 1000)]);
  });

  test('admins and trusted roles do not wait', async () => {
    const { waits, wait } = spy();
    await measure(CORRELATED, { wait, who: { admin: true } });
    await measure(CORRELATED, { wait, who: { settings: { ...DEFAULT_SETTINGS, privacy_timing: false } } });
    expect(waits).toEqual([]);
  });

  test('the connection is busy, and its locks are held, until the reply', async () => {
    const locks = `SELECT FROM pg_locks WHERE relation = 'clicks'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
    let seen;
    const wait = async () => void (seen = [pool.use.busy, (await database.client.query(locks)).rowCount]);
    await measure(CORRELATED, { wait });
    expect(seen).toEqual([1, 1]);
  });

  test('a public table is locked before any private row is read', async () => {
    const locked = `SELECT count(*)::int4 FROM people, pg_locks WHERE id = 1 AND pid = pg_backend_pid() AND relation = 'towns'::regclass`;
    expect((await measure(locked, spy()))[0]![0]!.readInt32BE()).toBe(1);
  });

  test('an error is held too, but a fault rings the alarm at once', async () => {
    const { waits, wait } = spy();
    await expect(measure(`${CORRELATED} OR 1 / (pay - 1) = 5`, { wait })).rejects.toBeInstanceOf(MeasureFault);
    expect(waits).toEqual([]);
    const cancelled = `${CORRELATED} OR (pg_cancel_backend(pg_backend_pid()) AND pg_sleep(600) IS NULL)`;
    await expect(measure(cancelled, { wait, narrow: false })).rejects.toMatchObject({ fields: { sqlstate: '57014' } });
    expect(waits[0]).toBeGreaterThan(10_000);
  });

  test('a cancel ends the hold, and the connection is not used again whether or not its work was done', async () => {
    const pid = async () => (await measure('SELECT pg_backend_pid()', spy()))[0]![0]!.readInt32BE();
    const before = await pid();
    const controller = new AbortController();
    const wait = async () => controller.abort(new Error('enough'));
    await expect(measure(CORRELATED, { wait, signal: controller.signal })).rejects.toThrow('enough');
    expect(await pid()).not.toBe(before);
  });

  test("an overrun behind a broad answer is reported, and puts that role's deadlines off", async () => {
    const { waits, wait } = spy();
    const overran: string[] = [];
    const padding = new Padding(pool, { wait, onOverrun: (role) => overran.push(role), random: seededRandom('over') });
    await measure(CORRELATED, { padding, who: holding });
    await measure('SELECT pg_sleep(0.3) FROM people WHERE id = 1', { padding, narrow: false });
    await measure(CORRELATED, { padding, who: holding });
    await measure(CORRELATED, { padding, who: { ...holding, loginRole: 'another' } });
    expect(overran).toEqual(['analyst']);
    expect(waits[2]! / waits[0]!).toBeGreaterThan(1.9);
    expect(waits[3]! / waits[0]!).toBeCloseTo(1, 1);
  });

  test('no parameter moves an estimate, even in an EXPLAIN, and nothing is merged', async () => {
    const sql = 'EXPLAIN (FORMAT JSON) SELECT FROM people JOIN visits ON person = id WHERE pay > $1 ORDER BY id';
    const planFor = async (pay: number, who = {}) =>
      String(await measure(sql, { ...spy(), who, parameters: [int(pay)] }));
    expect(await planFor(4999, { admin: true })).not.toBe(await planFor(1, { admin: true }));
    expect(await planFor(1, { admin: true })).toContain('Merge Join');
    expect(await planFor(4999)).toBe(await planFor(1));
    expect(await planFor(1)).not.toContain('Merge Join');
  });

  test.for([
    ['an empty table', ''],
    ['a purged one', 'INSERT INTO few SELECT n FROM generate_series(1, 100000) n; DELETE FROM few'],
  ])('one row barely moves the sizes of %s', async ([, history]) => {
    const sizesWith = async (rows: number) => {
      await database.client.query(`DROP TABLE IF EXISTS few; CREATE TABLE few (id int) WITH (autovacuum_enabled = off);
        ${history}; INSERT INTO few SELECT generate_series(1, ${rows})`);
      await database.client.query('ANALYZE few');
      const [{ oid }] = (await database.client.query(`SELECT 'few'::regclass::oid`)).rows;
      const few: StageTable = { oid, name: 'few', owner: { kind: 'key', columns: ['id'], unique: false } };
      const sizes = new Tables(seededRandom('same'));
      return (await pool.withSnapshot(analyst, never, (snapshot) => sizes.read([few], snapshot))).get(oid)!;
    };
    const [absent, present] = [await sizesWith(0), await sizesWith(1)];
    for (const size of ['rows', 'units', 'bytes'] as const) expect(present[size] / absent[size]).toBeCloseTo(1, 2);
  });

  test('sizes of private tables are noised once, and those of public ones are exact', async () => {
    const read = (sizes: Tables) => pool.withSnapshot(analyst, never, (snapshot) => sizes.read(tables, snapshot));
    const [first, second] = [new Tables(seededRandom('a')), new Tables(seededRandom('b'))];
    const [once, again, other] = [await read(first), await read(first), await read(second)];
    expect(again).toEqual(once);
    const [clicks, parts, towns] = [1, 3, 5].map((at) => [once, other].map((each) => each.get(tables[at]!.oid)!.rows));
    expect(towns!.map(Math.round)).toEqual([500, 500]);
    expect(clicks![0]).not.toBe(clicks![1]);
    for (const rows of [...clicks!, ...parts!]) expect(Math.abs(Math.log(rows / 60_000))).toBeLessThan(0.7);
  });
});
