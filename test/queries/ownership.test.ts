import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import type { Program } from '../../src/rewriter/stages/model.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Stack, startStack } from '../support/stack.js';
import { programOf, withConstants } from './compiled.js';
import { chanceFrom } from './expressions.js';
import { policyIn, Reckless, removing, tablesIn } from './random/reckless.js';

const CASES = Number(process.env.PACSQL_RANDOM_CASES ?? 300);
const SEED = process.env.PACSQL_RANDOM_SEED ?? 'pacsql';
const UNITS = [1, 2, 3, null];
/** Postgres rejects a few, such as a full join with no equality, whatever the rows. */
const REJECTED = /^(0A000|42...)$/;

let stack: Stack;
let catalog: Catalog;
beforeAll(async () => {
  const neighbours = UNITS.flatMap((unit) => [tablesIn(`without_${unit}`), removing(unit, `without_${unit}`)]);
  stack = await startStack({
    setup: [tablesIn('whole'), ...neighbours, 'ANALYZE'].join(';'),
    policy: policyIn('whole'),
  });
  catalog = await loadCatalog(stack.direct);
  await stack.direct.query('SET jit = off');
});
afterAll(() => stack.close());

function compiled(sql: string): Program | undefined {
  try {
    return programOf(sql, catalog);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw new Error(sql, { cause: error });
  }
}

/** Gives the number of units that have rows, if PostgreSQL takes the statement. */
async function checkStage(stage: Program['stages'][number], program: Program, sql: string) {
  const { source, keys, inputs, unit } = stage.measurement;
  const row = (list: readonly { column: string }[]) => `ROW(${list.map(({ column }) => column).join()})::text`;
  const image = row([...keys, ...inputs]);
  const units = `SELECT u1, string_agg(${image}, '' ORDER BY ${image}) AS rows, count(*)::int, count(DISTINCT ${row(keys)})::int AS groups
    FROM (${withConstants(source, stage, program)}) r GROUP BY ${unit.columns.map(({ column }) => column).join()} ORDER BY 1, 2`;
  const neighbours = UNITS.map((each) => units.replaceAll('"whole".', `"without_${each}".`));
  const results = await stack.direct.query([units, ...neighbours].join(';')).catch((error) => {
    expect(error.code, `${error.message} in ${sql}`).toMatch(REJECTED);
  });
  if (!results) return undefined;
  const [whole, ...others] = (results as unknown as { rows: { u1: unknown; count: number; groups: number }[] }[]).map(
    ({ rows }) => rows,
  );
  for (const [index, removed] of UNITS.entries()) {
    const isOther = ({ u1 }) => (u1 === null ? null : Number(u1)) !== removed;
    expect(others[index]!.filter(isOther), `without unit ${removed}: ${sql}`).toEqual(whole!.filter(isOther));
  }
  const isSplit = ({ count, groups }) => (unit.oneRowEach && count > 1) || (unit.oneGroupEach && groups > 1);
  expect(whole!.filter(isSplit), sql).toEqual([]);
  return whole!.length;
}

test(
  `of queries that mix units at random, the ${CASES} that are accepted let no unit change another's rows`,
  { timeout: 60_000 + 1000 * CASES },
  async () => {
    const seen = { checked: 0, withRows: 0, refused: 0 };
    for (let index = 0; seen.checked < CASES; index++) {
      const sql = new Reckless(chanceFrom(`${SEED}:reckless:${index}`), 'whole').query();
      const program = compiled(sql);
      seen.refused += Number(!program);
      // What a later stage is given has been released, and so is like a public table.
      for (const stage of program?.stages.filter(({ bindings }) => bindings.every((each) => !('stage' in each))) ??
        []) {
        const units = await checkStage(stage, program!, sql);
        seen.checked += Number(units !== undefined);
        seen.withRows += Number((units ?? 0) > 1);
      }
    }
    if (process.env.PACSQL_RANDOM_CASES) console.info(seen);
    expect(seen.withRows).toBeGreaterThan(CASES / 3);
    expect(seen.refused).toBeGreaterThan(CASES / 3);
  },
);
