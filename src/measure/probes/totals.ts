/** The main probe: for each group, `pu_hash` and combination of bands, the units' weight and their sum in each lane. */
import { bandOf, type Tally } from '../../mechanisms/primitives/tally.js';
import { unreachable } from '../../sql/refusal.js';
import type { Row } from '../../sql/values.js';
import type { MeasuredLane, Quantity } from '../lanes.js';
import type { Input } from '../model.js';
import { bandOfCode, bandSql, pack } from './bands.js';
import { bucketSql, unitHash } from './hash.js';
import { exactFloatSum, exactSum, floatSql, inputAt, notNaN, quickFloatSql, type Sum } from './inputs.js';
import { perUnit, reduce, weightSql, withRoot } from './per-unit.js';
import { FENCE, named, overlaps, sourceColumn, subquery, type Probe, type ProbeOptions, type Scope } from './probe.js';

export interface TotalsProbe {
  readonly lanes: readonly MeasuredLane[];
  /** The inputs whose centres are given for each group, in order. */
  readonly centred: readonly number[];
  /** Parts to divide the units into, for parallel workers to take one each. A power of two. */
  readonly slices: number;
}

/** Rounds to 21 bits (Veltkamp's split), so that sums within a band are exact. */
function shortenedSql(total: string): string {
  const scaled = `${total} * ${2 ** 32 + 1}::float8`;
  return `${scaled} - (${scaled} - ${total})`;
}

