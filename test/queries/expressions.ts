import type { Catalog } from '../../src/catalog/model.js';
import { below, seededRandom } from '../../src/mechanisms/random.js';
import { GUARDED_NAMES } from '../../src/rewriter/guard/operations.js';
import { quoteLiteral } from '../../src/sql/quote.js';
import { LONGEST_TIME, VALUES } from './extremes.js';

/** What random expressions are made from: every allowed function, operator, cast and form, and values for them. */

export type Chance = ReturnType<typeof chanceFrom>;

export function chanceFrom(seed: string) {
  const random = seededRandom(seed);
  return {
    under: (bound: number) => below(bound, random),
    pick: <T>(items: readonly T[]): T => items[below(items.length, random)]!,
    chance: (percent: number) => below(100, random) < percent,
  };
}

export const nested = (depth: number) => `repeat('[', ${depth}) || repeat(']', ${depth})`;
const documents = [nested(9990), nested(101), nested(100), `repeat('{"a":', 3000) || '1' || repeat('}', 3000)`];
export const literals = (...texts: string[]) => texts.map(quoteLiteral);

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

/** Units, zones, formats, patterns, flags and paths. */
export const WORDS = literals(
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

export const valuesOf = (type: string) => [
  ...literals(...(VALUES[type] ?? []).filter((value) => value !== LONGEST_TIME)),
  ...(LARGE[type] ?? []),
];
export const TYPES = [...new Set([...Object.keys(VALUES), ...Object.keys(LARGE)])];
const MODIFIED = ['numeric(4, 1)', 'numeric(1000, 500)', 'varchar(2)', 'char(10000)', 'timestamp(0)', 'interval day'];

export function tableSql(name: string, rows: number, indexes: readonly string[], choices = valuesOf) {
  const columns = TYPES.flatMap((type) => {
    const values = choices(type).map((value) => `(${value})::${type}`);
    const choice = (index: string) =>
      `CASE (${index}) % ${values.length + 1} ${values.map((value, n) => `WHEN ${n} THEN ${value}`).join(' ')} END`;
    return indexes.map((index, n) => `${choice(index)} AS ${type}_${n}`);
  });
  return `CREATE TABLE ${name} AS SELECT id, ${columns.join()} FROM generate_series(0, ${rows - 1}) id;
    ALTER TABLE ${name} ADD PRIMARY KEY (id)`;
}

export interface Shape {
  readonly takes: readonly string[];
  readonly gives: string;
  write(args: string[]): string;
}

/** For each allowed name, its forms on the types that the tables have. */
export function callShapes(catalog: Catalog): Shape[][] {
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

export function formShape({ pick }: Chance): Shape {
  const [type, other] = [pick(TYPES), pick(TYPES)];
  const array = pick(['_text', '_int4', '_numeric', '_jsonb']);
  const moment = pick(['timestamp', 'timestamptz', 'interval', 'time']);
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
    // A cast that only drops a modifier has no guard.
    {
      takes: ['bool'],
      gives: moment,
      write: ([test]) =>
        `(CASE WHEN ${test} THEN ${pick(valuesOf(moment))}::${moment}(6) ELSE NULL::${moment}(6) END)::${moment}`,
    },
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
