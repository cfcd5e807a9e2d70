/** How stored answers are named and found. Which budgets may read one is in sql/ledger_answers.sql. */
import { createHash } from 'node:crypto';
import { SETTING_NAMES, type SettingName } from '../settings/definitions.js';
import type { SessionState } from '../settings/model.js';

/** What a later question needs to tell whether this answer's cells can serve it. */
export interface Labels {
  /** The answer is offered to a question that has one of these. */
  readonly scopes: readonly string[];
  /** JSON. */
  readonly content: unknown;
}

export interface StoredAnswer {
  /** Changes when the answer is replaced. */
  readonly id: string;
  readonly ageSeconds: number;
  readonly content: unknown;
}

/** A larger answer is not stored, so asking again pays again. */
export const MAX_STORED_ANSWER_BYTES = 16 << 20;
/** With longer labels, an answer serves only its own question. */
const MAX_LABEL_CHARACTERS = 256 << 10;

const NAMES = SETTING_NAMES.toSorted();
const NOT_SHAPING: readonly SettingName[] = ['privacy_answer_ttl', 'privacy_notice', 'privacy_preview'];

/** Equal only under the same settings, of those that shape an answer. */
function digest({ settings }: SessionState, context: unknown, subject: string | Buffer): string {
  const shaping = NAMES.map((name) => [name, NOT_SHAPING.includes(name) ? null : settings[name]]);
  return createHash('sha256')
    .update(JSON.stringify([shaping, context]))
    .update(subject)
    .digest('hex');
}

export function replayKey(session: SessionState, fingerprint: string | Buffer): string {
  return digest(session, Object.entries(session.locale).sort(), fingerprint);
}

export function scopeKeys(session: SessionState, scopes: readonly string[]): string[] {
  return scopes.map((scope) => digest(session, 'scope', scope));
}

export function packKeySets(session: SessionState, sets: ReadonlyMap<string, string> = new Map()): { keys?: object } {
  const kept = [...sets].filter(([, text]) => text.length <= MAX_LABEL_CHARACTERS);
  return kept.length > 0
    ? { keys: Object.fromEntries(kept.map(([scope, text]) => [digest(session, 'scope', scope), text])) }
    : {};
}

/** The content goes as text, since `jsonb` cannot hold every string. */
export function packLabels(session: SessionState, labels: Labels | undefined): { scopes?: string[]; labels?: string } {
  if (!labels) return {};
  const text = JSON.stringify(labels.content ?? null);
  return text.length <= MAX_LABEL_CHARACTERS ? { scopes: scopeKeys(session, labels.scopes), labels: text } : {};
}
