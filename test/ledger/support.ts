import pg from 'pg';
import { install } from '../../src/ddl/install.js';
import { Ledger, type Question } from '../../src/ledger/ledger.js';
import type { Labels } from '../../src/ledger/stored.js';
import type { Suspension } from '../../src/ledger/suspensions.js';
import type { Budget, Price } from '../../src/mechanisms/price.js';
import { startProxy } from '../../src/proxy/server.js';
import { changeUrl } from '../../src/scratch/url.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { SessionState, Settings } from '../../src/settings/model.js';
import { quoteName } from '../../src/sql/quote.js';
import { createDatabase, uniqueName } from '../support/database.js';

export function sessionOf(loginRole: string, settings: Partial<Settings> = {}, admin = false): SessionState {
  return {
    loginRole,
    role: loginRole,
    admin,
    schemas: ['public'],
    settings: { ...DEFAULT_SETTINGS, ...settings },
    epsilonFromDba: admin,
    locale: { TimeZone: 'UTC' },
    statementTimeout: 0,
    hasUncommittedWrites: false,
  };
}

export interface Asking extends Partial<Pick<Question, 'fingerprint' | 'signal'>> {
  /** The price itself, if absent. */
  ceiling?: number | Question['ceiling'];
  delta?: number;
  settings?: Partial<Settings>;
  session?: Partial<SessionState>;
  answer?: Buffer;
  labels?: Labels;
  ledger?: Ledger;
  during?: (budget: Budget, signal: AbortSignal) => Promise<unknown>;
}

export type Books = Awaited<ReturnType<typeof openBooks>>;

/** The ledger on a real database, with prices chosen by the test in place of a mechanism. */
export async function openBooks() {
  const database = await createDatabase();
  const { serviceUrl } = await database.exclusively(() => install(database.url));
  const pool = new pg.Pool({ connectionString: serviceUrl, max: 4 });
  pool.on('error', () => undefined);
  const suspensions: Suspension[] = [];
  const ledger = new Ledger(pool, (suspension) => suspensions.push(suspension));
  const proxy = await startProxy({ upstream: serviceUrl, port: 0 });
  const through = (url: string) => database.connect(changeUrl(url, { host: '127.0.0.1', port: proxy.port }));
  const dba = await database.createLogin('dba', 'SUPERUSER');
  const admin = await through(dba.url);
  const notices: string[] = [];
  admin.on('notice', ({ message = '' }) => notices.push(message));
  let asked = 0;

  const run = async (text: string, client = admin) => [await client.query(text)].flat().at(-1)!.rows;

  function ask(role: string, rho: number, asking: Asking = {}) {
    const { ceiling = rho, delta = 0, during, signal } = asking;
    const number = (asked += 1);
    const question: Question = {
      session: { ...sessionOf(role, asking.settings), ...asking.session },
      question: `question ${number}`,
      fingerprint: asking.fingerprint ?? `plan ${number}`,
      ceiling: typeof ceiling === 'number' ? (): Price => ({ rho: ceiling, delta }) : ceiling,
      signal,
    };
    return (asking.ledger ?? ledger).answer(question, async (budget, stop) => {
      await during?.(budget, stop);
      return { answer: asking.answer ?? Buffer.from(`answer ${number}`), price: { rho, delta }, labels: asking.labels };
    });
  }

  const analyst = (teams = '', options = '') =>
    database.createLogin('analyst', `${options} IN ROLE pacsql_analyst${teams && `, ${teams}`}`);
  const balance = async (role: string) => (await run(`SHOW PRIVACY BUDGET FOR ${quoteName(role)}`))[0];
  return {
    database,
    pool,
    ledger,
    suspensions,
    dba,
    /** The admin's, oldest first. */
    notices,
    /** Connects through the proxy. */
    through,
    /** Through the proxy, as the admin unless a client is given. */
    run,
    /** Past the proxy. */
    sql: (text: string, values?: unknown[]) => database.client.query(text, values),
    ask,
    analyst,
    newAnalyst: async (teams?: string, options?: string) => (await analyst(teams, options)).user,
    async newTeam(budget: string, options = '') {
      const team = uniqueName('team');
      await run(`CREATE ROLE ${team} ${options}; ALTER ROLE ${team} SET PRIVACY BUDGET ${budget}`);
      return team;
    },
    balance,
    /** In the ledger's own currency. */
    spent: async (role: string): Promise<number> => 4 * (await balance(role)).spent,
    async askUntilRefused(role: string, rho: number, asking?: Asking) {
      for (let answered = 0; answered < 5000; answered += 1) {
        const refusal = await ask(role, rho, asking).then(
          () => undefined,
          (error) => error,
        );
        if (refusal?.fields?.sqlstate === '53400') return answered;
        if (refusal) throw refusal;
      }
      return Infinity;
    },
    async close() {
      await database.disconnect();
      await Promise.all([proxy.close(), pool.end()]);
      await database.close();
    },
  };
}

export const fail = () => Promise.reject(new Error('upstream failed'));

/** Work that runs until it is told to end, or is stopped. */
export function held() {
  let begin!: () => void;
  let end!: () => void;
  const started = new Promise<void>((resolve) => (begin = resolve));
  const ended = new Promise<void>((resolve) => (end = resolve));
  const during = (_: Budget, signal: AbortSignal) =>
    new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error));
      void ended.then(resolve);
      begin();
    });
  return { started, end, during };
}
