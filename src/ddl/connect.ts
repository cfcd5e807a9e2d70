import pg from 'pg';
import { Refusal, SqlState } from '../sql/refusal.js';
import { pgConfig } from '../wire/pg-config.js';

/** Runs `work` on a connection of its own, on which only built-in names resolve unqualified. */
export async function withConnection<T>(url: string, work: (client: pg.Client) => Promise<T>): Promise<T> {
  const client = new pg.Client(pgConfig(url, { settings: { search_path: 'pg_catalog, pg_temp' } }));
  // A lost connection also fails the query in flight, which is where it is reported.
  client.on('error', () => undefined);
  try {
    await client.connect();
    return await work(client);
  } finally {
    await client.end();
  }
}

/** Only a proxy knows this setting: PostgreSQL allows no custom one without a dot. */
export async function requireDirect(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query<{ mode: string | null }>("SELECT current_setting('privacy_mode', true) AS mode");
  if (!rows[0]?.mode) return;
  throw new Refusal('this URL leads to a pacsql proxy', {
    sqlstate: SqlState.featureNotSupported,
    hint: 'Give the host and port of PostgreSQL itself.',
  });
}

export async function currentDatabase(client: pg.ClientBase): Promise<string> {
  const { rows } = await client.query<{ name: string }>('SELECT current_database() AS name');
  return rows[0]?.name ?? '';
}
