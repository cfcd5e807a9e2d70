import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { sourceOf } from './compiled.js';
import { startTown } from './oracle.js';

/** The mechanism skips work, and bounds less, on the strength of what the rewriter tells it about a unit's rows. */

let town: Awaited<ReturnType<typeof startTown>>;
let catalog: Catalog;
beforeAll(async () => {
  town = await startTown();
  catalog = await loadCatalog(town.direct);
});
afterAll(() => town.close());

const measurementOf = (sql: string) => sourceOf(sql, catalog);

const rowsIn = async (sql: string) =>
  Number((await town.direct.query(`SELECT count(*) FROM (${sql}) s`)).rows[0].count);

test.each([
  ['SELECT town, count(*) FROM people GROUP BY 1', true, true],
  ['SELECT region, count(*) FROM people LEFT JOIN towns ON name = town GROUP BY 1', true, true],
  ['SELECT n, count(*) FROM spending GROUP BY 1', true, true],
  ['SELECT town, count(*) FROM people JOIN visits ON person_id = id GROUP BY 1', false, true],
  ['SELECT page, count(*) FROM visits GROUP BY 1', false, false],
  ['SELECT kind, count(*) FROM events GROUP BY 1', false, false],
  ['SELECT tag, count(*) FROM people, unnest(tags) tag GROUP BY 1', false, false],
  [`SELECT name, count(*) FROM visits LEFT JOIN towns ON name = 'Ash' AND page = '/' GROUP BY 1`, false, false],
  [`SELECT one, count(*) FROM visits LEFT JOIN (SELECT 1 AS one) s ON page = '/' GROUP BY 1`, false, false],
  [
    `SELECT g, count(*) FROM people, (VALUES (0), (1)) t(g),
       LATERAL (SELECT coalesce(v, 0) AS n FROM (VALUES (0)) one LEFT JOIN (VALUES (1)) b(v) ON g > 0) s WHERE g = n GROUP BY 1`,
    false,
    false,
  ],
  [
    'SELECT region, count(*) FROM people JOIN visits ON person_id = id LEFT JOIN towns ON name = town GROUP BY 1',
    false,
    true,
  ],
  ['SELECT rate::text, count(*) FROM purchases WHERE rate = 1 AND person_id IS NOT NULL GROUP BY 1', false, false],
])('%s has one row each: %s, one group each: %s', async (sql, oneRowEach, oneGroupEach) => {
  const { unit, source, keys } = measurementOf(sql);
  expect(unit).toMatchObject({ oneRowEach, oneGroupEach });
  const distinct = (columns: readonly { column: string }[]) =>
    rowsIn(`SELECT DISTINCT ${columns.map(({ column }) => column).join()} FROM (${source}) s`);
  const units = await distinct(unit.columns);
  expect([(await rowsIn(source)) === units, (await distinct([...unit.columns, ...keys])) === units]).toEqual([
    oneRowEach,
    oneGroupEach,
  ]);
});

const MIXED = 'CASE WHEN id % 2 = 0 THEN 1.0 ELSE 1.00 END';
const by = 'PARTITION BY person_id';

test.each([
  `SELECT person_id, id, last_value(at) OVER (${by}) AS x`,
  `SELECT person_id, id, nth_value(at, 2) OVER (${by} ORDER BY kind) AS x`,
  `SELECT person_id, id, row_number() OVER (${by} RANGE UNBOUNDED PRECEDING) AS x`,
  `SELECT person_id, id, sum(amount) OVER (${by} ROWS 1 PRECEDING) AS x`,
  `SELECT person_id, id, sum(sqrt(id::float8)) OVER (${by}) AS x`,
  `SELECT person_id, id, min(${MIXED} + 0 * rate) OVER (${by}) AS x`,
  `SELECT person_id, row_number() OVER (${by}) AS id, row_number() OVER (${by} ORDER BY kind IS NULL) AS x`,
  `SELECT DISTINCT ON (person_id) person_id, 0 AS id, ${MIXED} AS x`,
  `SELECT person_id, count(DISTINCT kind) * 0 AS id, sum(sqrt(id::float8)) AS x % GROUP BY 1`,
  `SELECT person_id, count(DISTINCT kind) * 0 AS id, corr(sqrt(id::float8), ln(id::float8)) AS x % GROUP BY 1`,
  `SELECT person_id, count(DISTINCT kind) * 0 AS id, max(rate) AS x % GROUP BY 1`,
])("leaving one unit out changes nobody else's tied rows: %s", async (query) => {
  const without = (person: number) => {
    const from = `FROM purchases WHERE person_id + 0 <> ${person}`;
    return query.includes(' % GROUP') ? query.replace(' % GROUP', ` ${from} GROUP`) : `${query} ${from}`;
  };
  const { rows } = await town.exact
    .query(`SELECT count(*) FILTER (WHERE a.x::text <> b.x::text)::int AS changed, count(*)::int AS compared
    FROM (${without(-1)}) a JOIN (${without(5)}) b USING (person_id) WHERE a.id = b.id`);
  expect(rows[0].changed).toBe(0);
  expect(rows[0].compared).toBeGreaterThan(300);
});

test('a stored answer is replayed as the clock moves, but not when a setting in the query changes', async () => {
  const notices: string[] = [];
  town.analyst.on('notice', ({ message }) => notices.push(message ?? ''));
  const ask = async (span: string) =>
    (await town.analyst.query(`SELECT count(*) FROM purchases WHERE at > now() - ${span}::interval`)).rows[0].count;
  expect(await ask(`'99999 days'`)).toBe(await ask(`'99999 days'`));
  expect(notices.filter((notice) => notice.includes('stored'))).toHaveLength(1);
  await town.analyst.query(`SET app.days = '100000 days'`);
  expect(await ask(`current_setting('app.days')`)).not.toBeNull();
  await town.analyst.query(`SET app.days = '-100000 days'`);
  expect(await ask(`current_setting('app.days')`)).toBeNull();
});

test('a guest purchase and its items are one unit, as are the rows of a dangling key', async () => {
  const { source } = measurementOf('SELECT count(*) FROM items');
  const expected = `SELECT DISTINCT CASE WHEN person_id IS NOT NULL THEN 'person' || person_id
    WHEN purchase_id IS NOT NULL THEN 'purchase' || purchase_id ELSE 'line' || line END
    FROM items LEFT JOIN purchases ON id = purchase_id`;
  expect(await rowsIn(`SELECT DISTINCT u1, u2 FROM (${source}) s`)).toBe(await rowsIn(expected));
});

test('guests whom a window brings together become one unit', () => {
  const { unit } = measurementOf(
    'SELECT avg(m) FROM (SELECT max(amount) OVER (PARTITION BY person_id) AS m FROM purchases) s',
  );
  expect(unit.columns).toHaveLength(1);
});

test('the link join is left out when the query already has the key', () => {
  expect(
    measurementOf('SELECT sum(price) FROM items JOIN purchases ON id = purchase_id').source.match(/"purchases"/g),
  ).toHaveLength(1);
  expect(measurementOf('SELECT sum(amount) FROM purchases').source).not.toContain('"people"');
});
