import { firstArgument } from '../plan/build.js';
import type { Expr } from '../plan/nodes.js';
import { isFloat } from '../plan/types.js';
import { BY_TYPE, COPY, type CostRule, costsFor, SCAN, type Use } from './rules.js';

const isTime = ({ type }: Expr): boolean => type.category === 'D' || type.category === 'T';

/** An interval's guard reads four of its fields. */
function timeOf({ call, bytes }: Use): number {
  const intervals = call.args.filter(({ type }) => type.category === 'T').length;
  return 0.3 + 0.3 * intervals + COPY * bytes;
}

/** The result is a time or one field of it, which as `numeric` has at most this many digits. */
const FIELD_DIGITS = 32;

const onTimes: CostRule = (use) =>
  [use.call, ...use.call.args].some(isTime) ? { size: FIELD_DIGITS, time: timeOf(use) } : undefined;

/** Their guards match the text against patterns, and rewrite it. */
const parsing: CostRule = ({ sizes: [text = 0, format] }) =>
  format === undefined ? undefined : { size: 202, time: 10 + 2 * format + 0.08 * text };

export const TIME_COSTS: Record<string, CostRule> = {
  ...costsFor(
    '+ - * / extract date_part age overlaps justify_days justify_hours justify_interval isfinite date_trunc date_bin timezone',
    onTimes,
  ),
  ...costsFor('make_date make_time make_timestamp make_interval', ({ sizes }) => ({
    size: BY_TYPE,
    time: 0.1 * sizes.length,
  })),
  ...costsFor('to_date to_number', parsing),
  to_timestamp: (use) => parsing(use) ?? onTimes(use),
  to_char(use) {
    const [value = 0, format = 0] = use.sizes;
    const [, written] = use.call.args;
    // A name that is translated has its case changed by the collation, which ICU is slow to do.
    const perByte = written?.kind === 'literal' && !/tm/i.test(written.text ?? '') ? 0.03 : 1.5;
    return {
      size: 30 + 10 * format,
      time:
        timeOf(use) +
        (isFloat(firstArgument(use.call).type) ? 1 : 0) +
        perByte * format +
        SCAN * Math.min(value, use.bytes - format),
    };
  },
};
