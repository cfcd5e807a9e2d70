/** Each unit's total in each lane (v0, ...), for each of its groups. */
import { unreachable } from '../../sql/refusal.js';
import type { Field } from '../../sql/values.js';
import type { MeasuredLane, Quantity } from '../lanes.js';
import type { Input } from '../model.js';
import { exactFloatSum, exactSum, floatSql, inputAt, notNaN, quickFloatSql, scaleOf, type Sum } from './inputs.js';
import { perUnit, reduce, unitColumns } from './per-unit.js';
import { allGroups, named, shownGroups, sourceColumn, subquery, type Probe, type Scope } from './probe.js';

function quantitySql(probe: Probe, quantity: Quantity, centreOf: (input: number) => string = () => '0'): string {
  const { oneRowEach } = probe.measurement.unit;
  const at = (position: number): Input => inputAt(probe.measurement, position);
  const count = (aggregate: 'count' | 'distinct', position: number | undefined): string =>
    position === undefined
      ? reduce(probe, aggregate, '*')
      : reduce(probe, aggregate, sourceColumn(at(position)), notNaN(at(position)));
  const sumOf =
    (...inputs: readonly Input[]): Sum =>
    (value, condition) =>
      reduce(probe, 'sum', value, [notNaN(...inputs), condition].filter(Boolean).join(' AND '));
  switch (quantity.kind) {
    case 'count':
    case 'distinct':
      return `${count(quantity.kind, quantity.input)}::float8`;
    case 'countUnits':
      return quantity.input === undefined ? '1::float8' : `least(${count('count', quantity.input)}, 1)::float8`;
    case 'sum': {
      const input = at(quantity.input);
      return oneRowEach ? sumOf(input)(quickFloatSql(input)) : exactSum(input, sumOf(input));
    }
    case 'mean': {
      const [sum, rows] = (['sum', 'count'] as const).map((kind) =>
        quantitySql(probe, { ...quantity, kind }, centreOf),
      );
      return `${sum} / nullif(${rows}, 0)`;
    }
    case 'moment': {
      const product = quantity.inputs.map((input) => `(${floatSql(at(input))} - ${centreOf(input)})`).join(' * ');
      const sum = sumOf(...quantity.inputs.map(at));
      return oneRowEach ? sum(product) : exactFloatSum(product, sum);
    }
    default:
      return unreachable(quantity);
  }
}

function laneSql(total: string, { clamp }: MeasuredLane, index: number): string {
  if (clamp === undefined) return `${total} AS v${index}`;
  return `greatest(least(coalesce(${total}, 0), ${clamp}::float8), -${clamp}::float8) AS v${index}`;
}

export function perUnitTotals(probe: Probe, scope: Scope, lanes: readonly MeasuredLane[]): string {
  const select = lanes.map((lane, index) => laneSql(quantitySql(probe, lane.quantity), lane, index));
  return perUnit(probe, scope, { select, isSorted: lanes.some(({ quantity }) => quantity.kind === 'distinct') });
}

/** The groups that a later pass reads, each with a centre for each of the inputs `centred`. */
export interface Centres {
  readonly groups: readonly { readonly key: readonly Field[] }[];
  readonly centred: readonly number[];
  readonly values: readonly (readonly number[])[];
}

/** The input whose plain deviations a lane sums, if they follow from its exact sum and its count. */
function linearInput({ measurement }: Probe, { quantity }: MeasuredLane): number | undefined {
  const [input, other] = quantity.kind === 'moment' ? quantity.inputs : [];
  const isExact = input !== undefined && other === undefined && scaleOf(inputAt(measurement, input)) !== undefined;
  return isExact ? input : undefined;
}

export function perUnitDeviations(
  probe: Probe,
  lanes: readonly MeasuredLane[],
  { groups, centred, values }: Centres,
): string {
  const inputs = lanes.map((lane) => linearInput(probe, lane));
  const isLinear = lanes.every(({ quantity }, index) => quantity.kind !== 'moment' || inputs[index] !== undefined);
  if (!isLinear || probe.measurement.unit.oneRowEach) {
    const scope = shownGroups(probe, groups, values);
    const centreOf = (input: number): string => scope.given[centred.indexOf(input)]!;
    const select = lanes.map((lane, index) => laneSql(quantitySql(probe, lane.quantity, centreOf), lane, index));
    return perUnit(probe, scope, { select });
  }
  // Centres can then meet the units' totals, which are far fewer than their rows.
  const all = allGroups(probe);
  const select = lanes.flatMap(({ quantity }, index) => {
    const input = inputs[index];
    if (input === undefined) return `${quantitySql(probe, quantity)} AS v${index}`;
    const [sum, count] = (['sum', 'count'] as const).map((kind) => quantitySql(probe, { kind, input }));
    return [`${sum} AS v${index}`, `${count} AS n${index}`];
  });
  const from = subquery(perUnit(probe, all, { select }), 'summed');
  const scope = shownGroups(probe, groups, values, { ...all, from, keys: named('summed.k', all.keys.length) });
  const totals = lanes.map((lane, index) => {
    const input = inputs[index];
    const shift = input === undefined ? '' : ` - ${scope.given[centred.indexOf(input)]} * n${index}`;
    return laneSql(`v${index}${shift}`, lane, index);
  });
  return `SELECT ${[...unitColumns(probe), `${scope.keys[0]} AS k0`, ...totals].join(', ')}\nFROM ${scope.from}`;
}
