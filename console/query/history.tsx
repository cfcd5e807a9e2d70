import { Star } from 'lucide-preact';
import type { VNode } from 'preact';
import { moment } from '../common/format.js';
import { useWorkspace } from '../common/workspace.js';

export function HistoryList({ onOpen }: { onOpen(sql: string): void }): VNode {
  const { history } = useWorkspace();
  const entries = history.entries.toSorted((a, b) => Number(b.saved) - Number(a.saved));
  return (
    <section class="card history" aria-label="History">
      <header class="toolbar">
        <span class="muted">What you wrote, kept in this browser. A star saves it for good.</span>
        <button class="push" disabled={entries.every(({ saved }) => saved)} onClick={history.clear}>
          Clear unsaved
        </button>
      </header>
      {entries.length === 0 && <p class="empty">Nothing yet.</p>}
      <ul>
        {entries.map(({ sql, at, saved }) => (
          <li key={sql}>
            <button class="icon" aria-label="Save" aria-pressed={saved} onClick={() => history.setSaved(sql, !saved)}>
              <Star />
            </button>
            <button class="plain question" onClick={() => onOpen(sql)}>
              <code>{sql}</code>
            </button>
            <small class="time">{moment(at)}</small>
          </li>
        ))}
      </ul>
    </section>
  );
}
