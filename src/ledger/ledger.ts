import { EventEmitter, once } from 'node:events';
import { LRUCache } from 'lru-cache';
import type pg from 'pg';
import { budgetOf, DEFAULT_BUDGET } from '../mechanisms/currency.js';
import { FREE, type Budget, type Price } from '../mechanisms/price.js';
import type { SessionState } from '../settings/model.js';
import { MeasureFault } from '../wire/measure-fault.js';
import { budgetOver, leftIn, type Account } from './accounts.js';
import { chargeOf, entryOf, orderHeld } from './entries.js';
import { Log, reasonOf } from './log.js';
import { budgetRefusal, emptyBudget, suspended } from './refusals.js';
import { call } from './routines.js';
import {
  MAX_STORED_ANSWER_BYTES,
  packKeySets,
  packLabels,
  replayKey,
  scopeKeys,
  type Labels,
  type StoredAnswer,
} from './stored.js';
import { Suspensions, type SuspensionListener } from './suspensions.js';

export interface Question {
  readonly session: SessionState;
  /** The statement, for the log. */
  readonly question: string;
  /** Equal for the same plan, parameters and policy. The ledger adds the locale and settings. */
  readonly fingerprint: string | Buffer;
  /** The most that the question can cost, from the statement alone. It may throw a Refusal, and be called twice. */
  readonly ceiling: (budget: Budget) => Price;
  /** The client's cancel and timeout. */
  readonly signal?: AbortSignal;
}

/** `signal` aborts with the question's own, or when the budget is suspended. */
export type Work = (budget: Budget, signal: AbortSignal) => Promise<Fresh>;

export interface Fresh {
  readonly answer: Buffer;
  readonly price: Price;
  readonly labels?: Labels;
  /** The group keys that it selected, by scope. They outlast the answer. */
  readonly keys?: ReadonlyMap<string, string>;
}

export interface PaidAnswer {
  readonly answer: Buffer;
  /** Present if the answer is a stored one. */
  readonly ageSeconds?: number;
  readonly price: Price;
  readonly budget: Budget;
  /** Undefined for an admin, who is never charged. */
  readonly left: Price | undefined;
}

/** The budgets that bind a role. `terms` changes whenever they or their declarations do. */
interface Binding {
  readonly terms: string;
  readonly accounts: readonly Account[];
}

/** A ceiling, and the terms that it was worked out from. */
interface Offer {
  readonly terms: string;
  /** One for each account. */
  readonly limits: readonly Budget[];
  readonly budget: Budget;
  readonly ceiling: Price;
}

interface Paid {
  readonly kind: 'paid';
  readonly entry: string;
  /** Every budget that recorded the payment, and those among them that bind. */
  readonly payers: readonly number[];
  readonly binding: readonly number[];
}

type Ruling = Binding &
  (
    | Paid
    | { readonly kind: 'replayed'; readonly age: number }
    | { readonly kind: 'suspended'; readonly by: string }
    | { readonly kind: 'short'; readonly account: number }
    /** There was no offer, or it was made on other terms. */
    | { readonly kind: 'terms' }
  );

interface Settlement {
  readonly accounts: readonly Account[];
  readonly suspendedBy: string | null;
}

/** A price is a sum of doubles, which may pass the ceiling that it was cut from by rounding. */
const ROUNDING = 1 + 1e-12;

/**
 * Charges private queries to their role's budgets. A query pays its ceiling, durably, before it reads a row, and gets
 * back what it did not spend only with its answer. So no failure, of the query or of the proxy, leaves anything unpaid.
 */
