/** The main probe: for each group, mask and combination of levels, the number of units and their sum in each lane. */
import { unreachable } from '../../sql/refusal.js';
import type { Field } from '../../sql/values.js';
import type { Mask, Tally } from '../../mechanisms/tally.js';
import type { MeasuredLane, Quantity } from '../lanes.js';
import { bucketOf, maskSql, unitHash } from './hash.js';
import { floatSql, inputAt, sumSql, valueSql } from './inputs.js';
import { perUnit, reducers } from './per-unit.js';
import { named, positions, sourceColumn, subquery, type Probe, type Scope } from './probe.js';

export interface TotalsProbe {
  readonly lanes: readonly MeasuredLane[];
  /** The inputs whose centres are given for each group, in order. */
  readonly centred: readonly number[];
  /** Groups with fewer units are left out. */
  readonly fewestUnits: number;
  /** Parts to divide the units into, for parallel workers to take one each. */
  readonly slices: number;
}

/** Added to a level so that the sign of the result can be the total's. */
const LEVEL_OFFSET = 1000;

/** The cast rounds to nearest. The nudge outweighs the error of `ln`, so a power of four starts its level. */
function levelSql(total: string): string {
  const code = (magnitude: string): string =>
    `(ln(${magnitude}) * ${1 / Math.log(4)}::float8 + ${LEVEL_OFFSET - 0.5 + 1e-11}::float8)::int4`;
  return `CASE WHEN ${total} > 0 THEN ${code(total)} WHEN ${total} < 0 THEN -${code(`-${total}`)} WHEN ${total} = 0 THEN 0 END`;
}

/** Rounds to 21 bits (Veltkamp's split), so that sums within a level are exact for up to 2³¹ units. */
function shortenedSql(total: string): string {
  const scaled = `${total} * ${2 ** 32 + 1}::float8`;
  return `${scaled} - (${scaled} - ${total})`;
}

function quantitySql(probe: Probe, quantity: Quantity, centreOf: (input: number) => string): string {
  const reduce = reducers(probe);
  const at = (input: number): ReturnType<typeof inputAt> => inputAt(probe.measurement, input);
  const count = (input: number | undefined): string => reduce.count(input === undefined ? input : valueSql(at(input)));
  switch (quantity.kind) {
    case 'count':
      return `${count(quantity.input)}::float8`;
    case 'countUnits':
      return `least(${count(quantity.input)}, 1)::float8`;
    case 'distinct':
      return `${reduce.count(valueSql(at(quantity.input)), 'distinct')}::float8`;
    case 'sum':
      return sumSql(at(quantity.input), (value) => reduce.of('sum', value));
    case 'moment':
      return reduce.of(
        'sum',
        quantity.inputs.map((input) => `(${floatSql(at(input))} - ${centreOf(input)})`).join(' * '),
      );
    default:
      return unreachable(quantity);
  }
}

/** The columns of `cells` after the keys, the mask and the count of units. `readTotals` reads them. */
function laneColumns(probe: Probe, lanes: readonly MeasuredLane[]): { name: string; sql: string; grouped: boolean }[] {
  return lanes.flatMap((lane, index) => {
    if (lane.range === 'everyone') return [];
    const total = `v${index}`;
    const addend = lane.range === 'real' && probe.masks === 'none' ? shortenedSql(total) : total;
    const sum = { name: `sum${index}`, sql: `sum(${addend})`, grouped: false };
    return lane.range === 'flag' ? [sum] : [{ name: `level${index}`, sql: levelSql(total), grouped: true }, sum];
  });
}

/** ceil(log₂ place), which stands in for the mask while the limit on a unit's groups is still to be chosen. */
const TIER = `ceil(ln(place::float8) * ${1 / Math.LN2}::float8 - 1e-9::float8)::int4`;

