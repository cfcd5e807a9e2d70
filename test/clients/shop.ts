import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startStack, type Stack } from '../support/stack.js';

/** 20,000 people, 5,000 in each of four towns, with two purchases each. */
const SETUP = `
  CREATE TYPE tier AS ENUM ('basic', 'plus');
  CREATE TABLE towns (name text PRIMARY KEY, founded date, area numeric, tier tier, tags text[]);
  INSERT INTO towns VALUES ('Ash', '1801-02-03', 1.5, 'basic', '{a,b}'), ('Birch', '1900-01-01', 20, 'plus', '{}'),
    ('Cedar', NULL, 300.25, 'basic', NULL), ('Ölm', '2000-12-31', 4, 'plus', '{ö}');
  CREATE TABLE people (id int PRIMARY KEY, name text, town text, age int, joined date);
  INSERT INTO people SELECT n, 'person ' || n, (ARRAY['Ash', 'Birch', 'Cedar', 'Ölm'])[n % 4 + 1], 20 + n % 47,
    date '2024-01-01' + n % 91 FROM generate_series(1, 20000) n;
  CREATE TABLE purchases (id serial PRIMARY KEY, person_id int REFERENCES people, kind text, amount numeric(8, 2),
    weight float8, made timestamptz);
  INSERT INTO purchases (person_id, kind, amount, weight, made)
    SELECT n % 20000 + 1, (ARRAY['book', 'food', 'tool'])[n % 3 + 1], 10 + n % 40 / 4.0, n % 8 / 2.0,
      timestamptz '2024-01-01 00:00+00' + n % 2184 * interval '1 hour' FROM generate_series(1, 40000) n;
  CREATE INDEX ON purchases (person_id);
  COMMENT ON TABLE people IS 'Everyone';
  GRANT SELECT ON towns TO pacsql_analyst;
  ANALYZE towns, people, purchases;`;

const POLICY = `
  ALTER TABLE people ADD PRIVACY_KEY (id);
  ALTER TABLE people SET PU;
  ALTER TABLE people ADD PROTECTED (name);
  ALTER TABLE purchases ADD PRIVACY_LINK (person_id) REFERENCES people (id);`;

export const BY_TOWN = 'SELECT town, count(*) AS n FROM people GROUP BY 1 ORDER BY 1';
export const TOWNS = ['Ash', 'Birch', 'Cedar', 'Ölm'];

/** One column of each type that drivers decode in their own way. */
export const MIXED = `
  SELECT date_trunc('month', made)::date AS month, count(*) AS n, sum(amount) AS total, sum(weight) AS weight
  FROM purchases WHERE kind = $1 AND amount > $2 GROUP BY 1 ORDER BY 1`;

/** A noised count of 5,000 has a standard error near 570. This is six of them, so it fails about once in 1e8. */
export function expectTownCounts(rows: readonly Record<string, unknown>[]): void {
  expect(rows.map(({ town }) => town)).toEqual(TOWNS);
  for (const { n } of rows) expect(Math.abs(Number(n) - 5000)).toBeLessThan(3500);
  expect(rows.map(({ n }) => Number(n))).not.toEqual([5000, 5000, 5000, 5000]);
}

/** The shop, for one test file. Its admin gets noise-free answers through the whole private path. */
export function useShop(extraSetup = ''): Stack {
  const shop = {} as Stack;
  beforeAll(async () => {
    Object.assign(shop, await startStack({ setup: SETUP + extraSetup, policy: POLICY }));
    await shop.admin.query(`ALTER ROLE ${shop.adminName} SET pac_mi = 0`);
    await shop.admin.query(`ALTER ROLE ${shop.adminName} SET pac_clip_support = NULL`);
  });
  afterAll(() => shop.close?.());
  return shop;
}

export const run = promisify(execFile);

/**
 * Runs a suite written in another language once, and makes a test of each of its `test_` functions. The suite prints
 * a line for each: its name, a tab, and `ok` or what went wrong.
 */
export function foreignSuite(file: string, command: string, options: readonly string[] = []): void {
  const shop = useShop();
  const path = new URL(file, import.meta.url).pathname;
  let outcomes: Record<string, string>;
  beforeAll(async () => {
    const urls = { ANALYST_URL: shop.analystUrl, EXACT_URL: shop.adminUrl, DIRECT_URL: shop.directUrl };
    const env = { ...process.env, ...urls, LC_ALL: 'C.UTF-8' };
    const { stdout } = await run(command, [...options, path], { env, timeout: 100_000 });
    outcomes = Object.fromEntries(stdout.split('\n').map((line) => line.split('\t')));
  });
  for (const [, name] of readFileSync(path, 'utf8').matchAll(/\btest_(\w+)\(/g)) {
    test(name.replaceAll('_', ' '), () => expect(outcomes[`test_${name}`]).toBe('ok'));
  }
}

/** Debian's own Python, which is the one that sees Debian's driver packages. */
export function pythonSuite(file: string): void {
  foreignSuite(file, process.env.PACSQL_TEST_PYTHON ?? '/usr/bin/python3', ['-B']);
}
