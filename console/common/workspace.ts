import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import type { Identity, SchemaTable } from '../../src/http/model.js';
import type { History } from './history.js';
import type { StandingControl } from './standing.js';
import type { Outcome } from './task.js';

/** What the pages share. */
export interface Workspace {
  readonly identity: Identity;
  readonly schema: Outcome<readonly SchemaTable[]>;
  reloadSchema(): void;
  /** The text in the query page's editor. */
  readonly draft: string;
  setDraft(sql: string): void;
  /** Runs nothing. The draft that it replaces goes into the history. */
  openInEditor(sql: string): void;
  /** How many times that has happened. */
  readonly opened: number;
  readonly history: History;
  readonly standing: StandingControl;
  /** A query is running, and other requests wait for it. */
  readonly busy: boolean;
  setBusy(busy: boolean): void;
}

export const LINK_PREFIX = '#/query?';

/** The query is in the fragment, which no server sees. */
export function linkTo(sql: string): string {
  return new URL(`${LINK_PREFIX}${new URLSearchParams({ sql })}`, location.href).href;
}

export const WorkspaceContext = createContext<Workspace | undefined>(undefined);

export function useWorkspace(): Workspace {
  const workspace = useContext(WorkspaceContext);
  if (!workspace) throw new Error('a page was rendered outside the shell');
  return workspace;
}

/** State that outlives a visit to another page, a reload and an expired session. Whoever logs in next does not see it. */
export function useKept<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const key = JSON.stringify([useWorkspace().identity.user, name]);
  const [value, setValue] = useState(
    () => (JSON.parse(sessionStorage.getItem(key) ?? 'null') as Value | null) ?? initial,
  );
  useEffect(() => sessionStorage.setItem(key, JSON.stringify(value)), [value]);
  return [value, setValue];
}
