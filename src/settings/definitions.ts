import type { PrivacyMode, Settings } from './model.js';
import { anyText, oneOf, onOff, orNull, orZero, real, seconds, whole, type Domain } from './values.js';

export type SettingName = keyof Settings;

export interface SettingDefinition<Value> {
  readonly default: Value;
  readonly summary: string;
  readonly values: Domain<Value>;
  readonly analystMay: Freedom<Value>;
  /** The modes it bears on; all of them if absent. */
  readonly modes?: readonly PrivacyMode[];
}

/** What an analyst may do with a setting, starting from the role's default. */
interface Freedom<Value> {
  /** Completes "An analyst may ...". */
  readonly description: string;
  allows(value: Value, roleDefault: Value): boolean;
}

const choose: Freedom<unknown> = { description: 'choose any value', allows: () => true };
const notChange: Freedom<unknown> = { description: 'not change it', allows: (value, base) => value === base };
const onlyTurnOn: Freedom<boolean> = { description: 'only turn it on', allows: (value, base) => value || !base };
/** Zero means no noise, so it ranks above every other value. */
const onlyLower: Freedom<number> = {
  description: 'only lower it',
  allows: (value, base) => (value || Infinity) <= (base || Infinity),
};

export const SETTINGS: { readonly [Name in SettingName]: SettingDefinition<Settings[Name]> } = {
  privacy_mode: {
    default: 'pac',
    summary: 'The mechanism that answers private queries.',
    values: oneOf('pac', 'dp_standard', 'dp_elastic'),
    analystMay: notChange,
  },
  privacy_noise: {
    default: true,
    summary: "Off forwards statements unchanged, under the login's own rights.",
    values: onOff,
    analystMay: onlyTurnOn,
  },
  privacy_seed: {
    default: null,
    summary: 'Makes answers reproducible, and so predictable to whoever knows it.',
    values: orNull(anyText),
    // Accepting the role's own seed would let an analyst test guesses at it.
    analystMay: { description: 'neither set nor see it', allows: (value) => value === null },
  },
  privacy_answer_ttl: {
    default: 3600,
    summary: 'How long a repeated question gets its stored answer, free. 0 asks afresh, and pays.',
    values: seconds(30),
    analystMay: choose,
  },
  privacy_notice: {
    default: true,
    summary: 'Whether each private result carries a NOTICE that it is noised.',
    values: onOff,
    analystMay: choose,
  },
  privacy_timing: {
    default: true,
    summary: 'Whether replies are delayed, so that their timing does not show what one unit holds.',
    values: onOff,
    analystMay: onlyTurnOn,
  },
  pac_mi: {
    default: 1 / 128,
    summary: 'Nats of information per cell. Lower is noisier. 0 gives the answer after clipping, with no noise.',
    values: orZero(real(1e-12, 1e6)),
    analystMay: onlyLower,
    modes: ['pac'],
  },
  pac_clip_support: {
    default: 64,
    summary: 'Units that a group or a level of magnitude needs. NULL turns off clipping, support and the noise floor.',
    values: orNull(whole(1, 1e9)),
    analystMay: { description: 'only raise it', allows: (value, base) => (value ?? 0) >= (base ?? 0) },
    modes: ['pac'],
  },
  pac_clip_scale: {
    default: true,
    summary: 'On clamps outlying totals to the bound. Off counts them as zero.',
    values: onOff,
    analystMay: choose,
    modes: ['pac'],
  },
  pac_hash_repair: {
    default: true,
    summary: 'On puts each unit in exactly 32 of the 64 worlds. Off uses raw hashes.',
    values: onOff,
    analystMay: notChange,
    modes: ['pac'],
  },
  dp_epsilon: {
    default: 1,
    summary: 'The ε that one statement spends.',
    values: real(1e-6, 1e6),
    analystMay: onlyLower,
    modes: ['dp_standard', 'dp_elastic'],
  },
  dp_delta: {
    default: 1e-6,
    summary: 'The δ that one statement spends.',
    values: real(1e-30, 0.5),
    analystMay: onlyLower,
    modes: ['dp_standard', 'dp_elastic'],
  },
  dp_sum_bound: {
    default: null,
    summary: 'The most that one unit adds to a sum. NULL chooses it privately.',
    values: orNull(real(1e-12, 1e18)),
    analystMay: choose,
    modes: ['dp_standard', 'dp_elastic'],
  },
  dp_count_bound: {
    default: null,
    summary: 'The most that one unit adds to a count. NULL chooses it privately.',
    values: orNull(whole(1, 1e9)),
    analystMay: choose,
    modes: ['dp_standard'],
  },
  dp_max_groups_contributed: {
    default: null,
    summary: 'The most groups that one unit counts in. NULL chooses it privately.',
    values: orNull(whole(1, 1e6)),
    analystMay: choose,
    modes: ['dp_standard'],
  },
};

export const SETTING_NAMES = Object.keys(SETTINGS) as readonly SettingName[];

export function buildSettings(valueOf: <Name extends SettingName>(name: Name) => Settings[Name]): Settings {
  return Object.fromEntries(SETTING_NAMES.map((name) => [name, valueOf(name)])) as unknown as Settings;
}

export const DEFAULT_SETTINGS: Settings = buildSettings((name) => SETTINGS[name].default);

/** Never empty, since Postgres keeps an empty string for a custom parameter that was reset. */
export function formatSetting(value: Settings[SettingName]): string {
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  return value === null ? 'NULL' : String(value);
}
