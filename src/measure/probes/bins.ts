/** Probes for order statistics. Each yields a shown group's position first, and comes in order of it. */
import { UNIT_WEIGHT } from '../../mechanisms/bin-search.js';
import { prefixLength, prefixOf } from '../../mechanisms/grid.js';
import { byteaArray, float8Array } from '../../sql/arrays.js';
import type { Input } from '../model.js';
import { maskSql } from './hash.js';
import { floatSql, presentSql } from './inputs.js';
import { perUnit, reduce, withinUnit } from './per-unit.js';
import { subquery, type Probe, type Scope } from './probe.js';

/** What is binned: one value for each unit, or every row, with a bound on a unit's rows given for each group. */
export type Subject = 'min' | 'max' | 'avg' | 'rows';

export interface BinsProbe {
  readonly input: Input;
  readonly subject: Subject;
  readonly pass: number;
  /** For each group, the bins of the pass before that are to be split. */
  readonly wanted: readonly (readonly number[])[];
}

/** Adding zero turns −0 into 0. */
function prefixSql(value: string, pass: number): string {
  return `substr(float8send(${value} + 0), 1, ${prefixLength(pass)})`;
}

function weightsSql(probe: Probe, scope: Scope, { input, subject, pass }: BinsProbe): string {
  const where = presentSql(input);
  if (subject !== 'rows' || probe.measurement.unit.oneRowEach) {
    const value = reduce(probe, subject === 'rows' ? 'max' : subject, floatSql(input));
    const units = subquery(perUnit(probe, scope, { select: [`${value} AS v`], where }), 'per_unit');
    return `SELECT k0, ${prefixSql('v', pass)} AS bin, ${UNIT_WEIGHT} AS by_unit, ${UNIT_WEIGHT} AS by_row\nFROM ${units}`;
  }
  const by = [`${prefixSql(floatSql(input), pass)} AS bin`, `${scope.given[0]}::int8 AS bound`];
  const bins = subquery(perUnit(probe, scope, { by, select: ['count(*) AS n'], where }), 'per_unit');
  const sized = `SELECT k0, bin, bound, n, (sum(n::float8) OVER (${withinUnit(probe)}))::int8 AS size\nFROM ${bins}`;
  // Integer division rounds down, so a unit's weights add up to no more than the whole.
  return [
    `SELECT k0, bin, n * ${UNIT_WEIGHT} / size AS by_unit, n * ${UNIT_WEIGHT} / greatest(size, bound) AS by_row`,
    `FROM ${subquery(sized, 'sized')}`,
  ].join('\n');
}

function wantedSql({ bind }: Probe, { pass, wanted }: BinsProbe): string {
  const places = wanted.flatMap((bins, index) => bins.map(() => index + 1));
  const prefixes = wanted.flat().map((ordinal) => prefixOf(pass - 1, ordinal));
  const lists = [bind('groups', float8Array(places)), bind('bins', byteaArray(prefixes, prefixLength(pass - 1)))];
  return `(k0::float8, substr(bin, 1, ${prefixLength(pass - 1)})) IN (SELECT * FROM unnest(${lists.join(', ')}))`;
}

/** Yields a group, a bin's prefix, and its weight by units and by rows. */
export function binsSql(probe: Probe, scope: Scope, bins: BinsProbe): string {
  return [
    'WITH bins AS MATERIALIZED (',
    'SELECT k0, bin, sum(by_unit::float8) AS by_unit, sum(by_row::float8) AS by_row',
    `FROM ${subquery(weightsSql(probe, scope, bins), 'weights')}`,
    ...(bins.pass > 0 ? [`WHERE ${wantedSql(probe, bins)}`] : []),
    'GROUP BY 1, 2',
    ')',
    'SELECT * FROM bins ORDER BY k0',
  ].join('\n');
}

/** With the guards off: a group, a mask, a value and its number of rows, in order of value. */
export function valuesSql(probe: Probe, scope: Scope, input: Input, subject: 'min' | 'max' | 'rows'): string {
  const where = presentSql(input);
  const units =
    subject === 'rows'
      ? perUnit(probe, scope, {
          by: [`${floatSql(input)} AS v`],
          select: [`${reduce(probe, 'count', '*')} AS n`],
          where,
        })
      : perUnit(probe, scope, { select: [`${reduce(probe, subject, floatSql(input))} AS v`], where });
  return [
    `SELECT k0, ${maskSql(probe)}, ${subject === 'rows' ? 'v, sum(n::float8)' : `${subject}(v), 1::float8`}`,
    `FROM ${subquery(units, 'per_unit')}`,
    `GROUP BY ${subject === 'rows' ? '1, 2, 3' : '1, 2'}`,
    'ORDER BY 1, 3',
  ].join('\n');
}
