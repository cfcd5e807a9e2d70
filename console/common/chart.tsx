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
import { compact, rounded } from './format.js';
import { Plot } from './plot.js';
import { alongAxis, labelOf, type PlacedPoint, type Point, type Series } from './series.js';

const MAX_BARS = 40;
const BAR_HEIGHT = 28;
const CHARACTER_WIDTH = 7;
const COLOURS = ['accent', 'violet', 'pink', 'blue', 'green', 'danger', 'muted', 'text'].map(
  (name) => `var(--${name})`,
);
const EXACT = 'var(--amber)';

export function intervalText({ low, high }: Pick<Point, 'low' | 'high'>): string | undefined {
  return low === undefined || high === undefined ? undefined : `${rounded(low)} to ${rounded(high)}`;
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

function barOptions(points: readonly Point[], width: number): PlotOptions {
  // Labels may repeat, so a bar is placed by its row number.
  const rows = points.map((point, row) => ({ ...point, row }));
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
    marks: [
      barX(rows, { y: 'row', x1: 0, x2: 'value', fill: 'var(--bar)', rx: 3 }),
      ruleY(bounded, {
        y: 'row',
        x1: 'low',
        x2: 'high',
        stroke: 'var(--text)',
        strokeWidth: 1.5,
      }),
      tickX(bounded, { ...cap, x: 'low' }),
      tickX(bounded, { ...cap, x: 'high' }),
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

function lineOptions(points: readonly PlacedPoint[], lines: readonly string[], width: number): PlotOptions {
  const value = (point: Point): number => point.value ?? NaN;
  return {
    height: 230,
    marginLeft: 48,
    marginTop: 10,
    marginBottom: 36,
    x: { label: null, ticks: width / 90, tickSize: 0, tickPadding: 8, inset: 6 },
    y: { label: null, grid: true, nice: true, zero: true, ticks: 5, tickSize: 0, tickFormat: compact },
    color: { type: 'categorical', domain: lines, range: COLOURS },
    marks: [
      areaY(points, { x: 'x', y1: 'low', y2: 'high', z: 'line', fill: 'line', fillOpacity: 0.14 }),
      points.length <= 60 && ruleX(points, { x: 'x', y1: 'low', y2: 'high', stroke: 'line', strokeOpacity: 0.5 }),
      line(points, { x: 'x', y: 'exact', z: 'line', stroke: EXACT, strokeDasharray: '4 3' }),
      line(points, { x: 'x', y: value, z: 'line', stroke: 'line', strokeWidth: 2 }),
      points.length <= 120 && dot(points, { x: 'x', y: value, fill: 'line', r: 2.5 }),
      tip(points, pointer({ x: 'x', y: value, title: describe, lineHeight: 1.3 })),
    ].filter((mark) => mark !== false),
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
  const placed = useMemo(() => alongAxis(series), [series]);
  const lines = useMemo(() => [...new Set(placed?.map(({ line }) => line))], [placed]);
  const options = useCallback(
    (width: number) =>
      placed ? lineOptions(placed, lines, width) : barOptions(series.points.slice(0, MAX_BARS), width),
    [series],
  );
  const by = series.keyColumns.map(({ name }) => name).join(', ');
  return (
    <figure>
      <figcaption>
        <strong>{series.name}</strong>
        {by && <span class="muted">by {by}</span>}
        {!placed && series.points.length > MAX_BARS && <span class="muted">(first {MAX_BARS} rows)</span>}
        {lines.length > 1 && lines.map((name, index) => <Swatch key={name} colour={COLOURS[index]} label={name} />)}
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
