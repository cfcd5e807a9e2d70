import type { Role } from '../catalog/model.js';
import { checkServerSetting } from '../gate/server-settings.js';
import { checkSetting, isPrivacySetting } from '../settings/check.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { notSupported } from './errors.js';
import { TEXT_SETTINGS } from './text-settings.js';
import { singleByteEncoding, type Encoding } from './transcoder.js';

export const PROTOCOL_OPTION_PREFIX = '_pq_.';

/** Startup parameters that are not settings. None may come in by way of `options` either. */
const NOT_SETTINGS = ['user', 'database', 'options', 'replication'];

export interface StartupSettings {
  /** Checked, and as Postgres is to be given them. */
  readonly settings: Record<string, string>;
  /** The client's, unless it is UTF-8. Postgres is not told. */
  readonly encoding?: Encoding;
}

/** What a client's startup packet asks for. */
export function startupSettings(parameters: ReadonlyMap<string, string>, role: Role): StartupSettings {
  if (!/^(false|off|no|0)$/i.test(parameters.get('replication') ?? 'false')) {
    throw notSupported('pacsql does not serve replication connections', 'Connect to the database server itself.');
  }
  const named = [...parameters].filter(
    ([name]) => !NOT_SETTINGS.includes(name) && !name.startsWith(PROTOCOL_OPTION_PREFIX),
  );
  const settings = new Map<string, string>();
  let encoding: Encoding | undefined;
  for (const [typed, value] of [...parseOptions(parameters.get('options') ?? ''), ...named]) {
    const name = typed.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    if (NOT_SETTINGS.includes(name) || name.startsWith(PROTOCOL_OPTION_PREFIX) || name === '') {
      throw new Refusal(`unrecognized configuration parameter "${typed}"`, { sqlstate: SqlState.undefinedObject });
    }
    if (name === 'client_encoding' && (encoding = singleByteEncoding(value))) continue;
    if (isPrivacySetting(name)) {
      const checked = checkSetting(name, value, role);
      settings.set(checked.parameter, checked.value);
    } else {
      checkServerSetting(name, value, role);
      // Every session starts in UTF8 and says so, which suits a client that asked for SQL_ASCII too.
      if (!TEXT_SETTINGS.includes(name)) settings.set(name, value);
    }
  }
  return { settings: Object.fromEntries(settings), encoding };
}

/** Reads `-c name=value` and `--name=value`, split at spaces that no backslash precedes, as Postgres does. */
export function parseOptions(options: string): [name: string, value: string][] {
  const words = (options.match(/(?:\\.|[^ \t\n\v\f\r\\])+/gs) ?? []).map((word) => word.replace(/\\(.)/gs, '$1'));
  const settings: [string, string][] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name, value] = /^-[c-]([^=]+)=(.*)$/s.exec(word === '-c' ? word + (words.shift() ?? '') : word) ?? [];
    if (name === undefined || value === undefined) {
      throw new Refusal(`invalid startup option "${word}"`, {
        sqlstate: SqlState.syntaxError,
        hint: 'Write each option as -c name=value.',
      });
    }
    settings.push([name.replaceAll('-', '_'), value]);
  }
  return settings;
}
