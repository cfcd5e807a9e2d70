import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { LogFilter } from '../../src/http/model.js';
import { get } from '../common/api.js';
import { useLoaded } from '../common/task.js';
import { useWorkspace } from '../common/workspace.js';

const TYPING_PAUSE_MS = 250;

export function logLink(role: string): string {
  return `#/log?${new URLSearchParams({ role })}`;
}

export function linkedFilter(): LogFilter {
  return { role: new URLSearchParams(location.hash.split('?')[1]).get('role') ?? undefined };
}

/** The start of a day in the browser's time zone, or of a later one. */
function startOf(day: string, later: number): string {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + later);
  return time.toJSON() ?? '';
}

interface FiltersProps {
  readonly filter: LogFilter;
  readonly outcomes: readonly string[];
  onChange(change: (filter: LogFilter) => LogFilter): void;
}

export function Filters({ filter, outcomes, onChange }: FiltersProps): VNode {
  const { admin } = useWorkspace().identity;
  const roles = useLoaded(async (signal) => (admin ? get<string[]>('console/roles', signal) : []), []);
  const set = (name: keyof LogFilter, value: string): void =>
    onChange((old) => ({ ...old, [name]: value || undefined }));
  const [typed, setTyped] = useState('');
  useEffect(() => {
    const pause = setTimeout(() => set('containing', typed.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(pause);
  }, [typed]);

  const pick = (label: string, name: keyof LogFilter, options: readonly string[]): VNode => (
    <label class="field">
      {label}
      <select value={filter[name] ?? ''} onChange={(event) => set(name, event.currentTarget.value)}>
        {[...new Set(['', ...options, filter[name] ?? ''])].map((option) => (
          <option key={option} value={option}>
            {option || 'any'}
          </option>
        ))}
      </select>
    </label>
  );
  const day = (label: string, name: keyof LogFilter, later: number): VNode => (
    <label class="field">
      {label}
      <input type="date" onChange={(event) => set(name, startOf(event.currentTarget.value, later))} />
    </label>
  );
  return (
    <div class="row filters" role="search">
      <input
        type="search"
        aria-label="Search statements and reasons"
        placeholder="Search statements"
        maxLength={1000}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      {admin && pick('Role', 'role', roles.value ?? [])}
      {pick('Outcome', 'outcome', outcomes)}
      {day('From', 'since', 0)}
      {day('To', 'until', 1)}
    </div>
  );
}
