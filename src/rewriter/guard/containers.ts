import type { Type } from '../../catalog/model.js';
import { quoteLiteral } from '../../sql/quote.js';
import { nth } from '../plan/build.js';
import { isBuiltIn, isType, type Types } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { short } from './texts.js';
import { asWritten, isPlainScalar, type Rule, rulesFor, type Site, typeAt, where } from './tools.js';

export function isComparable(type: Type, types: Types): boolean {
  const scalar = types.elementOf(type) ?? type;
  return isPlainScalar(scalar) || isType(scalar, 'jsonb') || (scalar.kind === 'r' && isBuiltIn(scalar));
}

/** The json type stores text that it cannot read back: the escape of NUL, and half a surrogate pair. */
function readableJson(site: Site): Value {
  const json = nth(site.args, 0);
  if (isType(typeAt(site, 0), 'jsonb')) return json;
  const harmless = quoteLiteral(String.raw`\\\\|\\ud[89ab]..\\ud[c-f]..`);
  const harmful = quoteLiteral(String.raw`\\u(0000|d[89a-f])`);
  return where(json, (value) => `regexp_replace(${value}::text, ${harmless}, '_', 'gi') !~* ${harmful}`);
}

const onJson =
  (shape?: 'array' | 'object'): Rule =>
  (site) => {
    const type = typeAt(site, 0);
    if (!isType(type, 'json', 'jsonb')) return undefined;
    const json = readableJson(site);
    return site.spell(
      site.args.with(0, shape ? where(json, (value) => `${type.name}_typeof(${value}) = '${shape}'`) : json),
    );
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
  ...rulesFor('= <> < <= > >= @> <@ &&', onComparable),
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
  array_position: (site) =>
    site.args.length === 2 && isComparable(typeAt(site, 0), site.types)
      ? site.spell(
          site.args.with(
            0,
            where(nth(site.args, 0), (array) => `array_ndims(${array}) = 1`),
          ),
        )
      : undefined,
  array_to_string: (site) => {
    if (!isComparable(typeAt(site, 0), site.types)) return undefined;
    const array = where(nth(site.args, 0), (each) => `cardinality(${each}) <= 1000`);
    return short(site.spell([array, ...site.args.slice(1).map((piece) => short(piece, 100))]));
  },
};
