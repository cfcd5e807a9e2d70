import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.js';
import type { Catalog, Relation } from '../../src/catalog/model.js';
import { MAX_ROW_COST } from '../../src/engine/row-cost.js';
import { below, seededRandom } from '../../src/mechanisms/random.js';
import { GUARDED_NAMES } from '../../src/rewriter/guard/operations.js';
import { quoteLiteral } from '../../src/sql/quote.js';
import { Refusal } from '../../src/sql/refusal.js';
import { type Stack, startStack } from '../support/stack.js';
import { programOf, withConstants } from './compiled.js';
import { LONGEST_TIME, VALUES } from './extremes.js';

/**
 * Builds expressions from every allowed function, operator, cast and form, each on top of earlier ones, and runs
 * them over hostile rows. A case is an expression that the proxy would run. None may fail unless it fails on no rows.
 */

const CASES = Number(process.env.PACSQL_FUZZ_CASES ?? 400);
const random = seededRandom(process.env.PACSQL_RANDOM_SEED ?? 'pacsql');
const pick = <T>(items: readonly T[]): T => items[below(items.length, random)]!;
const chance = (percent: number) => below(100, random) < percent;

const BATCH = 25;
const ROWS = 40;
const MAX_LENGTH = 400;
const TIMED_OUT = '57014';

const nested = (depth: number) => `repeat('[', ${depth}) || repeat(']', ${depth})`;
const documents = [nested(9990), nested(101), nested(100), `repeat('{"a":', 3000) || '1' || repeat('}', 3000)`];
const literals = (...texts: string[]) => texts.map(quoteLiteral);

/** SQL for more values: those at the size limits, and those of types that nest. */
const LARGE: Record<string, string[]> = {
  text: [
    ...[100, 101, 10_000, 10_001].map((length) => `repeat('a', ${length})`),
    `repeat('%a', 5000)`,
    `repeat('ß', 5000)`,
    `repeat('9', 100) || 'e99'`,
    ...literals('{1,2}', '[1', '{"a": 1}', '2024-02-29 25:00', '1,234.5', '29.02.2024 24:00:00', '-'),
    ...literals(
      '{ 1 , NULL }',
      '{2147483648}',
      '{1e99,.5}',
      '29 Feb 23 12:60 am',
      'May 31, 1999',
      '$1,234.5',
      '00-jan-00',
    ),
  ],
  jsonb: [...documents, ...literals('[1e131071, 1e-16383]', '{"a": {"a": [0e-16383]}}')],
  json: [...documents, nested(3999), ...literals('[1e999999]', '{"a": "\\u4e2d"}')],
  _text: [`array_fill('a'::text, ARRAY[1001])`, ...literals('{a,0,a}', '{1,x," 2 ",99999999999}', '{{{{{{a}}}}}}')],
  _int4: literals('{1,2}', '{}', '{NULL,2147483647}', '{{1},{2}}', '[-2147483648:-2147483647]={1,2}'),
  _numeric: literals('{1,2.50}', '{NaN,NULL}', '{9e131071,1e-16383}', '{{1},{2}}'),
  _jsonb: [`ARRAY[${nested(9990)}]`, ...literals('{1e131071}', '{}')],
  numrange: literals('[1,2)', 'empty', '(,)', '[1e-16383,9e131071]', '[1,NaN]'),
  tstzrange: literals('[2024-01-01,infinity]', 'empty', '[4713-11-25 BC,294276-12-30]'),
  citext: [`repeat('İ', 5000)`, ...literals('a', 'A\\', '%', '')],
  bytea: literals('\\x00ff', ''),
  varbit: literals('101', ''),
};

/** Each is in one row, which only some batches read. */
const HUGE: Record<string, string[]> = {
  text: [`repeat('ab', 524288)`, `repeat('ab', 524289)`],
  jsonb: [`'[' || repeat('1e131071,', 9000) || '1]'`, `'{"a": [' || repeat('"ab",', 20000) || '1]}'`],
  json: [`'[' || repeat('{},', 300000) || '1]'`, nested(14_000)],
  _numeric: [`array_fill(1e131071, ARRAY[9000])`, `array_fill(1, ARRAY[200000])`],
  _text: [`array_fill('ab'::text, ARRAY[100000])`, `ARRAY[repeat('"', 2000000)]`],
};

