import { LIGHTEST_VALUE } from '../../mechanisms/pipeline/distinct.js';
import type { Input } from '../model.js';
import { presentSql } from './inputs.js';
import { perUnit, weightSql, withinUnit, withRoot } from './per-unit.js';
import { sourceColumn, subquery, type Probe, type Scope } from './probe.js';

/** With noise and guards off: a group and its number of values. */
export function exactDistinctSql(scope: Scope, input: Input): string {
  const count = `count(DISTINCT ${sourceColumn(input)})::float8`;
  return `SELECT ${scope.keys[0]}, ${count}\nFROM ${scope.from}\nWHERE ${presentSql(input)}\nGROUP BY 1\nORDER BY 1`;
}

/**
 * Yields a group, a weight, what values of that weight count for at a bound of 1 and at the group's, and how many are
 * like that. A group's light values come added up in one row, with no weight.
 */
export function distinctSql(probe: Probe, scope: Scope, input: Input): string {
  const by = [`${sourceColumn(input)} AS v`, `${scope.given[0]} AS bound`];
  const isSorted = input.kind === 'opaque' && input.isRow;
  const pairs = perUnit(probe, scope, { by, select: [], having: presentSql(input), isSorted });
  const held = probe.measurement.unit.oneRowEach
    ? `SELECT *, 1 AS held, 1 AS root FROM ${subquery(pairs, 'per_unit')}`
    : withRoot(probe, `SELECT *, count(*) OVER (${withinUnit(probe)}) AS held\nFROM ${subquery(pairs, 'per_unit')}`);
  const counts = (bound: string): string => `least(sum(${weightSql(`sqrt(held::float8) * root / ${bound}`)}), 1)`;
  const values = [
    `SELECT k0, sum(${weightSql('root')}) AS weight, ${counts('1')} AS at_one, ${counts('bound')} AS at_bound`,
    `FROM ${subquery(held, 'pairs')}`,
    `GROUP BY ${isSorted ? `hashtextextended(v::text, ${probe.keySql}), ` : ''}k0, v`,
  ].join('\n');
  const heavy = (column: string): string => `CASE WHEN weight >= ${LIGHTEST_VALUE} THEN ${column} END`;
  const each = (column: string): string => `coalesce(min(${heavy(column)}), sum(${column}))`;
  return [
    `SELECT k0, ${heavy('weight')}, ${each('at_one')}, ${each('at_bound')}, count(*)::float8`,
    `FROM ${subquery(values, 'held')}`,
    `GROUP BY 1, 2, ${heavy('at_one')}, ${heavy('at_bound')}`,
    `ORDER BY 1, 2, 3, 4`,
  ].join('\n');
}
