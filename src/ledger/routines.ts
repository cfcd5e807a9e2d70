import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { budgetLocked, LOCK_NOT_AVAILABLE } from './refusals.js';

const PATIENCE_MS = 3000;
const RETRY_MS = 200;

/**
 * Calls a function of sql/ledger_*.sql that takes and gives JSON. One that meets a DBA's open transaction gives up at
 * once, and the wait is here, since every role shares the pool's few connections.
 */
export async function call<Result>(
  pool: pg.Pool,
  routine: string,
  request: object,
  bytes?: Buffer | null,
): Promise<Reply<Result>> {
  const values = [JSON.stringify(request), ...(bytes === undefined ? [] : [bytes])];
  const text = `SELECT * FROM pacsql.${routine}(${values.map((_, index) => `$${index + 1}`).join(', ')})`;
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return (await pool.query<Reply<Result>>({ name: `pacsql_${routine}`, text, values })).rows[0]!;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE)) throw error;
      if (performance.now() > deadline) throw budgetLocked();
      await sleep(RETRY_MS);
    }
  }
}

export interface Reply<Result> {
  readonly result: Result;
  readonly answer?: Buffer | null;
}
