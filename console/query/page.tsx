import { History } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ScriptResult } from '../../src/http/model.js';
import { post } from '../common/api.js';
import { Editor } from '../common/editor.js';
import { Notice, Problem } from '../common/messages.js';
import { Page } from '../common/page.js';
import { mistakeOf, type Mistake, type Span } from '../common/position.js';
import { isPrivate, startersFor } from '../common/starters.js';
import { useTask } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import { HistoryList } from './history.js';
import { BudgetLeft, PriceControls } from './price.js';
import { Result } from './result.js';

interface Run extends ScriptResult {
  /** Differs from the last run's, so that each result starts on its first tab. */
  readonly id: string;
  /** The editor's text at the time, and the workspace's count of statements opened in it. */
  readonly text: string;
  readonly opened: number;
  readonly mistake?: Mistake;
}

const MAX_STARTERS = 6;

export function QueryPage({ active }: { readonly active: boolean }): VNode {
  const { draft, setDraft, openInEditor, opened, history, standing, setBusy, reloadSchema } = useWorkspace();
  const [showsHistory, setShowsHistory] = useState(false);
  const task = useTask<Run>();
  const runningId = useRef('');
  const { value: run } = task;
  const settingError = standing.error ?? standing.value?.refused;
  useEffect(() => setBusy(task.running), [task.running]);

  function start(text: string, span: Span): void {
    const sql = text.slice(span.from, span.to);
    const id = (runningId.current = crypto.getRandomValues(new Uint32Array(2)).join('-'));
    task.start(async (signal) => {
      const script = await post<ScriptResult>('console/query', { sql, id }, signal);
      standing.reload();
      if (script.results.some(({ table }) => !table)) reloadSchema();
      return { ...script, id, text, opened, mistake: mistakeOf(script.error, text, span) };
    });
    history.add(sql);
  }

  // The run then answers with what it has finished. Only if the server cannot be told is it abandoned.
  const cancel = (): void => void post('console/cancel', { id: runningId.current }).catch(task.cancel);

  function reopen(sql: string): void {
    setShowsHistory(false);
    openInEditor(sql);
  }

  return (
    <Page title="Query" about="Ordinary SQL. Aggregates over private tables come back noised." actions={<BudgetLeft />}>
      <Editor
        value={draft}
        verb="Run"
        task={{ running: task.running, cancel }}
        mistake={run?.mistake}
        focusOn={active && opened}
        onChange={setDraft}
        onRun={start}
      >
        <PriceControls />
        <button aria-expanded={showsHistory} onClick={() => setShowsHistory(!showsHistory)}>
          <History /> History
        </button>
      </Editor>
      {showsHistory && <HistoryList onOpen={reopen} />}
      {settingError && !task.error && <Problem error={settingError} />}
      <div class="stack outcome" aria-busy={task.running}>
        {task.error && <Problem error={task.error} />}
        {run && <Outcome key={run.id} run={run} />}
        {!run?.results.length && !run?.error && !task.error && <Starters />}
      </div>
    </Page>
  );
}

/** A result that was paid for is kept until the next, but never passes for that of the text above it. */
function Outcome({ run }: { readonly run: Run }): VNode {
  const { draft, opened } = useWorkspace();
  const isCurrent = run.text === draft;
  return (
    <details class="run" open={isCurrent || run.opened === opened}>
      <summary hidden={isCurrent}>
        From an earlier run: <code>{run.text}</code>
      </summary>
      <div class="stack">
        {run.results.map((result, index) => (
          <Result key={index} result={result} />
        ))}
        {run.error && <Problem error={run.error} mistake={run.mistake} />}
        {run.rolledBack && <Notice>The transaction was still open at the end, so it was rolled back.</Notice>}
      </div>
    </details>
  );
}

function Starters(): VNode {
  const { schema, openInEditor } = useWorkspace();
  const starters = (schema.value ?? []).filter(isPrivate).flatMap(startersFor).slice(0, MAX_STARTERS);
  if (starters.length === 0) return <p class="empty">Results appear here.</p>;
  return (
    <section class="stack">
      <h2>Somewhere to start</h2>
      <div class="tiles">
        {starters.map(({ title, sql }) => (
          <button key={sql} class="card starter" onClick={() => openInEditor(sql)}>
            <strong>{title}</strong>
            <code>{sql}</code>
          </button>
        ))}
      </div>
    </section>
  );
}
