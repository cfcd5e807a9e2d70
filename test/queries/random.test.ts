import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { unitRows } from '../../src/engine/unit-rows.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import { parseStatements } from '../../src/sql/parse.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Stack, startStack } from '../support/stack.js';
import { expectSameResult, NOISE_FREE, resultOf } from './oracle.js';
import { Generator } from './random/generator.js';
import { plainOf } from './random/relations.js';

const CASES = Number(process.env.PACSQL_RANDOM_CASES ?? 400);
const SEED = process.env.PACSQL_RANDOM_SEED ?? 'pacsql';
const CASES_PER_SCHEMA = 100;
const REFUSED = /^(42501|5400[01]|0A000 string_agg.* cannot be released)/;

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
  await stack.admin.query(NOISE_FREE);
  await Promise.all([stack.admin, stack.direct].map((client) => client.query('SET jit = off')));
});
afterAll(() => stack.close());

/** Takes one unit's rows out of every table, and requires every other unit's rows of `sql` to stay as they were. */
async function expectUnitsIndependent(sql: string, generator: Generator, catalog: Catalog) {
  const { direct } = stack;
  const select = (parseStatements(sql)[0]!.node as { SelectStmt: object }).SelectStmt;
  let rows;
  try {
    rows = unitRows({
      select,
      text: sql,
      catalog,
      session: { schemas: ['pg_catalog', 'public'], role: 'pacsql_admin' } as never,
    });
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
  const unit = `(${generator.keyType.from(`${1 + generator.upTo(8)}`)})`;
  const others = `SELECT r::text FROM (${rows.sql}) r WHERE ${rows.unitColumns[0]} IS DISTINCT FROM ${unit} ORDER BY 1`;
  const removals = generator.removals(unit);
  const results = (await direct.query(['BEGIN', others, ...removals, others, 'ROLLBACK'].join(';'))) as unknown as {
    rows: unknown[];
  }[];
  expect(results.at(-2)!.rows, sql).toEqual(results[1]!.rows);
  return true;
}

test(
  `${CASES} random queries equal plain Postgres or are refused, and keep units apart`,
  { timeout: 60_000 + 300 * CASES },
  async () => {
    const seen = { answered: 0, refused: 0, independent: 0 };
    for (let schema = 0; schema < CASES / CASES_PER_SCHEMA; schema++) {
      const generator = new Generator(seededRandom(`${SEED}:${schema}`), `s${schema}`);
      await stack.direct.query(`${generator.setup()}; ANALYZE ${generator.tables.map(({ name }) => name).join()}`);
      await stack.admin.query(generator.policy());
      const catalog = await loadCatalog(stack.direct);
      for (let count = 0; count < CASES_PER_SCHEMA; count++) {
        const rows = generator.rows(1 + generator.upTo(4));
        const sql = generator.query(rows);
        seen.independent += Number(await expectUnitsIndependent(rows.sql, generator, catalog));
        // Postgres rejects a few, such as a full join on OR. Then it is enough that we do not crash.
        const expected = await resultOf(stack.direct, plainOf(sql)).catch(() => undefined);
        const actual = await resultOf(stack.admin, sql).catch((error) => {
          expect(`${error.code} ${error.message}`, sql).toMatch(expected ? REFUSED : /^(?!XX000)/);
        });
        if (actual && expected) expectSameResult(actual, expected, { context: sql });
        seen[actual && expected ? 'answered' : 'refused']++;
      }
    }
    if (process.env.PACSQL_RANDOM_CASES) console.info(seen);
    expect(seen.answered).toBeGreaterThan(0.7 * CASES);
    // Rows that read a release are left to the locality test.
    expect(seen.independent).toBeGreaterThan(0.5 * CASES);
    expect(seen.refused).toBeGreaterThan(0);
  },
);
