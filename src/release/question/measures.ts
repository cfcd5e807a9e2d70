/** The aggregates that a release answers. */
import type { FuncCall } from '@pgsql/types';
import type { Catalog, Routine } from '../../catalog/model.js';
import { nameParts } from '../../sql/walk.js';
import type { TypedColumn } from '../column-types.js';
import { unsupported } from '../refusals.js';
import { ALWAYS, isPacsqlCall, readCondition, type ColumnFinder, type Condition } from './conditions.js';
import { integerOf } from './constants.js';

export interface Measure {
  /** The first call that it stands for: the aggregate, or the `pacsql.low` or `pacsql.high` around it. */
  readonly call: FuncCall;
  readonly part: 'count' | 'low' | 'high';
  readonly filter: Condition;
  readonly quantile?: {
    readonly column: TypedColumn;
    readonly fraction: number;
    readonly descending: boolean;
    readonly continuous: boolean;
  };
}

export const AGGREGATES =
  'Use count(*), count(column), percentile_cont or percentile_disc, with FILTER, pacsql.low and pacsql.high.';

/** In any schema. */
export function routinesNamed({ funcname }: FuncCall, catalog: Catalog): readonly Routine[] {
  return catalog.functionsByName.get(nameParts(funcname).at(-1)!) ?? [];
}

/** Any aggregate counts, so that none is left to run over the answer's rows as if they were the table's. */
export function isMeasure(call: FuncCall, catalog: Catalog): boolean {
  if (isPacsqlCall(call, 'low') || isPacsqlCall(call, 'high')) return true;
  return !call.over && routinesNamed(call, catalog).some(({ kind }) => kind === 'a');
}

function readQuantile(call: FuncCall, columnOf: ColumnFinder): Measure['quantile'] {
  const [order, ...more] = call.agg_order ?? [];
  const sort = order && 'SortBy' in order ? order.SortBy : {};
  const column = columnOf(sort.node);
  const [argument] = call.args ?? [];
  const fraction = integerOf(argument) ?? Number(argument && 'A_Const' in argument ? argument.A_Const.fval?.fval : NaN);
  if (!column || more.length > 0 || sort.useOp || call.args?.length !== 1 || !(fraction >= 0 && fraction <= 1)) {
    throw unsupported(
      'a private release cannot answer this percentile',
      'Write percentile_disc(0.5) WITHIN GROUP (ORDER BY column), with a number from 0 to 1.',
      call.location,
    );
  }
  const continuous = nameParts(call.funcname).at(-1) === 'percentile_cont';
  if (continuous && column.type.category !== 'N')
    throw unsupported('percentile_cont takes numbers only', 'Use percentile_disc.', call.location);
  return { column, fraction, continuous, descending: sort.sortby_dir === 'SORTBY_DESC' };
}

function readMeasure(call: FuncCall, columnOf: ColumnFinder): Measure {
  const part = (['low', 'high'] as const).find((bound) => isPacsqlCall(call, bound));
  const [inner, ...more] = call.args ?? [];
  const aggregate =
    part && inner && 'FuncCall' in inner && more.length === 0 && !call.agg_filter ? inner.FuncCall : call;
  const name = nameParts(aggregate.funcname)
    .join('.')
    .replace(/^pg_catalog\./, '');
  const filter = aggregate.agg_filter ? readCondition(aggregate.agg_filter, columnOf) : ALWAYS;
  const measure = { call, part: part ?? 'count', filter } as const;
  const present = (column: TypedColumn): Condition => ({
    kind: 'and',
    parts: [filter, { kind: 'not', part: { kind: 'isNull', column } }],
  });

  if (/^percentile_(cont|disc)$/.test(name) && aggregate.agg_within_group) {
    const quantile = readQuantile(aggregate, columnOf)!;
    return { ...measure, quantile, filter: present(quantile.column) };
  }
  const [counted, ...others] = aggregate.args ?? [];
  const column = columnOf(counted);
  if (name === 'count' && !aggregate.agg_distinct && !aggregate.over && others.length === 0) {
    if (column) return { ...measure, filter: present(column) };
    if (aggregate.agg_star || (counted && 'A_Const' in counted && !counted.A_Const.isnull)) return measure;
  }
  throw unsupported(`a private release cannot answer this use of ${name}`, AGGREGATES, aggregate.location);
}

/** Calls that say the same share a measure: it is worked out once, and DISTINCT finds ORDER BY's in the select list. */
export function readMeasures(calls: readonly FuncCall[], columnOf: ColumnFinder): Map<FuncCall, Measure> {
  const known = new Map<string, Measure>();
  return new Map(
    calls.map((call) => {
      const spelling = JSON.stringify(call, (field, value: unknown) => (field === 'location' ? undefined : value));
      if (!known.has(spelling)) known.set(spelling, readMeasure(call, columnOf));
      return [call, known.get(spelling)!];
    }),
  );
}
