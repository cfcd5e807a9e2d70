import type { Table } from '../../src/http/model.js';
import { seriesOf, type Point, type Series } from '../common/series.js';

export interface Comparison {
  /** The exact answer's groups, then any that only the private answer has. */
  readonly series: readonly Series[];
  /** Over the cells that both answers have, unless the exact value is zero. */
  readonly medianError?: number;
  readonly groups: { readonly shown: number; readonly all: number };
  readonly intervals: { readonly covering: number; readonly all: number };
}

export function relativeError({ value, exact }: Point): number | undefined {
  return value === undefined || !exact ? undefined : (value - exact) / Math.abs(exact);
}

function byKey(points: readonly Point[]): Map<string, Point> {
  return new Map(points.map((point) => [JSON.stringify(point.keys), point]));
}

/** Rows are matched by their keys, so those must tell them apart. */
export function hasDistinctKeys(table: Table): boolean {
  return seriesOf(table).every(({ points }) => byKey(points).size === points.length);
}

function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [Math.floor, Math.ceil].map((round) => sorted[round((sorted.length - 1) / 2)]);
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

export function compare(exact: Table, noised: Table): Comparison {
  const noisedSeries = seriesOf(noised);
  const groups = { shown: 0, all: exact.rows.length };
  const series = seriesOf(exact).map((truth, index): Series => {
    const truths = byKey(truth.points);
    const answers = byKey(noisedSeries[index]?.points ?? []);
    groups.shown = [...truths.keys()].filter((key) => answers.has(key)).length;
    const matched = [...truths].map(([key, { keys, value }]) => ({ keys, ...answers.get(key), exact: value }));
    const unmatched = [...answers].flatMap(([key, point]) => (truths.has(key) ? [] : [point]));
    return { ...truth, points: [...matched, ...unmatched] };
  });
  const cells = series.flatMap(({ points }) => points);
  const covered = cells.flatMap(({ low, high, exact }) =>
    low === undefined || high === undefined || exact === undefined ? [] : [low <= exact && exact <= high],
  );
  return {
    series,
    medianError: median(cells.flatMap((cell) => relativeError(cell) ?? []).map(Math.abs)),
    groups,
    intervals: { covering: covered.filter(Boolean).length, all: covered.length },
  };
}
