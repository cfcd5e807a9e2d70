/** In a worker, the client's own upstream connection: the proxy runs each statement there and sends the rows. */
import type { Field, SqlRunner } from '../sql/values.js';
import { rowOf } from '../wire/data-row.js';

let waiting: ((rows: readonly (readonly Field[])[]) => void) | undefined;

/** One statement at a time. If it fails the job is dropped, and never resumes. */
export const clientOfJob: SqlRunner = {
  async stream(statement, onRow) {
    const rows = await new Promise<readonly (readonly Field[])[]>((resolve) => {
      waiting = resolve;
      process.send?.({ statement });
    });
    for (const fields of rows) onRow(rowOf(fields));
  },
};

export function deliver(rows: readonly (readonly Field[])[]): void {
  waiting?.(rows);
}
