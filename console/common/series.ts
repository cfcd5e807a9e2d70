import type { Column, Table, Value } from '../../src/http/model.js';
import { numberOf, timeOf } from './format.js';

/** More numeric keys than this are drawn along an axis, not as one bar each. */
const MAX_NUMBERED_BARS = 12;
export const MAX_LINES = 8;
/** Months differ in length, so only a step this many times the shortest is a gap. */
const GAP = 1.5;

export interface Point {
  readonly keys: readonly Value[];
  readonly value?: number;
  /** An open end is infinite. */
  readonly low?: number;
  readonly high?: number;
  /** The answer without noise, which only an admin's comparison has. */
  readonly exact?: number;
}

/** One numeric statistic of a result, against the columns that it is grouped by. */
export interface Series {
  readonly name: string;
  readonly keyColumns: readonly Column[];
  readonly points: readonly Point[];
}

export function seriesOf({ columns, rows }: Table): Series[] {
  const keyColumns = columns.filter(({ role }) => role === 'key');
  const keys = rows.map((row) => row.filter((_, index) => columns[index]?.role === 'key'));
  return columns.flatMap(({ name, kind, role, intervals }, position) => {
    if (role !== 'statistic' || kind !== 'number') return [];
    const points = rows.map((row, index): Point => {
      const value = numberOf(row[position]);
      const ends = value === undefined ? undefined : intervals?.[index];
      const interval = ends && { low: numberOf(ends[0]) ?? -Infinity, high: numberOf(ends[1]) ?? Infinity };
      return { keys: keys[index] ?? [], value, ...interval };
    });
    return [{ name, keyColumns, points }];
  });
}

export function labelOf(keys: readonly Value[]): string {
  return keys.map((key) => key ?? 'NULL').join(' · ');
}

export interface PlacedPoint extends Point {
  readonly x: number | Date;
  readonly line: string;
  /** The same for the points of a line that no gap divides. */
  readonly stretch: number;
}

export interface Lines {
  readonly points: readonly PlacedPoint[];
  /** Those that are drawn, which are the largest. */
  readonly names: readonly string[];
  readonly count: number;
  /** Each place on the axis that has a point, with its key as the table shows it. */
  readonly places: ReadonlyMap<number, string>;
}

/** The points along an axis of time or numbers, or undefined if they are better drawn as bars. */
export function alongAxis({ keyColumns, points }: Series): Lines | undefined {
  // Text counts too, as to_char gives it.
  const time = keyColumns.findIndex((_, index) => points.every(({ keys }) => timeOf(keys[index])));
  const axis = time >= 0 ? time : keyColumns.findIndex(({ kind }) => kind === 'number');
  if (axis < 0 || points.length <= (time >= 0 ? 2 : MAX_NUMBERED_BARS)) return undefined;
  const placed = points
    .flatMap((point) => {
      const x = (time >= 0 ? timeOf : numberOf)(point.keys[axis]);
      return x === undefined ? [] : [{ ...point, x, line: labelOf(point.keys.toSpliced(axis, 1)) }];
    })
    .sort((a, b) => Number(a.x) - Number(b.x));
  const places = new Map(placed.map(({ x, keys }) => [Number(x), keys[axis] ?? '']));
  if (placed.length < points.length || places.size < 2) return undefined;

  const sizes = new Map<string, number>();
  for (const { line, value = 0 } of placed) sizes.set(line, (sizes.get(line) ?? 0) + Math.abs(value));
  const largest = [...sizes].sort(([, a], [, b]) => b - a).slice(0, MAX_LINES);
  const names = largest.map(([name]) => name).sort();
  const step = Math.min(...[...places.keys()].map((x, index, all) => x - (all[index - 1] ?? -Infinity)));
  let stretch = 0;
  const drawn = names.flatMap((name) =>
    placed
      .filter(({ line }) => line === name)
      .map((point, index, all) => {
        if (Number(point.x) - Number(all[index - 1]?.x ?? -Infinity) > GAP * step) stretch += 1;
        return { ...point, stretch };
      }),
  );
  return { points: drawn, names, count: sizes.size, places };
}

export const isOpen = ({ low, high }: Point): boolean => low === -Infinity || high === Infinity;

/** For drawing: an open end reaches past everything else. */
export function closed<Shown extends Point>(points: readonly Shown[]): (Shown & { from?: number; to?: number })[] {
  const finite = points
    .flatMap(({ value = 0, low = 0, high = 0, exact = 0 }) => [value, low, high, exact])
    .filter(Number.isFinite);
  const [least, most] = [Math.min(0, ...finite), Math.max(0, ...finite)];
  return points.map((point) => ({
    ...point,
    from: point.low === -Infinity ? 1.15 * least : point.low,
    to: point.high === Infinity ? 1.15 * most : point.high,
  }));
}
