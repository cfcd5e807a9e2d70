import type { Type } from '../../catalog/model.js';
import { nth } from '../plan/build.js';
import { isFloat, isInteger, isNumber, isType } from '../plan/types.js';
import { integerLimit, notUnderflowed, type Value } from '../print/value.js';
import { asWritten, between, reusing, type Rule, rulesFor, type Site, typeAt, where, writtenNumber } from './tools.js';

/** Operands are NULL from this magnitude up, which keeps any product or quotient of two inside float8's range. */
const MAX_OPERAND = 1e100;

const SAFE_INT8 = 2 ** 62;

export function boundedNumeric(value: Value, max = MAX_OPERAND): Value {
  return value.max <= max ? value : { ...value, sql: between(value, 'numeric', -max, max), max, finite: true };
}

/** Postgres also raises an error on underflow. Adding and removing `flush` rounds to zero what is 1e16 times smaller. */
export function boundedFloat(value: Value, max = MAX_OPERAND, flush = 1e-84): Value {
  const isTame = value.max <= max && value.finite && value.scale !== undefined && 10 ** -value.scale > flush;
  if (isTame) return { ...value, sql: `${value.sql}::float8` };
  const sql = `(${between({ ...value, sql: `${value.sql}::float8` }, 'float8', -max, max)} + '${flush}'::float8 - '${flush}'::float8)`;
  return { sql, max, finite: true };
}

export function toFloat4(value: Value): Value {
  const bounded = boundedFloat(value, 3.4e38, 1e-20);
  return { ...bounded, sql: `${bounded.sql}::float4`, max: 1.001 * bounded.max, scale: undefined };
}

export function bounded(value: Value, type: Type): Value {
  return isFloat(type) ? boundedFloat(value) : boundedNumeric(value);
}

/** Casts a number of type `from` to an integer type; one that does not fit becomes NULL. */
export function toInteger(value: Value, from: string, to: Type): Value {
  const limit = integerLimit({ type: to });
  const result = { max: Math.min(Math.ceil(value.max), limit), scale: 0, finite: true };
  // Bounds are themselves floats, so the largest get a wide margin. Rounding to a float can carry a value past its bound.
  if (value.max < Math.min(limit - 1, SAFE_INT8) && value.finite && from !== 'float8')
    return { ...result, sql: `${value.sql}::${to.name}` };
  const exact = BigInt(limit);
  const [low, high] = from.startsWith('int')
    ? [`${-exact - 1n}`, `${exact}`]
    : from === 'float8' && to.name === 'int8'
      ? [-limit, limit]
      : [`${-exact}.5`, `${exact - 1n}.5`];
  return { ...result, sql: `${between({ ...value, sql: `${value.sql}::${from}` }, from, low, high)}::${to.name}` };
}

export function integerBetween(value: Value, low: number, high: number): Value {
  return { ...value, sql: between(value, 'int4', low - 1, high + 1), max: Math.max(-low, high) };
}

const sumOfScales = (a: Value, b: Value): number | undefined =>
  a.scale === undefined || b.scale === undefined ? undefined : a.scale + b.scale;

/** What is known of the result of an operator on exact numbers. */
function resultOf(symbol: string, a: Value, b: Value, whole: boolean): Omit<Value, 'sql'> {
  const finite = a.finite && b.finite;
  const larger = a.scale === undefined || b.scale === undefined ? undefined : Math.max(a.scale, b.scale);
  switch (symbol) {
    case '*':
      return { max: notUnderflowed(a.max * b.max), scale: sumOfScales(a, b), finite };
    case '/':
      return {
        max: b.scale === undefined ? Infinity : a.max * 10 ** b.scale + 1,
        scale: whole ? 0 : undefined,
        finite,
      };
    case '%':
      return { max: a.max, scale: larger, finite };
    default:
      return { max: a.max + b.max, scale: larger, finite };
  }
}

const nonZero = (value: Value): Value => ({ ...value, sql: `NULLIF(${value.sql}, 0::int2)` });

