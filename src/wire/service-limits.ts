import { randomInt } from 'node:crypto';
import { quoteLiteral, quoteName } from '../sql/quote.js';

/** The server's end of a connection, and the limits that the DBA has set for it. */
export interface Backend {
  /** A pooler gives another at login. */
  readonly pid: number;
  /** Milliseconds; 0 for none. */
  readonly statementTimeout: number;
  /** Kilobytes; -1 for none. */
  readonly tempFileLimit: number;
  readonly maySetTempFileLimit: boolean;
  /** The server has loaded its library, so any database may gain the extension. */
  readonly mayHaveCitus: boolean;
}

/** What binds an analyst's private query, whatever their session says. Lower settings of the service login bind too. */
export interface QueryLimits {
  /** From getting a connection to the reply, with the padding. */
  readonly queryMs: number;
  /** Postgres's `temp_file_limit`. */
  readonly tempFileMb: number;
}

/** What a snapshot takes over from the client's session. */
export interface SnapshotSession {
  readonly locale: Readonly<Record<string, string>>;
  /** Milliseconds; 0 for none. */
  readonly statementTimeout: number;
  readonly loginRole?: string;
  readonly admin?: boolean;
}

const MAX_SETTING = 2 ** 31 - 1;
/** The proxy's own clock comes first. The server's is for when the proxy has frozen or died. */
const GRACE_MS = 5000;

/** The least of some limits, of which 0 is none. */
function tightest(...limits: number[]): number {
  const set = limits.filter((limit) => limit > 0);
  return set.length > 0 ? Math.min(...set) : 0;
}

/** Milliseconds; 0 for none. */
export function timeLimit({ admin }: SnapshotSession, backend: Backend, { queryMs }: QueryLimits): number {
  return tightest(admin ? 0 : queryMs, backend.statementTimeout);
}

export function beginSql(session: SnapshotSession, backend: Backend, limits: QueryLimits): string {
  const limit = timeLimit(session, backend, limits);
  const backstop = limit && Math.min(MAX_SETTING, limit + GRACE_MS);
  const settings = {
    ...session.locale,
    statement_timeout: tightest(session.statementTimeout, backstop),
    idle_in_transaction_session_timeout: backstop,
  };
  return [
    'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY',
    ...Object.entries(settings).map(([name, value]) => `SET LOCAL ${quoteName(name)} = ${quoteLiteral(String(value))}`),
    ...(backend.maySetTempFileLimit && !session.admin ? [limitSpaceSql(session, backend, limits)] : []),
  ].join(';');
}

/** A limit on space is cut at random, so that no query can aim at it. */
export function spaceShare(): number {
  return randomInt(500_000, 1_000_000) / 1_000_000;
}

/** Planning it takes ten times as long as running it. It is given a login, a limit, and the share of it to set. */
export const PREPARE_SPACE_LIMIT = `
  PREPARE pacsql_limit_space (name, int4, float8) AS
  SELECT set_config('temp_file_limit', (LEAST($2, (
    SELECT min(pg_size_bytes(parts[1] || COALESCE(parts[2], 'kB')) / 1024)
    FROM pg_db_role_setting JOIN pg_roles r ON r.oid = setrole, unnest(setconfig) setting,
      regexp_match(setting, '^temp_file_limit=([0-9.]+) *([kMGT]B)?$') parts
    WHERE rolname = $1 AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
  )) * $3)::int4::text, true)`;

/** The least of the proxy's, the service login's and the analyst's own. */
function limitSpaceSql({ loginRole = '' }: SnapshotSession, backend: Backend, { tempFileMb }: QueryLimits): string {
  const most = Math.min(tempFileMb * 1024, backend.tempFileLimit < 0 ? MAX_SETTING : backend.tempFileLimit);
  return `EXECUTE pacsql_limit_space (${quoteLiteral(loginRole)}, ${most}, ${spaceShare()})`;
}
