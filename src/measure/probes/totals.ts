/** The main probe: for each group, mask and combination of levels, the number of units and their sum in each lane. */
import { unreachable } from '../../sql/refusal.js';
import type { Row } from '../../sql/values.js';
import { isZeroOrOne, type Lane, type Mask, type Tally } from '../../mechanisms/tally.js';
import type { MeasuredLane, Quantity } from '../lanes.js';
import type { Input } from '../model.js';
import { maskSql, unitHash } from './hash.js';
import { floatSql, inputAt, notNaN, sumSql } from './inputs.js';
import { levelOfCode, levelSql, pack, signOfCode } from './levels.js';
import { perUnit, reduce } from './per-unit.js';
import { FENCE, named, sourceColumn, subquery, type Probe, type Scope } from './probe.js';

export interface TotalsProbe {
  readonly lanes: readonly MeasuredLane[];
  /** The inputs whose centres are given for each group, in order. */
  readonly centred: readonly number[];
  /** Groups with fewer units are left out. */
  readonly fewestUnits: number;
  /** Parts to divide the units into, for parallel workers to take one each. A power of two. */
  readonly slices: number;
}

/** Rounds to 21 bits (Veltkamp's split), so that sums within a level are exact for up to 2³¹ units. */
function shortenedSql(total: string): string {
  const scaled = `${total} * ${2 ** 32 + 1}::float8`;
  return `${scaled} - (${scaled} - ${total})`;
}

function quantitySql(probe: Probe, quantity: Quantity, centreOf: (input: number) => string): string {
  const at = (position: number): Input => inputAt(probe.measurement, position);
  const count = (aggregate: 'count' | 'distinct', position: number | undefined): string =>
    position === undefined
      ? reduce(probe, aggregate, '*')
      : reduce(probe, aggregate, sourceColumn(at(position)), notNaN(at(position)));
  switch (quantity.kind) {
    case 'count':
    case 'distinct':
      return `${count(quantity.kind, quantity.input)}::float8`;
    case 'countUnits':
      return `least(${count('count', quantity.input)}, 1)::float8`;
    case 'sum':
      return sumSql(at(quantity.input), (value) => reduce(probe, 'sum', value, notNaN(at(quantity.input))));
    case 'moment': {
      const deviations = quantity.inputs.map((position) => `(${floatSql(at(position))} - ${centreOf(position)})`);
      return reduce(probe, 'sum', deviations.join(' * '), notNaN(...quantity.inputs.map(at)));
    }
    default:
      return unreachable(quantity);
  }
}

/** The positions of the lanes that have a sum, and of those that also have a level. */
function layoutOf(lanes: readonly Lane[]): { summed: number[]; levelled: number[] } {
  const where = (test: (lane: Lane) => boolean): number[] =>
    lanes.flatMap((lane, index) => (test(lane) ? [index] : []));
  return { summed: where(({ range }) => range !== 'everyone'), levelled: where((lane) => !isZeroOrOne(lane)) };
}

/** The columns of `cells` after the keys, in the order that `readTotals` reads them. */
function cellColumns(lanes: readonly Lane[]): string[] {
  const { summed, levelled } = layoutOf(lanes);
  const ofLane = (index: number): string[] => [...(levelled.includes(index) ? [`level${index}`] : []), `sum${index}`];
  return ['pu_hash', 'units', ...summed.flatMap(ofLane)];
}

/** ceil(log₂ place), which stands in for the mask while the limit on a unit's groups is still to be chosen. */
const TIER = `ceil(ln(place::float8) * ${1 / Math.LN2}::float8 - 1e-9::float8)::int4`;

function perUnitTotals(probe: Probe, scope: Scope, { lanes, centred }: TotalsProbe, where: string | undefined): string {
  const centreOf = (input: number): string => scope.given[centred.indexOf(input)]!;
  const select = layoutOf(lanes).summed.map((index) => {
    const { quantity, bound } = lanes[index]!;
    const total = quantitySql(probe, quantity, centreOf);
    if (bound === undefined) return `${total} AS v${index}`;
    return `greatest(least(coalesce(${total}, 0), ${bound}::float8), -${bound}::float8) AS v${index}`;
  });
  return perUnit(probe, scope, { select, where });
}

