import { sum } from '../../mechanisms/sums.js';
import { isFloat, isNumber, isType } from '../plan/types.js';
import { BY_TYPE, COPY, type Cost, type CostRule, costsFor, countIn, largest, STEP, type Use } from './rules.js';

/** Integers and floats take a fixed time. The rule is for `numeric`, and gets the time to go through the digits once. */
const onDigits =
  (rule: (use: Use, linear: number) => Cost): CostRule =>
  (use) => {
    const { args } = use.call;
    if (
      !args.every(
        ({ type }) => isNumber(type) || isType(type, '_numeric', '_int4', '_int8', '_int2', '_float8', '_float4'),
      )
    )
      return undefined;
    if (args.some(({ type }) => isType(type, 'numeric'))) return rule(use, 0.05 + COPY * use.bytes);
    // A float's guard takes several steps, and a function's several more. That of a bigint may compute in numeric.
    const isArithmetic = /^[-+*/]$/.test(use.name);
    const onIntegers = isArithmetic && isType(use.call.type, 'int8') ? 10 : 2;
    const steps = !args.some(({ type }) => isFloat(type)) ? onIntegers : isArithmetic ? 4 : 12;
    return { size: BY_TYPE, time: steps * STEP + COPY * use.bytes };
  };

/** These sum a series, to as many digits as the result has. */
const series = (moreDigits: number): CostRule =>
  onDigits(({ sizes }) => {
    const size = largest(sizes) + moreDigits;
    return { size, time: 0.3 * size + 0.004 * size ** 2 };
  });

export const NUMBER_COSTS: Record<string, CostRule> = {
  ...costsFor(
    '+ - @ abs sign floor ceil ceiling & | # ~ cbrt sin cos tan asin acos atan atan2 degrees radians',
    onDigits(({ sizes }, time) => ({ size: sum(sizes) + 1, time })),
  ),
  '*': onDigits(({ sizes: [a = 0, b = 0] }, linear) => ({ size: a + b, time: linear + 2e-5 * a * b })),
  // A small divisor adds digits before the point, and hands on those after it.
  ...costsFor(
    '/ % div mod width_bucket',
    onDigits(({ sizes }, linear) => ({
      size: sum(sizes) + (sizes[1] ?? 0) + 20,
      time: 2 * linear + 1e-4 * largest(sizes) * largest(sizes.slice(1)) + 2e-5 * largest(sizes) ** 2,
    })),
  ),
  ...costsFor(
    'round trunc',
    onDigits(({ call, sizes: [a = 0] }, time) => ({
      size: a + 2 + (call.args[1] ? countIn(call.args[1], 100) : 0),
      time,
    })),
  ),
  ...costsFor(
    'sqrt |/',
    onDigits(({ sizes: [a = 0] }) => ({ size: a + 20, time: 0.5 + 0.03 * a + 1e-4 * a ** 2 })),
  ),
  ...costsFor('ln log log10', series(25)),
  ...costsFor('^ pow power', series(120)),
  exp: series(325),
};
