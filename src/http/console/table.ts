import { endName } from '../../rewriter/results/intervals.js';
import { TypeOid } from '../../sql/values.js';
import type { TextResult } from '../connection.js';
import type { HttpLimits } from '../limits.js';
import type { Column, Table, TextRecord, Value } from '../model.js';

const NUMBERS: readonly number[] = [
  TypeOid.int2,
  TypeOid.int4,
  TypeOid.int8,
  TypeOid.float4,
  TypeOid.float8,
  TypeOid.numeric,
];
const TIMES: readonly number[] = [TypeOid.date, TypeOid.timestamp, TypeOid.timestamptz];

/** The first rows of a result, with the columns that were added for error bars moved beside those they describe. */
export function tableOf(result: TextResult, roles: readonly Column['role'][], limits: HttpLimits): Table {
  const names = result.fields.map(({ name }) => name);
  const ends = names.map((_, index) => names.indexOf(endName('low', index), Math.max(roles.length, index + 1)));
  const width = Math.min(names.length, ...ends.filter((low) => low >= 0));
  const shown = firstRows(result.rows, limits);
  const columns = result.fields.slice(0, width).map(({ name, dataTypeID }, index): Column => {
    const low = ends[index] ?? -1;
    // An aggregate over cells that are already noised has no interval of its own, and is not exact either.
    const described = low >= 0 && shown.some((row) => row[low] !== row[low + 1]);
    return {
      name,
      kind: NUMBERS.includes(dataTypeID) ? 'number' : TIMES.includes(dataTypeID) ? 'time' : 'text',
      role: roles[index],
      intervals: described ? shown.map((row) => [row[low] ?? null, row[low + 1] ?? null]) : undefined,
    };
  });
  return { columns, rows: shown.map((row) => row.slice(0, width)), rowCount: result.rows.length };
}

function firstRows(rows: readonly Value[][], limits: HttpLimits): Value[][] {
  let characters = 0;
  const over = rows.findIndex((row, index) => {
    for (const value of row) characters += 1 + (value?.length ?? 0);
    return index === limits.shownRows || characters > limits.shownCharacters;
  });
  return rows.slice(0, over < 0 ? undefined : over);
}

export function recordsOf({ fields, rows }: TextResult): TextRecord[] {
  return rows.map((row) => Object.fromEntries(fields.map(({ name }, index) => [name, row[index] ?? null])));
}
