import { FIRST_USER_OID } from '../../catalog/fingerprint.js';
import { TypeOid } from '../../sql/values.js';
import { MOST_GROUPS_PER_UNIT } from '../../mechanisms/primitives/gaussian.js';
import { hashOfAll, unitHash } from './hash.js';
import { FENCE, named, overlaps, positions, sourceColumn, subquery, type Probe, type Scope } from './probe.js';

/** An aggregate over a unit's rows that pass `filter`. Where each unit has one row, it is a plain expression. */
export function reduce(
  { measurement }: Probe,
  aggregate: 'sum' | 'min' | 'max' | 'count' | 'distinct',
  value: string,
  filter?: string,
): string {
  if (!measurement.unit.oneRowEach) {
    const call = aggregate === 'distinct' ? `count(DISTINCT ${value})` : `${aggregate}(${value})`;
    return filter ? `(${call} FILTER (WHERE ${filter}))` : call;
  }
  const filtered = filter ? `CASE WHEN ${filter} THEN ${value} END` : value;
  if (aggregate !== 'count' && aggregate !== 'distinct') return filtered;
  return value === '*' ? '1' : `num_nonnulls(${filtered})`;
}

export interface PerUnit {
  /** Further columns to group by, each with its alias. */
  readonly by?: readonly string[];
  readonly select: readonly string[];
  /**
   * Keeps the results that have such a row. As a WHERE it could empty one side of a join but for one unit, and
   * PostgreSQL would then skip the other side.
   */
  readonly having?: string;
  /** Postgres cannot hash these groups, so a secret hash leads that sort too. */
  readonly isSorted?: boolean;
}

export function unitColumns({ measurement }: Probe): string[] {
  return named('u', measurement.unit.columns.length);
}

/** A window over one unit's rows. A secret hash leads its sort, as in `stages/shuffles.ts`. */
export function byUnit(probe: Probe): string {
  return `PARTITION BY ${[unitHash(probe), ...unitColumns(probe)].join(', ')}`;
}

/** A window over the rows of one unit in one of the shown groups. */
export function withinUnit(probe: Probe): string {
  return `${byUnit(probe)}, k0`;
}

/**
 * One row for each unit (u0, ...) in each group (k0, ...). It is a plain GROUP BY, which an engine sharded by the
 * unit's key runs on its shards. Where units are limited to some groups, `place` ranks a unit's groups at random.
 */
export function perUnit(probe: Probe, scope: Scope, { by = [], select, having, isSorted }: PerUnit): string {
  const { unit } = probe.measurement;
  const grouped = [
    ...unit.columns.map((column, index) => `${sourceColumn(column)} AS u${index}`),
    ...scope.keys.map((key, index) => `${key} AS k${index}`),
    ...by,
  ];
  const shuffle = isSorted && unit.columns.length > 0 ? `${unitHash(probe, unit.columns.map(sourceColumn))}, ` : '';
  const isKept = having && `${unit.oneRowEach ? having : `bool_or(${having})`} AS is_kept`;
  const all = [
    `SELECT ${[...grouped, ...select, ...(isKept ? [isKept] : [])].join(', ')}`,
    `FROM ${scope.from}`,
    unit.oneRowEach ? FENCE : `GROUP BY ${shuffle}${positions(grouped.length)}`,
  ].join('\n');
  const sql = isKept ? `SELECT * FROM ${subquery(all, 'every_unit')}\nWHERE is_kept` : all;
  return probe.groupLimit === undefined || !overlaps(probe.measurement) ? sql : limitGroups(probe, scope, sql);
}

function limitGroups(probe: Probe, scope: Scope, sql: string): string {
  const keys = named('k', scope.keys.length);
  // A user's type may have no seeded hash, and a key has only one spelling.
  const types = scope.keyTypes.map((type) => ({ type: type < FIRST_USER_OID ? type : TypeOid.text, nullable: true }));
  const order = [hashOfAll(keys, types, unitHash(probe)), ...keys].join(', ');
  // With the same seed, the next window would find these rows in order.
  const window = `${byUnit({ ...probe, keySql: `(~ ${probe.keySql})` })} ORDER BY ${order}`;
  const ranked = `SELECT *, dense_rank() OVER (${window}) AS place\nFROM ${subquery(sql, 'unranked')}`;
  return `SELECT * FROM ${subquery(ranked, 'ranked')}\nWHERE place <= ${probe.groupLimit}`;
}

/** Weights are whole multiples of this, rounded down, so that their sums are exact. */
const WEIGHT_STEPS = 2 ** 16;

/** 1 over `divisor`, rounded down. */
export function weightSql(divisor: string): string {
  return `floor(${WEIGHT_STEPS}::float8 / (${divisor})) / ${WEIGHT_STEPS}::float8`;
}

/**
 * Adds the column `root` to a SELECT of rows of units: the square root of `count`, which by default counts the unit's
 * rows there. Units for which that is too large are left out.
 */
export function withRoot(probe: Probe, sql: string, count: string = 'count(*)'): string {
  const root = `sqrt((${count} OVER (${byUnit(probe)}))::float8) AS root`;
  const rooted = `SELECT *, ${root}\nFROM ${subquery(sql, 'unweighed')}`;
  return probe.guarded
    ? `SELECT * FROM ${subquery(rooted, 'weighed')}\nWHERE root <= ${Math.sqrt(MOST_GROUPS_PER_UNIT)}::float8`
    : rooted;
}