function cellsSql(probe: Probe, scope: Scope, { lanes, centred }: TotalsProbe, where: string | undefined): string {
  const centreOf = (input: number): string => scope.given[centred.indexOf(input)]!;
  const select = lanes.flatMap(({ range, quantity, bound }, index) => {
    const total = quantitySql(probe, quantity, centreOf);
    const held =
      bound === undefined ? total : `greatest(least(coalesce(${total}, 0), ${bound}::float8), -${bound}::float8)`;
    return range === 'everyone' ? [] : [`${held} AS v${index}`];
  });
  const keys = named('k', scope.keys.length);
  const tiered = probe.groupLimit === 'choose';
  const columns = laneColumns(probe, lanes);
  const outputs = [
    ...keys,
    `${tiered ? TIER : maskSql(probe)} AS pu_hash`,
    'count(*)::float8 AS units',
    ...columns.map(({ name, sql }) => `${sql} AS ${name}`),
    ...(tiered ? ['count(*) FILTER (WHERE (place - 1) & (place - 2) = 0) AS firsts'] : []),
  ];
  const levels = columns.flatMap(({ grouped }, index) => (grouped ? [keys.length + 3 + index] : []));
  return [
    `SELECT ${outputs.join(',\n  ')}`,
    `FROM ${subquery(perUnit(probe, scope, { select, where }), 'per_unit')}`,
    `GROUP BY ${[positions(keys.length + 1), ...levels].join(', ')}`,
  ].join('\n');
}

function slicedCellsSql(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  if (totals.slices === 1) return cellsSql(probe, scope, totals, undefined);
  const bucket = bucketOf(unitHash(probe, probe.measurement.unit.columns.map(sourceColumn)));
  // As an equality, the planner would take this filter to keep one row in 200.
  const slice = (_: unknown, index: number): string =>
    cellsSql(probe, scope, totals, `(${bucket} % ${totals.slices}) # ${index} < 1`);
  return Array.from({ length: totals.slices }, slice).join('\nUNION ALL\n');
}

/**
 * Rows come in order of their keys. While the limit on a unit's groups is being chosen, they have a last column, and
 * rows where it is false come first: a tier, and the number of units that reach it.
 */
export function totalsSql(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  const keys = named('k', scope.keys.length);
  const lanes = laneColumns(probe, totals.lanes).map(({ name }) => name);
  const columns = [...keys, 'pu_hash', 'units', ...lanes].join(', ');
  const cells = slicedCellsSql(probe, scope, totals);
  if (keys.length === 0) return cells;
  const sized = `SELECT *, sum(units) OVER (PARTITION BY ${keys.join(', ')}) AS size FROM cells`;
  const from = totals.fewestUnits > 1 ? `(${sized}) AS sized WHERE size >= ${totals.fewestUnits}` : 'cells';
  const tiers = [...keys.map(() => 'NULL'), 'pu_hash', 'sum(firsts)::float8', ...lanes.map(() => 'NULL'), 'false'];
  // Materialised, or the planner may sort every unit to save sorting the few rows that come out.
  return [
    `WITH cells AS MATERIALIZED (\n${cells}\n)`,
    ...(probe.groupLimit === 'choose'
      ? [
          `SELECT ${columns}, true AS is_cell FROM ${from}`,
          `UNION ALL SELECT ${tiers.join(', ')} FROM cells GROUP BY pu_hash`,
          `ORDER BY is_cell, ${keys.join(', ')}`,
        ]
      : [`SELECT ${columns} FROM ${from}`, `ORDER BY ${keys.join(', ')}`]),
  ].join('\n');
}

/** Adds one row to a group's tallies. `at` is the position of its first lane column. */
export function readTotals(
  fields: readonly Field[],
  at: number,
  mask: Mask,
  units: number,
  tallies: readonly Tally[],
): void {
  let next = at;
  for (const tally of tallies) {
    const { range } = tally.lane;
    if (range === 'everyone' || range === 'flag') {
      const ones = range === 'flag' ? fields[next++]!.readDoubleBE(0) : units;
      if (ones > 0) tally.add({ mask, sign: 1, level: 0, units: ones, sum: ones });
      continue;
    }
    const code = fields[next++]?.readInt32BE(0);
    const sum = fields[next++]?.readDoubleBE(0);
    if (code === undefined || sum === undefined) continue;
    tally.add({
      mask,
      sign: Math.sign(code),
      level: code === 0 ? -Infinity : Math.abs(code) - LEVEL_OFFSET,
      units,
      sum,
    });
  }
}
