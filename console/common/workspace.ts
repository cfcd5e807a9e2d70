import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Identity, SchemaTable } from '../../src/http/model.js';
import type { Outcome } from './task.js';

/** What the pages share. */
export interface Workspace {
  readonly identity: Identity;
  readonly schema: Outcome<readonly SchemaTable[]>;
  reloadSchema(): void;
  /** The text in the query page's editor. */
  readonly draft: string;
  setDraft(sql: string): void;
  openInEditor(sql: string): void;
}

export const WorkspaceContext = createContext<Workspace | undefined>(undefined);

export function useWorkspace(): Workspace {
  const workspace = useContext(WorkspaceContext);
  if (!workspace) throw new Error('a page was rendered outside the shell');
  return workspace;
}
