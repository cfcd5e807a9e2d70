import type { Type } from '../../catalog/model.js';
import { firstArgument } from '../plan/build.js';
import type { Expr, ExprOf, Typed } from '../plan/nodes.js';
import { isBuiltIn, isFloat, isInteger, isLosslessCast, isNumber, isText, isType, type Types } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import { castSql } from '../print/spell.js';
import { typedValue, type Value } from '../print/value.js';
import { fewElements, isComparable, printableArray, readableJson } from './containers.js';
import { MAX_TEXT } from './limits.js';
import { boundedNumeric, toFloat4, toInteger } from './numbers.js';
import { patternSql } from './patterns.js';
import { cutShort, printableJsonb, short } from './sizes.js';
import { arrayForm, DECIMAL, flatArrayForm, matching, TEXT_FORMS, WHOLE_NUMBER } from './text-forms.js';
import { boundedMoment, boundedTime, isMomentType, isTemporal, printable } from './times.js';
import { between, cannotGuard, where } from './tools.js';

/** A cast in which a value that does not fit becomes NULL. */
export function guardCast(cast: ExprOf<'cast'>, value: Value, types: Types): Value {
  if (isLosslessCast(cast)) return { ...value, sql: castSql(value.sql, cast) };
  const source = firstArgument(cast);
  const from = source.type;
  if (isMomentType(from) && isMomentType(cast.type))
    return typedValue(castSql(boundedMoment(value, source).sql, cast), cast);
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
    if (isType(to, 'bpchar') && length > MAX_TEXT) return undefined;
    if (from.element !== 0 || isType(from, 'jsonb')) {
      const fitting = from.element === 0 ? printableJsonb(value, { expand: true }) : printableArray(value, from, types);
      const text = fitting && cutShort(`${fitting.sql}::text`);
      return text && { ...plain(text), max: text.max };
    }
    // Its one byte need not be a character.
    if (isType(from, 'char')) return plain(where(value, (byte) => `${byte}::int4 >= 0`));
    if (!isComparable(from, types) && !isType(from, 'json') && types.cast(from, to)?.method !== 'b') return undefined;
    const result = plain(printable(value, from, types));
    const isBrief =
      isInteger(from) || isFloat(from) || isTemporal(from) || isType(from, 'bool', 'uuid') || from.kind === 'e';
    const max = isText(from) ? Math.max(value.max, 4 * length) : isBrief ? Math.max(100, 4 * length) : Infinity;
    return { ...result, max: Math.min(result.max, max) };
  }
  if (isText(from) && isNumber(to)) {
    const read = `${matching(value.sql, isInteger(to) ? WHOLE_NUMBER : DECIMAL)}::numeric`;
    return castNumber(
      { sql: read, max: 1e200, scale: isInteger(to) ? 0 : 200, finite: true },
      types.named('numeric'),
      target,
    );
  }
  const pattern = isText(from) && isType(to, ...Object.keys(TEXT_FORMS)) ? TEXT_FORMS[to.name] : undefined;
  if (pattern) return plain(matching(value.sql, pattern));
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
  if (isType(from, 'json') && isType(to, 'jsonb')) return plain(withReadableNumbers(readableJson(value, types)));
  const [fromElement, toElement] = [types.elementOf(from), types.elementOf(to)];
  const listForm = fromElement && toElement && isText(fromElement) && isBuiltIn(toElement) && arrayForm(toElement.name);
  if (listForm && target.typmod === -1) return plain(where(value, (array) => `${array}::text ~ ${listForm}`));
  const textForm = isText(from) && toElement && isBuiltIn(toElement) && flatArrayForm(toElement.name);
  if (textForm && target.typmod === -1) return plain(matching(short(value).sql, textForm));
  const widens =
    fromElement && toElement && isInteger(fromElement) && isType(toElement, 'int8', 'numeric', 'float8', 'text');
  if (widens && target.typmod === -1) return plain(fewElements(value));
  const [source, result] =
    fromElement && toElement ? [types.throughDomains(fromElement.oid).type, toElement] : [from, to];
  const keepsBytes = source === result || types.cast(source, result)?.method === 'b';
  return keepsBytes && target.typmod === -1 && isComparable(to, types) ? plain(value) : undefined;
}

/** Outside its strings, json may spell a number that jsonb cannot hold. */
function withReadableNumbers(json: Value): Value {
  const strings = patternSql(String.raw`"(?:[^"\\]|\\.)*"`);
  return where(
    json,
    (each) => `regexp_replace(${each}::text, ${strings}, '', 'g') !~ ${patternSql('[eE][+-]?[0-9]{4}|[0-9]{255}')}`,
  );
}

function castNumber(value: Value, from: Type, target: Typed): Value {
  const to = target.type;
  const kept = { ...value, sql: castSql(value.sql, target) };
  if (isInteger(to)) return toInteger(value, isFloat(from) ? 'float8' : from.name, to);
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
  if (precision === undefined || scale === undefined)
    return isFloat(from) ? { ...kept, max: 1.001 * kept.max, scale: undefined } : kept;
  const limit = `1e${precision - scale}`;
  const rounded = `round(${boundedNumeric({ ...value, sql: `${value.sql}::numeric` }).sql}, ${scale})`;
  return {
    ...typedValue(castSql(between({ ...value, sql: rounded }, 'numeric', `-${limit}`, limit), target), target),
    finite: true,
  };
}

/** `||`, the guards and the hashes turn a value into text, which would run a cast that a user has defined. */
export function checkCastToText({ type, location }: Expr, types: Types): void {
  const scalar = types.elementOf(type) ?? type;
  const routine = types.cast(scalar, types.named('text'))?.routine;
  if (!routine || isBuiltIn(routine) || routine.extension !== undefined) return;
  throw cannotGuard(
    `type ${scalar.display}, which ${routine.name}() casts to text,`,
    location,
    'Ask a DBA to drop that cast. PostgreSQL can cast any type to text without it.',
  );
}
