import { text } from 'node:stream/consumers';
import postgres from 'postgres';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BY_TOWN, expectTownCounts, MIXED, useShop } from './shop.js';

const shop = useShop();
let analyst, exact, direct;

beforeAll(() => {
  const urls = [shop.analystUrl, shop.adminUrl, shop.directUrl];
  [analyst, exact, direct] = urls.map((url) => postgres(url, { max: 1, onnotice: () => {} }));
});
afterAll(() => Promise.all([analyst, exact, direct].map((sql) => sql?.end())));

const byTown = (sql) => sql.unsafe(BY_TOWN, [], { prepare: true, simple: false });

test('array types are looked up on connecting', async () => {
  expect([...(await analyst`SELECT ARRAY[tier] AS tiers FROM towns WHERE name = ${'Ölm'}`)]).toEqual([
    { tiers: ['plus'] },
  ]);
});

test('a prepared private query equals plain Postgres each time', async () => {
  for (const kind of ['book', 'food', 'none']) {
    const [ours, plain] = await Promise.all(
      [exact, direct].map((sql) => sql.unsafe(MIXED, [kind, 12], { prepare: true })),
    );
    expect([...ours]).toEqual([...plain]);
  }
});

test('a description gives the types of parameters and columns', async () => {
  const [ours, plain] = await Promise.all([analyst, direct].map((sql) => sql.unsafe(MIXED, ['book', 1]).describe()));
  const shape = ({ types, columns }) => [types, columns.map(({ name, type }) => [name, type])];
  expect(shape(ours)).toEqual(shape(plain));
});

test('a pipeline of 120 statements keeps its order around refusals', async () => {
  const statements = [
    (n) => analyst`SELECT ${n}::int AS n`,
    () => byTown(analyst),
    // Each has its own text: the driver would bind a repeated one before it learns that its Parse failed.
    (n) => analyst.unsafe(`SELECT name, ${n} FROM people`, [], { prepare: true, simple: false }),
  ];
  const outcomes = await Promise.allSettled(Array.from({ length: 120 }, (_, n) => statements[n % 3](n)));
  outcomes.forEach(({ value, reason }, n) => {
    if (n % 3 === 0) expect([...value]).toEqual([{ n }]);
    else if (n % 3 === 1) expectTownCounts([...value]);
    else expect(reason.code).toBe('42501');
  });
});

test('a cursor pages through one answer, and can be left early', async () => {
  const pages = [];
  for await (const page of byTown(analyst).cursor(3)) pages.push([...page]);
  expect(pages.map((page) => page.length)).toEqual([3, 1]);
  expectTownCounts(pages.flat());
  await byTown(analyst).cursor(1, () => analyst.CLOSE);
  expect([...(await analyst`SELECT 1 AS n`)]).toEqual([{ n: 1 }]);
});

test('a savepoint contains a refusal', async () => {
  const rows = await analyst.begin(async (sql) => {
    await expect(sql.savepoint((inner) => inner`SELECT name FROM people`)).rejects.toMatchObject({ code: '42501' });
    return [...(await byTown(sql))];
  });
  expectTownCounts(rows);
});

test('COPY streams the noised answer', async () => {
  const copied = await text(await analyst.unsafe(`COPY (${BY_TOWN}) TO STDOUT`).readable());
  const rows = copied
    .trim()
    .split('\n')
    .map((line) => line.split('\t'));
  expectTownCounts(rows.map(([town, n]) => ({ town, n })));
});

test('a statement is retried when its result type changes', async () => {
  await exact`CREATE TABLE changing AS SELECT 1 AS a`;
  const read = async () => [...(await exact`SELECT * FROM changing`)];
  expect(await read()).toEqual([{ a: 1 }]);
  await exact`ALTER TABLE changing ADD b int`;
  expect(await read()).toEqual([{ a: 1, b: null }]);
});
