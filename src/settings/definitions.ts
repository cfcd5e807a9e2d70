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
  /** `fromDba` holds only the role's defaults that a DBA has set. */
  allows(value: Value, roleDefault: Value, fromDba: Partial<Settings>): boolean;
}

const choose: Freedom<unknown> = { description: 'choose any value', allows: () => true };
const onlyTurnOn: Freedom<boolean> = { description: 'only turn it on', allows: (value, base) => value || !base };
const WITHIN_CEILING = 'choose any positive value, up to one that a DBA has set for the role';

export const SETTINGS: { readonly [Name in SettingName]: SettingDefinition<Settings[Name]> } = {
  privacy_mode: {
    default: 'pac',
    summary: 'The mechanism that answers private queries.',
    values: oneOf('pac', 'dp_standard', 'dp_elastic'),
    analystMay: {
      description: 'switch between pac and dp_standard',
      allows: (value, base, { pac_mi, pac_clip_support }) =>
        value === base ||
        // The other modes price a unit's presence, which is too little for what dp_elastic protects: one row.
        (base !== 'dp_elastic' &&
          (value === 'dp_standard' || (value === 'pac' && pac_mi !== 0 && pac_clip_support !== null))),
    },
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
  privacy_preview: {
    default: 'error',
    summary: 'What a query for private rows gets if it has a LIMIT. BI tools probe that way.',
    values: oneOf('error', 'empty', 'blank'),
    analystMay: choose,
  },
  privacy_timing: {
    default: true,
    summary: 'Whether replies are delayed, so that their timing does not show what one unit holds.',
    values: onOff,
    analystMay: onlyTurnOn,
  },
  privacy_hold: {
    default: false,
    summary: 'Whether every reply is held to a deadline: slow, but it hides a unit with any number of rows.',
    values: onOff,
    analystMay: onlyTurnOn,
  },
  privacy_accuracy: {
    default: 0.02,
    summary: 'The relative standard error to aim for in the median cell. Higher is cheaper.',
    values: real(1e-4, 1),
    analystMay: choose,
    modes: ['pac', 'dp_standard', 'dp_elastic'],
  },
  pac_mi: {
    default: 1 / 128,
    summary: 'Nats of information per cell. Lower is noisier. 0 gives the answer after clipping, with no noise.',
    values: orZero(real(1e-12, 1e6)),
    analystMay: {
      description: WITHIN_CEILING,
      // Zero means no noise, so it ranks above every other value.
      allows: (value, _, { pac_mi }) => pac_mi === 0 || (value > 0 && value <= (pac_mi ?? Infinity)),
    },
    modes: ['pac'],
  },
  pac_clip_support: {
    default: 64,
    summary: 'The fewest units that a group needs. NULL turns off clipping and thresholds.',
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
  dp_epsilon: {
    default: null,
    summary: 'The ε that one statement spends. NULL spends what privacy_accuracy needs.',
    values: orNull(real(1e-6, 1e6)),
    analystMay: {
      description: WITHIN_CEILING,
      allows: (value, base) => (value ?? Infinity) <= (base ?? Infinity),
    },
    modes: ['dp_standard', 'dp_elastic'],
  },
  dp_delta: {
    default: 1e-6,
    summary: 'The δ that one statement spends.',
    values: real(1e-30, 0.5),
    analystMay: { description: 'only lower it', allows: (value, base) => value <= base },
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
