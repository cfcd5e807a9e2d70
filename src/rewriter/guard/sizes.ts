import type { Type } from '../../catalog/model.js';
import { sum } from '../../mechanisms/sums.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { nth } from '../plan/build.js';
import type { ExprOf } from '../plan/nodes.js';
import { isCitext, isText, isType } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { MAX_DEPTH, MAX_PRINTED_JSON, MAX_TEXT, MAX_VALUE } from './limits.js';
import { where } from './tools.js';

/** Postgres fails on a value or a row of a gigabyte, and on recursion past its stack. */

/** No compression that Postgres has shrinks a value more than this. */
const MAX_COMPRESSION = 256;

/** Types whose values have any length, and whose `max` is therefore in bytes. */
export const isMeasuredInBytes = (type: Type): boolean =>
  isText(type) || isCitext(type) || type.element !== 0 || isType(type, 'json', 'jsonb', 'bytea', 'bit', 'varbit');

export function short(value: Value, max = MAX_TEXT): Value {
  return value.max <= max ? value : { ...where(value, (text) => `octet_length(${text}) <= ${max}`), max };
}

/** NULL in place of a huge value. What a function has made from a smaller one may be a few times larger. */
export function sized(value: Value, type: Type): Value {
  if (value.max <= 4 * MAX_VALUE || !isMeasuredInBytes(type)) return value;
  const bounded = (condition: (name: string) => string): Value => ({ ...where(value, condition), max: MAX_VALUE });
  if (isType(type, 'json')) return bounded((json) => `octet_length(${json}::text) <= ${MAX_VALUE}`);
  if (type.element === 0 && !isType(type, 'jsonb')) return short(value, MAX_VALUE);
  // The stored size depends on compression, so it can only spare the work of finding the real one.
  return bounded((each) => {
    const expanded = type.element === 0 ? `${each} #> '{}'` : `array_cat(${each}, NULL)`;
    return `pg_column_size(${each}) <= ${MAX_VALUE / MAX_COMPRESSION} OR pg_column_size(${expanded}) <= ${MAX_VALUE}`;
  });
}

/** The bytes of the longest numeric, and of any value whose type has one size. */
const [LONGEST_NUMERIC, LONGEST_FIXED] = [74_000, 64];

/** The members of an array or a row, which together are no larger than any other computed value. */
export function boundedMembers({ args, location }: ExprOf<'form'>, given: readonly Value[]): Value[] {
  const members = given.map((value, index) => (isMeasuredInBytes(nth(args, index).type) ? short(value) : value));
  const bytes = members.map(({ max, scale = Infinity }, index) => {
    const { type } = nth(args, index);
    if (isMeasuredInBytes(type)) return max;
    return isType(type, 'numeric') ? Math.min(LONGEST_NUMERIC, scale + Math.log10(max + 1)) : 0;
  });
  if (sum(bytes) + LONGEST_FIXED * members.length <= 4 * MAX_VALUE) return members;
  throw new Refusal('this array or row has too many members that are taken from private rows', {
    sqlstate: SqlState.programLimitExceeded,
    hint: 'Use at most 400 texts or 50 numerics, or give them a type with a length.',
    location,
  });
}

export const isShallow = (jsonb: string): string => `NOT jsonb_path_exists(${jsonb}, 'strict $.**{${MAX_DEPTH + 1}}')`;

/**
 * NULL in place of jsonb whose text could be huge: a number of a few bytes can print as 131,072 digits. `expand`
 * undoes compression, which a function's result does not have.
 */
export function printableJsonb(value: Value, { expand }: { readonly expand: boolean }): Value {
  const huge = `'strict $.**{0 to ${MAX_DEPTH}} ? (@ > 1e400 || @ < -1e400)'`;
  return where(value, (jsonb) => {
    const size = `pg_column_size(${expand ? `${jsonb} #> '{}'` : jsonb})`;
    return `${size} <= 200 OR (${size} <= ${MAX_PRINTED_JSON} AND ${isShallow(jsonb)} AND NOT jsonb_path_exists(${jsonb}, ${huge}))`;
  });
}

/** For text that only numbers with thousands of decimals could make longer. */
export const cutShort = (sql: string): Value => ({
  sql: `left(${sql}, ${MAX_VALUE})`,
  max: 4 * MAX_VALUE,
  finite: false,
});
