import type { Catalog, Role } from '../catalog/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { SqlRunner, Statement } from '../sql/values.js';

/** A statement that Postgres does not know, restated as ones it does. */
export interface Translation {
  /** To be run in order on the client's own connection, in one transaction. Only the last may return rows. */
  readonly statements: readonly string[];
  /** The command tag to report. */
  readonly tag: string;
  readonly changesPolicy: boolean;
  /** Runs in place of the last statement, which then only describes the result. Gives the statement that yields it. */
  readonly finish?: (client: SqlRunner, notice: (text: string) => void) => Promise<Statement>;
}

export interface TranslationContext {
  readonly catalog: Catalog;
  readonly role: Role;
}

/** Postgres checks the login's rights as well, when the statements run. */
export function policyChange(role: Role, tag: string, statements: readonly string[]): Translation {
  if (role.admin) return { statements, tag, changesPolicy: true };
  throw new Refusal('permission denied to change the privacy policy', {
    sqlstate: SqlState.insufficientPrivilege,
    hint: 'Ask a member of pacsql_admin.',
  });
}
