import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type Stack, startStack } from '../support/stack.js';
import { ask, SHOP, spentBy, total } from './fixture.js';

const DEFAULT_NATS = 0.25;

let stack: Stack;
beforeAll(async () => void (stack = await startStack(SHOP)));
afterAll(() => stack.close());

async function seededAnalyst(seed: string) {
  const analyst = await stack.addAnalyst();
  await stack.admin.query(`ALTER ROLE ${analyst.user} SET privacy_seed = '${seed}'`);
  return analyst;
}

test('a stored answer gives its subsets, totals, top rows and keys for nothing', async () => {
  const { client, user } = await seededAnalyst('subsets');
  const { rows } = await ask(client, 'SELECT items, count(*), sum(amount) FROM orders GROUP BY 1 ORDER BY 1');
  const before = await spentBy(stack, user);
  const free = async (sql: string) => {
    const answer = await ask(client, sql);
    expect(answer.from).toBe('stored');
    return answer.rows;
  };
  expect(await free('SELECT count(*) FROM orders WHERE items = 2')).toEqual([[rows[1]![1]]]);
  expect(await free('SELECT count(*) FROM orders')).toEqual([[total(rows.map(([, count]) => count!))]]);
  expect(await free('SELECT sum(amount) FROM orders GROUP BY items ORDER BY 1 DESC LIMIT 1')).toEqual([
    [Math.max(...rows.map(([, , sum]) => sum!))],
  ]);
  expect((await free('SELECT DISTINCT items FROM orders ORDER BY 1')).flat()).toEqual([1, 2, 3, 4, 5]);
  expect(await spentBy(stack, user)).toBe(before);
  expect((await ask(client, 'SELECT count(*) FROM orders WHERE amount > 9')).from).toBe('fresh');
});

test('keys are selected once, and again only when one has come or gone', async () => {
  const { client, user } = await seededAnalyst('keys');
  const selectsKeys = async (aggregate: string) => {
    await stack.direct.query('DELETE FROM pacsql.stored_answer');
    const { rows } = await ask(client, `SELECT region, ${aggregate} FROM customer GROUP BY 1`);
    const last = 'SELECT key_delta > 0 AS selects FROM pacsql.query_log WHERE login = $1 ORDER BY id DESC LIMIT 1';
    return [rows.length, (await stack.direct.query(last, [user])).rows[0].selects];
  };
  expect(await selectsKeys('count(*)')).toEqual([3, true]);
  expect(await selectsKeys('sum(id % 7)')).toEqual([3, false]);
  await stack.direct.query("INSERT INTO customer SELECT -i, 'south' FROM generate_series(1, 1000) i");
  expect(await selectsKeys('count(*)')).toEqual([4, true]);
  await stack.direct.query('DELETE FROM customer WHERE id < 0');
  expect(await selectsKeys('sum(id % 7)')).toEqual([3, true]);
});

test('roles share stored cells only if they share a budget', async () => {
  const [one, other, outsider] = [await stack.addAnalyst(), await stack.addAnalyst(), await stack.addAnalyst()];
  const team = await stack.database.createLogin('team');
  await stack.admin.query(`ALTER ROLE ${team.user} NOLOGIN; GRANT ${team.user} TO ${one.user}, ${other.user}`);
  await stack.admin.query(`ALTER ROLE ${team.user} SET PRIVACY BUDGET 0.25`);
  await ask(one.client, 'SELECT region, count(*) FROM customer GROUP BY 1');
  const east = "SELECT count(*) FROM customer WHERE region = 'east'";
  expect((await ask(other.client, east)).from).toBe('stored');
  expect((await ask(outsider.client, east)).from).toBe('fresh');
});

test('an answer is not taken for an earlier one whose entry had the same number', async () => {
  const [one, other] = [await seededAnalyst('before a restore'), await seededAnalyst('after a restore')];
  const paid = 'SELECT id FROM pacsql.query_log WHERE login = $1 AND rho > 0';
  const secondOf = async ({ client }: typeof one) =>
    (await ask(client, 'SELECT count(*) FROM orders WHERE items = 2')).rows;
  await ask(one.client, 'SELECT items, count(*) FROM orders GROUP BY 1');
  await secondOf(one);
  const { rows } = await ask(other.client, 'SELECT items, count(*) FROM orders GROUP BY 1 ORDER BY 1');
  await stack.direct.query(`DELETE FROM pacsql.stored_answer WHERE entry = (${paid})`, [one.user]);
  await stack.direct.query(
    `UPDATE pacsql.stored_answer SET entry = (${paid}) WHERE entry = (${paid.replace('$1', '$2')})`,
    [one.user, other.user],
  );
  expect(await secondOf(other)).toEqual([[rows[1]![1]]]);
});

