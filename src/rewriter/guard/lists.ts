import { countOfRows, resolveOperator } from '../bind/resolve.js';
import type { Binder } from '../bind/scope.js';
import { form, literal, newColumn, nth, plain, ref } from '../plan/build.js';
import type { AggregateCall, Plan, PlanOf } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isBuiltIn, isType, type Types } from '../plan/types.js';
import type { SpellCall } from '../print/dialect.js';
import type { Value } from '../print/value.js';
import { MAX_ITEM, MAX_PIECE, MAX_REPEATS, MAX_VALUE } from './limits.js';
import { tieBreaker } from './ordering.js';
import { isMeasuredInBytes, short } from './sizes.js';
import { canonical } from './spelling.js';
import { isPlainScalar, where } from './tools.js';

/** `array_agg` and `string_agg` within a unit. A list has a bounded length, and one order whatever that of its rows. */

export const makesList = ({ routine }: AggregateCall): boolean =>
  isBuiltIn(routine) && (routine.name === 'array_agg' || routine.name === 'string_agg');

/** Counts each group's rows first, so that a list that would be too long takes none of them. */
export function withListsCounted(aggregate: PlanOf<'aggregate'>, binder: Binder): Plan {
  const partition = aggregate.keys.map(({ expr }) => expr);
  // Grouping puts extreme intervals together, which a partition keeps apart.
  if (partition.some(({ type }) => isType(type, 'interval'))) return aggregate;
  let { input } = aggregate;
  const outputs = aggregate.outputs.map((output) => {
    const { call } = output;
    if (!makesList(call) || call.isCounted) return output;
    const count = { ...countOfRows(binder), filter: call.filter };
    const column = newColumn('count', plain(count.type));
    input = { kind: 'window', input, output: { column, call: count, partition, order: [] } };
    const fits = resolveOperator(['pg_catalog', '<='], [ref(column), literal(count.type, `${MAX_REPEATS}`)], binder);
    const filter = call.filter ? form('and', fits.type, [call.filter, fits]) : fits;
    return { ...output, call: { ...call, filter, isCounted: true } };
  });
  return { ...aggregate, input, outputs };
}

export function guardList(
  call: AggregateCall,
  [given, delimiter]: readonly Value[],
  spell: SpellCall,
  types: Types,
): Value | undefined {
  const item = nth(call.args, 0);
  if (!given || !call.isCounted || !isPlainScalar(item.type) || !call.args.slice(1).every(isConstant)) return undefined;
  const bounded = isMeasuredInBytes(item.type)
    ? short(given, MAX_ITEM)
    : isType(item.type, 'numeric') && item.typmod === -1
      ? where(given, (number) => `length(${number}::text) <= ${MAX_ITEM}`)
      : given;
  const { sql } = call.distinct ? canonical(bounded, item, types) : bounded;
  const args = delimiter ? [sql, short(delimiter, MAX_PIECE).sql] : [sql];
  return {
    sql: spell(args, { thenBy: call.distinct ? sql : tieBreaker(item, sql) }),
    max: 2 * MAX_VALUE,
    finite: false,
  };
}