/** Units, zones, formats, patterns, flags and paths. */
const WORDS = literals(
  ...[
    'day',
    'epoch',
    'week',
    'millennium',
    'julian',
    'timezone',
    'microseconds',
    'Asia/Tokyo',
    'UTC+15',
    'a',
    'g',
    'i',
  ],
  ...[
    'YYYY-MM-DD',
    'DD.MM.YYYY HH24:MI:SS',
    'YYYYMMDD',
    'DD Mon YY HH12:MI AM',
    'Month DD, YYYY',
    'DD-MON-YY',
    'L9,999.9',
    'S9,999.99',
    'J TMDay IYYY RM',
    '999G999D99',
    '9.9EEEE',
    'FM0S',
    '%s-%s',
  ],
  ...['(\\d+)', '^(a*)*$', '', '(a|ab)(c|bcd)?', '\\1\\&', '%a_', ','],
);

const valuesOf = (type: string) => [
  ...literals(...(VALUES[type] ?? []).filter((value) => value !== LONGEST_TIME)),
  ...(LARGE[type] ?? []),
];
const TYPES = [...new Set([...Object.keys(VALUES), ...Object.keys(LARGE)])];
const MODIFIED = ['numeric(4, 1)', 'numeric(1000, 500)', 'varchar(2)', 'char(10000)', 'timestamp(0)', 'interval day'];

function tableSql(name: string, rows: number, indexes: readonly string[]) {
  const columns = TYPES.flatMap((type) => {
    const values = valuesOf(type).map((value) => `(${value})::${type}`);
    const choice = (index: string) =>
      `CASE (${index}) % ${values.length + 1} ${values.map((value, n) => `WHEN ${n} THEN ${value}`).join(' ')} END`;
    return indexes.map((index, n) => `${choice(index)} AS ${type}_${n}`);
  });
  return `CREATE TABLE ${name} AS SELECT id, ${columns.join()} FROM generate_series(0, ${rows - 1}) id;
    ALTER TABLE ${name} ADD PRIMARY KEY (id)`;
}

let stack: Stack;
let catalog: Catalog;
beforeAll(async () => {
  const huge = Object.entries(HUGE).flatMap(([type, values]) =>
    values.map((value, n) => `UPDATE hostile SET ${type}_0 = (${value})::${type} WHERE id = ${ROWS + n}`),
  );
  const setup = [
    'CREATE EXTENSION citext',
    tableSql('hostile', ROWS + 2, ['id', 'hashint4(id) & 1023', 'hashint4(-id) & 1023']),
    tableSql('open', ROWS, ['hashint4(id + 99) & 1023', 'id % 4']).replaceAll(/ AS (\w+_\d)/g, ' AS open$1'),
    ...huge,
  ].join(';');
  stack = await startStack({ setup, policy: 'ALTER TABLE hostile ADD PRIVACY_KEY (id); ALTER TABLE hostile SET PU' });
  catalog = await loadCatalog(stack.direct);
  await stack.direct.query(`SET jit = off; SET statement_timeout = '30s'; SET search_path = pg_catalog`);
}, 120_000);
afterAll(() => stack.close());

interface Shape {
  readonly takes: readonly string[];
  readonly gives: string;
  write(args: string[]): string;
}

