import { guaranteeOf, shareOf, type Guarantee } from '../mechanisms/currency.js';
import type { Budget, Price } from '../mechanisms/price.js';
import type { PrivacyMode, SessionState } from '../settings/model.js';
import { withoutSecrets } from './secrets.js';

const MAX_LOGGED_CHARACTERS = 10_000;

/** Who asked what, in the column names of `pacsql.query_log`. */
export interface Entry {
  readonly login: string;
  readonly role_name: string;
  readonly mode: PrivacyMode | null;
  readonly question: string;
}

/** What an entry has paid, in the column names of `pacsql.query_log`. */
export interface Charge extends Omit<Guarantee, 'epsilon'> {
  readonly rho: number;
  readonly key_delta: number;
  /** As text, since JSON has no infinity. */
  readonly epsilon: string;
  readonly share: number;
}

/** Short enough to keep, and free of what `jsonb` cannot hold: a zero, or half of a surrogate pair. */
export function loggable(text: string): string {
  const kept = text.length > MAX_LOGGED_CHARACTERS ? `${text.slice(0, MAX_LOGGED_CHARACTERS)} ...` : text;
  return kept.replace(/[\0\p{Surrogate}]/gu, '?');
}

export function loggableStatement(text: string): string {
  return loggable(withoutSecrets(text, MAX_LOGGED_CHARACTERS));
}

export function entryOf({ loginRole, role, settings }: SessionState, question: string): Entry {
  return { login: loginRole, role_name: role, mode: settings.privacy_mode, question: loggable(question) };
}

/** For any statement but a private query. */
export function statementEntry(login: string, role: string, text: string): Entry {
  return { login, role_name: role, mode: null, question: loggableStatement(text) };
}

/** The highest order at which a mode's prices hold. Those of the DP modes hold at every order. */
export function orderHeld(mode: PrivacyMode, budget: Budget): number {
  return mode === 'pac' ? budget.order : Infinity;
}

export function chargeOf(price: Price, budget: Budget, mode: PrivacyMode): Charge {
  const { nats, epsilon, delta } = guaranteeOf(price, budget, orderHeld(mode, budget));
  const share = shareOf(price, budget);
  return { rho: price.rho, key_delta: price.delta, nats, epsilon: String(epsilon), delta, share };
}
