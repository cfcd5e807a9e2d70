import pg from 'pg';
import { pgConfig } from '../wire/target.js';

/** Runs `work` on a connection of its own, on which only built-in names resolve unqualified. */
export async function withConnection<T>(url: string, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client({
    ...(await pgConfig(url)),
    application_name: 'pacsql',
    connectionTimeoutMillis: 30_000,
  });
  // A lost connection also fails the query in flight, which is where it is reported.
  client.on('error', () => undefined);
  await client.connect();
  try {
    await client.query('SET search_path = pg_catalog, pg_temp');
    return await work(client);
  } finally {
    await client.end();
  }
}