/** For each allowed name, its forms on the types that the tables have. */
function callShapes(): Shape[][] {
  const instances = [
    ['text', '_text', 'numrange'],
    ['int4', '_int4', 'numrange'],
    ['numeric', '_numeric', 'numrange'],
    ['jsonb', '_jsonb', 'tstzrange'],
  ] as const;
  const shapes = (oids: readonly number[], result: number, write: Shape['write']) =>
    instances.flatMap(([element, array, range]): Shape[] => {
      const [gives, ...takes] = [result, ...oids].map((oid) => {
        const { name } = catalog.types.get(oid)!;
        return !name.startsWith('any')
          ? name
          : /nonarray/.test(name)
            ? element
            : /array/.test(name)
              ? array
              : /range/.test(name)
                ? range
                : element;
      });
      return takes.length > 0 && takes.every((type) => TYPES.includes(type)) ? [{ takes, gives: gives!, write }] : [];
    });
  return GUARDED_NAMES.map((name) => [
    ...(catalog.operatorsByName.get(name) ?? []).flatMap(({ argumentTypes, returnType }) =>
      shapes(argumentTypes, returnType, (args) => `(${args.toSpliced(-1, 0, name).join(' ')})`),
    ),
    ...(catalog.functionsByName.get(name) ?? []).flatMap(({ argumentTypes, variadic, returnType, returnsSet }) => {
      const call = (args: string[]) => `pg_catalog.${name}(${args.join()})`;
      const oids = variadic ? [...argumentTypes.slice(0, -1), variadic, variadic] : argumentTypes;
      const counted = (args: string[]) => `(SELECT count(*) FROM ${call(args)})`;
      return returnsSet ? shapes(oids, 20, counted) : shapes(oids, returnType, call);
    }),
  ]).filter((list) => list.length > 0);
}

function formShape(): Shape {
  const [type, other] = [pick(TYPES), pick(TYPES)];
  const array = pick(['_text', '_int4', '_numeric', '_jsonb']);
  const cast = (to: string, gives: string, from = type): Shape => ({
    takes: [from],
    gives,
    write: ([x]) => `${x}::${to}`,
  });
  const within = (call: string): Shape => ({
    takes: [type, type],
    gives: call === 'count(DISTINCT v)' ? 'int8' : type,
    write: ([x, y]) => `(SELECT ${call} FROM (VALUES (${x}), (${y}), (${x})) pair(v) LIMIT 1)`,
  });
  return pick<Shape>([
    cast(other, other),
    cast(other, other, 'text'),
    cast('text', 'text'),
    cast(pick(['_int2', '_int4', '_int8', '_numeric', '_float8', '_uuid']), 'none', pick(['_text', 'text'])),
    cast(pick(['_int8', '_numeric', '_float8', '_text']), 'none', '_int4'),
    cast('jsonb', 'jsonb', 'json'),
    cast(pick(MODIFIED), 'none'),
    { takes: ['bool', type, type], gives: type, write: ([test, x, y]) => `CASE WHEN ${test} THEN ${x} ELSE ${y} END` },
    {
      takes: [type, type],
      gives: type,
      write: (args) => `${pick(['COALESCE', 'GREATEST', 'NULLIF'])}(${args.join()})`,
    },
    { takes: [type, type], gives: `_${type}`, write: (args) => `ARRAY[${args.join()}]` },
    { takes: [array, 'int4'], gives: array.slice(1), write: ([list, at]) => `(${list})[${at}]` },
    { takes: [array, 'int4', 'int4'], gives: array, write: ([list, from, to]) => `(${list})[${from}:${to}]` },
    {
      takes: [array.slice(1), array],
      gives: 'bool',
      write: ([x, list]) => `(${x} ${pick(['=', '<', '~~', '~'])} ANY (${list}))`,
    },
    within(
      pick([
        'min(v)',
        'sum(v)',
        'avg(v)',
        'stddev(v)',
        'bit_or(v)',
        'count(DISTINCT v)',
        'mode() WITHIN GROUP (ORDER BY v)',
      ]),
    ),
    { ...within('array_agg(v)'), gives: `_${type}` },
    within(pick([`string_agg(v, ',')`, `string_agg(DISTINCT v, '')`])),
    within(pick(['v', 'lag(v) OVER ()', 'first_value(v) OVER (ORDER BY v)', 'max(v) OVER (ROWS 1 PRECEDING)'])),
  ]);
}

const answers = new Map<string, Promise<string | null | undefined>>();
/** Undefined if it fails. */
function answerTo(sql: string) {
  const ask = () =>
    stack.direct.query(`SELECT (${sql})::text AS answer`).then(
      ({ rows }) => rows[0].answer,
      () => undefined,
    );
  if (!answers.has(sql)) answers.set(sql, ask());
  return answers.get(sql)!;
}