test('a public table is read each time that it regroups stored cells', async () => {
  const { client } = await seededAnalyst('lookup');
  await stack.direct.query('CREATE TABLE chosen AS SELECT 1 AS items; GRANT SELECT ON chosen TO pacsql_analyst');
  const counts = (await ask(client, 'SELECT count(*) FROM orders GROUP BY items ORDER BY items')).rows;
  for (const count of counts.slice(0, 2)) {
    expect((await ask(client, 'SELECT count(*) FROM orders WHERE items IN (TABLE chosen)')).rows).toEqual([count]);
    await stack.direct.query('UPDATE chosen SET items = 2');
  }
});

test.each(['pac', 'dp_standard'])(
  'in %s, ten dropdowns cost a small part of a budget, and then nothing',
  async (mode) => {
    const { client, user } = await seededAnalyst(`dropdowns ${mode}`);
    await client.query(`SET privacy_mode = '${mode}'`);
    const columns = [
      'region',
      'tier',
      'items',
      'day',
      'amount',
      'amount > 9',
      'at',
      'extract(dow FROM day)',
      'items % 2',
      'day > at',
    ];
    const spentAfterLoad = async () => {
      for (const column of columns) {
        await client.query(
          `SELECT ${column} FROM orders JOIN customer ON id = customer GROUP BY 1 ORDER BY 1 LIMIT 1000`,
        );
      }
      return spentBy(stack, user);
    };
    const spent = await spentAfterLoad();
    expect(spent / DEFAULT_NATS).toBeLessThan(0.03);
    expect(await spentAfterLoad()).toBe(spent);
  },
);

test('released rows do not have a public table scanned once for each of them', async () => {
  const { admin, direct } = stack;
  await direct.query(`CREATE TABLE sizes AS SELECT i / 7 AS items, i / 70 AS kind FROM generate_series(0, 20000) i;
    GRANT SELECT ON sizes TO pacsql_analyst; ANALYZE sizes`);
  const joined = '(SELECT * FROM counted JOIN sizes USING (items) WHERE kind = 0)';
  await admin.query('BEGIN; SET LOCAL jit = on');
  onTestFinished(() => admin.query('ROLLBACK').then(() => undefined));
  const { rows } = await ask(
    admin,
    `WITH counted AS (SELECT items, count(*) FROM orders GROUP BY 1)
     SELECT one.items, other.items FROM ${joined} one JOIN ${joined} other ON one.items = other.items - 1 ORDER BY 1 DESC`,
  );
  expect(rows).toEqual([4, 3, 2, 1].flatMap((items) => Array(49).fill([items, items + 1])));
  const after =
    "SELECT pg_stat_get_xact_numscans('sizes'::regclass), current_setting('enable_nestloop'), current_setting('jit')";
  expect((await ask(admin, after)).rows).toEqual([[2, 'on', 'on']]);
});

test('a window that follows the clock is replayed only while it has hardly moved', async () => {
  const { client } = await stack.addAnalyst();
  const last = async (span: string) =>
    (
      await ask(
        client,
        `SELECT now(), count(*) FROM orders WHERE at > now() - interval '${span}' AND day < '5874897-12-31'`,
      )
    ).from;
  expect([await last('30 days'), await last('8 seconds')]).toEqual(['fresh', 'fresh']);
  await sleep(100);
  expect([await last('30 days'), await last('8 seconds')]).toEqual(['stored', 'fresh']);
});

test.each([
  ["at < now() - interval '30 days'", "at < now() - interval '180 days'"],
  [`items::text < 'O' COLLATE "POSIX"`, `items::text < 'O' COLLATE "C"`],
])('an answer for %s does not serve %s', async (one, other) => {
  const { client } = await stack.addAnalyst();
  await ask(client, `SELECT count(*) FROM orders WHERE ${one}`);
  expect((await ask(client, `SELECT count(*) FROM orders WHERE ${other}`)).from).toBe('fresh');
});

