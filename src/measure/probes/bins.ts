/** Probes for order statistics. Each yields a shown group's position first, and comes in order of it. */
import { prefixLength, prefixOf } from '../../mechanisms/grid.js';
import { byteaArray, float8Array } from '../../sql/arrays.js';
import type { Input } from '../model.js';
import { floatSql, notNaN, presentSql } from './inputs.js';
import { byUnit, perUnit, reduce, withinUnit, withRoot } from './per-unit.js';
import { overlaps, subquery, type Probe, type Scope } from './probe.js';

/** What is binned: one value for each unit, or every row, with a bound on a unit's rows given for each group. */
export type Subject = 'min' | 'max' | 'rows';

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

/** Weights are whole multiples of one over this, rounded down, so that their sums are exact. */
const WEIGHT_STEPS = 2 ** 18;

/** A unit in k groups weighs at most 1/√k in each. Within that, each of its rows weighs one over the bound. */
function weightsSql(probe: Probe, scope: Scope, { input, subject, pass }: BinsProbe): string {
  const having = presentSql(input);
  const overlapping = overlaps(probe.measurement);
  const root = overlapping ? 'root' : '1';
  if (subject !== 'rows' || probe.measurement.unit.oneRowEach) {
    const value = reduce(probe, subject === 'rows' ? 'max' : subject, floatSql(input), notNaN(input));
    const units = perUnit(probe, scope, { select: [`${value} AS v`], having });
    const from = subquery(overlapping ? withRoot(probe, units) : units, 'per_unit');
    return `SELECT k0, ${prefixSql('v', pass)} AS bin, floor(${WEIGHT_STEPS}::float8 / ${root}) AS weight\nFROM ${from}`;
  }
  const by = [`${prefixSql(floatSql(input), pass)} AS bin`, `${scope.given[0]} AS bound`];
  const bins = subquery(perUnit(probe, scope, { by, select: ['count(*)::float8 AS n'], having }), 'per_unit');
  const turn = overlapping ? `, dense_rank() OVER (${byUnit(probe)} ORDER BY k0) AS turn` : '';
  const sized = `SELECT *, sum(n) OVER (${withinUnit(probe)}) AS size${turn}\nFROM ${bins}`;
  return [
    `SELECT k0, bin, floor(n * ${WEIGHT_STEPS}::float8 / greatest(size * ${root}, bound)) AS weight`,
    `FROM ${subquery(overlapping ? withRoot(probe, sized, 'max(turn)') : sized, 'sized')}`,
  ].join('\n');
}

function wantedSql({ bind }: Probe, { pass, wanted }: BinsProbe): string {
  const places = wanted.flatMap((bins, index) => bins.map(() => index + 1));
  const prefixes = wanted.flat().map((ordinal) => prefixOf(pass - 1, ordinal));
  const lists = [bind('groups', float8Array(places)), bind('bins', byteaArray(prefixes, prefixLength(pass - 1)))];
  return `(k0::float8, substr(bin, 1, ${prefixLength(pass - 1)})) IN (SELECT * FROM unnest(${lists.join(', ')}))`;
}

/** Yields a group, a bin's prefix and its weight. */
export function binsSql(probe: Probe, scope: Scope, bins: BinsProbe): string {
  return [
    'WITH bins AS MATERIALIZED (',
    `SELECT k0, bin, sum(weight) / ${WEIGHT_STEPS}::float8 AS weight`,
    `FROM ${subquery(weightsSql(probe, scope, bins), 'weights')}`,
    ...(bins.pass > 0 ? [`WHERE ${wantedSql(probe, bins)}`] : []),
    'GROUP BY 1, 2',
    ')',
    'SELECT * FROM bins ORDER BY k0',
  ].join('\n');
}

/** With noise and guards off: a group, a value and its number of rows, in order of value. */
export function valuesSql(scope: Scope, input: Input, subject: Subject): string {
  const value = floatSql(input);
  return [
    `SELECT ${scope.keys[0]}, ${subject === 'rows' ? value : `${subject}(${value})`}, count(*)::float8`,
    `FROM ${scope.from}`,
    `WHERE ${presentSql(input)}`,
    `GROUP BY ${subject === 'rows' ? '1, 2' : '1'}`,
    'ORDER BY 1, 2',
  ].join('\n');
}
