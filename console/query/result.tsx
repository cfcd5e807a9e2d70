import { Check } from 'lucide-preact';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Column, StatementResult, Table, Value } from '../../src/http/model.js';
import { ChartGrid, intervalText } from '../common/chart.js';
import { decimalsFor, fixed, grouped, plural, range, rounded } from '../common/format.js';
import { AnswerNotices, Notice } from '../common/messages.js';
import { Choice, Scroller, Stat } from '../common/page.js';
import { labelOf, seriesOf } from '../common/series.js';
import { Actions } from './actions.js';
import { Rewrite } from './rewrite.js';

const MAX_CHARTS = 6;
const SOURCES = { private: 'Noised', release: 'From a release' };
const VIEWS = [
  ['result', 'Result'],
  ['rewrite', 'Rewrite'],
] as const;

export function Result({ result }: { readonly result: StatementResult }): VNode {
  const { command, source, table, notices, rewrite } = result;
  const [view, setView] = useState<'result' | 'rewrite'>('result');
  return (
    <section class="card result" aria-label="Result">
      <header class="toolbar">
        <span class="row" role="status">
          {table ? (
            <strong>{plural(table.rowCount, 'row')}</strong>
          ) : (
            <>
              <Check /> <code>{command}</code>
            </>
          )}
          {table && table.rowCount > table.rows.length && (
            <span class="badge amber">first {rounded(table.rows.length)} shown</span>
          )}
          {source !== 'other' && <span class="badge accent">{SOURCES[source]}</span>}
        </span>
        <div class="row push">
          {table && <Actions result={result} table={table} />}
          {rewrite && <Choice label="View" options={VIEWS} value={view} onChange={setView} />}
        </div>
      </header>
      {notices.length > 0 && (
        <div class="notices">
          {source === 'other' ? (
            notices.map((notice, index) => <Notice key={index}>{notice}</Notice>)
          ) : (
            <AnswerNotices notices={notices} />
          )}
        </div>
      )}
      {view === 'rewrite' && rewrite ? (
        <Rewrite lines={rewrite} noised={source === 'private'} />
      ) : (
        table && <Rows table={table} />
      )}
    </section>
  );
}

function Rows({ table }: { readonly table: Table }): VNode {
  if (table.columns.length === 1 && table.columns[0]?.name === 'QUERY PLAN')
    return (
      <pre class="plan" role="region" aria-label="Plan" tabindex={0}>
        {table.rows.flat().join('\n')}
      </pre>
    );
  return (
    <>
      <Charts table={table} />
      <ResultTable table={table} />
    </>
  );
}

function Charts({ table }: { readonly table: Table }): VNode | null {
  const series = useMemo(() => seriesOf(table).slice(0, MAX_CHARTS), [table]);
  if (series.length === 0 || table.rows.length === 0) return null;
  if (table.rows.length > 1) return <ChartGrid series={series} />;
  return (
    <div class="stats">
      {series.map(({ name, points: [point] }, index) => {
        const interval = point && intervalText(point);
        const value = point?.value === undefined ? 'NULL' : rounded(point.value);
        // One group must not pass for the total.
        const label = point?.keys.length ? `${name} for ${labelOf(point.keys)}` : name;
        return <Stat key={index} label={label} value={value} note={interval && `95%: ${interval}`} />;
      })}
    </div>
  );
}

function ResultTable({ table: { columns, rows } }: { readonly table: Table }): VNode {
  const decimals = columns.map(({ kind, intervals }) =>
    kind === 'number' && intervals ? decimalsFor(intervals) : undefined,
  );
  return (
    <Scroller label="Rows">
      <thead>
        <tr>
          {columns.map(({ name, kind, intervals }) => (
            <>
              <th class={kind}>{name}</th>
              {intervals && <th class="interval">95% interval</th>}
            </>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={index}>
            {columns.map((column, position) => (
              <Cells
                column={column}
                value={row[position] ?? null}
                interval={column.intervals?.[index]}
                decimals={decimals[position]}
              />
            ))}
          </tr>
        ))}
      </tbody>
    </Scroller>
  );
}

interface CellsProps {
  readonly column: Column;
  readonly value: Value;
  readonly interval?: readonly [Value, Value];
  readonly decimals?: number;
}

function Cells({ column, value, interval, decimals }: CellsProps): VNode {
  // Years and identifiers are numbers too, so only statistics have their digits grouped.
  const isAmount = column.role === 'statistic' && column.kind === 'number';
  const shown = (text: string): string => (isAmount ? grouped(fixed(text, decimals)) : text);
  const [low, high] = interval?.map((end) => (end === null ? undefined : shown(end))) ?? [];
  return (
    <>
      <td class={column.kind} title={decimals === undefined ? undefined : (value ?? undefined)}>
        {value === null ? <span class="null">NULL</span> : shown(value)}
      </td>
      {interval && <td class="interval">{value === null ? '' : range(low, high)}</td>}
    </>
  );
}
