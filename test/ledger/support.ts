import pg from 'pg';
import { install } from '../../src/ddl/install.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { translateBudgetStatement } from '../../src/ledger/statements.js';
import { type Cost, NO_COST } from '../../src/mechanisms/cost.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { SessionState, Settings } from '../../src/settings/model.js';
import { loadParser } from '../../src/sql/parse.js';
import { createDatabase } from '../support/database.js';

export const cost = (fields: Partial<Cost>): Cost => ({ ...NO_COST, ...fields });

export const DEPOSIT = 0.0001;

export function sessionOf(loginRole: string, settings: Partial<Settings> = {}, admin = false): SessionState {
  return {
    loginRole,
    role: loginRole,
    admin,
    schemas: ['public'],
    settings: { ...DEFAULT_SETTINGS, ...settings },
    locale: { TimeZone: 'UTC' },
    statementTimeout: 0,
    hasUncommittedWrites: false,
  };
}

export interface Asking {
  fingerprint?: string;
  settings?: Partial<Settings>;
  answer?: Buffer;
  during?: () => Promise<unknown>;
}

export type Books = Awaited<ReturnType<typeof openBooks>>;

/** The ledger on a real database, with costs chosen by the test in place of a mechanism. */
export async function openBooks() {
  await loadParser();
  const database = await createDatabase();
  const { serviceUrl } = await database.exclusively(() => install(database.url));
  const pool = new pg.Pool({ connectionString: serviceUrl });
  pool.on('error', () => undefined);
  const ledger = new Ledger(pool);
  let asked = 0;

  /** The translation is made as for an admin, so whatever refuses an analyst here is Postgres. */
  async function run(text: string, client = database.client) {
    const role = { name: 'dba', admin: true, revocations: [], defaults: new Map() };
    const [statement] = translateBudgetStatement(text, { role })!.statements;
    return (await client.query(statement!)).rows;
  }

  function ask(role: string, price: Partial<Cost>, { fingerprint, settings, answer, during }: Asking = {}) {
    const number = (asked += 1);
    const dp = price.epsilon !== undefined;
    return ledger.answer(
      {
        session: sessionOf(role, { ...(dp && { privacy_mode: 'dp_standard' }), ...settings }),
        question: `question ${number}`,
        fingerprint: fingerprint ?? `plan ${number}`,
        upfront: cost(dp ? price : { nats: DEPOSIT }),
      },
      async (_, meter) => {
        meter(() => cost(price));
        await during?.();
        return { answer: answer ?? Buffer.from(`answer ${number}`), cost: cost(price) };
      },
    );
  }

  return {
    database,
    pool,
    ledger,
    run,
    ask,
    analyst: (teams = '') => database.createLogin('analyst', `IN ROLE pacsql_analyst${teams && `, ${teams}`}`),
    balance: async (role: string) => (await run(`SHOW PRIVACY BUDGET FOR "${role}"`))[0],
    async askUntilRefused(role: string, price: Partial<Cost>) {
      for (let answered = 0; answered < 5000; answered += 1) {
        const refusal = await ask(role, price).then(
          () => undefined,
          (error) => error,
        );
        if (refusal?.fields?.sqlstate === '53400') return answered;
        if (refusal) throw refusal;
      }
      return Infinity;
    },
    async close() {
      await pool.end();
      await database.close();
    },
  };
}