function quantitySql(probe: Probe, quantity: Quantity, centreOf: (input: number) => string): string {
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

/** Where a unit is in one group, a lane of zeros and ones needs no band: its sum is the weight of the ones. */
function isBanded({ measurement }: Pick<ProbeOptions, 'measurement'>, { quantity }: MeasuredLane): boolean {
  return quantity.kind !== 'countUnits' || overlaps(measurement);
}

function laneColumns(probe: Probe, lanes: readonly MeasuredLane[]): string[] {
  return lanes.flatMap((lane, index) => [...(isBanded(probe, lane) ? [`band${index}`] : []), `sum${index}`]);
}

function perUnitTotals(probe: Probe, scope: Scope, { lanes, centred }: TotalsProbe, where: string | undefined): string {
  const centreOf = (input: number): string => scope.given[centred.indexOf(input)]!;
  const select = lanes.map(({ quantity, clamp }, index) => {
    const total = quantitySql(probe, quantity, centreOf);
    if (clamp === undefined) return `${total} AS v${index}`;
    return `greatest(least(coalesce(${total}, 0), ${clamp}::float8), -${clamp}::float8) AS v${index}`;
  });
  const units = perUnit(probe, scope, { select, where });
  return overlaps(probe.measurement) ? withRoot(probe, units) : units;
}

function cellsSql(probe: Probe, scope: Scope, totals: TotalsProbe, where: string | undefined): string {
  const { lanes } = totals;
  const keys = named('k', scope.keys.length);
  const root = overlaps(probe.measurement) ? 'root' : undefined;
  const banded = [...lanes.keys()].filter((index) => isBanded(probe, lanes[index]!));
  const codes = pack([
    bucketSql(probe),
    ...banded.map((index) => bandSql(`v${index}`, lanes[index]!.isRough ? undefined : root)),
  ]);
  const [bucket, ...bands] = codes.fields;
  const sums = lanes.flatMap(({ range, clamp, isRough }, index) => {
    const band = bands[banded.indexOf(index)];
    const isRounded = probe.guarded && (range === 'real' || clamp !== undefined);
    const sum = `${isRough ? 'NULL::float8' : `sum(${isRounded ? shortenedSql(`v${index}`) : `v${index}`})`} AS sum${index}`;
    return band ? [`${band} AS band${index}`, sum] : [sum];
  });
  const [weight, mass] = root
    ? [`sum(${weightSql(root)})`, `sum(${weightSql(`${root} * ${root}`)})`]
    : ['count(*)::float8', 'count(*)::float8'];
  const units = subquery(perUnitTotals(probe, scope, totals, where), 'per_unit');
  return [
    `SELECT ${[...keys, `${bucket} AS pu_hash`, `${weight} AS weight`, `${mass} AS mass`, ...sums].join(', ')}`,
    `FROM ${subquery(`SELECT *, ${codes.words.join(', ')}\nFROM ${units}\n${FENCE}`, 'coded')}`,
    `GROUP BY ${[...keys, ...codes.names].join(', ')}`,
  ].join('\n');
}

/** Materialised, or the planner may sort every unit to save sorting the few rows that come out. */
function withCells(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  const { slices } = totals;
  const hash = (): string => unitHash(probe, probe.measurement.unit.columns.map(sourceColumn));
  // As an equality, the planner would take this filter to keep one row in 200.
  const slice = (_: unknown, index: number): string =>
    cellsSql(probe, scope, totals, slices === 1 ? undefined : `(${hash()} & ${slices - 1}) # ${index} < 1`);
  return `WITH cells AS MATERIALIZED (\n${Array.from({ length: slices }, slice).join('\nUNION ALL\n')}\n)`;
}

/** Rows come in order of their keys. */
export function totalsSql(probe: Probe, scope: Scope, totals: TotalsProbe): string {
  const order = scope.keys.length > 0 ? ` ORDER BY ${named('k', scope.keys.length).join(', ')}` : '';
  return `${withCells(probe, scope, totals)}\nSELECT * FROM cells${order}`;
}

/** The kinds of row that `selectingSql` yields, in this order. */
export const Section = { size: 0, groups: 1, cells: 2 } as const;

/**
 * For groups that are still to be selected. One row has the mass of them all. Then each group of at least the lightest
 * weight has a row with its weight and mass, and then come their cells. The section is the last column.
 */
export function selectingSql(probe: Probe, scope: Scope, totals: TotalsProbe, lightest: string): string {
  const keys = named('k', scope.keys.length).join(', ');
  const lanes = laneColumns(probe, totals.lanes);
  const after = (section: number, values: readonly string[]): string => [...values, `${section} AS section`].join(', ');
  const blanks = lanes.map(() => 'NULL');
  const sized = `SELECT *, sum(weight) OVER (PARTITION BY ${keys}) AS size FROM cells`;
  const arms = [
    `SELECT ${keys}, pu_hash, weight, mass, ${after(Section.cells, lanes)}\nFROM (${sized}) AS sized WHERE size >= ${lightest}`,
    `SELECT ${keys}, 0, sum(weight), sum(mass), ${after(Section.groups, blanks)}\nFROM cells GROUP BY ${keys} HAVING sum(weight) >= ${lightest}`,
    `SELECT ${scope.keys.map(() => 'NULL').join(', ')}, 0, 0, coalesce(sum(mass), 0), ${after(Section.size, blanks)} FROM cells`,
  ].slice(lanes.length > 0 ? 0 : 1);
  return `${withCells(probe, scope, totals)}\n${arms.join('\nUNION ALL ')}\nORDER BY section, ${keys}`;
}

const ONES = bandOf(1, 0);

/** Makes a reader that adds one row to a group's tallies. `at` is the position of `pu_hash`. */
export function totalsReader(
  options: ProbeOptions,
  lanes: readonly MeasuredLane[],
  at: number,
): (tallies: readonly Tally[], row: Row) => void {
  const banded = lanes.map((lane) => isBanded(options, lane));
  return (tallies, row) => {
    const [bucket, weight, mass] = [row.isNull(at) ? 0 : row.int4(at), row.float8(at + 1), row.float8(at + 2)];
    let next = at + 3;
    tallies.forEach((tally, index) => {
      const band = banded[index] ? bandOfCode(row.int4(next++)) : undefined;
      const total = row.isNull(next) ? null : row.float8(next);
      next++;
      if (band !== undefined) return tally.add(band, { bucket, weight, mass, total });
      const ones = total ?? 0;
      tally.add(ONES, { bucket, weight: ones, mass: ones, total });
      tally.add(0, { bucket, weight: weight - ones, mass: weight - ones, total: null });
    });
  };
}