export class Ledger {
  readonly log: Log;
  private readonly suspensions: Suspensions;
  /** Saves a round trip. The database checks it with each payment. */
  private readonly bindings = new LRUCache<string, Binding>({ max: 10_000 });
  private readonly inFlight = new Set<string>();
  private readonly landings = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly pool: pg.Pool,
    onSuspension: SuspensionListener = () => undefined,
  ) {
    this.log = new Log(pool);
    this.suspensions = new Suspensions(pool, onSuspension);
  }

  /** Replays a stored answer, or pays and runs `work`. */
  async answer(asked: Question, work: Work): Promise<PaidAnswer> {
    const { session, signal } = asked;
    if (session.admin) return this.answerAdmin(asked, work);
    const key = replayKey(session, asked.fingerprint);
    if (session.settings.privacy_answer_ttl === 0) return this.answerAnalyst(asked, key, work);

    // If the same question is being answered on the same budgets, wait for its stored answer and read nothing.
    const sharers = [whoAsks(session), this.bindings.get(whoAsks(session))?.terms];
    const twins = sharers.filter((sharer) => sharer !== undefined).map((sharer) => `${sharer}\0${key}`);
    for (let twin; (twin = twins.find((each) => this.inFlight.has(each)));) {
      await once(this.landings, twin, { signal }).catch(() => signal?.throwIfAborted());
    }
    for (const twin of twins) this.inFlight.add(twin);
    try {
      return await this.answerAnalyst(asked, key, work);
    } finally {
      for (const twin of twins) this.inFlight.delete(twin);
      for (const twin of twins) this.landings.emit(twin);
    }
  }

  /** The answers in any of these scopes that the session may read for nothing: the newest 200, oldest first. */
  async storedFor(session: SessionState, scopes: readonly string[]): Promise<StoredAnswer[]> {
    if (session.admin || session.settings.privacy_answer_ttl === 0) return [];
    const request = { ...readerOf(session), scopes: scopeKeys(session, scopes) };
    const { result } = await call<(StoredAnswer & { labels: string })[]>(this.pool, 'list_stored', request);
    return result.map(({ id, ageSeconds, labels }) => ({ id, ageSeconds, content: JSON.parse(labels) as unknown }));
  }

  /** For each scope, the keys that all of the session's budgets have paid for under its settings. */
  async keysFor(session: SessionState, scopes: readonly (string | undefined)[]): Promise<(string | undefined)[]> {
    if (session.admin || session.settings.privacy_answer_ttl === 0 || !scopes.some(Boolean)) return [];
    const request = {
      ...readerOf(session),
      scopes: scopeKeys(
        session,
        scopes.map((scope) => scope ?? ''),
      ),
    };
    const { result } = await call<Record<string, string>>(this.pool, 'read_keys', request);
    return request.scopes.map((scope) => result[scope]);
  }

  /** `id` is from `storedFor`. Undefined if that answer has since gone, or may no longer be read. */
  async readStored(session: SessionState, id: string): Promise<Buffer | undefined> {
    return (await call(this.pool, 'read_stored', { ...readerOf(session), id })).answer ?? undefined;
  }

  /** To be called before an answer leaves that was made from a view or from stored cells. It may throw a Refusal. */
  async replayed(session: SessionState, question: string): Promise<void> {
    const entry = entryOf(session, question);
    if (session.admin) return this.log.write(entry, 'replayed');
    await this.suspensions.record();
    const { result: by } = await call<string | null>(this.pool, 'log_replay', entry);
    if (by !== null) throw await this.log.refusal(entry, suspended(by));
  }

  private async answerAnalyst(asked: Question, key: string, work: Work): Promise<PaidAnswer> {
    const { session } = asked;
    const { privacy_answer_ttl: ttl, privacy_mode: mode } = session.settings;
    const entry = entryOf(session, asked.question);
    const who = whoAsks(session);
    await this.suspensions.record();

    for (let binding = this.bindings.get(who); ;) {
      asked.signal?.throwIfAborted();
      const { offer, obstacle } = binding ? offerOn(binding, asked) : {};
      const payment = offer && {
        ...offer,
        order: orderHeld(mode, offer.budget),
        charge: chargeOf(offer.ceiling, offer.budget, mode),
      };
      const { result: ruling, answer } = await call<Ruling>(this.pool, 'begin_query', { entry, key, ttl, payment });
      const { accounts } = ruling;
      this.bindings.set(who, ruling);
      if (ruling.kind === 'paid') return this.run(asked, key, ruling, offer!, work);
      if (ruling.kind === 'replayed') {
        const budget = budgetOver(accounts);
        return { answer: answer!, ageSeconds: ruling.age, price: FREE, budget, left: leftIn(accounts) };
      }
      if (ruling.kind === 'suspended') throw await this.log.refusal(entry, suspended(ruling.by));
      if (ruling.kind === 'short') {
        throw await this.log.refusal(entry, budgetRefusal(accounts[ruling.account]!, offer!.ceiling));
      }
      if (ruling.terms === binding?.terms) throw await this.log.refusal(entry, obstacle);
      binding = ruling;
    }
  }

  private async run(asked: Question, key: string, paid: Paid, offer: Offer, work: Work): Promise<PaidAnswer> {
    const { entry, payers, binding } = paid;
    const { budget, ceiling } = offer;
    const { role, settings } = asked.session;
    const settle = async (ending: object, stored: Buffer | null): Promise<readonly Account[]> => {
      const { result } = await call<Settlement>(this.pool, 'end_query', { entry, key, binding, ...ending }, stored);
      if (result.suspendedBy !== null) throw this.log.noted(suspended(result.suspendedBy));
      return result.accounts;
    };

    let answer, price, labels;
    try {
      const fresh = await this.suspensions.watch(payers, asked.signal, (signal) => work(budget, signal));
      [answer, price] = [fresh.answer, heldTo(ceiling, fresh.price)];
      labels = { ...packLabels(asked.session, fresh.labels), ...packKeySets(asked.session, fresh.keys) };
    } catch (error) {
      if (error instanceof MeasureFault) await this.suspensions.suspend({ role, entry, payers });
      const failure = error instanceof MeasureFault ? suspended(role) : error;
      await settle({ reason: reasonOf(failure) }, null);
      throw this.log.noted(failure);
    }
    const charge = chargeOf(price, budget, settings.privacy_mode);
    const stored = answer.length <= MAX_STORED_ANSWER_BYTES ? answer : null;
    const accounts = await settle({ charge, ...labels, ttl: settings.privacy_answer_ttl }, stored);
    return { answer, price, budget, left: leftIn(accounts) };
  }

  private async answerAdmin({ session, question, ceiling, signal }: Question, work: Work): Promise<PaidAnswer> {
    const entry = entryOf(session, question);
    const budget = DEFAULT_BUDGET;
    let fresh;
    try {
      ceiling(budget);
      fresh = await work(budget, signal ?? new AbortController().signal);
    } catch (error) {
      await this.log.write(entry, 'failed', reasonOf(error));
      throw this.log.noted(error);
    }
    await this.log.write(entry, 'answered');
    return { answer: fresh.answer, price: fresh.price, budget, left: undefined };
  }
}

