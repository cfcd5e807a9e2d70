import type { Type } from '../../catalog/model.js';
import { quoteLiteral } from '../../sql/quote.js';
import { nth } from '../plan/build.js';
import { isConstant } from '../plan/traverse.js';
import { isBuiltIn, isType, type Types } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { MAX_BRACKETS, MAX_DEPTH, MAX_PIECE, MAX_REPEATS, MAX_TEXT } from './limits.js';
import { patternSql } from './patterns.js';
import { cutShort, isMeasuredInBytes, isShallow, printableJsonb, short } from './sizes.js';
import { mayFailToPrint } from './times.js';
import { asWritten, isPlainScalar, type Rule, rulesFor, type Site, typeAt, where } from './tools.js';

export function isComparable(type: Type, types: Types): boolean {
  const scalar = types.elementOf(type) ?? type;
  return isPlainScalar(scalar) || isType(scalar, 'jsonb', 'char') || (scalar.kind === 'r' && isBuiltIn(scalar));
}

/** NULL in place of an array whose text could be huge. Undefined where one element's could. */
export function printableArray(array: Value, type: Type, types: Types): Value | undefined {
  const element = types.elementOf(type);
  if (!element || !isPlainScalar(element) || mayFailToPrint(element, types)) return undefined;
  return isType(element, 'numeric') ? fewElements(array) : array;
}

export const fewElements = (array: Value): Value => where(array, (each) => `cardinality(${each}) <= ${MAX_REPEATS}`);

/**
 * The json type stores text that it cannot read back: the escape of NUL, half a surrogate pair, a character that the
 * database's encoding lacks, and brackets nested to the end of the stack.
 */
export function readableJson(json: Value, types: Types): Value {
  const [harmless, harmful] =
    types.catalog.serverEncoding === 'UTF8'
      ? [String.raw`\\ud[89ab]..\\ud[c-f]..`, String.raw`\\u(0000|d[89a-f])`]
      : [String.raw`\\u00[1-7]`, String.raw`\\u(0000|00[^0]|0[^0]|[^0])`];
  return where(json, (value) => {
    const brackets = `length(${value}::text) - length(translate(${value}::text, '[{', ''))`;
    const unescaped = `replace(${value}::text, ${quoteLiteral('\\\\')}, '_')`;
    const isFlat = `(octet_length(${value}::text) <= ${2 * MAX_BRACKETS} OR ${brackets} <= ${MAX_BRACKETS})`;
    return `${isFlat} AND regexp_replace(${unescaped}, ${patternSql(harmless)}, '_', 'gi') !~* ${patternSql(harmful)}`;
  });
}

const onJson =
  (shape?: 'array' | 'object'): Rule =>
  (site) => {
    const [type, given] = [typeAt(site, 0), nth(site.args, 0)];
    if (!isType(type, 'json', 'jsonb')) return undefined;
    const printsJsonb = isType(type, 'jsonb') && /(>>|_text)$/.test(site.name);
    if (printsJsonb && !shape) return textOfPart(site);
    const json = isType(type, 'json')
      ? readableJson(given, site.types)
      : printsJsonb
        ? printableJsonb(given, { expand: true })
        : given;
    const value = site.spell(
      site.args.with(0, shape ? where(json, (each) => `${type.name}_typeof(${each}) = '${shape}'`) : json),
    );
    return isMeasuredInBytes(site.call.type) && !printsJsonb ? { ...value, max: given.max } : value;
  };

/** The part is taken as jsonb first, to see that it can be printed. */
function textOfPart({ call, name, args }: Site): Value {
  const list = args.map(({ sql }) => sql);
  const sql = call.operator ? `(${list.join(` ${name.slice(0, -1)} `)})` : `jsonb_extract_path(${list.join(', ')})`;
  return cutShort(`${printableJsonb({ sql, max: Infinity, finite: false }, { expand: false }).sql} #>> '{}'`);
}

/** Each part of one side is sought in the other, and jsonb recurses as deep as both go. So one side must be small. */
const containment: Rule = (site) => {
  const constant = site.call.args.findIndex(isConstant);
  const part = site.name === '<@' ? 0 : 1;
  if (!isType(typeAt(site, 0), 'jsonb')) {
    if (constant >= 0 || typeAt(site, 0).element === 0) return onComparable(site);
    return onComparable({ ...site, args: site.args.with(part, fewElements(nth(site.args, part))) });
  }
  const isSmall = (jsonb: string): string => `pg_column_size(${jsonb} #> '{}') <= ${MAX_TEXT} AND ${isShallow(jsonb)}`;
  if (constant < 0) return site.spell(site.args.with(part, where(nth(site.args, part), isSmall)));
  site.requireThat(constant, isShallow('?'), `must be nested at most ${MAX_DEPTH} levels deep`);
  return asWritten(site);
};

const jsonNames = (...names: string[]): string => names.flatMap((name) => [`json_${name}`, `jsonb_${name}`]).join(' ');

const onArray =
  (rule: Rule): Rule =>
  (site) =>
    typeAt(site, 0).element !== 0 ? rule(site) : undefined;

const onComparable: Rule = (site) =>
  site.call.args.every((arg) => isComparable(arg.type, site.types)) ? asWritten(site) : undefined;

const onKind =
  (test: (type: Type) => boolean): Rule =>
  (site) =>
    test(typeAt(site, 0)) ? onComparable(site) : undefined;

export const CONTAINER_RULES: Record<string, Rule> = {
  ...rulesFor('= <> < <= > >=', onComparable),
  ...rulesFor('@> <@ &&', containment),
  ...rulesFor(`-> ->> #> #>> ${jsonNames('typeof', 'extract_path', 'extract_path_text')}`, onJson()),
  ...rulesFor(
    '? ?| ?& jsonb_exists jsonb_exists_any jsonb_exists_all',
    onKind((type) => isType(type, 'jsonb')),
  ),
  ...rulesFor(jsonNames('array_length', 'array_elements', 'array_elements_text'), onJson('array')),
  ...rulesFor(jsonNames('object_keys', 'each', 'each_text'), onJson('object')),
  ...rulesFor('cardinality array_length array_lower array_upper array_ndims unnest', onArray(asWritten)),
  ...rulesFor(
    '<< <<= >> >>= family host masklen network',
    onKind((type) => type.category === 'I'),
  ),
  ...rulesFor(
    'lower upper isempty lower_inf upper_inf',
    onKind((type) => type.kind === 'r'),
  ),
  ...rulesFor('num_nulls num_nonnulls', asWritten),
  ...rulesFor('array_position array_remove', (site) =>
    site.args.length === 2 && isComparable(typeAt(site, 0), site.types)
      ? site.spell(
          site.args.with(
            0,
            where(nth(site.args, 0), (array) => `COALESCE(array_ndims(${array}), 1) = 1`),
          ),
        )
      : undefined,
  ),
  array_to_string: (site) => {
    if (!printableArray(nth(site.args, 0), typeAt(site, 0), site.types)) return undefined;
    return short(
      site.spell([fewElements(nth(site.args, 0)), ...site.args.slice(1).map((piece) => short(piece, MAX_PIECE))]),
    );
  },
};
