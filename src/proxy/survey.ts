import pg from 'pg';
import { explainRejection } from '../catalog/connections.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { pgConfig } from '../wire/pg-config.js';
import { CONNECT_TIMEOUT_MS } from '../wire/target.js';

/** What a proxy learns of its upstream before it serves. */
export interface Survey {
  /** What a pooler wants after a role's name, as Supavisor does the `.project`. */
  readonly userSuffix: string;
  /** The connections that ordinary logins may have to this database, all together. */
  readonly slots: number;
}

/** SQL for the connections that the server gives to ordinary logins. */
export const SERVER_SLOTS = `(
  SELECT pg_catalog.sum(CASE name WHEN 'max_connections' THEN 1 ELSE -1 END * setting::int)::int
  FROM pg_catalog.pg_settings WHERE name IN ('max_connections', 'superuser_reserved_connections', 'reserved_connections'))`;

const FACTS = `
  SELECT session_user AS login, least(${SERVER_SLOTS}, nullif(datconnlimit, -1)) AS slots
  FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()`;

/** It sets and prepares nothing, which behind a pooler could stay on a connection that others use. */
export async function surveyUpstream(url: string): Promise<Survey> {
  const config = pgConfig(url, { silenceMs: CONNECT_TIMEOUT_MS });
  const [first, second] = [new pg.Client(config), new pg.Client(config)];
  try {
    // A lost connection also fails the query in flight, which is where it is reported.
    for (const client of [first, second])
      await client
        .on('error', () => undefined)
        .connect()
        .catch(explainRejection);
    // A pooler that lends a backend for each transaction gives both the same one, or else one of them two.
    const backends = [];
    for (const client of [first, first, second, second]) backends.push(await backendOf(client));
    const [a, b, c, d] = backends;
    if (a !== b || c !== d || a === c) throw sharedBackends();

    const [{ login, slots }] = (await first.query(FACTS)).rows as [{ login: string; slots: number }];
    const { user = '' } = config;
    return { userSuffix: user.startsWith(`${login}.`) ? user.slice(login.length) : '', slots };
  } finally {
    await Promise.all([first.end(), second.end()]);
  }
}

async function backendOf(client: pg.Client): Promise<number | undefined> {
  return (await client.query<{ pid: number }>('SELECT pg_catalog.pg_backend_pid() AS pid')).rows[0]?.pid;
}

function sharedBackends(): Refusal {
  return new Refusal('the upstream URL leads to a pooler in transaction mode', {
    sqlstate: SqlState.featureNotSupported,
    detail:
      "Privacy settings and prepared statements live in each client's session, which such a pooler does not keep.",
    hint: "Give the address of PostgreSQL itself, or the pooler's port for session mode.",
  });
}
