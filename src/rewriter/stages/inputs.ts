import type { Type } from '../../catalog/model.js';
import type { Input } from '../../measure/model.js';
import { justified, secondsOf } from '../guard/spelling.js';
import { boundedFloat, boundedNumeric } from '../guard/numbers.js';
import { boundedTime } from '../guard/times.js';

import { plain } from '../plan/build.js';

import { isFloat, isInteger, isType } from '../plan/types.js';
import { integerLimit, typedValue, type Value } from '../print/value.js';

/** The mechanisms work on plain numbers. */

const MAX_INPUT = 1e60;
const MAX_SCALE = 40;
/** Moments are measured from the start of 2000, which is this many seconds after the Unix epoch. */
const EPOCH_SECONDS = 946_684_800;

export type NumberInput = Omit<Extract<Input, { kind: 'number' }>, 'column' | 'nullable'> & { readonly sql: string };

/** Dates become days, and other times seconds. Undefined for a type with no magnitude. */
export function asNumber(value: Value, type: Type): NumberInput | undefined {
  const float = (sql: string): NumberInput => ({ kind: 'number', type: 'float8', sql, maybeNaN: false });
  const exact = (kind: NumberInput['type'], { sql, max, scale, finite }: Value): NumberInput => {
    const precision = scale === undefined ? undefined : Math.max(1, Math.ceil(Math.log10(max + 1e-300) + scale - 1e-9));
    return { kind: 'number', type: kind, sql, maybeNaN: !finite, scale, precision };
  };
  if (isType(type, 'int2', 'int4')) return exact('int4', { ...value, sql: `${value.sql}::int4` });
  if (isType(type, 'int8')) return exact('int8', value);
  if (isType(type, 'money'))
    return exact('numeric', { sql: `${value.sql}::numeric`, max: 1e19, scale: 4, finite: true });
  if (isType(type, 'numeric')) {
    const bounded = boundedNumeric(value, MAX_INPUT);
    if ((bounded.scale ?? Infinity) <= MAX_SCALE) return exact('numeric', bounded);
    return exact('numeric', { ...bounded, sql: `round(${bounded.sql}, ${MAX_SCALE})`, scale: undefined });
  }
  if (isFloat(type)) return float(boundedFloat(value, MAX_INPUT, 1e-43).sql);
  const { sql } = boundedTime(value, type);
  if (isType(type, 'date'))
    return exact('int4', { sql: `(${sql} - date '2000-01-01')`, max: 1e7, scale: 0, finite: true });
  if (isType(type, 'timestamp', 'timestamptz')) return float(`(date_part('epoch', ${sql}) - ${EPOCH_SECONDS})`);
  if (isType(type, 'time')) return float(`date_part('epoch', ${sql})`);
  return isType(type, 'interval') ? float(secondsOf({ ...value, sql })) : undefined;
}

/** Money counts a currency's smallest unit in an int8, and `lc_monetary` says how small that is. */
const MOST_MONEY = '(SELECT 9e18::float8 / 10::float8 ^ scale(1::money::numeric))';

/** The way back: a released float8 as a value of the aggregate's own type, kept inside that type's range. */
export function fromNumber(cell: string, type: Type, { scale, inMonths }: Pick<Value, 'scale' | 'inMonths'>): Value {
  const within = (low: number | string, high: number | string): string =>
    `CASE WHEN ${cell} < ${low} THEN ${low} WHEN ${cell} > ${high} THEN ${high} ELSE ${cell} END`;
  const seconds = (low: number, high: number): string => `${within(low, high)} * interval '1 second'`;
  const typed = (sql: string): Value => ({
    ...typedValue(`(${sql})::pg_catalog.${type.name}`, plain(type)),
    finite: true,
  });
  if (isInteger(type)) {
    const limit = Math.min(integerLimit({ type }) - 1, 9.2e18);
    return typed(within(-limit - 1, limit));
  }
  switch (type.name) {
    case 'numeric':
      return scale === undefined ? typed(cell) : { ...typed(`round(${cell}::numeric, ${scale})`), scale };
    case 'float4':
      return typed(`${within(-3e38, 3e38)} + 1e-20 - 1e-20`);
    case 'money':
      return typed(`(${within(`-${MOST_MONEY}`, MOST_MONEY)})::numeric`);
    case 'date':
      return typed(`date '2000-01-01' + (${within(-2e6, 1e8)})::int4`);
    case 'timestamp':
    case 'timestamptz':
      return typed(`${type.name} '2000-01-01 00:00+00' + ${seconds(-2e11, 9e12)}`);
    case 'time':
      return typed(`time '00:00' + ${seconds(0, 86_399.999999)}`);
    case 'interval':
      return { ...typed(justified(seconds(-9e12, 9e12), { inMonths })), inMonths };
    default:
      return typed(cell);
  }
}
