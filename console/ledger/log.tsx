import { ChevronLeft, ChevronRight } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LogPage as LogRows, TextRecord } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { moment, numberOf, roundedValue } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Page, Scroller } from '../common/page.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';

const TONES: Readonly<Record<string, string>> = {
  answered: 'accent',
  replayed: 'violet',
  failed: 'amber',
  refused: 'danger',
};

export function LogPage(): VNode {
  const [role, setRole] = useState('');
  const filter = (
    <input
      type="search"
      aria-label="Role"
      placeholder="Only this role"
      onChange={(event) => setRole(event.currentTarget.value)}
    />
  );
  return (
    <Page title="Audit log" about="Who asked what of the private tables, and what it cost." actions={filter}>
      <Log key={role} path="console/log" role={role} />
    </Page>
  );
}

export function Log({ path, role }: { readonly path: string; readonly role?: string }): VNode {
  /** Where each page that has been passed ends. */
  const [passed, setPassed] = useState<readonly string[]>([]);
  const before = passed.at(-1);
  const query = new URLSearchParams({ ...(role && { role }), ...(before && { before }) });
  const page = useLoaded((signal) => get<LogRows>(`${path}?${query}`, signal), [before]);
  return (
    <Loaded outcome={page}>
      {({ entries, next }) => (
        <section class="card log">
          {entries.length > 0 ? <Entries entries={entries} /> : <p class="empty">No private queries yet.</p>}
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

function costOf({ nats, epsilon }: TextRecord): string {
  return numberOf(nats) === undefined ? `ε ${roundedValue(epsilon)}` : `${roundedValue(nats)} nats`;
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
          <th class="number">Cost</th>
        </tr>
      </thead>
      <tbody>
        {entries.map((entry) => (
          <tr key={entry.id}>
            <td class="time muted">{moment(entry.asked_at)}</td>
            {identity.admin && <td>{entry.role}</td>}
            <td class="question">
              <button class="plain" title="Open in the editor" onClick={() => openInEditor(entry.question ?? '')}>
                <code>{entry.question}</code>
              </button>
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
