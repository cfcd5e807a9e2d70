import { type Analyst, type Claim, type Experiment, type Feature, NO_ROW, type Person, type Reply } from '../model.js';

export const ONE_CELL: Claim = { kind: 'accuracy', nats: 1 / 128 };
export const ONE_QUERY: Claim = { kind: 'accuracy', nats: 1 / 32 };
export const WHOLE_BUDGET: Claim = { kind: 'accuracy', nats: 1 / 4 };

/** The default `pac_clip_support`. */
export const SUPPORT = 64;

export function people(count: number, person: Person | ((index: number) => Person)): Person[] {
  return Array.from({ length: count }, (_, index) => (typeof person === 'function' ? person(index) : person));
}

/** Values evenly spaced from `low` to `high`. */
export function spread(count: number, low: number, high: number): Person[] {
  return people(count, (index) => ({ x: low + ((high - low) * index) / (count - 1) }));
}

/** People with no value, who give their group its support and add to no cell. */
export const BYSTANDERS = people(100, {});

/** For a query that must be answered: a test whose query is refused would pass without testing anything. */
export async function answerTo(analyst: Analyst, sql: string): Promise<Reply> {
  const reply = await analyst.ask(sql);
  if (reply.error) throw new Error(`${reply.error.sqlstate}: ${reply.error.text}`);
  return reply;
}

export async function rowsOf(analyst: Analyst, sql: string): Promise<Reply['rows']> {
  return (await answerTo(analyst, sql)).rows;
}

export function numberOf(text: string | null | undefined): Feature {
  if (text === null || text === undefined) return null;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

type Play = Pick<Experiment, 'copies' | 'trials' | 'play'>;

const COPIES = 25;

/**
 * Asks for the cells of each copy as one group. Groups have no unit in common, and each has its own masks, support
 * tests and noise, so each is a trial. They share a secret world, which 25 cells do little to give away.
 */
export function grouped(cells: readonly string[], from = 'person', having = ''): Play {
  const sql = `SELECT copy, ${cells.join(', ')} FROM ${from} GROUP BY copy ${having}`;
  return {
    copies: COPIES,
    trials: { short: 400, full: 4000 },
    async play(analyst) {
      const rows = new Map((await rowsOf(analyst, sql)).map(([copy, ...values]) => [Number(copy), values]));
      return Array.from({ length: COPIES }, (_, copy) => rows.get(copy)?.map(numberOf) ?? cells.map(() => NO_ROW));
    },
  };
}

/** One trial a query: the cells of its first row. */
export function alone(sql: string, trials: Experiment['trials']): Play {
  return { copies: 1, trials, play: async (analyst) => [(await rowsOf(analyst, sql))[0]?.map(numberOf) ?? [NO_ROW]] };
}
