import type pg from 'pg';
import { serialize } from 'pg-protocol';

/** Changes when the server restarts, as it must to be upgraded. */
export const SERVER = 'extract(epoch FROM pg_postmaster_start_time())::text';
/** Names the set of committed transactions. While it stays the same, nothing at all has changed. */
export const MOMENT = `concat(${SERVER}, ' ', pg_current_snapshot())`;

export const PREPARE_MOMENT = `PREPARE pacsql_moment AS SELECT ${MOMENT}`;

const REQUEST = Buffer.concat([serialize.bind({ statement: 'pacsql_moment' }), serialize.execute(), serialize.sync()]);

/**
 * Costs the same however large the catalog is. Nearly every statement waits for it, so it is sent as ready-made bytes,
 * and asks for no description of its row.
 */
export function readMoment(client: pg.ClientBase): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    let moment: string | undefined;
    const query = {
      submit: ({ stream }: pg.Connection): void => void stream.write(REQUEST),
      handleDataRow: ({ fields }: { readonly fields: readonly string[] }): void => void ([moment] = fields),
      handleCommandComplete: (): void => undefined,
      handleReadyForQuery: (): void => resolve(moment),
      handleError: reject,
    };
    client.query(query);
  });
}
