import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import { seededRandom } from '../../src/mechanisms/random.js';
import type { Program } from '../../src/rewriter/stages/model.js';
import { quoteLiteral } from '../../src/sql/quote.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Stack, startStack } from '../support/stack.js';
import { programOf, withConstants } from './compiled.js';
import { Generator } from './random/generator.js';

const CASES = Number(process.env.PACSQL_RANDOM_CASES ?? 100);
const SEED = process.env.PACSQL_RANDOM_SEED ?? 'pacsql';
const CASES_PER_SCHEMA = 100;
/** Postgres rejects a few, such as a full join on OR, whatever the rows. A few more are too slow to wait for. */
const REJECTED = /^(0A000|42...|57014)$/;

const METHODS = ['hashjoin', 'mergejoin', 'nestloop', 'hashagg', 'sort', 'incremental_sort', 'seqscan', 'memoize'];
const IN_PARALLEL = { parallel_setup_cost: 0, parallel_tuple_cost: 0, min_parallel_table_scan_size: 0 };
const ODD_SETTINGS = {
  extra_float_digits: -15,
  DateStyle: 'SQL, DMY',
  IntervalStyle: 'sql_standard',
  bytea_output: 'escape',
};

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
  await stack.direct.query('SET jit = off; SET statement_timeout = 3000');
});
afterAll(() => stack.close());

function otherPlan(generator: Generator): string[] {
  const settings = {
    ...Object.fromEntries(METHODS.filter(() => generator.chance(35)).map((method) => [`enable_${method}`, 'off'])),
    ...(generator.chance(5) && IN_PARALLEL),
    ...(generator.chance(50) && { work_mem: '64kB' }),
    ...ODD_SETTINGS,
    statement_timeout: 0,
  };
  return Object.entries(settings).map(([name, value]) => `SET LOCAL ${name} = '${value}'`);
}

/** Takes a unit's rows out of every table, or gives a new unit copies of some rows. */
function otherUnit(generator: Generator): { unit: string; statements: string[] } {
  const { tables, keyType } = generator;
  if (generator.chance(50)) {
    const unit = `(${keyType.from(`${1 + generator.upTo(8)}`)})`;
    return { unit, statements: generator.removals(unit) };
  }
  const unit = `(${keyType.from('9001')})`;
  const statements = tables.map(({ name, parent }) => {
    const [link, home, count] = parent === undefined ? ['', ', home', 1] : [`${unit}, `, '', 9];
    return `INSERT INTO ${name} SELECT ${keyType.from('9000 + row_number() OVER ()')}, ${link}n, x, s, d, b, f, i, a, j, r${home} FROM ${name} LIMIT ${count}`;
  });
  return { unit, statements };
}

/** The last stage's measurement. What earlier ones release is public, so it stays fixed: true keys, and any cells. */
async function withMadeUpReleases(program: Program, generator: Generator) {
  const released: { groups: number; keys: string[] }[] = [];
  const sourceOf = (stage: Program['stages'][number]) =>
    withConstants(stage.measurement.source, stage, program, (binding) => {
      const { groups, keys } = released[binding.stage]!;
      const cells = Array.from({ length: groups }, () => generator.upTo(5) - 1);
      return quoteLiteral('key' in binding ? keys[binding.key]! : `{${cells.join()}}`);
    });
  for (const stage of program.stages.slice(0, -1)) {
    const keys = stage.measurement.keys.map(({ column }) => column);
    const lists = ['count(*)::int', ...keys.map((key) => `COALESCE(array_agg(${key}), '{}')::text`)];
    const text = `SELECT ${lists.join()} FROM (SELECT ${keys.join()} FROM (${sourceOf(stage)}) s GROUP BY ${keys.join() || '()'}) g`;
    const [groups, ...values] = (await stack.direct.query({ text, rowMode: 'array' })).rows[0]!;
    released.push({ groups, keys: values });
  }
  const last = program.stages.at(-1)!;
  return { ...last.measurement, source: sourceOf(last) };
}

