import { HADAMARD_MASKS } from '../../mechanisms/pac/masks.js';
import { arrayParameter } from '../../sql/arrays.js';
import { TypeOid } from '../../sql/values.js';
import type { Input } from '../model.js';
import { maskSql, unitHash } from './hash.js';
import { presentSql } from './inputs.js';
import { perUnit, withinUnit } from './per-unit.js';
import { sourceColumn, subquery, type Probe, type Scope } from './probe.js';

const MASKS = arrayParameter(
  { oid: TypeOid.int8, array: 1016 },
  HADAMARD_MASKS.map(({ low, high }) => {
    const field = Buffer.alloc(8);
    field.writeInt32BE(high, 0);
    field.writeInt32BE(low, 4);
    return field;
  }),
);

function bitsSql(probe: Probe): string {
  return probe.masks === 'hadamard'
    ? `(${probe.bind('masks', MASKS)})[${maskSql(probe)} + 1]`
    : `${maskSql(probe)}::int8`;
}

/**
 * Yields a group, the union of the masks of a value's holders, their number, and how many values are like that.
 * A unit keeps a random few of its values, up to the bound given for its group.
 */
export function distinctSql(probe: Probe, scope: Scope, input: Input): string {
  const by = [`${sourceColumn(input)} AS v`, `${scope.given[0]} AS bound`];
  const pairs = subquery(perUnit(probe, scope, { by, select: [], where: presentSql(input) }), 'per_unit');
  const ranked = (): string => {
    const order = `hashtextextended(v::text, ${unitHash(probe)})`;
    const sql = `SELECT *, row_number() OVER (${withinUnit(probe)} ORDER BY ${order}) AS turn\nFROM ${pairs}`;
    return `${subquery(sql, 'turns')}\nWHERE turn <= bound`;
  };
  const values = [
    `SELECT k0, bit_or(${bitsSql(probe)}) AS mask, count(*)::float8 AS holders`,
    `FROM ${probe.measurement.unit.oneRowEach ? pairs : ranked()}`,
    'GROUP BY k0, v',
  ].join('\n');
  return `SELECT k0, mask, holders, count(*)::float8\nFROM ${subquery(values, 'held')}\nGROUP BY 1, 2, 3\nORDER BY 1, 2, 3`;
}
