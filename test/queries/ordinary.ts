import { ORDINARY_BYTES } from '../../src/rewriter/work/sizes.js';
import { type Chance, formShape, literals, type Shape, tableSql, TYPES, valuesOf, WORDS } from './expressions.js';
import { LONGEST_TIME, VALUES } from './extremes.js';

/** Rows of the size that the cost of a query is worked out for, and expressions that try to make more of them. */

export const ORDINARY_ROWS = 24;

const filled = (...pieces: string[]) => pieces.map((piece) => piece.repeat(ORDINARY_BYTES / Buffer.byteLength(piece)));

const STORED: Record<string, string[]> = {
  text: [...filled('"', 'a', ' ', ',', '9', 'é', 'a,'), '9e99', '{1e99,1e-99,9e99}', '2024-02-29', '12', ''],
  numeric: ['2.5', '0', '-1', '99999999999999999999', '0.000000000000000001', '1.000000000000000001', '699', 'NaN'],
  json: ['{"12":[1,2],"3":"x"}', `[${'1,'.repeat(30)}1]`, '"s"', '{}'],
  jsonb: ['{"12":[1,2],"3":"x"}', `[${'1,'.repeat(20)}1]`, '1e-60', '1', '{}'],
  _text: ['{12,3}', '{NULL}', '{1e99,1e-99}', `{${'a,'.repeat(30)}a}`],
  _int4: ['{1,2}', `{${'1,'.repeat(30)}1}`],
  _numeric: ['{1,2.50}', '{1e50}'],
  _jsonb: ['{1}'],
  numrange: ['[1,2)', 'empty'],
  tstzrange: ['[2024-01-01,infinity]'],
  bytea: ['\\x00ff'],
  varbit: ['101'],
};

const storedValues = (type: string) =>
  literals(
    ...(STORED[/^(bpchar|citext)$/.test(type) ? 'text' : type] ?? VALUES[type]!).filter(
      (value) => value !== LONGEST_TIME,
    ),
  );

export const ORDINARY_TABLE = `CREATE EXTENSION citext;
  ${tableSql('ordinary', ORDINARY_ROWS, ['id', 'hashint4(id) & 1023'], storedValues)}`;

/** Constants that grow in some function, or that JavaScript could misread. */
const GROWING: Record<string, string[]> = {
  text: [
    ...['"', '\\', 'ΐ', 'İ', '𝄞', ',', ' ', '1'].flatMap((piece) =>
      [25, 900].map((times) => `repeat('${piece}', ${times})`),
    ),
    `repeat('𝄞', 25)::varchar(25)`,
    `'{' || repeat('9e99,', 50) || '1}'`,
    ...literals('\\&\\&\\&', '((((.*))))', '(.)(.)?(x)?', '9e99', '1e-99', 'MonthDayJ', 'RM', 'SSSSSUS'),
  ],
  int4: literals('1_000', '0x3e8', '1000', ' 100 ', '100', '-100'),
  numeric: [...literals('1e-50', '1e-300', '1e50', '-699.9', '0.999', '229'), '1 + 1e-200', `'-0.999'::numeric(3, 3)`],
  json: literals('1e-999', '[1e999,1E+999,-1e-999]', '{"a":1e999}'),
  jsonb: literals('1e-999', '["\\u0001\\"", 1e300]'),
  bytea: [`repeat('a', 500)`],
  _text: [`ARRAY['""""', 'a b', NULL, '', 'null']`, `array_fill('1e99'::text, ARRAY[50])`],
  _int4: [`ARRAY[NULL, 1]`, 'array_fill(1, ARRAY[1000])'],
};

/** Each can be applied to its own result. */
const ROUND_TRIPS: Shape[] = [
  ...[
    'ARRAY[?]::text',
    '(ARRAY[?, NULL])[1]',
    'string_to_array(?, NULL)::text',
    `string_to_array(?, ',', '')::text`,
    `regexp_match(?, '((((.*))))')::text`,
    `regexp_split_to_array(?, '')::text`,
    '(? || date_0)',
    'concat(?, interval_0, bytea_0)',
    '?::numeric[]::text',
    '?::char(300)::varchar',
  ].map((sql) => ({ takes: ['text'], gives: 'text', write: ([x]: string[]) => sql.replace('?', () => x!) })),
  { takes: ['json'], gives: 'numeric', write: ([x]) => `${x}::jsonb::numeric` },
];

/** An expression as a tree, so that a search can change one part of it. */
export interface Term {
  readonly shape: Shape;
  readonly args: readonly Term[];
}

export const sqlOf = ({ shape, args }: Term): string => shape.write(args.map(sqlOf));

export const leaf = (gives: string, sql: string): Term => ({ shape: { takes: [], gives, write: () => sql }, args: [] });

/** The SQL of a constant, as a value that each row works on. */
export const fromRow = (constant: string) => `CASE WHEN id >= 0 THEN ${constant} END`;

export function termMaker(calls: readonly Shape[][], dice: Chance) {
  const { pick, chance, under } = dice;
  const constant = (type: string) => {
    const choices = type === 'text' && chance(40) ? WORDS : (chance(60) && GROWING[type]) || valuesOf(type);
    return `(${pick(choices)})::${type}`;
  };
  const shapeWhere = (fits: (shape: Shape) => boolean): Shape | undefined => {
    for (let tries = 0; tries < 200; tries++) {
      const shape = chance(10) ? pick(ROUND_TRIPS) : chance(25) ? formShape(dice) : pick(pick(calls));
      if (fits(shape)) return shape;
    }
    return undefined;
  };
  const argument = (type: string, mustVary: boolean): Term => {
    if (!mustVary && chance(60)) return leaf(type, constant(type));
    return leaf(type, chance(50) ? `${type}_${under(2)}` : fromRow(constant(type)));
  };
  /** Puts `inner` in one place of a shape, and new leaves in the others. */
  const around = (shape: Shape, inner?: Term): Term => {
    const places = [...shape.takes.keys()].filter((place) => !inner || shape.takes[place] === inner.shape.gives);
    const at = pick(places);
    return {
      shape,
      args: shape.takes.map((type, place) => (place === at ? (inner ?? argument(type, true)) : argument(type, false))),
    };
  };
  /** One more operation on top, or the same one many times. */
  const grow = (inner: Term): Term => {
    const { gives } = inner.shape;
    const isChain = chance(35);
    const shape =
      TYPES.includes(gives) && shapeWhere((each) => each.takes.includes(gives) && (!isChain || each.gives === gives));
    if (!shape) return inner;
    const first = around(shape, inner);
    let term = first;
    // A subquery's shape writes its arguments several times.
    for (let more = isChain && !sqlOf(first).startsWith('(SELECT') ? under(10) : 0; more > 0; more--) {
      const below = term;
      term = { shape, args: first.args.map((arg) => (arg === inner ? below : arg)) };
    }
    return term;
  };
  return { argument, grow, fresh: () => around(shapeWhere(() => true)!) };
}
