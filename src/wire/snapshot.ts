import type { Row, SqlRunner, Statement } from '../sql/values.js';

/** One transaction on a service connection. A failure of what is only sent is thrown by the next `stream`. */
export interface Snapshot extends SqlRunner {
  /** The caller's, which also aborts at the time limit, and when somebody waits for one of the snapshot's locks. */
  readonly signal: AbortSignal;
  /** Its tables may then be on other servers, and its plans are explained in another form. */
  readonly hasCitus?: boolean;
  readonly workMemMb: number;
  /** Sends SQL of our own that reads no table. */
  send(sql: string): void;
  prepare(name: string, statement: Statement): void;
  stream(statement: Statement, onRow: (row: Row) => void, prepared?: string): Promise<void>;
}