const allColumns = new Map<Relation, Relation['columns']>();
/** Compiling takes time for each of a table's columns, and these have a hundred. */
function showOnlyColumnsOf(expr: string) {
  for (const table of ['hostile', 'open'].map((name) => catalog.relationsByName.get(name)![0]!)) {
    if (!allColumns.has(table)) allColumns.set(table, table.columns);
    Object.assign(table, {
      columns: allColumns.get(table)!.filter(({ name }) => name === 'id' || expr.includes(name)),
    });
  }
}

/** The SQL that the proxy would run on private rows, if it passes every check that comes before them. */
async function admitted(expr: string): Promise<string | undefined> {
  const join = expr.includes('open') ? 'LEFT JOIN open ON open.id = hostile.id' : '';
  showOnlyColumnsOf(expr);
  let program;
  try {
    program = programOf(`SELECT count(${expr}) FROM hostile ${join}`, catalog);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
  const { constants } = program;
  for (const { sql: check, maxBytes, otherwise } of constants) {
    const sql = check.replace(/evaluated\.c(\d+)/g, (_, position) => `(${constants[Number(position)]!.sql})`);
    const answer = await answerTo(maxBytes ? `octet_length(record_send(ROW(${sql}))) - 12 <= ${maxBytes}` : sql);
    if (answer === undefined || (answer === 'false' && (otherwise ?? maxBytes))) return undefined;
  }
  const stage = program.stages[0]!;
  const sizes = [];
  for (const question of stage.work.questions)
    sizes.push((await answerTo(withConstants(question, stage, program))) ?? '');
  const { perRow, once } = stage.work.cost(sizes);
  const isCheap = perRow <= MAX_ROW_COST && once <= 50 * MAX_ROW_COST;
  return isCheap && stage.measurement.inputs.length > 0
    ? withConstants(stage.measurement.source, stage, program)
    : undefined;
}

function failureOf(sources: readonly string[], rows: number) {
  const counts = sources.map((source) => `(SELECT count(x1) FROM (${source}) s WHERE u1 < ${rows})`);
  return stack.direct.query(`SELECT ${counts.join()}`).then(
    () => undefined,
    (error) => error as { code: string; message: string },
  );
}

test(`none of ${CASES} random expressions fails because of a row`, { timeout: 120_000 + 200 * CASES }, async () => {
  const calls = callShapes();
  const made = new Map<string, string[]>();
  const argument = (type: string, mustVary: boolean): string => {
    const earlier = made.get(type);
    if (earlier && chance(45)) return pick(earlier);
    if (mustVary || chance(45)) return chance(75) ? `${type}_${below(3, random)}` : `open${type}_${below(2, random)}`;
    return `(${pick(type === 'text' && chance(65) ? WORDS : valuesOf(type))})::${type}`;
  };

  const seen = { run: 0, refused: 0, slow: 0, failsOnNoRows: 0 };
  const failures: string[] = [];
  while (seen.run < CASES) {
    const batch = new Map<string, string>();
    while (batch.size < BATCH) {
      const { takes, gives, write } = chance(30) ? formShape() : pick(pick(calls));
      const varying = below(takes.length, random);
      const expr = write(takes.map((type, position) => argument(type, position === varying)));
      const source = await admitted(expr);
      seen.refused += Number(!source);
      if (!source) continue;
      batch.set(expr, source);
      if (expr.length <= MAX_LENGTH && TYPES.includes(gives))
        made.set(gives, [...(made.get(gives) ?? []).slice(-200), `${expr}::${gives}`]);
    }
    const rows = chance(5) ? ROWS + 2 : ROWS;
    for (const [expr, source] of (await failureOf([...batch.values()], rows)) ? batch : []) {
      const failure = await failureOf([source], rows);
      if (failure?.code === TIMED_OUT) seen.slow++;
      else if (failure && (await failureOf([source], 0))) seen.failsOnNoRows++;
      else if (failure) failures.push(`${failure.message}: ${expr}`);
    }
    seen.run += BATCH;
  }
  if (process.env.PACSQL_FUZZ_CASES) console.info(seen, failures.toSorted((a, b) => a.length - b.length).slice(0, 40));
  expect(failures.length, failures[0]).toBe(0);
  expect(seen.failsOnNoRows).toBeLessThan(0.02 * CASES);
});
