import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LogFilter, LogPage as LogRows, TextRecord } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { moment, numberOf, percent } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Page, Scroller } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';
import { Filters, linkedFilter } from './log-filters.js';

const TONES: Readonly<Record<string, string>> = {
  answered: 'accent',
  replayed: 'violet',
  failed: 'amber',
  refused: 'danger',
  running: '',
  changed: '',
  exact: 'amber',
};

export function LogPage(): VNode {
  return (
    <Page
      title="Audit log"
      about="Who asked what of the private tables, what it cost, and what was refused or changed."
    >
      <Log path="console/log" />
    </Page>
  );
}

export function Log({ path }: { readonly path: string }): VNode {
  const [filter, setFilter] = useState(linkedFilter);
  return (
    <>
      <Filters outcomes={Object.keys(TONES)} onChange={setFilter} filter={filter} />
      <Pages key={JSON.stringify(filter)} path={path} filter={filter} />
    </>
  );
}

function Pages({ path, filter }: { readonly path: string; readonly filter: LogFilter }): VNode {
  /** Where each page that has been passed ends. */
  const [passed, setPassed] = useState<readonly string[]>([]);
  const before = passed.at(-1);
  const query = new URLSearchParams(
    Object.entries({ ...filter, before }).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  const page = useLoaded((signal) => get<LogRows>(`${path}?${query}`, signal), [before]);
  return (
    <Loaded outcome={page}>
      {({ entries, next }) => (
        <section class="card log entries outcome" aria-busy={page.running}>
          {entries.length > 0 ? (
            <Entries entries={entries} />
          ) : (
            <p class="empty">{query.size > 0 ? 'No entry matches.' : 'Nothing is logged yet.'}</p>
          )}
          {(before ?? next) && (
            <footer class="toolbar">
              <button class="push" disabled={!before} onClick={() => setPassed(passed.slice(0, -1))}>
                <ChevronLeft /> Newer
              </button>
              <button disabled={!next} onClick={() => next && next !== before && setPassed([...passed, next])}>
                Older <ChevronRight />
              </button>
            </footer>
          )}
        </section>
      )}
    </Loaded>
  );
}

function costOf({ used_percent: used }: TextRecord): string {
  const part = numberOf(used);
  return part ? percent(part / 100) : '–';
}

function Entries({ entries }: { readonly entries: readonly TextRecord[] }): VNode {
  const { identity, openInEditor } = useWorkspace();
  return (
    <Scroller label="Entries">
      <thead>
        <tr>
          <th>When</th>
          {identity.admin && <th>Role</th>}
          <th>Question</th>
          <th>Mode</th>
          <th>Outcome</th>
          <th class="number">Of the budget</th>
        </tr>
      </thead>
      <tbody>
        {entries.map((entry) => (
          <tr key={entry.id}>
            <td class="time muted">{moment(entry.asked_at)}</td>
            {identity.admin && <td>{entry.role}</td>}
            <td class="question">
              <details>
                <summary>
                  <code>{entry.question}</code>
                </summary>
                <button onClick={() => openInEditor(entry.question ?? '')}>Open in the editor</button>
              </details>
              {entry.reason && <small>{entry.reason}</small>}
            </td>
            <td>{entry.mode}</td>
            <td>
              <span class={`badge ${TONES[entry.outcome ?? ''] ?? ''}`}>{entry.outcome}</span>
            </td>
            <td class="number">{costOf(entry)}</td>
          </tr>
        ))}
      </tbody>
    </Scroller>
  );
}
