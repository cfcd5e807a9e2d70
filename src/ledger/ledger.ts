import { createHash } from 'node:crypto';
import pg from 'pg';
import type { Allowance, Cost } from '../mechanisms/cost.js';
import { NO_COST, UNLIMITED } from '../mechanisms/cost.js';
import type { SessionState } from '../settings/model.js';
import { budgetLocked, budgetRefusal, LOCK_NOT_AVAILABLE } from './refusals.js';

export interface Question {
  readonly session: SessionState;
  /** The statement, for the log. */
  readonly question: string;
  /** Equal for the same plan, parameters and policy. The ledger adds the role, locale and settings. */
  readonly fingerprint: string | Buffer;
  /** The least the question costs, known from the statement alone. It is paid before any row is read. */
  readonly upfront: Cost;
}

/** Tells the ledger where to read the running cost, should the work fail. Without it, a failure pays the allowance. */
export type Meter = (costSoFar: () => Cost) => void;

export type Work = (allowance: Allowance, meter: Meter) => Promise<{ readonly answer: Buffer; readonly cost: Cost }>;

export interface PaidAnswer {
  readonly answer: Buffer;
  /** Present if the answer is a stored one. */
  readonly ageSeconds?: number;
}

interface Ruling {
  readonly answer: Buffer | null;
  readonly age_seconds: number;
  readonly refused_by: string | null;
}

interface Admission extends Ruling {
  readonly entry_id: string;
  readonly allowance: number;
}

/** A larger answer is not stored, so asking again pays again. */
export const MAX_STORED_ANSWER_BYTES = 16 << 20;
const MAX_LOGGED_CHARACTERS = 10_000;

/**
 * Charges private queries to their role's budget. Nothing is reserved: a query pays a deposit, runs, and then either
 * pays in full or has its answer dropped. So concurrent queries never wait on one another's allowance, and a proxy
 * that dies leaves nothing to clean up.
 */
export class Ledger {
  constructor(private readonly pool: pg.Pool) {}

  /** Replays, or runs `work`. The charge is durable before this returns or rethrows. */
  async answer(asked: Question, work: Work): Promise<PaidAnswer> {
    if (asked.session.admin) return this.answerAdmin(asked, work);
    const { session, upfront } = asked;
    const key = [replayKey(asked), session.settings.privacy_answer_ttl];

    const admission = await this.call<Admission>('begin_query', [...logFields(asked), ...key, costRecord(upfront)]);
    const replay = ruledAnswer(admission, asked, upfront.nats > admission.allowance);
    if (replay) return replay;

    const end = async (cost: Cost, answer: Buffer | null): Promise<PaidAnswer | undefined> => {
      const stored = answer && answer.length <= MAX_STORED_ANSWER_BYTES ? answer : null;
      const values = [admission.entry_id, ...key, costRecord(larger(upfront, cost)), answer !== null, stored];
      return ruledAnswer(await this.call<Ruling>('end_query', values), asked, false);
    };

    const worst = session.settings.privacy_mode === 'pac' ? { ...NO_COST, nats: admission.allowance } : upfront;
    let costSoFar = (): Cost => worst;
    let fresh;
    try {
      fresh = await work({ nats: admission.allowance }, (read) => (costSoFar = read));
    } catch (error) {
      // An error may show what was released before it, so it too is withheld unless paid for.
      await end(costSoFar(), null);
      throw error;
    }
    return (await end(fresh.cost, fresh.answer)) ?? { answer: fresh.answer };
  }

  private async answerAdmin(asked: Question, work: Work): Promise<PaidAnswer> {
    let outcome = 'failed';
    try {
      const { answer } = await work(UNLIMITED, () => undefined);
      outcome = 'answered';
      return { answer };
    } finally {
      await this.call('log_admin_query', [...logFields(asked), outcome]);
    }
  }

  private async call<Row extends pg.QueryResultRow>(routine: string, values: unknown[]): Promise<Row> {
    const text = `SELECT * FROM pacsql.${routine}(${values.map((_, index) => `$${index + 1}`).join(', ')})`;
    const { rows } = await this.pool.query<Row>({ name: `pacsql_${routine}`, text, values }).catch((error: unknown) => {
      throw error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE ? budgetLocked() : error;
    });
    return rows[0] as Row;
  }
}

function ruledAnswer(ruling: Ruling, { session }: Question, overAllowance: boolean): PaidAnswer | undefined {
  if (ruling.answer) return { answer: ruling.answer, ageSeconds: ruling.age_seconds };
  if (ruling.refused_by === null) return undefined;
  throw budgetRefusal(ruling.refused_by, session.settings.privacy_mode, overAllowance);
}

function logFields({ session, question }: Question): string[] {
  const text = question.length > MAX_LOGGED_CHARACTERS ? `${question.slice(0, MAX_LOGGED_CHARACTERS)} ...` : question;
  return [session.loginRole, session.settings.privacy_mode, text];
}

function replayKey({ session, fingerprint }: Question): Buffer {
  const settings = { ...session.settings, privacy_answer_ttl: undefined, privacy_notice: undefined };
  const context = [settings, session.locale].map((values) => Object.entries(values).sort());
  return createHash('sha256').update(JSON.stringify(context)).update(fingerprint).digest();
}

const CHARGED = ['nats', 'pacTotal', 'epsilon', 'delta', 'rho'] as const;

/** A value of type `pacsql.cost`. */
function costRecord(cost: Cost): string {
  return `(${CHARGED.map((field) => cost[field]).join(',')})`;
}

function larger(first: Cost, second: Cost): Cost {
  return CHARGED.reduce((cost, field) => ({ ...cost, [field]: Math.max(first[field], second[field]) }), second);
}
