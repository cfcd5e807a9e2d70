import { convert } from '../bind/coerce.js';
import { resolveFunction } from '../bind/resolve.js';
import type { Binder } from '../bind/scope.js';
import { define, extend, form, ref } from '../plan/build.js';
import type { AggregateOutput, Plan, PlanOf } from '../plan/nodes.js';
import { hasOneSpelling, isBuiltIn } from '../plan/types.js';

/** Aggregates that cannot be measured as they are written, in forms that can. */

type Aggregate = PlanOf<'aggregate'>;

/** Counting the rows of a SELECT DISTINCT needs none of them to be released. */
export function asDistinctCount(original: Aggregate, binder: Binder): Aggregate | undefined {
  const { input } = original;
  const counts = ({ call, denominator }: AggregateOutput): boolean =>
    isBuiltIn(call.routine) && call.routine.name === 'count' && !denominator;
  if (input.kind !== 'aggregate' || input.outputs.length > 0 || !original.outputs.every(counts)) return undefined;
  const { types } = binder;
  const row = form(
    'row',
    types.named('record'),
    input.keys.map(({ column }) => ref(column)),
  );
  const { routine } = resolveFunction(['pg_catalog', 'count'], [row], binder);
  const outputs = original.outputs.map((output) => {
    const { args, distinct, filter } = output.call;
    if (distinct) return output;
    const conditions = [...args.map((arg) => form('is not null', types.bool, [arg])), ...(filter ? [filter] : [])];
    const kept = conditions.length > 1 ? form('and', types.bool, conditions) : conditions[0];
    return { ...output, call: { ...output.call, routine, args: [row], distinct: true, filter: kept } };
  });
  return { ...original, input: extend(input.input, input.keys), outputs };
}

/** A COALESCE of a full join's keys is known to name a unit only once it is a column. */
export function withMergedKeysDefined(original: Aggregate): Aggregate | undefined {
  const merged = original.keys.filter(({ expr }) => expr.kind === 'form' && expr.form === 'coalesce');
  if (merged.length === 0) return undefined;
  const defined = new Map(merged.map((key) => [key, define(key.column.name, key.expr)]));
  const keys = original.keys.map((key) => {
    const below = defined.get(key);
    return below ? { ...key, expr: { ...ref(below.column), location: key.expr.location } } : key;
  });
  return { ...original, keys, input: extend(original.input, [...defined.values()]) };
}

/** Released keys travel in an array, which cannot hold arrays. */
export function withArrayKeysAsText(original: Aggregate, binder: Binder): Plan | undefined {
  const { types } = binder;
  const lists = original.keys.filter(({ column }) => {
    const type = types.elementOf(column.type);
    // The text of a time or an amount of money depends on settings.
    return type && hasOneSpelling({ type, typmod: column.typmod }) && type.category !== 'D' && type.name !== 'money';
  });
  if (lists.length === 0) return undefined;
  const texts = new Map(
    lists.map((key) => [key, define(key.column.name, convert(key.expr, types.named('text'), binder))]),
  );
  return extend(
    { ...original, keys: original.keys.map((key) => texts.get(key) ?? key) },
    [...texts].map(([{ column }, text]) => ({
      column,
      expr: convert(ref(text.column), column.type, binder, column.typmod),
    })),
  );
}
