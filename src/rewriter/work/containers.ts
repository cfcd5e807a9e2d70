import { firstArgument } from '../plan/build.js';
import { isCitext, isType } from '../plan/types.js';
import { type CostRule, costsFor, COPY, SCAN, search, STEP } from './rules.js';
import { made } from './texts.js';

const comparison: CostRule = ({ call, name, bytes }) => {
  const { type } = firstArgument(call);
  const collates = isCitext(type) || (name !== '=' && name !== '<>' && !isType(type, 'numeric'));
  return { size: 0, time: STEP + (collates || call.operator?.quantifier ? SCAN : COPY) * bytes };
};

/** The result is a part of the first argument, or a word or a number that describes it. */
const part: CostRule = ({ call, sizes: [a = 0], bytes }) => ({
  size: Math.max(a, 'boolean'.length),
  // A guard reads json several times, and then it is parsed.
  time: isType(firstArgument(call).type, 'json') ? 1 + 0.1 * bytes : 2 * STEP + SCAN * bytes,
});

const jsonNames = (names: string): string => names.replace(/\w+/g, 'json_$& jsonb_$&');

export const CONTAINER_COSTS: Record<string, CostRule> = {
  ...costsFor('= <> < <= > >=', comparison),
  ...costsFor('@> <@ && ? ?| ?& jsonb_exists jsonb_exists_any jsonb_exists_all array_position array_remove', search),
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
