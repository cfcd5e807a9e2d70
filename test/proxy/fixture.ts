import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { startStack, type Stack, type StackOptions } from '../support/stack.js';
import { WireClient, query } from './wire-client.js';

export const SETUP = `
  CREATE TABLE people (id int PRIMARY KEY, town text, age int, joined date);
  INSERT INTO people SELECT i, (ARRAY['Ayr', 'Bath', 'Cork'])[1 + i % 3], 20 + i % 50, date '2020-01-01' + i % 2
    FROM generate_series(1, 600) i;
  CREATE TABLE towns (name text PRIMARY KEY);
  INSERT INTO towns VALUES ('Ayr'), ('Bath'), ('Cork');
  GRANT SELECT ON towns TO pacsql_analyst;`;

export const POLICY = 'ALTER TABLE people ADD PRIVACY_KEY (id); ALTER TABLE people SET PU';

export const BY_TOWN = 'SELECT town, count(*) FROM people GROUP BY 1 ORDER BY 1';
export const OLDER_THAN = 'SELECT count(*) FROM people WHERE age > $1';
export const REFUSED = 'SELECT id FROM people';

/** One stack for the file, and wire clients that are closed after each test. */
export function useStack(options: StackOptions = {}) {
  const clients: WireClient[] = [];
  const keep = (client: WireClient) => (clients.push(client), client);
  const context = {
    stack: undefined as unknown as Stack,
    open: (port?: number) => keep(WireClient.open(port ?? context.stack.port)),
    connect: async (url?: string, parameters?: Record<string, string>) =>
      keep(await WireClient.connect(url ?? context.stack.analystUrl, { privacy_notice: 'off', ...parameters })),
    /** An admin whose private answers equal plain Postgres's. */
    exact: () => context.connect(context.stack.adminUrl, { options: '-c pac_mi=0 -c pac_clip_support=NULL' }),
    direct: async () => keep(await WireClient.connect(context.stack.directUrl)),
    /** Holds the people table, so that a private query waits in its measure step until `release`. */
    async blockMeasuring() {
      const holder = await context.direct();
      await holder.ask(query('BEGIN; LOCK people'));
      return { release: () => holder.close(), waiting: () => context.untilMeasuring(1) };
    },
    async untilMeasuring(queries: number) {
      const sql = `SELECT count(*)::int AS n FROM pg_stat_activity
        WHERE datname = current_database() AND application_name = 'pacsql measure' AND wait_event_type = 'Lock'`;
      await eventually(async () => (await context.stack.direct.query(sql)).rows[0].n).toBe(queries);
    },
  };
  beforeAll(async () => {
    context.stack = await startStack({ setup: SETUP, policy: POLICY, ...options });
  });
  afterEach(() => clients.splice(0).forEach((client) => client.close()));
  afterAll(() => context.stack.close());
  return context;
}

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 60_000, interval: 10 });