describe('where a stored key would make an expression fail, it gives NULL, as private rows do', () => {
  let client: pg.Client;
  let counts: number[];
  beforeAll(async () => {
    ({ client } = await seededAnalyst('failures'));
    await stack.direct.query(`
      CREATE TABLE codes AS SELECT unnest('{2, x}'::text[]) AS code; GRANT SELECT ON codes TO pacsql_analyst;
      CREATE FUNCTION seven(int8, int4) RETURNS int8 LANGUAGE sql RETURN 7;
      CREATE OPERATOR public.* (FUNCTION = seven, LEFTARG = int8, RIGHTARG = int4);
      CREATE FUNCTION seven(int8, int8) RETURNS int8 LANGUAGE sql RETURN 7;
      CREATE OPERATOR public.* (FUNCTION = seven, LEFTARG = int8, RIGHTARG = int8)`);
    counts = (await ask(client, 'SELECT count(*) FROM orders GROUP BY items ORDER BY items')).rows.flat();
  });
  afterAll(() =>
    stack.direct.query('DROP FUNCTION seven(int8, int4), seven(int8, int8) CASCADE').then(() => undefined),
  );

  test.each([
    ['20 / (items - 1) > 6', [2, 3]],
    ['items * 1000000000 > 0', [1, 2]],
    ['items + 2147483645 > 0', [1, 2]],
    ['abs(-2147483647 - items) IS NULL', [1, 2, 3, 4, 5]],
    ['(items * 10000)::int2 > 0', [1, 2, 3]],
    ['(items * 30)::numeric(2, 0) > 0', [1, 2, 3]],
    ['items * 1e99::float8 * 1e99::float8 * 1e99::float8 * 1e99::float8 IS NULL', [1, 2, 3, 4, 5]],
    ["date '2025-01-01' + items * 400000 IS NOT NULL", [1, 2]],
    ["substr('abc', 1, 2 - items) IS NOT NULL", [1, 2]],
    ['items IN (SELECT code::int FROM codes)', [2]],
  ])('%s', async (condition, items) => {
    expect(await ask(client, `SELECT count(*) FROM orders WHERE ${condition}`)).toMatchObject({
      from: 'stored',
      rows: [[total(items.map((each) => counts[each - 1]!))]],
    });
  });

  test('the search path has no say in that, and is left as it was', async () => {
    await client.query('BEGIN; SET LOCAL search_path = public, pg_catalog');
    const sql = "SELECT count(*), current_setting('search_path') FROM orders WHERE items * 2 = length(current_schema)";
    const answer = await ask(client, sql).finally(() => client.query('COMMIT'));
    expect(answer).toMatchObject({ from: 'stored', rows: [[counts[2], 'public, pg_catalog']] });
  });
});

test('a hidden group that is too small to be noticed is not left out of a small total', async () => {
  const { client, user } = await seededAnalyst('unseen');
  await stack.direct.query(`INSERT INTO customer
    SELECT -i, CASE WHEN i <= 70 THEN 'isle a' ELSE 'isle b' END FROM generate_series(1, 270) i`);
  onTestFinished(() => stack.direct.query('DELETE FROM customer WHERE id < 0').then(() => undefined));
  await stack.admin.query(`ALTER ROLE ${user} SET privacy_mode = 'dp_standard'`);
  const regions = await ask(client, 'SELECT region, count(*) FROM customer GROUP BY 1');
  expect([regions.rows.length, regions.notices[0]]).toEqual([4, expect.not.stringContaining('too small')]);
  for (const condition of ["IN ('isle a', 'isle b')", "= ANY ('{isle b, isle a}')"]) {
    expect((await ask(client, `SELECT count(*) FROM customer WHERE region ${condition}`)).rows[0]![0]).toBeGreaterThan(
      235,
    );
  }
  expect((await ask(client, 'SELECT count(*) FROM customer')).from).toBe('stored');
});

test('an answer is stored under the constants that it was measured with', async () => {
  const { client } = await seededAnalyst('constants');
  const limit = '500 * (1 + extract(microseconds FROM statement_timestamp())::int % 6)';
  await client.query("SET privacy_mode = 'dp_standard'");
  for (let turn = 0; turn < 8; turn++) await ask(client, `SELECT count(*) FROM customer WHERE id <= ${limit}`);
  for (const most of [500, 1000, 1500, 2000, 2500, 3000]) {
    const { rows } = await ask(client, `SELECT count(*) FROM customer WHERE id <= ${most}`);
    expect(Math.abs(rows[0]![0]! - most)).toBeLessThan(300);
  }
});

