import {
  areaY,
  barX,
  dot,
  line,
  ruleX,
  ruleY,
  tickX,
  tip,
  pointer,
  pointerY,
  type PlotOptions,
} from '@observablehq/plot';
import type { VNode } from 'preact';
import { useCallback, useMemo } from 'preact/hooks';
import { compact, range, rounded } from './format.js';
import { Plot } from './plot.js';
import { MAX_LINES, alongAxis, closed, isOpen, labelOf, type Lines, type Point, type Series } from './series.js';

const MAX_BARS = 40;
/** More bands than this hide each other, and are drawn fainter. */
const MAX_CLEAR_BANDS = 3;
const TICK_WIDTH = 90;
const BAR_HEIGHT = 28;
const CHARACTER_WIDTH = 7;
const COLOURS = ['accent', 'violet', 'pink', 'blue', 'green', 'danger', 'muted', 'text'].map(
  (name) => `var(--${name})`,
);
const BAR_COLOURS = COLOURS.map((colour) => `color-mix(in srgb, ${colour} 60%, transparent)`);
const EXACT = 'var(--amber)';

export function intervalText({ low, high }: Pick<Point, 'low' | 'high'>): string | undefined {
  const text = (end: number): string | undefined => (Number.isFinite(end) ? rounded(end) : undefined);
  return low === undefined || high === undefined ? undefined : range(text(low), text(high));
}

