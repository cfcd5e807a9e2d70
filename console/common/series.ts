import type { Column, Table, Value } from '../../src/http/model.js';
import { numberOf, timeOf } from './format.js';

/** More numeric keys than this are drawn along an axis, not as one bar each. */
const MAX_NUMBERED_BARS = 12;
const MAX_LINES = 8;

export interface Point {
  readonly keys: readonly Value[];
  readonly value?: number;
  readonly low?: number;
  readonly high?: number;
  /** The answer without noise, which only an admin's comparison has. */
  readonly exact?: number;
}

/** One numeric column of a result, against the columns that it is grouped by. */
export interface Series {
  readonly name: string;
  readonly keyColumns: readonly Column[];
  readonly points: readonly Point[];
}

/** Where no column is known to be an aggregate, the first is taken for the key and the numbers after it for values. */
export function measuresOf({ columns, rows }: Table): number[] {
  const known = columns.some(({ aggregate }) => aggregate);
  return columns.flatMap(({ kind, aggregate }, index) =>
    kind === 'number' && (known ? aggregate : index > 0 || rows.length === 1) ? [index] : [],
  );
}

export function seriesOf(table: Table, measures = measuresOf(table)): Series[] {
  const isKey = (index: number): boolean => !measures.includes(index) && !table.columns[index]?.aggregate;
  return measures.map((measure) => ({
    name: table.columns[measure]?.name ?? '',
    keyColumns: table.columns.filter((_, index) => isKey(index)),
    points: table.rows.map((row, index) => {
      const ends = (table.columns[measure]?.intervals?.[index] ?? []).flatMap((end) => numberOf(end) ?? []);
      // An expression such as 100 - avg(x) turns its interval round.
      const interval = ends.length === 2 && { low: Math.min(...ends), high: Math.max(...ends) };
      return { keys: row.filter((_, column) => isKey(column)), value: numberOf(row[measure]), ...interval };
    }),
  }));
}

export function labelOf(keys: readonly Value[]): string {
  return keys.map((key) => key ?? 'NULL').join(' · ');
}

export interface PlacedPoint extends Point {
  readonly x: number | Date;
  readonly line: string;
}

/** The points along an axis of time or numbers, or undefined if they are better drawn as bars. */
export function alongAxis({ keyColumns, points }: Series): PlacedPoint[] | undefined {
  const time = keyColumns.findIndex(({ kind }) => kind === 'time');
  const axis = time >= 0 ? time : keyColumns.findIndex(({ kind }) => kind === 'number');
  if (axis < 0 || points.length <= (time >= 0 ? 2 : MAX_NUMBERED_BARS)) return undefined;
  const placed = points.flatMap((point) => {
    const x = (time >= 0 ? timeOf : numberOf)(point.keys[axis]);
    return x === undefined ? [] : [{ ...point, x, line: labelOf(point.keys.toSpliced(axis, 1)) }];
  });
  const fits = placed.length === points.length && new Set(placed.map(({ line }) => line)).size <= MAX_LINES;
  return fits ? placed.toSorted((a, b) => Number(a.x) - Number(b.x)) : undefined;
}
