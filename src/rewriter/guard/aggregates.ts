import { nth, plain } from '../plan/build.js';
import type { AggregateCall } from '../plan/nodes.js';
import { isBuiltIn, isInteger, isNumber, isType, type Types } from '../plan/types.js';
import type { SpellCall } from '../print/dialect.js';
import { oneOf, typedValue, type Value } from '../print/value.js';
import type { Constants } from './constants.js';
import { isComparable } from './containers.js';
import { boundedFloat, boundedNumeric, toFloat4 } from './numbers.js';
import { boundedTime } from './times.js';
import { between, cannotGuard, reusing } from './tools.js';

/** More rows than any query will live to read. */
const MAX_ROWS = 1e13;

const COUNTS = new Set(['count', 'row_number', 'rank', 'dense_rank']);
const PICKS = new Set([
  'min',
  'max',
  'mode',
  'lag',
  'lead',
  'first_value',
  'last_value',
  'nth_value',
  'percentile_disc',
]);
const STATISTICS = /^(sum|avg|stddev|variance|var_|covar_|corr$|regr_(slope|intercept|count|r2)$|percentile_cont)/;

/** An interval's length with a month of 30 days, which is how Postgres compares them. */
export function secondsOf(interval: Value): string {
  return reusing([interval], (each) => `(date_part('epoch', ${each}) - date_part('year', ${each}) * 453600)`);
}

export function intervalOf(seconds: string): string {
  return `justify_hours(${between({ sql: seconds, max: Infinity, finite: false }, 'float8', -9e12, 9e12)} * interval '1 second')`;
}

/** An aggregate or window function over one unit's rows, or over public ones beside them. */
export function guardAggregate(
  call: AggregateCall,
  values: readonly Value[],
  spell: SpellCall,
  constants: Constants,
  types: Types,
): Value {
  const { name } = call.routine;
  const aggregated = call.withinGroup ? call.order.map(({ expr }) => expr) : call.args;
  const typed = (args: readonly Value[]): Value => typedValue(spell(args.map(({ sql }) => sql)), plain(call.type));
  const refusal = cannotGuard(
    `${name}(${aggregated.map(({ type }) => type.display).join(', ')})`,
    call.location,
    'Use count, sum, avg, min or max; or first_value or DISTINCT ON to pick one value.',
  );
  if (!isBuiltIn(call.routine)) throw refusal;
  if (name.startsWith('percentile_')) {
    const fraction = nth(call.args, 0);
    if (!isNumber(fraction.type)) throw refusal;
    constants.requireThat(fraction, '? BETWEEN 0 AND 1', `the fraction of ${name} must be between 0 and 1`);
  }
  if (name === 'ntile' || name === 'nth_value') {
    constants.requireThat(
      nth(call.args, call.args.length - 1),
      '? > 0',
      `the last argument of ${name} must be above 0`,
    );
  }
  if ((call.distinct || call.withinGroup) && !aggregated.every(({ type }) => isComparable(type, types))) throw refusal;

  if (COUNTS.has(name) && !call.withinGroup) return { ...typed(values), max: MAX_ROWS };
  if (/^(bool_and|bool_or|every|ntile|percent_rank|cume_dist)$/.test(name) && !call.withinGroup) return typed(values);
  if (PICKS.has(name) && (call.routine.kind === 'w' || isComparable(call.type, types))) {
    return oneOf(
      typed(values).sql,
      values.filter((_, index) => index !== 1),
    );
  }
  if (!STATISTICS.test(name)) throw refusal;

  const { type } = nth(aggregated, 0);
  if (isType(type, 'interval')) {
    const interval = boundedTime(nth(values, 0), type);
    return call.withinGroup ? typed([interval]) : typedValue(intervalOf(spell([secondsOf(interval)])), plain(type));
  }
  if (!isNumber(type)) throw refusal;
  // Correlations multiply sums of squares.
  const args = values.map((value) =>
    isInteger(type) || isType(type, 'numeric') ? boundedNumeric(value) : boundedFloat(value, 1e50, 1e-14),
  );
  const result = typed(args);
  if (isType(call.type, 'float4')) return toFloat4({ ...result, max: Infinity });
  const value = nth(args, 0);
  return name === 'sum' ? { ...value, sql: result.sql, max: Math.min(result.max, value.max * MAX_ROWS) } : result;
}
