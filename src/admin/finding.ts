import type pg from 'pg';
import type { Catalog } from '../catalog/model.js';
import type { Access, Account } from '../catalog/roles.js';

export interface Finding {
  /** A leak lets an analyst learn about individuals today. A warning is anything else that needs attention. */
  readonly severity: 'leak' | 'warning';
  /** Names the kind of fault, and stays the same between releases. */
  readonly code: string;
  readonly message: string;
  readonly fix: string;
}

/** What every check looks at, read in one snapshot. */
export interface Inspection {
  readonly client: pg.ClientBase;
  readonly catalog: Catalog;
  readonly access: Access;
  /** Analysts' logins, and the group itself, which stands for analysts yet to come. */
  readonly analysts: readonly Account[];
  readonly database: string;
}

export const statements = (list: Iterable<string>): string => [...list].map((statement) => `${statement};`).join('\n');

export const warning = (code: string, message: string, fix: string): Finding => ({
  severity: 'warning',
  code,
  message,
  fix,
});
