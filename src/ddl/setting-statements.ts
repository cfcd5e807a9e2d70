import type { Role } from '../catalog/model.js';
import {
  checkSetting,
  isPrivacySetting,
  parameterOf,
  parseSetting,
  roleDefault,
  settingNamed,
} from '../settings/check.js';
import { formatSetting, SETTINGS, type SettingName } from '../settings/definitions.js';
import type { TokenCursor } from '../sql/cursor.js';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { policyChange, type Translation } from './translation.js';

/** Undefined, with the cursor anywhere, if what follows is not the name of a privacy setting. */
function settingName(cursor: TokenCursor): SettingName | undefined {
  const parts: string[] = [];
  do {
    if (!cursor.atName()) return undefined;
    parts.push(cursor.name());
  } while (cursor.accept('.'));
  return isPrivacySetting(parts.join('.')) ? settingNamed(parts.join('.')) : undefined;
}

/** Reads `= value` to the end of the statement. Undefined stands for DEFAULT. */
function assignedText(cursor: TokenCursor, name: SettingName): string | undefined {
  cursor.usage = `${name} takes ${SETTINGS[name].values.description}.`;
  if (!cursor.accept('to')) cursor.expect('=');
  const text = cursor.accept('default') ? undefined : valueText(cursor);
  cursor.expectEnd();
  return text;
}

function valueText(cursor: TokenCursor): string {
  if (cursor.atName()) return cursor.name();
  if (cursor.peek()?.kind === 'string') return cursor.string();
  // A seed may have more digits than a double holds.
  return cursor.peek()?.kind === 'number' && !cursor.peek(1) ? cursor.next().text : String(cursor.number());
}

const inSession = (sql: string, tag: string): Translation => ({ statements: [sql], tag, changesPolicy: false });

export function translateSet(cursor: TokenCursor, role: Role): Translation | undefined {
  const verb = cursor.accept('local') ? 'SET LOCAL' : 'SET';
  if (verb === 'SET') cursor.accept('session');
  const name = settingName(cursor);
  if (!name) return undefined;
  const text = assignedText(cursor, name);
  const value = text === undefined ? 'DEFAULT' : quoteLiteral(checkSetting(name, text, role).value);
  return inSession(`${verb} ${parameterOf(name)} TO ${value}`, 'SET');
}

export function translateReset(cursor: TokenCursor): Translation | undefined {
  const name = settingName(cursor);
  if (!name) return undefined;
  cursor.expectEnd();
  return inSession(`RESET ${parameterOf(name)}`, 'RESET');
}

export function translateShowSetting(cursor: TokenCursor, role: Role): Translation | undefined {
  const name = settingName(cursor);
  if (!name) return undefined;
  cursor.expectEnd();
  if (name === 'privacy_seed' && !role.admin) {
    throw new Refusal('permission denied to examine "privacy_seed"', {
      sqlstate: SqlState.insufficientPrivilege,
      detail: 'Whoever knows the seed can remove the noise.',
    });
  }
  const fallback = quoteLiteral(formatSetting(roleDefault(name, role)));
  const current = `pg_catalog.current_setting('${parameterOf(name)}', true)`;
  const shown = `CASE WHEN ${current} OPERATOR(pg_catalog.<>) '' THEN ${current} ELSE ${fallback} END`;
  return inSession(`SELECT ${shown} AS ${name}`, 'SHOW');
}

/** `ALTER ROLE r [IN DATABASE d] SET|RESET setting`, after ROLE. Analysts could undo Postgres's own role defaults. */
export function translateRoleDefault(cursor: TokenCursor, role: Role): Translation | undefined {
  const everyone = cursor.at('all');
  const self = ['current_user', 'current_role', 'session_user'].find((word) => cursor.accept(word));
  if (!self && !cursor.atName()) return undefined;
  const target = self ?? quoteLiteral(cursor.name());
  const database = cursor.accept('in database') ? quoteLiteral(cursor.name()) : 'NULL';
  const verb = ['set', 'reset'].find((word) => cursor.accept(word));
  const name = verb && settingName(cursor);
  if (!name) return undefined;
  if (everyone) {
    throw new Refusal('privacy settings cannot be set for ALL roles', {
      sqlstate: SqlState.featureNotSupported,
      hint: 'Use ALTER ROLE pacsql_analyst, which reaches every analyst.',
    });
  }
  const text = verb === 'set' ? assignedText(cursor, name) : undefined;
  cursor.expectEnd();
  const value = text === undefined ? 'NULL' : quoteLiteral(formatSetting(parseSetting(name, text)));
  return policyChange(role, 'ALTER ROLE', [
    `CALL pacsql.set_role_default(${target}, ${database}, '${name}', ${value})`,
  ]);
}
