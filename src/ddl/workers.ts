/** A Citus coordinator connects to its workers as whoever runs the query, so they must admit the service login. */
import type pg from 'pg';
import { quoteName } from '../sql/quote.js';
import { ifAllowed } from './roles.js';

const HAS_CITUS = "SELECT FROM pg_extension WHERE extname = 'citus'";

/** Citus passes roles on, but not this. */
const GRANT_TEMP_LIMIT = 'GRANT SET ON PARAMETER temp_file_limit TO pacsql_service';
const MAY_LIMIT = "has_parameter_privilege('temp_file_limit', 'SET')";
const GRANTS_PARAMETERS = "SELECT WHERE current_setting('server_version_num')::int >= 150000";

const FAULTS = `
  SELECT format('%s:%s', nodename, nodeport) AS node,
    CASE WHEN success THEN 'it may not set temp_file_limit there' ELSE result END AS cause
  FROM (SELECT array_agg(nodename) AS names, array_agg(nodeport) AS ports, array_agg($1::text) AS commands
    FROM pg_dist_node WHERE isactive AND noderole = 'primary') nodes,
    master_run_on_worker(names, ports, commands, true) answer (nodename, nodeport, success, result)
  WHERE NOT success OR result = 'f' ORDER BY 1`;

/** A row that names a certificate is the DBA's own. */
const STORE_PASSWORD = `
  INSERT INTO pg_dist_authinfo AS old (nodeid, rolename, authinfo) VALUES (0, $1, $2)
  ON CONFLICT (rolename, nodeid) DO UPDATE SET authinfo = excluded.authinfo WHERE old.authinfo ^@ 'password='`;
const MAY_STORE = "SELECT WHERE has_table_privilege('pg_dist_authinfo', 'INSERT')";

export const ADMIT_SERVICE_LOGIN =
  "Let each node's pg_hba.conf admit that login from the coordinator. " +
  'Then run pacsql init as a superuser, with --service-password or --rotate-password.';

async function holds(client: pg.ClientBase, query: string): Promise<boolean> {
  return (await client.query(query)).rowCount !== 0;
}

/** A sentence for each node of a Citus cluster on which private queries would fail. To be called in a transaction. */
export async function workerFaults(client: pg.ClientBase, login: string): Promise<string[]> {
  if (!(await holds(client, HAS_CITUS))) return [];
  await client.query('SAVEPOINT as_service');
  try {
    if (!(await ifAllowed(client, `SET LOCAL ROLE ${quoteName(login)}`)))
      return [`This login may not act as ${login}, so it cannot tell whether the Citus nodes admit that one.`];
    const limits = (await holds(client, GRANTS_PARAMETERS)) && (await holds(client, `SELECT WHERE ${MAY_LIMIT}`));
    const { rows } = await client.query<{ node: string; cause: string }>(FAULTS, [
      `SELECT ${limits ? MAY_LIMIT : true}`,
    ]);
    return rows.map(({ node, cause }) => `${login} cannot work on the Citus node ${node}: ${cause.trim()}.`);
  } finally {
    await client.query('ROLLBACK TO as_service');
  }
}

/** To be called once the roles are committed. `password` is given if this run has set it. */
export async function prepareWorkers(
  client: pg.ClientBase,
  login: string,
  password: string | undefined,
  warn: (message: string) => void,
): Promise<void> {
  if (!(await holds(client, HAS_CITUS))) return;
  await client.query('SELECT run_command_on_workers($1)', [GRANT_TEMP_LIMIT]);
  const readFaults = async (): Promise<string[]> => {
    await client.query('BEGIN');
    return workerFaults(client, login).finally(() => client.query('ROLLBACK'));
  };
  let faults = await readFaults();
  if (password !== undefined && faults.length > 0 && (await holds(client, MAY_STORE))) {
    const stored = await client.query(STORE_PASSWORD, [login, `password='${password.replace(/['\\]/g, '\\$&')}'`]);
    if (stored.rowCount !== 0) warn('Citus keeps the service password in pg_dist_authinfo, to log in to its workers.');
    faults = await readFaults();
  }
  if (faults.length > 0) warn(`${faults.join(' ')} ${ADMIT_SERVICE_LOGIN}`);
}

export async function forgetPassword(client: pg.ClientBase, login: string): Promise<void> {
  if (!(await holds(client, HAS_CITUS)) || !(await holds(client, MAY_STORE))) return;
  await client.query('DELETE FROM pg_dist_authinfo WHERE rolename = $1', [login]);
}