test(
  `in ${CASES} random queries, a unit's rows are the same to the bit in any order, plan, settings and company`,
  { timeout: 60_000 + 1000 * CASES },
  async () => {
    const { direct } = stack;
    const seen = { checked: 0, withRows: 0, afterReleases: 0, refused: 0 };
    for (let index = 0; seen.checked < CASES; index++) {
      const schema = `s${index}`;
      const generator = new Generator(seededRandom(`${SEED}:wild:${index}`), schema, true);
      const names = [...generator.tables.map(({ name }) => name), `${schema}.lookup`, `${schema}.place`];
      const shuffled = names.map((name) => {
        const copy = name.replace('.', '_shuffled.');
        return `CREATE TABLE ${copy} (LIKE ${name} INCLUDING ALL); INSERT INTO ${copy} SELECT * FROM ${name} t ORDER BY md5(t::text)`;
      });
      await direct.query(
        [generator.setup(), `CREATE SCHEMA ${schema}_shuffled`, ...shuffled, `ANALYZE ${names.join()}`].join(';'),
      );
      await stack.admin.query(generator.policy());
      const catalog = await loadCatalog(direct);

      for (let count = 0; count < CASES_PER_SCHEMA && seen.checked < CASES; count++) {
        const sql = generator.totals(generator.rows(1 + generator.upTo(3)));
        let program;
        try {
          program = programOf(sql, catalog);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          seen.refused++;
          continue;
        }
        const rejected = (error) => void expect(error.code, `${error.message} in ${sql}`).toMatch(REJECTED);
        const measurement = await withMadeUpReleases(program, generator).catch(rejected);
        if (!measurement) continue;
        const columnsOf = (list: readonly { column: string }[]) => list.map(({ column }) => column).join();
        const other = otherUnit(generator);
        // A row with no key may be labelled by its address, so only what is grouped under each label is compared.
        const image = `encode(record_send(ROW(${columnsOf([...measurement.keys, ...measurement.inputs])})), 'hex')`;
        const units = `SELECT u1::text, md5(string_agg(${image}, '' ORDER BY ${image})) FROM (${measurement.source}) r
          WHERE u1 IS DISTINCT FROM ${other.unit} GROUP BY ${columnsOf(measurement.unit.columns)} ORDER BY 1, 2`;
        const unitsAfter = async (statements: string[], select: string) => {
          const results = await direct.query(['BEGIN', ...statements, select, 'ROLLBACK'].join(';'));
          return (results as unknown as { rows: unknown[] }[]).at(-2)!.rows;
        };

        const expected = await direct.query(units).catch(rejected);
        if (!expected) continue;
        const { oneRowEach, oneGroupEach, columns } = measurement.unit;
        const many = [oneRowEach && '*', oneGroupEach && `DISTINCT ROW(${columnsOf(measurement.keys) || 1})`];
        const tests = many.flatMap((counted) => (counted ? `count(${counted}) > 1` : []));
        const split = `SELECT FROM (${measurement.source}) r GROUP BY ${columnsOf(columns)} HAVING ${tests.join(' OR ')}`;
        if (tests.length > 0) expect((await direct.query(split)).rowCount, sql).toBe(0);
        const reordered = units.replaceAll(`"${schema}".`, `"${schema}_shuffled".`);
        expect(reordered).not.toBe(units);
        expect(await unitsAfter(otherPlan(generator), reordered), sql).toEqual(expected.rows);
        expect(await unitsAfter([...other.statements, ...otherPlan(generator)], units), sql).toEqual(expected.rows);
        seen.checked++;
        seen.afterReleases += Number(program.stages.length > 1);
        seen.withRows += Number(expected.rows.length > 0);
      }
    }
    if (process.env.PACSQL_RANDOM_CASES) console.info(seen);
    expect(seen.withRows).toBeGreaterThan(0.7 * CASES);
    expect(seen.afterReleases).toBeGreaterThan(0);
    expect(seen.refused).toBeLessThan(CASES);
  },
);
