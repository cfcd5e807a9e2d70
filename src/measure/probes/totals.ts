/** The main probe: for each group, `pu_hash` and combination of bands, the units' weight and their sum in each lane. */
import { bandOf, type Tally } from '../../mechanisms/primitives/tally.js';
import { quoteName } from '../../sql/quote.js';
import { type Row, TypeOid } from '../../sql/values.js';
import type { MeasuredLane } from '../lanes.js';
import type { Measurement } from '../model.js';
import { bandOfCode, bandSql, pack } from './bands.js';
import { bucketSql, unitHash } from './hash.js';
import { weightSql, withRoot } from './per-unit.js';
import { allGroups, FENCE, named, overlaps, sourceColumn, subquery, type Probe, type ProbeOptions } from './probe.js';
import { perUnitTotals } from './unit-totals.js';

export interface TotalsProbe {
  readonly lanes: readonly MeasuredLane[];
  readonly keys: readonly string[];
  /** The units' totals, in parts for parallel workers to take one each. */
  readonly slices: readonly string[];
}

const UNION_ALL = '\nUNION ALL\n';

/** Rounds to 21 bits (Veltkamp's split), so that sums within a band are exact. */
function shortenedSql(total: string): string {
  const scaled = `${total} * ${2 ** 32 + 1}::float8`;
  return `${scaled} - (${scaled} - ${total})`;
}

/** Where a unit is in one group, a lane of zeros and ones needs no band: its sum is the weight of the ones. */
function isBanded({ measurement }: Pick<ProbeOptions, 'measurement'>, { quantity }: MeasuredLane): boolean {
  return quantity.kind !== 'countUnits' || overlaps(measurement);
}

function laneColumns(probe: Probe, lanes: readonly MeasuredLane[]): string[] {
  return lanes.flatMap((lane, index) => [...(isBanded(probe, lane) ? [`band${index}`] : []), `sum${index}`]);
}

function cellsSql(probe: Probe, { lanes, keys }: TotalsProbe, perUnitSql: string): string {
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
  const units = subquery(perUnitSql, 'per_unit');
  return [
    `SELECT ${[...keys, `${bucket} AS pu_hash`, `${weight} AS weight`, `${mass} AS mass`, ...sums].join(', ')}`,
    `FROM ${subquery(`SELECT *, ${codes.words.join(', ')}\nFROM ${units}\n${FENCE}`, 'coded')}`,
    `GROUP BY ${[...keys, ...codes.names].join(', ')}`,
  ].join('\n');
}

/** Postgres sorts a bare column of integers in half the time that it takes to hash a great many of them. */
function isWorthSorting({ keys, inputs, unit }: Measurement): boolean {
  const [only, other] = unit.columns;
  const isBare = keys.length + inputs.length === 0 && !other && !unit.oneRowEach;
  return isBare && (only?.type === TypeOid.int4 || only?.type === TypeOid.int8);
}

/** Of all groups. `count` is a power of two. */
export function slicedTotals(probe: Probe, lanes: readonly MeasuredLane[], count: number): TotalsProbe {
  const { unit } = probe.measurement;
  const scope = allGroups(probe);
  const totalsOf = (rows: string): string => perUnitTotals(probe, { ...scope, from: subquery(rows, 'source') }, lanes);
  // Flipping secret bits keeps the units apart, and leaves no query a say in the order in which a sort meets them.
  const flipped = (column: string): string => `${column} # hashint4extended(0, ${probe.keySql})`;
  const slice = (_: unknown, index: number): string => {
    if (count === 1) return perUnitTotals(probe, scope, lanes);
    // As an equality, the planner would take this filter to keep one row in 200.
    const rows = `FROM ${scope.from}\nWHERE (${unitHash(probe, unit.columns.map(sourceColumn))} & ${count - 1}) # ${index} < 1`;
    if (!isWorthSorting(probe.measurement)) return totalsOf(`SELECT * ${rows}`);
    const only = unit.columns[0]!;
    const sorted = totalsOf(`SELECT ${flipped(sourceColumn(only))} AS ${quoteName(only.column)} ${rows}\nORDER BY 1`);
    return `SELECT ${[`${flipped('u0')} AS u0`, ...named('v', lanes.length)].join(', ')} FROM ${subquery(sorted, 'sorted')}`;
  };
  return { lanes, keys: named('k', scope.keys.length), slices: Array.from({ length: count }, slice) };
}

/** Materialised, or the planner may sort every unit to save sorting the few rows that come out. */
function withCells(probe: Probe, totals: TotalsProbe): string {
  const cellsOf = (units: string): string => cellsSql(probe, totals, units);
  // Postgres runs no window in a parallel worker, so the slices must meet before a unit's groups are counted.
  const cells = overlaps(probe.measurement)
    ? cellsOf(withRoot(probe, totals.slices.join(UNION_ALL)))
    : totals.slices.map(cellsOf).join(UNION_ALL);
  return `WITH cells AS MATERIALIZED (\n${cells}\n)`;
}

/** Rows come in order of their keys. */
export function totalsSql(probe: Probe, totals: TotalsProbe): string {
  const order = totals.keys.length > 0 ? ` ORDER BY ${totals.keys.join(', ')}` : '';
  return `${withCells(probe, totals)}\nSELECT * FROM cells${order}`;
}

/** The kinds of row that `selectingSql` yields, in this order. */
export const Section = { size: 0, groups: 1, cells: 2 } as const;

/**
 * For groups that are still to be selected. One row has the mass of them all. Then each group of at least the lightest
 * weight has a row with its weight and mass. Then come the cells, of the lighter groups too, or one unit could decide
 * whether many others' are sent. The section is the last column.
 */
export function selectingSql(probe: Probe, totals: TotalsProbe, lightest: string | undefined): string {
  const keys = totals.keys.join(', ');
  const lanes = laneColumns(probe, totals.lanes);
  const after = (section: number, values: readonly string[]): string => [...values, `${section} AS section`].join(', ');
  const blanks = lanes.map(() => 'NULL');
  const having = lightest ? ` HAVING sum(weight) >= ${lightest}` : '';
  const arms = [
    `SELECT ${keys}, pu_hash, weight, mass, ${after(Section.cells, lanes)}\nFROM cells`,
    `SELECT ${keys}, 0, sum(weight), sum(mass), ${after(Section.groups, blanks)}\nFROM cells GROUP BY ${keys}${having}`,
    `SELECT ${totals.keys.map(() => 'NULL').join(', ')}, 0, 0, coalesce(sum(mass), 0), ${after(Section.size, blanks)} FROM cells`,
  ].slice(lanes.length > 0 ? 0 : 1);
  return `${withCells(probe, totals)}\n${arms.join('\nUNION ALL ')}\nORDER BY section, ${keys}`;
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
