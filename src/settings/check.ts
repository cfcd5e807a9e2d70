import type { Role } from '../catalog/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { buildSettings, formatSetting, SETTING_NAMES, SETTINGS, type SettingName } from './definitions.js';
import type { Settings } from './model.js';

const PREFIX = /^pacsql\./i;
/** No setting of PostgreSQL's own starts so. */
const FAMILY = /^(dp|pac|priv|privacy)_\w*$/i;
const MAX_VALUE_LENGTH = 256;

function lookUp(typed: string): SettingName | undefined {
  // The DuckDB extension spells the clipping settings with priv_.
  const bare = typed
    .replace(PREFIX, '')
    .toLowerCase()
    .replace(/^priv_clip_/, 'pac_clip_');
  return SETTING_NAMES.find((name) => name === bare);
}

/** Every name under `pacsql.` or in one of our families counts, so that a misspelt one is reported as such. */
export function isPrivacySetting(name: string): boolean {
  return PREFIX.test(name) || FAMILY.test(name);
}

export function settingNamed(typed: string): SettingName {
  const name = lookUp(typed);
  if (name) return name;
  throw new Refusal(`unrecognized configuration parameter "${typed}"`, {
    sqlstate: SqlState.undefinedObject,
    hint: `The privacy settings are ${SETTING_NAMES.join(', ')}.`,
  });
}

/** The custom parameter that holds a setting in the client's upstream session. */
export function parameterOf(name: SettingName): string {
  return `pacsql.${name}`;
}

export function parseSetting<Name extends SettingName>(name: Name, text: string): Settings[Name] {
  const { values } = SETTINGS[name];
  const fits = text.length <= MAX_VALUE_LENGTH;
  const value = fits ? values.parse(text) : undefined;
  if (value !== undefined) return value;
  throw new Refusal(`invalid value for parameter "${name}"${fits ? `: "${text}"` : ''}`, {
    sqlstate: SqlState.invalidParameterValue,
    detail: fits ? undefined : `A value may have at most ${MAX_VALUE_LENGTH} characters.`,
    hint: `It takes ${values.description}.`,
  });
}

export function roleDefault<Name extends SettingName>(name: Name, role: Role): Settings[Name] {
  const text = role.defaults.get(name);
  return text === undefined ? SETTINGS[name].default : parseSetting(name, text);
}

function setByDba(role: Role): Partial<Settings> {
  const names = SETTING_NAMES.filter((name) => role.defaults.has(name));
  return Object.fromEntries(names.map((name) => [name, roleDefault(name, role)]));
}

function permitted<Name extends SettingName>(name: Name, text: string, role: Role): Settings[Name] {
  const value = parseSetting(name, text);
  const { analystMay } = SETTINGS[name];
  if (role.admin || analystMay.allows(value, roleDefault(name, role), setByDba(role))) return value;
  const current = name === 'privacy_seed' ? '' : ` Your role's default is ${formatSetting(roleDefault(name, role))}.`;
  throw new Refusal(`permission denied to set parameter "${name}"`, {
    sqlstate: SqlState.insufficientPrivilege,
    detail: `An analyst may ${analystMay.description}.${current}`,
    hint: `RESET ${name} returns to the default. A member of pacsql_admin can change that with ALTER ROLE.`,
  });
}

/** Whether a role's default gives its analysts more than they could choose for themselves without one. */
export function isLooser<Name extends SettingName>(name: Name, text: string): boolean {
  return !SETTINGS[name].analystMay.allows(parseSetting(name, text), SETTINGS[name].default, {});
}

/** Throws unless the role may choose this value. Gives the parameter and value to set upstream. */
export function checkSetting(typed: string, text: string, role: Role): { parameter: string; value: string } {
  const name = settingNamed(typed);
  return { parameter: parameterOf(name), value: formatSetting(permitted(name, text, role)) };
}

/** Checks the session's values again, whatever route they came by, against the role's defaults as they are now. */
export function resolveSettings(role: Role, sessionValues: Partial<Record<SettingName, string>> = {}): Settings {
  return buildSettings((name) => {
    const text = sessionValues[name];
    return text ? permitted(name, text, role) : roleDefault(name, role);
  });
}

/** The settings that shape an answer in the current mode. The seed's value is never among them. */
export function describeSettings(settings: Settings, admin: boolean): [name: string, text: string][] {
  const ofMode = SETTING_NAMES.filter((name) => SETTINGS[name].modes?.includes(settings.privacy_mode));
  const lines = (['privacy_mode', ...ofMode] as const).map((name): [string, string] => [
    name,
    formatSetting(settings[name]),
  ]);
  return admin && settings.privacy_seed !== null ? [...lines, ['privacy_seed', 'set']] : lines;
}