/** An obstacle is not thrown yet: the terms may be out of date, or a stored answer may do. */
function offerOn({ terms, accounts }: Binding, asked: Question): { offer?: Offer; obstacle?: unknown } {
  const limits = accounts.map(({ declaration }) => budgetOf(declaration));
  const empty = accounts[limits.findIndex(({ rho }) => rho === 0)];
  if (empty) return { obstacle: emptyBudget(empty) };
  try {
    const budget = budgetOver(accounts);
    const { rho, delta } = asked.ceiling(budget);
    if (![rho, delta].every((part) => part >= 0 && part < Infinity)) throw new Error('a ceiling is not an amount');
    return { offer: { terms, limits, budget, ceiling: { rho, delta } } };
  } catch (obstacle) {
    return { obstacle };
  }
}

function heldTo(ceiling: Price, price: Price): Price {
  const part = (name: keyof Price): number => {
    if (price[name] >= 0 && price[name] <= ceiling[name] * ROUNDING) return Math.min(price[name], ceiling[name]);
    throw new Error(`a query's ${name} is not within its ceiling`);
  };
  return { rho: part('rho'), delta: part('delta') };
}

function readerOf({ loginRole, role, settings }: SessionState): object {
  return { login: loginRole, role, ttl: settings.privacy_answer_ttl };
}

const whoAsks = ({ loginRole, role }: SessionState): string => `${loginRole}\0${role}`;