function describe(point: Point): string {
  const interval = intervalText(point);
  return [
    labelOf(point.keys),
    point.value === undefined ? 'no value' : rounded(point.value),
    interval && `95%: ${interval}`,
    point.exact !== undefined && `exact: ${rounded(point.exact)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

const lastKey = ({ keys }: Point): string => labelOf(keys.slice(-1));

/** With several keys, bars are coloured by the last, if there are colours enough. */
function barColours({ keyColumns }: Series, points: readonly Point[]): string[] {
  const names = [...new Set(points.map(lastKey))];
  return keyColumns.length > 1 && names.length <= MAX_LINES ? names : [];
}

function barOptions(points: readonly Point[], names: readonly string[], width: number): PlotOptions {
  // Labels may repeat, so a bar is placed by its row number.
  const rows = closed(points).map((point, row) => ({ ...point, row }));
  const room = Math.floor((0.38 * width) / CHARACTER_WIDTH);
  const labels = points.map(({ keys }) => labelOf(keys).replace(/\s+/g, ' '));
  const shortened = labels.map((label) => (label.length > room ? `${label.slice(0, room - 1)}…` : label));
  const bounded = rows.filter(({ low }) => low !== undefined);
  const cap = { y: 'row', stroke: 'var(--text)', strokeWidth: 1.5, inset: 6 };
  return {
    height: 34 + BAR_HEIGHT * rows.length,
    marginLeft: 14 + CHARACTER_WIDTH * Math.max(...shortened.map((label) => label.length)),
    marginTop: 4,
    marginBottom: 26,
    x: { label: null, grid: true, nice: true, ticks: width / 110, tickSize: 0, tickFormat: compact },
    y: { type: 'band', label: null, padding: 0.22, tickSize: 0, tickFormat: (row: number) => shortened[row] },
    color: { type: 'categorical', domain: names, range: COLOURS },
    marks: [
      barX(rows, {
        y: 'row',
        x1: 0,
        x2: 'value',
        rx: 3,
        ...(names.length > 1 ? { fill: lastKey, fillOpacity: 0.6 } : { fill: 'var(--bar)' }),
      }),
      ruleY(bounded, {
        y: 'row',
        x1: 'from',
        x2: 'to',
        stroke: 'var(--text)',
        strokeWidth: 1.5,
      }),
      tickX(
        bounded.filter(({ low }) => Number.isFinite(low)),
        { ...cap, x: 'low' },
      ),
      tickX(
        bounded.filter(({ high }) => Number.isFinite(high)),
        { ...cap, x: 'high' },
      ),
      dot(rows, {
        y: 'row',
        x: 'exact',
        symbol: 'diamond2',
        r: 4,
        fill: EXACT,
        stroke: 'var(--surface)',
        strokeWidth: 1,
      }),
      tip(
        rows,
        pointerY({
          y: 'row',
          x: (point: Point) => point.value ?? point.exact,
          title: describe,
          lineHeight: 1.3,
          maxRadius: 20,
        }),
      ),
    ],
  };
}

/** A few places are labelled as in the table. Left to itself, the axis would put weeks between three months. */
function ticksOf({ places, points }: Lines, width: number): PlotOptions['x'] {
  const ticks = width / TICK_WIDTH;
  if (places.size > 2 * ticks) return { ticks };
  const chosen = [...places.keys()].filter((_, index) => places.size <= ticks || index % 2 === 0);
  return {
    ticks: chosen.map((x) => (points[0]?.x instanceof Date ? new Date(x) : x)),
    tickFormat: (x: Date | number) =>
      places
        .get(Number(x))
        ?.replace(/ 00:00:00.*/, '')
        .replace(' ', '\n'),
    inset: 24,
  };
}

function lineOptions(lines: Lines, width: number): PlotOptions {
  const points = closed(lines.points);
  const isCrowded = lines.names.length > MAX_CLEAR_BANDS;
  // A point between two gaps has no line or band to show it.
  const alone = points.filter(
    ({ stretch }, index) => ![points[index - 1], points[index + 1]].some((next) => next?.stretch === stretch),
  );
  const value = (point: Point): number => point.value ?? NaN;
  return {
    height: 230,
    marginLeft: 48,
    marginTop: 10,
    marginBottom: 36,
    x: { label: null, tickSize: 0, tickPadding: 8, inset: 6, ...ticksOf(lines, width) },
    y: { label: null, grid: true, nice: true, zero: true, ticks: 5, tickSize: 0, tickFormat: compact },
    color: { type: 'categorical', domain: lines.names, range: COLOURS },
    marks: [
      areaY(points, { x: 'x', y1: 'from', y2: 'to', z: 'stretch', fill: 'line', fillOpacity: isCrowded ? 0.07 : 0.14 }),
      ruleX(isCrowded || points.length > 60 ? alone : points, {
        x: 'x',
        y1: 'from',
        y2: 'to',
        stroke: 'line',
        strokeOpacity: 0.5,
      }),
      line(points, { x: 'x', y: 'exact', z: 'stretch', stroke: EXACT, strokeDasharray: '4 3' }),
      line(points, { x: 'x', y: value, z: 'stretch', stroke: 'line', strokeWidth: 2 }),
      dot(points.length > 120 ? alone : points, { x: 'x', y: value, fill: 'line', r: 2.5 }),
      tip(points, pointer({ x: 'x', y: value, title: describe, lineHeight: 1.3 })),
    ],
  };
}

export function ChartGrid({ series }: { readonly series: readonly Series[] }): VNode {
  return (
    <div class="charts">
      {series.map((one, index) => (
        <Chart key={index} series={one} />
      ))}
    </div>
  );
}

function Chart({ series }: { readonly series: Series }): VNode {
  const lines = useMemo(() => alongAxis(series), [series]);
  const bars = series.points.slice(0, MAX_BARS);
  const names = lines?.names ?? barColours(series, bars);
  const options = useCallback(
    (width: number) => (lines ? lineOptions(lines, width) : barOptions(bars, names, width)),
    [series],
  );
  const by = series.keyColumns.map(({ name }) => name).join(', ');
  return (
    <figure>
      <figcaption>
        <strong>{series.name}</strong>
        {by && <span class="muted">by {by}</span>}
        {!lines && series.points.length > MAX_BARS && <span class="badge amber">first {MAX_BARS} rows</span>}
        {lines && lines.count > names.length && (
          <span class="badge amber">
            the {names.length} largest of {lines.count}
          </span>
        )}
        {series.points.some(isOpen) && <span class="badge amber">some intervals have an open end</span>}
        {names.length > 1 &&
          names.map((name, index) => (
            <Swatch key={name} colour={lines ? COLOURS[index] : BAR_COLOURS[index]} label={name} />
          ))}
        {series.points.some(({ exact }) => exact !== undefined) && <Swatch colour={EXACT} label="exact" />}
      </figcaption>
      <Plot label={`Chart of ${series.name}. The table has the same figures.`} options={options} />
    </figure>
  );
}

function Swatch({ colour, label }: { readonly colour?: string; readonly label: string }): VNode {
  return (
    <span class="swatch">
      <i style={{ background: colour }} /> {label}
    </span>
  );
}
