import { isRow, nth, plain } from '../plan/build.js';
import type { AggregateCall } from '../plan/nodes.js';
import { isBuiltIn, isFloat, isInteger, isNumber, isType, type Types } from '../plan/types.js';
import type { SpellCall } from '../print/dialect.js';
import { oneOf, typedValue, type Value } from '../print/value.js';
import type { Constants } from './constants.js';
import { isComparable } from './containers.js';
import { guardList, makesList } from './lists.js';
import { boundedFloat, boundedNumeric, toFloat4 } from './numbers.js';
import { canonical } from './spelling.js';
import { boundedTime } from './times.js';
import { between, cannotGuard, reusing, where } from './tools.js';

/** More rows than any query will live to read. */
const MAX_ROWS = 1e13;

const MAX_SQUARED_SCALE = 1000;

const COUNTS = /^(count|row_number|rank|dense_rank)$/;
const HARMLESS = /^(bool_and|bool_or|every|ntile|percent_rank|cume_dist)$/;
const PICKS_BY_VALUE = /^(min|max|mode|percentile_disc)$/;
const PICKS_BY_PLACE = /^(lag|lead|first_value|last_value|nth_value)$/;
const OF_ONE_NUMBER = /^(sum|avg|stddev|variance|(stddev|var)_(samp|pop))$/;
const OF_TWO_FLOATS = /^(corr|covar_(samp|pop)|regr_(slope|intercept|count|r2|avgx|avgy))$/;

/**
 * An aggregate or window function over one unit's rows, or over public ones beside them. Its result must not depend
 * on the order of its rows, which other units' rows can change.
 */
export function guardAggregate(
  call: AggregateCall,
  written: readonly Value[],
  spell: SpellCall,
  constants: Constants,
  types: Types,
): Value {
  const { name } = call.routine;
  const aggregated = call.withinGroup ? call.order.map(({ expr }) => expr) : call.args;
  const refusal = cannotGuard(
    `${name}(${aggregated.map(({ type }) => type.display).join(', ')})`,
    call.location,
    'Use count, sum, avg, min or max; or first_value or DISTINCT ON to pick one value.',
  );
  const compares = call.distinct || call.withinGroup || PICKS_BY_VALUE.test(name);
  const list = makesList(call) && !spell.isWindow && guardList(call, written, spell, types);
  if (list) return list;
  const isKnown = isBuiltIn(call.routine) || (call.routine.extension === 'citext' && PICKS_BY_VALUE.test(name));
  if (!isKnown || (compares && !aggregated.every((arg) => isRow(arg) || isComparable(arg.type, types)))) throw refusal;
  if (name.startsWith('percentile_')) {
    if (!isNumber(nth(call.args, 0).type)) throw refusal;
    constants.requireThat(nth(call.args, 0), '? BETWEEN 0 AND 1', `the fraction of ${name} must be between 0 and 1`);
  }
  if (name === 'ntile' || name === 'nth_value') {
    constants.requireThat(
      nth(call.args, call.args.length - 1),
      '? > 0',
      `the last argument of ${name} must be above 0`,
    );
  }
  const typed = (args: readonly Value[]): Value => typedValue(spell(args.map(({ sql }) => sql)), plain(call.type));
  if (COUNTS.test(name) && !call.withinGroup) return { ...typed(written), max: MAX_ROWS };
  if (/^bit_(and|or)$/.test(name) && isInteger(call.type)) return typed(written);
  if (HARMLESS.test(name) && !call.withinGroup) return typed(written);

  const values = compares ? written.map((value, index) => canonical(value, nth(aggregated, index), types)) : written;
  if (PICKS_BY_VALUE.test(name) || PICKS_BY_PLACE.test(name)) {
    return oneOf(
      typed(values).sql,
      values.filter((_, index) => index !== 1),
    );
  }
  const type = aggregated[0]?.type;
  if (!type) throw refusal;
  const value = nth(values, 0);
  if (isType(type, 'interval')) {
    if (name === 'percentile_cont') return { ...typed([boundedTime(value, type)]), inMonths: value.inMonths };
    if (OF_ONE_NUMBER.test(name) && !call.distinct)
      return { ...value, sql: fieldByField(boundedTime(value, type), spell) };
  }
  if (!isNumber(type)) throw refusal;
  // Correlations multiply sums of squares.
  const bounded = values.map((each) => (isFloat(type) ? boundedFloat(each, 1e50, 1e-14) : boundedNumeric(each)));
  if (name === 'percentile_cont') return typed(bounded);
  if (OF_TWO_FLOATS.test(name) && !spell.isWindow) {
    return typedValue(
      spell(
        bounded.map(({ sql }) => sql),
        { sorted: true },
      ),
      plain(call.type),
    );
  }
  if (!OF_ONE_NUMBER.test(name)) throw refusal;
  const number = nth(bounded, 0);
  if (isFloat(type)) {
    // Adding floats rounds differently in each order; adding numerics does not.
    const total = typedValue(`round(${spell([`${number.sql}::numeric`])}, 100)::float8`, plain(call.type));
    return isType(call.type, 'float4') ? toFloat4(total) : total;
  }
  // Before PostgreSQL 15, workers pass a sum of squares on as a numeric, which has at most 16,383 decimal places.
  const isFine = !/^(sum|avg)$/.test(name) && (number.scale ?? Infinity) > MAX_SQUARED_SCALE;
  const result = typed([
    isFine ? where(number, (each) => `COALESCE(scale(${each}), 0) <= ${MAX_SQUARED_SCALE}`) : number,
  ]);
  return name === 'sum' ? { ...number, sql: result.sql, max: Math.min(result.max, number.max * MAX_ROWS) } : result;
}

/** Sums or averages months, days and seconds apart, as Postgres does, but with no overflow. */
function fieldByField(interval: Value, spell: SpellCall): string {
  const fields: readonly [unit: string, limit: number, of: (each: string) => string][] = [
    ['month', 1e8, (each) => `extract(year FROM ${each}) * 12 + extract(month FROM ${each})`],
    ['day', 1e8, (each) => `extract(day FROM ${each})`],
    [
      'second',
      1e12,
      (each) => `extract(hour FROM ${each}) * 3600 + extract(minute FROM ${each}) * 60 + extract(second FROM ${each})`,
    ],
  ];
  const terms = fields.map(([unit, limit, of]) => {
    const total = { ...interval, sql: `round(${spell([reusing([interval], of)])}, 12)` };
    return `${between(total, 'numeric', -limit, limit)}::float8 * interval '1 ${unit}'`;
  });
  return `(${terms.join(' + ')})`;
}