function cellsSql(probe: Probe, scope: Scope, totals: TotalsProbe, where: string | undefined): string {
  const { summed, levelled } = layoutOf(totals.lanes);
  const keys = named('k', scope.keys.length);
  const tiered = probe.groupLimit === 'choose';
  const mask = tiered ? TIER : maskSql(probe);
  const raw = probe.masks === 'raw';
  const codes = pack([...(raw ? [] : [mask]), ...levelled.map((index) => levelSql(`v${index}`))]);
  const words = [...(raw ? [`${mask} AS bits`] : []), ...codes.words];
  const [maskOut, ...levelsOut] = raw ? ['bits', ...codes.fields] : codes.fields;
  const lanesOut = summed.flatMap((index) => {
    const level = levelsOut[levelled.indexOf(index)];
    const shorten = totals.lanes[index]!.range === 'real' && probe.masks === 'none';
    const sum = `sum(${shorten ? shortenedSql(`v${index}`) : `v${index}`}) AS sum${index}`;
    return level ? [`${level} AS level${index}`, sum] : [sum];
  });
  const firsts = tiered ? ['count(*) FILTER (WHERE (place - 1) & (place - 2) = 0) AS firsts'] : [];
  const units = subquery(perUnitTotals(probe, scope, totals, where), 'per_unit');
  return [
    `SELECT ${[...keys, `${maskOut} AS pu_hash`, 'count(*)::float8 AS units', ...lanesOut, ...firsts].join(', ')}`,
    `FROM ${subquery(`SELECT *, ${words.join(', ')}\nFROM ${units}\n${FENCE}`, 'coded')}`,
    `GROUP BY ${[...keys, ...(raw ? ['bits'] : []), ...codes.names].join(', ')}`,
  ].join('\n');
}

function slicedCellsSql(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  if (totals.slices === 1) return cellsSql(probe, scope, totals, undefined);
  const hash = unitHash(probe, probe.measurement.unit.columns.map(sourceColumn));
  // As an equality, the planner would take this filter to keep one row in 200.
  const slice = (_: unknown, index: number): string =>
    cellsSql(probe, scope, totals, `(${hash} & ${totals.slices - 1}) # ${index} < 1`);
  return Array.from({ length: totals.slices }, slice).join('\nUNION ALL\n');
}

/**
 * Rows come in order of their keys. While the limit on a unit's groups is being chosen, they have a last column, and
 * rows where it is false come first: a tier, and the number of units that reach it.
 */
export function totalsSql(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  const keys = named('k', scope.keys.length);
  const afterKeys = cellColumns(totals.lanes);
  const columns = [...keys, ...afterKeys].join(', ');
  const cells = slicedCellsSql(probe, scope, totals);
  if (keys.length === 0) return cells;
  const sized = `SELECT *, sum(units) OVER (PARTITION BY ${keys.join(', ')}) AS size FROM cells`;
  const from = totals.fewestUnits > 1 ? `(${sized}) AS sized WHERE size >= ${totals.fewestUnits}` : 'cells';
  const tiers = [
    ...keys.map(() => 'NULL'),
    'pu_hash',
    'sum(firsts)::float8',
    ...afterKeys.slice(2).map(() => 'NULL'),
    'false',
  ];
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
export function readTotals(row: Row, at: number, mask: Mask, units: number, tallies: readonly Tally[]): void {
  let next = at;
  for (const tally of tallies) {
    const { range } = tally.lane;
    if (range === 'everyone' || range === 'flag') {
      const ones = range === 'flag' ? row.float8(next++) : units;
      if (ones > 0) tally.add({ mask, sign: 1, level: 0, units: ones, sum: ones });
      continue;
    }
    const code = row.int4(next++);
    const sumAt = next++;
    if (row.isNull(sumAt)) continue;
    tally.add({ mask, sign: signOfCode(code), level: levelOfCode(code), units, sum: row.float8(sumAt) });
  }
}
