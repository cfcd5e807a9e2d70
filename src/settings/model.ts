export type PrivacyMode = 'pac' | 'dp_standard' | 'dp_elastic';

/** The privacy settings in force for one statement, already checked against what the role may choose. */
export interface Settings {
  readonly privacy_noise: boolean;
  readonly privacy_mode: PrivacyMode;
  readonly privacy_seed: string | null;
  /** Seconds. */
  readonly privacy_answer_ttl: number;
  /** Whether each private result carries its NOTICE. */
  readonly privacy_notice: boolean;
  readonly privacy_preview: 'error' | 'empty' | 'blank';
  /** Whether replies are padded in time. */
  readonly privacy_timing: boolean;
  readonly privacy_hold: boolean;
  /** The relative standard error to aim for in the median cell. */
  readonly privacy_accuracy: number;
  readonly pac_mi: number;
  readonly pac_clip_support: number | null;
  readonly pac_clip_scale: boolean;
  /** Null leaves the price to `privacy_accuracy`. */
  readonly dp_epsilon: number | null;
  readonly dp_delta: number;
  readonly dp_sum_bound: number | null;
  readonly dp_count_bound: number | null;
  readonly dp_max_groups_contributed: number | null;
}

/** What a private query must know of the client's own connection. */
export interface SessionState {
  readonly loginRole: string;
  /** `current_user`: the login, or the role that it has taken with SET ROLE. */
  readonly role: string;
  /** Of the login. */
  readonly admin: boolean;
  /** The effective search path, implicit schemas included. */
  readonly schemas: readonly string[];
  readonly settings: Settings;
  /** A DBA has set the role's `dp_epsilon`, or the login is an admin's, so it may pass an eighth of the budget. */
  readonly epsilonFromDba: boolean;
  /** Postgres settings that change what an expression yields (TimeZone, DateStyle, ...), by name. */
  readonly locale: Readonly<Record<string, string>>;
  /** Milliseconds; 0 for none. */
  readonly statementTimeout: number;
  readonly hasUncommittedWrites: boolean;
}
