import { useStored } from './stored.js';

export interface Written {
  readonly sql: string;
  readonly at: string;
  readonly saved: boolean;
}

export interface History {
  /** The latest first. */
  readonly entries: readonly Written[];
  add(sql: string): void;
  setSaved(sql: string, saved: boolean): void;
  /** Keeps those that are saved. */
  clear(): void;
}

const MAX_UNSAVED = 100;
/** For all the unsaved together, well within what a browser stores. */
const MAX_CHARACTERS = 1_000_000;
const HOLDS_SECRET = /\bpassword\s+(\w?'|\$)|\bprivacy_seed\b/i;

export function withEntry(entries: readonly Written[], sql: string, at: string): readonly Written[] {
  if (sql.trim() === '' || HOLDS_SECRET.test(sql)) return entries;
  const saved = entries.some((entry) => entry.sql === sql && entry.saved);
  const used = { entries: 0, characters: 0 };
  return [{ sql, at, saved }, ...entries.filter((entry) => entry.sql !== sql)].filter(
    (entry) =>
      entry.saved || (++used.entries <= MAX_UNSAVED && (used.characters += entry.sql.length) <= MAX_CHARACTERS),
  );
}

export function useHistory(user: string): History {
  const [entries, update] = useStored<readonly Written[]>(`history ${user}`, []);
  return {
    entries,
    add: (sql) => update((all) => withEntry(all, sql, new Date().toISOString())),
    setSaved: (sql, saved) => update((all) => all.map((entry) => (entry.sql === sql ? { ...entry, saved } : entry))),
    clear: () => update((all) => all.filter(({ saved }) => saved)),
  };
}
