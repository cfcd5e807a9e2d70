import { dot, line, type PlotOptions } from '@observablehq/plot';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ChartGrid } from '../common/chart.js';
import { Editor } from '../common/editor.js';
import { percent, rounded } from '../common/format.js';
import { AnswerNotices, Problem, RunOf } from '../common/messages.js';
import { Choice, Page, Scroller, Stat } from '../common/page.js';
import { Plot } from '../common/plot.js';
import { labelOf, type Point } from '../common/series.js';
import { isPrivate, startersFor } from '../common/starters.js';
import { useTask } from '../common/task.js';
import { useKept, useWorkspace } from '../common/workspace.js';
import { relativeError, type Comparison } from './comparison.js';
import { DEFAULT_STEP, SCALES, runSweep, type Mode, type Sweep } from './sweep.js';

const MODES = [
  ['pac', 'PAC'],
  ['dp_standard', 'Differential privacy'],
] as const;

export function ComparePage({ active }: { readonly active: boolean }): VNode {
  const { draft, schema } = useWorkspace();
  const [edited, setEdited] = useKept<string | null>('compared text', null);
  const [mode, setMode] = useKept<Mode>('compared mode', 'pac');
  const task = useTask<Sweep>();
  const { value: sweep } = task;
  const starter = schema.value?.filter(isPrivate).flatMap(startersFor)[0]?.sql ?? '';
  const value = edited ?? (draft || starter);
  return (
    <Page
      title="Compare"
      about="Private answers beside exact ones, to choose a setting. Only admins see exact answers."
    >
      <Editor
        value={value}
        verb="Compare"
        task={task}
        mistake={sweep?.mistake}
        focusOn={active}
        onChange={setEdited}
        onRun={(text, span) => {
          setEdited(text);
          task.start((signal, report) => runSweep({ text, span, mode }, signal, report));
        }}
      >
        <Choice label="Mode" options={MODES} value={mode} onChange={setMode} />
      </Editor>
      {task.error && <Problem error={task.error} />}
      {sweep && (
        <RunOf text={sweep.text} isCurrent={sweep.text === value && sweep.mode === mode} open>
          {sweep.error && <Problem error={sweep.error} mistake={sweep.mistake} />}
          {sweep.comparisons.size > 0 && <Results sweep={sweep} />}
        </RunOf>
      )}
      {!sweep && !task.error && (
        <p class="empty">The query runs once exactly, and once at each of five levels of noise.</p>
      )}
    </Page>
  );
}

function errorOptions({ mode, comparisons }: Sweep, chosen: number): PlotOptions {
  const { steps } = SCALES[mode];
  const points = steps.map(({ label }, step) => ({ label, error: comparisons.get(step)?.medianError ?? NaN }));
  const position = { x: 'label', y: 'error' };
  return {
    height: 130,
    marginTop: 12,
    marginBottom: 24,
    marginLeft: 48,
    marginRight: 8,
    x: {
      type: 'point',
      domain: steps.map(({ label }) => label),
      label: null,
      tickSize: 0,
      tickPadding: 11,
      padding: 0.2,
    },
    y: { label: null, grid: true, zero: true, nice: true, ticks: 3, tickSize: 0, tickFormat: percent },
    marks: [
      line(points, { ...position, stroke: 'var(--accent)', strokeWidth: 2 }),
      dot(points, { ...position, fill: 'var(--accent)' }),
      dot(points.slice(chosen, chosen + 1), { ...position, r: 7, stroke: 'var(--accent)' }),
    ],
  };
}

function Results({ sweep }: { readonly sweep: Sweep }): VNode {
  const [step, setStep] = useState(DEFAULT_STEP);
  const { setting, steps } = SCALES[sweep.mode];
  const comparison = sweep.comparisons.get(step);
  const label = steps[step]?.label;
  const { openInEditor } = useWorkspace();
  const apply = [`privacy_mode = '${sweep.mode}'`, `${setting} = ${steps[step]?.value}`]
    .map((assignment) => `ALTER ROLE role_name SET ${assignment};`)
    .join('\n');
  return (
    <>
      <section class="card tuning">
        <div class="stack">
          <label class="slider">
            <code>
              {setting} = <strong>{label}</strong>
            </code>
            <input
              type="range"
              max={steps.length - 1}
              value={step}
              aria-label={setting}
              aria-valuetext={label}
              onInput={(event) => setStep(event.currentTarget.valueAsNumber)}
            />
            <small class="row spread">
              <span>more private</span>
              <span>more accurate</span>
            </small>
          </label>
          {comparison ? <Summary comparison={comparison} /> : <p class="muted">Not run yet.</p>}
          <AnswerNotices notices={comparison?.notices ?? []} />
          <div class="row">
            <button onClick={() => openInEditor(apply)}>Set for a role…</button>
          </div>
        </div>
        <figure>
          <figcaption>
            <strong>Median error</strong> <span class="muted">by {setting}, one run each</span>
          </figcaption>
          <Plot label={`Median error by ${setting}`} options={() => errorOptions(sweep, step)} />
        </figure>
      </section>
      {comparison && <SideBySide comparison={comparison} />}
    </>
  );
}

function Summary({ comparison: { medianError, groups, intervals } }: { readonly comparison: Comparison }): VNode {
  return (
    <div class="stats" role="status">
      <Stat label="Median error" value={medianError === undefined ? '–' : percent(medianError)} />
      <Stat label="Groups shown" value={`${groups.shown} of ${groups.all}`} />
      <Stat label="Exact in interval" value={intervals.all > 0 ? `${intervals.covering} of ${intervals.all}` : '–'} />
    </div>
  );
}

function SideBySide({ comparison: { series } }: { readonly comparison: Comparison }): VNode {
  const [first] = series;
  if (!first?.points.length) return <p class="card empty">The answer has no numbers to compare.</p>;
  return (
    <section class="card result">
      <ChartGrid series={series} />
      <Scroller label="Private and exact answers">
        <thead>
          <tr>
            <th>{first.keyColumns.map(({ name }) => name).join(' · ') || 'group'}</th>
            {series.flatMap(({ name }) => [name, 'exact', 'error'].map((heading) => <th class="number">{heading}</th>))}
          </tr>
        </thead>
        <tbody>
          {first.points.map(({ keys }, row) => (
            <tr key={row}>
              <td>{labelOf(keys) || (keys.length === 0 && 'all')}</td>
              {series.map(({ points }) => (
                <Cells point={points[row] ?? { keys }} />
              ))}
            </tr>
          ))}
        </tbody>
      </Scroller>
    </section>
  );
}

function Cells({ point }: { readonly point: Point }): VNode {
  const error = relativeError(point);
  return (
    <>
      <td class="number">{point.value === undefined ? <span class="null">not shown</span> : rounded(point.value)}</td>
      <td class="number exact">{point.exact === undefined ? '–' : rounded(point.exact)}</td>
      <td class="number muted">{error === undefined ? '–' : `${error > 0 ? '+' : ''}${percent(error)}`}</td>
    </>
  );
}
