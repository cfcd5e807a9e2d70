import type pg from 'pg';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal } from '../sql/refusal.js';
import { loggable, loggableStatement, type Entry } from './entries.js';
import { call } from './routines.js';

/** The text of any other error could quote a row. */
export function reasonOf(error: unknown): string {
  return error instanceof Refusal ? loggable(error.message) : 'internal error, or a lost connection';
}

/** To run on an admin's own connection, in the transaction of the change that `statement` makes. */
export function logChange(statement: string): string {
  return `CALL pacsql.log_change(${quoteLiteral(loggableStatement(statement))})`;
}

/** The entries of the log that pay nothing. */
export class Log {
  private readonly logged = new WeakSet<object>();

  constructor(private readonly pool: pg.Pool) {}

  async write(
    entry: Entry,
    outcome: 'answered' | 'replayed' | 'failed' | 'refused' | 'exact',
    reason?: string,
  ): Promise<void> {
    await call(this.pool, 'log_entry', { ...entry, outcome, reason });
  }

  /** Logs that `error` refused the statement, and gives it back. Any other kind of error is no refusal. */
  async refusal<Failure>(entry: Entry, error: Failure): Promise<Failure> {
    if (error instanceof Refusal) await this.write(entry, 'refused', reasonOf(this.noted(error)));
    return error;
  }

  has(error: Refusal): boolean {
    return this.logged.has(error);
  }

  /** Marks an error whose statement has an entry. */
  noted<Failure>(error: Failure): Failure {
    if (error instanceof Refusal) this.logged.add(error);
    return error;
  }
}
