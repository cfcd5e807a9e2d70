import type { Type } from '../../catalog/model.js';
import { quoteLiteral } from '../../sql/quote.js';
import { firstArgument } from '../plan/build.js';
import type { ExprOf, Typed } from '../plan/nodes.js';
import { isFloat, isInteger, isNumber, isText, isType, type Types } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import { castSql } from '../print/spell.js';
import { integerLimit, typedValue, type Value } from '../print/value.js';
import { isComparable } from './containers.js';
import { boundedNumeric, toFloat4, toInteger } from './numbers.js';
import { MAX_TEXT } from './texts.js';
import { boundedTime, isTemporal } from './times.js';
import { between, cannotGuard, where } from './tools.js';

const LEAP_YEAR = '(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)';
const MONTH_AND_DAY =
  '(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)';
const DATE = `(?:(?!0000)[0-9]{4}-${MONTH_AND_DAY}|${LEAP_YEAR}-02-29)`;
const TIME = '(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?';
const MOMENT = `${DATE}(?:[ T]${TIME}(?: ?(?:Z|UTC|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?))?)?`;
const DECIMAL = '[+-]?(?:[0-9]{1,100}(?:[.][0-9]{0,100})?|[.][0-9]{1,100})(?:[eE][+-]?[0-9]{1,2})?';

/** Text is cast only if it has a form that Postgres is sure to accept. */
const READABLE: Readonly<Record<string, string>> = {
  date: MOMENT,
  timestamp: MOMENT,
  timestamptz: MOMENT,
  time: TIME,
  bool: '[tTfFyYnN01]|[tT][rR][uU][eE]|[fF][aA][lL][sS][eE]|[yY][eE][sS]|[nN][oO]|[oO][nN]|[oO][fF][fF]',
  uuid: '[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}',
};

function matching({ sql }: Value, pattern: string): string {
  const space = String.raw`[ \t\r\n]*`;
  return `substring(${sql}::text FROM ${quoteLiteral(`^${space}(${pattern})${space}$`)})`;
}

/** A cast in which a value that does not fit becomes NULL. */
export function guardCast(cast: ExprOf<'cast'>, value: Value, types: Types): Value {
  const from = firstArgument(cast).type;
  const result = castValue(value, from, cast, types);
  if (result) return result;
  throw cannotGuard(`a cast from ${from.display} to ${cast.type.display}`, cast.location);
}

function castValue(value: Value, from: Type, target: Typed, types: Types): Value | undefined {
  const to = target.type;
  const plain = (inner: Value | string): Value =>
    typedValue(castSql(typeof inner === 'string' ? inner : inner.sql, target), target);
  if (isNumber(from) && isNumber(to)) return castNumber(value, from, target);
  if (isTemporal(from) && isTemporal(to)) return plain(boundedTime(value, from));
  if (isText(to)) {
    const [length = 0] = modifiersOf(target);
    const isPrintable = isComparable(from, types) || isType(from, 'json') || types.cast(from, to)?.method === 'b';
    if (!isPrintable || (isType(to, 'bpchar') && length > MAX_TEXT)) return undefined;
    const result = plain(value);
    const isBrief =
      isInteger(from) || isFloat(from) || isTemporal(from) || isType(from, 'bool', 'uuid') || from.kind === 'e';
    const max = isText(from) ? Math.max(value.max, 4 * length) : isBrief ? Math.max(100, 4 * length) : Infinity;
    return { ...result, max: Math.min(result.max, max) };
  }
  if (isText(from) && isNumber(to)) {
    const read = `${matching(value, isInteger(to) ? '[+-]?[0-9]{1,30}' : DECIMAL)}::numeric`;
    return castNumber(
      { sql: read, max: 1e200, scale: isInteger(to) ? 0 : 200, finite: true },
      types.named('numeric'),
      target,
    );
  }
  const pattern = isText(from) && isType(to, ...Object.keys(READABLE)) ? READABLE[to.name] : undefined;
  if (pattern) return plain(matching(value, pattern));
  if (isType(from, 'jsonb') && (isNumber(to) || isType(to, 'bool'))) {
    const { sql } = where(value, (json) => `jsonb_typeof(${json}) = '${isNumber(to) ? 'number' : 'boolean'}'`);
    return isNumber(to)
      ? castNumber({ sql: `${sql}::numeric`, max: Infinity, finite: true }, types.named('numeric'), target)
      : plain(sql);
  }
  if (isType(from, 'money') && isType(to, 'numeric')) {
    return castNumber({ sql: `${value.sql}::numeric`, max: 1e19, scale: 10, finite: true }, to, target);
  }
  if (isType(from, 'bool') && isType(to, 'int4')) return { ...plain(value), max: 1 };
  if (isType(from, 'int4') && isType(to, 'bool')) return plain(value);
  const [fromElement, toElement] = [types.elementOf(from), types.elementOf(to)];
  const [source, result] = fromElement && toElement ? [fromElement, toElement] : [from, to];
  const keepsBytes = source === result || types.cast(source, result)?.method === 'b';
  return keepsBytes && target.typmod === -1 && isComparable(to, types) ? plain(value) : undefined;
}

function castNumber(value: Value, from: Type, target: Typed): Value {
  const to = target.type;
  const kept = { ...value, sql: castSql(value.sql, target) };
  if (isInteger(to)) {
    if (isInteger(from) && integerLimit({ type: from }) <= integerLimit(target)) return kept;
    return toInteger(value, isFloat(from) ? 'float8' : from.name, to);
  }
  if (isFloat(to)) {
    // A numeric too small for float8 is an error, not a zero.
    const sized = isType(from, 'numeric') ? boundedNumeric(value, 1e300) : value;
    const exact =
      isType(from, 'numeric') && (sized.scale ?? Infinity) > 300
        ? { ...sized, sql: `round(${sized.sql}, 100)` }
        : sized;
    if (isType(to, 'float4') && !isType(from, 'float4')) return toFloat4(exact);
    return { ...exact, sql: castSql(exact.sql, target) };
  }
  const [precision, scale] = modifiersOf(target);
  if (precision === undefined || scale === undefined) return isFloat(from) ? { ...kept, scale: undefined } : kept;
  const limit = `1e${precision - scale}`;
  const rounded = `round(${boundedNumeric({ ...value, sql: `${value.sql}::numeric` }).sql}, ${scale})`;
  return {
    ...typedValue(castSql(between({ ...value, sql: rounded }, 'numeric', `-${limit}`, limit), target), target),
    finite: true,
  };
}
