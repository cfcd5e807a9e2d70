import { readFile } from 'node:fs/promises';
import { ensureGroups } from '../../src/ddl/roles.js';
import { withClient } from '../../src/scratch/connect.js';
import { changeUrl } from '../../src/scratch/url.js';
import { createDatabase, uniqueName } from '../support/database.js';

export type Format1 = Awaited<ReturnType<typeof restoreFormat1>>;

/**
 * A database as format 1 left it, not yet upgraded. `people` (600 units) and `sales` are private, `towns` is public,
 * `ages` is a release, and the view `northern` calls `pacsql.under`. Its roles:
 *
 * - `dba`: a superuser.
 * - `pac`: BUDGET 0.5, with 0.00004 nats spent; `pac_mi = 0.005` and `pac_hash_repair = off`.
 * - `dp`: `dp_standard`, `dp_epsilon = 0.5` and BUDGET 5, with ε = 1.5 spent.
 * - `team`: BUDGET 0.4 EPSILON 8 DELTA 1e-5, of which its `member` has spent 0.00003 nats and ε = 1.
 * - `plain`: the default budget, with 0.00002 nats spent.
 * - `closed`: BUDGET 0.5, closed by a refusal with 0.00001 nats spent.
 */
export async function restoreFormat1() {
  const database = await createDatabase();
  const prefix = uniqueName('');
  const dump = await readFile(new URL('format-1.sql', import.meta.url), 'utf8');
  const analysts = ['pac', 'dp', 'member', 'plain', 'closed'].map(
    (name) => `CREATE ROLE f1_${name} LOGIN PASSWORD 'x' IN ROLE pacsql_analyst;`,
  );
  const script = `CREATE ROLE f1_dba LOGIN PASSWORD 'x' SUPERUSER; ${analysts.join('')}
    CREATE ROLE f1_team ROLE f1_member; ${dump}`;
  await database.exclusively(() =>
    withClient(database.url, async (client) => {
      await ensureGroups(client);
      await client.query(script.replaceAll('f1_', prefix));
    }),
  );
  return {
    database,
    role: (name: string) => prefix + name,
    /** Straight to the database, or through the proxy on `port`. */
    urlOf: (name: string, port?: number) => changeUrl(database.url, { user: prefix + name, password: 'x', port }),
  };
}