function arithmetic(site: Site): Value | undefined {
  const { type } = site.call;
  if (!site.call.args.every((arg) => isNumber(arg.type))) return undefined;
  const symbol = { mod: '%', div: '/' }[site.name] ?? site.name;
  const operands = site.args.map((arg, index) => bounded(arg, isFloat(type) ? type : typeAt(site, index)));
  if (symbol === '/' || symbol === '%') operands[1] = nonZero(nth(operands, 1));
  const [a, b] = operands as [Value, Value?];
  if (isFloat(type)) {
    const result = { sql: site.spell(operands).sql, max: Infinity, finite: true };
    return isType(type, 'float4') ? toFloat4(result) : result;
  }
  const result = b ? resultOf(symbol, a, b, isInteger(type)) : a;
  // Only the lowest integer divided by -1 overflows.
  const cannotOverflow = symbol === '%' || (symbol === '/' && (writtenNumber(site.call.args[1]) ?? 0) > 0);
  if (!isInteger(type) || result.max < Math.min(integerLimit({ type }), SAFE_INT8) || cannotOverflow) {
    return { ...result, sql: site.spell(operands).sql };
  }
  const wider = result.max < SAFE_INT8 ? 'int8' : 'numeric';
  const widened = operands.map(({ sql }) => `${sql}::${wider}`);
  const sql = symbol === '/' && wider === 'numeric' ? `div(${widened.join(', ')})` : site.spell(widened).sql;
  return toInteger({ ...result, sql }, wider, type);
}

const numeric =
  (rule: (site: Site, args: Value[]) => Value | undefined): Rule =>
  (site) =>
    site.call.args.every((arg) => isNumber(arg.type))
      ? rule(
          site,
          site.args.map((arg, index) => bounded(arg, typeAt(site, index))),
        )
      : undefined;

const inRange = (site: Site, position: number, low: number, high: number): string =>
  between(nth(site.args, position), typeAt(site, position).name, low, high);

const rounding = numeric((site, [value, places]) => {
  if (!value) return undefined;
  const written = places ? writtenNumber(site.call.args[1]) : 0;
  const scale = written === undefined ? undefined : Math.max(0, written);
  const { sql } = site.spell(places ? [value, integerBetween(places, -100, 100)] : [value]);
  return { sql, max: 2 * value.max + 1, scale, finite: value.finite };
});

const power = numeric((site, args) => ({
  max: Infinity,
  finite: false,
  sql: reusing(args, (base, exponent) => {
    const size = `abs(${exponent} * ln(GREATEST(abs(${base}), '1e-100')))`;
    const isDefined = `${base} > 0 OR (${base} < 0 AND ${exponent} = trunc(${exponent}))`;
    const isSafe = `CASE WHEN ${base} = 0 THEN ${exponent} >= 0 ELSE (${isDefined}) AND abs(${base}) > '1e-100' AND ${size} < 230 END`;
    return `CASE WHEN abs(${exponent}) < 1000000 AND ${isSafe} THEN ${site.spell([base, exponent]).sql} END`;
  }),
}));

export const NUMBER_RULES: Record<string, Rule> = {
  ...rulesFor('+ - * / % @ mod div abs', arithmetic),
  ...rulesFor('round trunc floor ceil ceiling', rounding),
  ...rulesFor(
    'sign cbrt sin cos tan atan atan2 degrees radians',
    numeric((site, args) => site.spell(args)),
  ),
  ...rulesFor('& | # ~', (site) => (site.call.args.every((arg) => isInteger(arg.type)) ? asWritten(site) : undefined)),
  ...rulesFor('^ power pow', power),
  ...rulesFor(
    'sqrt |/',
    numeric((site, args) => site.spell([where(nth(args, 0), (x) => `${x} >= 0`)])),
  ),
  ...rulesFor(
    'asin acos',
    numeric((site, args) => site.spell([where(nth(args, 0), (x) => `abs(${x}) <= 1`)])),
  ),
  ...rulesFor(
    'ln log log10',
    numeric((site, args) => {
      const positive = args.map((_, position) => inRange(site, position, 1 / MAX_OPERAND, MAX_OPERAND));
      // A base too near 1 gives a result of absurd size.
      const base = where({ ...nth(args, 0), sql: nth(positive, 0) }, (b) => `abs(${b} - 1) > 1e-20`);
      return site.spell(args.length === 2 ? [base, nth(positive, 1)] : positive);
    }),
  ),
  exp: numeric((site) => site.spell([inRange(site, 0, -700, 700)])),
  width_bucket: (site) => {
    if (site.args.length === 4) return evenBuckets(site);
    site.requireConstant(1);
    return isNumber(typeAt(site, 0)) ? asWritten(site) : undefined;
  },
};

const evenBuckets = numeric((site, args) => {
  const ends = args
    .slice(0, 3)
    .map((arg, position) => (arg.finite ? arg : { ...arg, sql: inRange(site, position, -MAX_OPERAND, MAX_OPERAND) }));
  const count = integerBetween(nth(args, 3), 1, 1_000_000);
  const sql = reusing([...ends, count], (x, low, high, n) => site.spell([x, low, `NULLIF(${high}, ${low})`, n]).sql);
  return { sql, max: count.max + 1, scale: 0, finite: true };
});
