import type { Role } from '../catalog/model.js';
import { allRows, type SqlRunner } from '../sql/values.js';
import { parameterOf, resolveSettings, roleDefault } from './check.js';
import { SETTING_NAMES } from './definitions.js';
import type { SessionState } from './model.js';
import { parseMilliseconds } from './values.js';

const LOCALE = [
  'TimeZone',
  'DateStyle',
  'IntervalStyle',
  'timezone_abbreviations',
  'extra_float_digits',
  'bytea_output',
  'lc_monetary',
  'lc_numeric',
  'lc_time',
];

// It runs under the client's search path, so it qualifies every name and uses no operator.
const READ_SESSION = `SELECT ${[
  'current_user',
  'pg_catalog.array_to_json(pg_catalog.current_schemas(true))',
  'pg_catalog.pg_current_xact_id_if_assigned()',
  ...['statement_timeout', ...LOCALE, ...SETTING_NAMES.map(parameterOf)].map(
    (name) => `pg_catalog.current_setting('${name}', true)`,
  ),
].join(', ')}`;

export async function readSessionState(client: SqlRunner, role: Role): Promise<SessionState> {
  const [[acting, schemas, transaction, timeout, ...rest] = []] = await allRows(client, {
    sql: READ_SESSION,
    parameters: [],
  });
  const byName = (names: readonly string[], offset: number): Record<string, string> =>
    Object.fromEntries(names.map((name, index) => [name, rest[offset + index]?.toString() ?? '']));
  return {
    loginRole: role.name,
    role: String(acting),
    admin: role.admin,
    schemas: JSON.parse(String(schemas)) as string[],
    settings: resolveSettings(role, byName(SETTING_NAMES, LOCALE.length)),
    epsilonFromDba: role.admin || roleDefault('dp_epsilon', role) !== null,
    locale: byName(LOCALE, 0),
    statementTimeout: parseMilliseconds(String(timeout), 'ms'),
    hasUncommittedWrites: transaction !== null,
  };
}