test('where a few values are NULL unnoticed, the interval of a sum that is reconciled still holds it', async () => {
  const { client } = await seededAnalyst('a few NULL');
  await client.query("SET privacy_mode = 'dp_standard'");
  const missed = [];
  for (let percent = 6; percent <= 10; percent += 1) {
    const some = `CASE WHEN customer % 100 >= ${percent} THEN amount END`;
    const [[exact] = []] = (await ask(stack.direct, `SELECT sum(${some}) FROM orders`)).rows;
    const cells = `pacsql.low(sum(${some})), pacsql.high(sum(${some})), count(*), avg(${some})`;
    const [[low, high] = []] = (await ask(client, `SELECT ${cells} FROM orders`)).rows;
    if (exact! < low! || exact! > high!) missed.push(percent);
  }
  expect(missed, 'one seed in 20 would fail by chance').toEqual([]);
});

describe.each(['pac', 'dp_standard'])('in %s, figures reconcile', (mode) => {
  let rowsOf: (sql: string) => Promise<number[][]>;
  beforeAll(async () => {
    const { client } = await seededAnalyst(`reconcile ${mode}`);
    await client.query(`SET privacy_mode = '${mode}'; SET privacy_answer_ttl = 0`);
    rowsOf = async (sql) => (await ask(client, sql)).rows;
  });

  test('the count times the average is the sum', async () => {
    for (const [count, average, sum] of await rowsOf(
      'SELECT count(*), avg(amount), sum(amount) FROM orders GROUP BY items',
    )) {
      expect(count! * average!).toBeCloseTo(sum!, 4);
    }
  });

  test('the count of all rows is not taken for that of a value which is mostly NULL', async () => {
    const rare = 'CASE WHEN items = 1 THEN amount END';
    const [[count, average, sum] = []] = await rowsOf(`SELECT count(*), avg(${rare}), sum(${rare}) FROM orders`);
    expect((count! * average!) / sum!).toBeGreaterThan(2);
  });

  test('subtotals add up to totals, along each side of a cube', async () => {
    const rows = await rowsOf('SELECT region, tier, count(*), sum(id / 100.0) FROM customer GROUP BY CUBE (1, 2)');
    expect(rows).toHaveLength(12);
    for (const side of [0, 1]) {
      for (const whole of rows.filter((row) => row[side] === null)) {
        const parts = rows.filter((row) => row[side] !== null && row[1 - side] === whole[1 - side]);
        expect(total(parts.map((row) => row[2]!))).toBe(whole[2]);
        expect(total(parts.map((row) => row[3]!))).toBeCloseTo(whole[3]!, 6);
      }
    }
  });

  test('the parts of a split add up to the whole, and its shares to 100%', async () => {
    const counts = ['items = 1', 'items IN (2, 3)', 'items > 3 OR items < 1'].map(
      (each) => `count(*) FILTER (WHERE ${each})`,
    );
    const [shares] = await rowsOf(`SELECT ${counts.map((each) => `100.0 * ${each} / count(*)`).join()} FROM orders`);
    expect(total(shares!)).toBeCloseTo(100, 6);
    const [[whole, ...parts] = []] = await rowsOf(`SELECT count(*), ${counts.join()} FROM orders`);
    expect(total(parts)).toBe(whole);
  });

  test('conditions that overlap, or leave rows out, are not made to add up', async () => {
    const share = (condition: string) => `100.0 * count(*) FILTER (WHERE ${condition}) / count(*)`;
    const sumOf = async (...conditions: string[]) =>
      total((await rowsOf(`SELECT ${conditions.map(share).join()} FROM orders`))[0]!);
    expect(await sumOf('items <= 4', 'items >= 2')).toBeGreaterThan(125);
    expect(await sumOf('items < 2', 'items > 4')).toBeLessThan(75);
    expect(await sumOf("items::text = ANY ('{1,2,3,4}')", "items::text = ANY ('{2,3,4,5}')")).toBeGreaterThan(125);
  });
});
