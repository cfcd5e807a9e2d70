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

const TONES: Readonly<Record<string, string>> = {
  answered: 'accent',
  replayed: 'violet',
  failed: 'amber',
  refused: 'danger',
  running: '',
  changed: '',
  exact: 'amber',
};

/** The start of a day in the browser's time zone, or of a later one. */
function startOf(day: string, later = 0): string {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toJSON() ?? '';
}

export function LogPage(): VNode {
  const roles = useLoaded((signal) => get<string[]>('console/roles', signal), []);
  const [filter, setFilter] = useState<LogFilter>({});
  const pick = (label: string, name: keyof LogFilter, options: readonly string[]): VNode => (
    <label class="field">
      {label}
      <select onChange={(event) => setFilter({ ...filter, [name]: event.currentTarget.value })}>
        <option value="">any</option>
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
  const day = (label: string, name: keyof LogFilter, later: number): VNode => (
    <label class="field">
      {label}
      <input
        type="date"
        onChange={(event) => setFilter({ ...filter, [name]: startOf(event.currentTarget.value, later) })}
      />
    </label>
  );
  return (
    <Page
      title="Audit log"
      about="Who asked what of the private tables, what it cost, and what was refused or changed."
    >
      <div class="row">
        {pick('Role', 'role', roles.value ?? [])}
        {pick('Outcome', 'outcome', Object.keys(TONES))}
        {day('From', 'since', 0)}
        {day('To', 'until', 1)}
      </div>
      <Log key={JSON.stringify(filter)} path="console/log" filter={filter} />
    </Page>
  );
}

export function Log({ path, filter }: { readonly path: string; readonly filter?: LogFilter }): VNode {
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
        <section class="card log">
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
    <Scroller label="Private queries">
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
