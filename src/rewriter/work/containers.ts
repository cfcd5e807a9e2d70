import type { Type } from '../../catalog/model.js';
import { firstArgument } from '../plan/build.js';
import { isCitext, isText, isType } from '../plan/types.js';
import { type CostRule, costsFor, COPY, made, printingJsonb, SCAN, search, STEP } from './rules.js';

/** Microseconds for each byte of two values that are compared. */
export function comparing(type: Type, { orders }: { readonly orders: boolean }): number {
  // Each item of these is unpacked or put in lower case first.
  if (/^_(jsonb|citext)$/.test(type.name)) return 3 * SCAN;
  const isFlat = type.element === 0 && !isCitext(type) && !isType(type, 'jsonb');
  return isFlat && (!orders || isType(type, 'numeric')) ? COPY : SCAN;
}

/** What the C library takes to order any two texts, however short. */
const COLLATING = 0.2;

const comparison: CostRule = ({ call, name, bytes }) => {
  const [{ type }, orders] = [firstArgument(call), name !== '=' && name !== '<>'];
  const each = comparing(type, { orders });
  const toStart = orders && isText(type) ? COLLATING : STEP;
  return { size: 0, time: toStart + (call.operator?.quantifier ? Math.max(SCAN, each) : each) * bytes };
};

/** Each item of an array is compared with each on the other side. An item takes two bytes. */
const amongItems: CostRule = (use) => {
  const { type } = firstArgument(use.call);
  if (type.element === 0) return search(use);
  const [a = 0, b = 0] = use.sizes;
  return { size: a, time: 2 * STEP + (comparing(type, { orders: false }) * a * (b + 4)) / 3 };
};

/** The result is a part of the first argument, or a word or a number that describes it. */
const part: CostRule = ({ call, name, sizes: [a = 0], bytes }) => {
  const size = Math.max(a, 'boolean'.length);
  // A guard reads json several times, and then it is parsed.
  if (isType(firstArgument(call).type, 'json')) return { size, time: 1 + 0.1 * bytes };
  return { size, time: 2 * STEP + SCAN * bytes + (/(>>|_text)$/.test(name) ? printingJsonb(bytes) : 0) };
};

const jsonNames = (names: string): string => names.replace(/\w+/g, 'json_$& jsonb_$&');

export const CONTAINER_COSTS: Record<string, CostRule> = {
  ...costsFor('= <> < <= > >=', comparison),
  ...costsFor('@> <@ && array_position array_remove', amongItems),
  ...costsFor('? ?| ?& jsonb_exists jsonb_exists_any jsonb_exists_all', search),
  ...costsFor(`-> ->> #> #>> ${jsonNames('typeof extract_path extract_path_text array_length')}`, part),
  ...costsFor(jsonNames('array_elements array_elements_text object_keys each each_text'), part),
  ...costsFor('cardinality array_length array_lower array_upper array_ndims unnest generate_series', part),
  ...costsFor('<< <<= >> >>= family host masklen network lower upper isempty lower_inf upper_inf', part),
  ...costsFor('num_nulls num_nonnulls', ({ sizes }) => ({ size: 0, time: STEP * sizes.length })),
  array_to_string(use) {
    const [a = 0, b = 0, c = 0] = use.sizes;
    return made(use, a * (1 + b + c));
  },
};
