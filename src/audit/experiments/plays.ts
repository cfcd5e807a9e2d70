import { SqlState } from '../../sql/refusal.js';
import type { Analyst, Edge, Experiment, Feature, Observation, Person, Population, Reply } from '../model.js';
import { mean, variance } from '../statistics.js';

/** An experiment, less the terms that it runs on and the claim that follows from them. */
export type Case = Population & Pick<Experiment, 'name' | 'copies' | 'trials' | 'play' | 'settings'>;

type Play = Pick<Experiment, 'copies' | 'trials' | 'play'>;

export function people(count: number, person: Person | ((index: number) => Person)): Person[] {
  return Array.from({ length: count }, (_, index) => (typeof person === 'function' ? person(index) : person));
}

/** Values evenly spaced from `low` to `high`. */
export function spread(count: number, low: number, high: number): Person[] {
  return people(count, (index) => ({ x: low + ((high - low) * index) / (count - 1) }));
}

/** Pads until the first cell is NULL, or its row is missing, half of the time. */
export function untilShown(padding: readonly Person[]): Edge {
  return { padding, reading: ([first]) => Number(first !== null) };
}

/** For a query that must be answered: a test whose query is refused would pass without testing anything. */
function answered(reply: Reply): Reply {
  if (reply.error) throw new Error(`${reply.error.sqlstate}: ${reply.error.text}`);
  return reply;
}

export async function rowsOf(analyst: Analyst, sql: string): Promise<Reply['rows']> {
  return answered(await analyst.ask(sql)).rows;
}

/** The notices without their figures. One of those is the balance, which sums the prices of earlier plays. */
export function wordingOf({ notices }: Reply): string {
  return notices.join().replace(/\d[\d.e+-]*/g, '#');
}

function featureOf(values: readonly number[], summary: (values: readonly number[]) => number): Feature {
  if (values.length === 0) return null;
  return Number.isFinite(summary(values)) ? summary(values) : String(summary(values));
}

/** The mean of each column, and for the first also how many rows had a value there, and how those scatter. */
function summarise(rows: Reply['rows'], width: number): Observation {
  const columns = Array.from({ length: width }, (_, at) => rows.flatMap((row) => row[at] ?? []).map(Number));
  const first = columns[0]!;
  return [...columns.map((values) => featureOf(values, mean)), rows.length, first.length, featureOf(first, variance)];
}

/** One trial a query. This is the only kind that tests what all groups share: prices, notices and pooled histograms. */
export function alone(cells: readonly string[], from: string = 'person'): Play {
  const sql = `SELECT ${cells.join(', ')} FROM ${from}`;
  return {
    copies: 1,
    trials: { short: 60, full: 500 },
    async play(analyst) {
      const reply = answered(await analyst.ask(sql));
      const figures = [/error of ([^%]+)%/, /about ([^%]+)% of the/].map((words) => words.exec(reply.notices.join()));
      return [
        [...summarise(reply.rows, cells.length), wordingOf(reply), ...figures.map((found) => Number(found?.[1] ?? 0))],
      ];
    },
  };
}

const COPIES = 100;

/**
 * Asks for the cells of each copy as one group, or as several if `after` adds a key. Copies have no unit in common, and
 * each has its own masks and noise. So once the secret world and what all groups share are given, each is a trial.
 */
export function grouped(cells: readonly string[], from: string = 'person', after: string = '', ask = rowsOf): Play {
  const sql = `SELECT copy, ${cells.join(', ')} FROM ${from} GROUP BY copy${after}`;
  return {
    copies: COPIES,
    trials: { short: 1000, full: 5000 },
    async play(analyst) {
      const byCopy = Array.from({ length: COPIES }, (): (string | null)[][] => []);
      for (const [copy, ...values] of await ask(analyst, sql)) byCopy[Number(copy)]?.push(values);
      return byCopy.map((rows) => summarise(rows, cells.length));
    },
  };
}

const MOST_QUERIES = 5000;

/** The rows of every answer that one budget pays for. */
export async function untilRefused(analyst: Analyst, sql: string): Promise<Reply['rows']> {
  const answers: Reply['rows'][] = [];
  while (answers.length < MOST_QUERIES) {
    const reply = await analyst.ask(sql);
    if (reply.error?.sqlstate === SqlState.configurationLimitExceeded && answers.length > 0) return answers.flat();
    answers.push(answered(reply).rows);
  }
  throw new Error(`the budget was not used up by ${MOST_QUERIES} queries`);
}
