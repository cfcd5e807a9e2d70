import { History } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ScriptResult } from '../../src/http/model.js';
import { post } from '../common/api.js';
import { Editor } from '../common/editor.js';
import { Notice, Problem, RunOf } from '../common/messages.js';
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
  const runningId = useRef<string | undefined>(undefined);
  const { value: run } = task;
  const settingError = standing.error ?? standing.value?.refused;
  useEffect(() => setBusy(task.running), [task.running]);

  function start(text: string, span: Span): void {
    const sql = text.slice(span.from, span.to);
    const id = crypto.getRandomValues(new Uint32Array(2)).join('-');
    runningId.current = undefined;
    task.start(async (signal) => {
      await standing.settled();
      runningId.current = id;
      const script = await post<ScriptResult>('console/query', { sql, id }, signal);
      standing.reload();
      if (script.results.some(({ table }) => !table)) reloadSchema();
      return { ...script, id, text, opened, mistake: mistakeOf(script.error, text, span) };
    });
    history.add(sql);
  }

  // The run then answers with what it has finished. It is abandoned only if it is not yet sent, or the server cannot be told.
  function cancel(): void {
    if (runningId.current) post('console/cancel', { id: runningId.current }).catch(task.cancel);
    else task.cancel();
  }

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
        {run && <Outcome key={run.id} run={run} superseded={task.error !== undefined} />}
        {!run?.results.length && !run?.error && !task.error && <Starters />}
      </div>
    </Page>
  );
}

function Outcome({ run, superseded }: { readonly run: Run; readonly superseded: boolean }): VNode {
  const { draft, opened } = useWorkspace();
  // What went wrong comes first, or long results would push it out of sight.
  return (
    <RunOf text={run.text} isCurrent={run.text === draft && !superseded} open={run.opened === opened}>
      {run.error && <Problem error={run.error} mistake={run.mistake} />}
      {run.rolledBack && <Notice>The transaction was still open at the end, so it was rolled back.</Notice>}
      {run.error && run.results.length > 0 && <h2>Finished before that</h2>}
      {run.results.map((result, index) => (
        <Result key={index} result={result} />
      ))}
    </RunOf>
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
