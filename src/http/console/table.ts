import { TypeOid } from '../../sql/values.js';
import type { TextResult } from '../connection.js';
import type { HttpLimits } from '../limits.js';
import type { Column, Table, TextRecord, Value } from '../model.js';
import type { SelectList } from './error-bars.js';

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
export function tableOf(result: TextResult, list: SelectList, limits: HttpLimits): Table {
  const width = result.fields.length - 2 * list.bars.length;
  const shown = firstRows(result.rows, limits);
  const columns = result.fields.slice(0, width).map(({ name, dataTypeID }, index): Column => {
    const bar = list.bars.findIndex(({ column }) => column === index);
    const low = width + 2 * bar;
    // An aggregate over cells that are already noised has no interval of its own, and is not exact either.
    const described = bar >= 0 && shown.some((row) => row[low] !== row[low + 1]);
    return {
      name,
      kind: NUMBERS.includes(dataTypeID) ? 'number' : TIMES.includes(dataTypeID) ? 'time' : 'text',
      aggregate: list.aggregates.includes(index),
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
