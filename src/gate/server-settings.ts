import type { Role } from '../catalog/model.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { denied, words } from './model.js';

interface Restriction {
  readonly allows: (value: string) => boolean;
  readonly detail: string;
  readonly hint: string;
  readonly adminsToo: boolean;
  /** What to use if the server's default is not allowed either. Such a default bars an analyst's login. */
  readonly usual?: string;
}

/** Matches the value's letters and digits. */
const spelled =
  (pattern: RegExp) =>
  (value: string): boolean =>
    pattern.test(value.toLowerCase().replace(/[^a-z0-9]/g, ''));

const ON = spelled(/^(on|1|t|tr|tru|true|y|ye|yes)$/);
const OFF = spelled(/^(of|off|0|f|fa|fal|fals|false|n|no)$/);
const MISREAD = 'The proxy and Postgres could then read one statement in two ways.';

const ISOLATION: Restriction = {
  allows: spelled(/^(readcommitted|readuncommitted|repeatableread)$/),
  detail: 'A serializable transaction fails or waits when others have written private rows.',
  hint: 'Use REPEATABLE READ, which also reads from one snapshot.',
  adminsToo: false,
};

const RESTRICTED = new Map<string, Restriction>([
  ['transaction_isolation', ISOLATION],
  ['default_transaction_isolation', { ...ISOLATION, usual: 'repeatable read' }],
  [
    'client_encoding',
    {
      allows: spelled(/^(utf8|unicode|sqlascii)$/),
      detail: MISREAD,
      hint: 'Use UTF8, or choose a single-byte encoding as you connect, with PGCLIENTENCODING.',
      adminsToo: true,
    },
  ],
  [
    'standard_conforming_strings',
    { allows: ON, detail: MISREAD, hint: "Leave it on, and write E'...' for backslash escapes.", adminsToo: true },
  ],
  ['array_nulls', { allows: ON, detail: MISREAD, hint: 'Leave it on.', adminsToo: false, usual: 'on' }],
  [
    'transform_null_equals',
    { allows: OFF, detail: MISREAD, hint: 'Leave it off, and write IS NULL.', adminsToo: false, usual: 'off' },
  ],
  [
    'search_path',
    {
      // It is created if no schema before it exists.
      allows: (path) => !/pg_temp/i.test(path) || /^pg_catalog, ?pg_temp$/.test(path),
      detail: 'It could create a temporary schema, whose id shows how many long values others have written.',
      hint: 'Leave pg_temp out: an analyst has no temporary tables.',
      adminsToo: false,
    },
  ],
  [
    'client_min_messages',
    {
      allows: spelled(/^(info|notice|warning|error|fatal|panic)$/),
      detail: 'Log and debug messages can carry plans and statistics.',
      hint: 'Use notice, warning or error.',
      adminsToo: false,
      usual: 'notice',
    },
  ],
]);

/** Settings that change only how the session's own statements are planned, limited or printed. */
const FREE = words(`
  application_name backslash_quote bytea_output check_function_bodies client_connection_check_interval
  constraint_exclusion cursor_tuple_fraction datestyle default_text_search_config effective_cache_size
  escape_string_warning extra_float_digits from_collapse_limit hash_mem_multiplier idle_in_transaction_session_timeout
  idle_session_timeout intervalstyle join_collapse_limit lc_monetary lc_numeric lc_time lock_timeout
  max_parallel_workers_per_gather plan_cache_mode quote_all_identifiers role row_security
  session_authorization ssl_renegotiation_limit statement_timeout synchronize_seqscans synchronous_commit timezone
  timezone_abbreviations transaction_timeout work_mem xmlbinary xmloption`);

const FREE_FAMILIES = /^(enable_|geqo|tcp_|jit$|(default_)?transaction_(read_only|deferrable)$)|_cost$/;

/** Whether `checkServerSetting` must see the value to decide. */
export function restrictsValue(name: string, role: Role): boolean {
  const restriction = RESTRICTED.get(name.toLowerCase());
  return restriction !== undefined && (restriction.adminsToo || !role.admin);
}

/**
 * Throws unless the role may give one of Postgres's own settings this value, by SET, `set_config` or a startup
 * parameter. An undefined value stands for the default.
 */
export function checkServerSetting(name: string, value: string | undefined, role: Role): void {
  const setting = name.toLowerCase();
  const restriction = RESTRICTED.get(setting);
  if (restriction) {
    const { allows, detail, hint } = restriction;
    if (value === undefined || !restrictsValue(setting, role)) return;
    if (allows(value)) return;
    throw new Refusal(`${setting} cannot be set to "${value}"`, {
      sqlstate: SqlState.featureNotSupported,
      detail,
      hint,
    });
  }
  // A dotted name is an application's or an extension's, and Postgres guards the latter itself. Citus guards few.
  const custom = setting.includes('.') && !/^(pacsql|citus)\./.test(setting);
  if (role.admin || custom || FREE.has(setting) || FREE_FAMILIES.test(setting)) return;
  throw denied(
    `permission denied to set parameter "${name}"`,
    'Analysts may change only settings that shape, plan or limit their own statements.',
    'Check its spelling with SHOW ALL. If it exists, a DBA can set it for your role.',
  );
}

const DEFAULTED = [...RESTRICTED].flatMap(([name, { usual, ...rest }]) => (usual ? [{ name, usual, ...rest }] : []));

/** Run at login, it gives the values that RESET goes back to. */
export const DEFAULTS_QUERY = `SELECT ${DEFAULTED.map(({ name }) => `pg_catalog.current_setting('${name}')`).join(', ')}`;

/** An analyst must not get by default a value that SET would refuse. */
export function objectionToDefaults(values: readonly (string | undefined)[], user: string): Refusal | undefined {
  for (const [index, { name, usual, allows, detail }] of DEFAULTED.entries()) {
    const value = values[index] ?? 'unknown';
    if (allows(value)) continue;
    return new Refusal(`an analyst's session cannot start with ${name} set to "${value}"`, {
      sqlstate: SqlState.featureNotSupported,
      detail,
      hint: `Ask the DBA to run: ALTER ROLE ${quoteName(user)} SET ${name} = ${quoteLiteral(usual)};`,
    });
  }
  return undefined;
}
