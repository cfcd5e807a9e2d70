import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ScriptResult } from '../../src/http/model.js';
import { post } from '../common/api.js';
import { Editor } from '../common/editor.js';
import { Notice, Problem } from '../common/messages.js';
import { Page } from '../common/page.js';
import { mistakeOf, type Mistake, type Span } from '../common/position.js';
import { isPrivate, startersFor } from '../common/starters.js';
import { useTask } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import { Result } from './result.js';

interface Run extends ScriptResult {
  /** Differs from the last run's, so that each result starts on its first tab. */
  readonly id: number;
  readonly mistake?: Mistake;
}

const MAX_STARTERS = 6;

export function QueryPage(): VNode {
  const { draft, setDraft, reloadSchema } = useWorkspace();
  const [errorBars, setErrorBars] = useState(true);
  const task = useTask<Run>();
  const { value: run } = task;

  function start(text: string, span: Span): void {
    task.start(async (signal) => {
      const script = await post<ScriptResult>(
        'console/query',
        { sql: text.slice(span.from, span.to), errorBars },
        signal,
      );
      if (script.results.some(({ table }) => !table)) reloadSchema();
      return { ...script, id: (run?.id ?? 0) + 1, mistake: mistakeOf(script.error, text, span) };
    });
  }

  return (
    <Page title="Query" about="Ordinary SQL. Aggregates over private tables come back noised.">
      <Editor value={draft} verb="Run" task={task} mistake={run?.mistake} onChange={setDraft} onRun={start}>
        <label class="check">
          <input type="checkbox" checked={errorBars} onChange={(event) => setErrorBars(event.currentTarget.checked)} />
          Error bars
        </label>
      </Editor>
      <div class="stack outcome" aria-busy={task.running}>
        {task.error && <Problem error={task.error} />}
        {run?.results.map((result, index) => (
          <Result key={`${run.id} ${index}`} result={result} />
        ))}
        {run?.error && <Problem error={run.error} mistake={run.mistake} />}
        {run?.rolledBack && <Notice>The transaction was still open at the end, so it was rolled back.</Notice>}
        {!run?.results.length && !run?.error && !task.error && <Starters />}
      </div>
    </Page>
  );
}

function Starters(): VNode {
  const { schema, setDraft } = useWorkspace();
  const starters = (schema.value ?? []).filter(isPrivate).flatMap(startersFor).slice(0, MAX_STARTERS);
  if (starters.length === 0) return <p class="empty">Results appear here.</p>;
  return (
    <section class="stack">
      <h2>Somewhere to start</h2>
      <div class="tiles">
        {starters.map(({ title, sql }) => (
          <button key={sql} class="card starter" onClick={() => setDraft(sql)}>
            <strong>{title}</strong>
            <code>{sql}</code>
          </button>
        ))}
      </div>
    </section>
  );
}
