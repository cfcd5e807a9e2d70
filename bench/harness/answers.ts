/** Asks for aggregates with their intervals, and scores them against plain PostgreSQL's answer. */
import type pg from 'pg';
import { median, percent } from './report.js';

export type Row = readonly (string | null)[];

export interface Question {
  readonly keys?: readonly string[];
  readonly cells: readonly string[];
  readonly from: string;
}

/** One cell of the exact answer, in one run. Undefined if it was NULL, or its group was not shown. */
export type Outcome = { readonly error: number; readonly covered: boolean; readonly open: boolean } | undefined;

const AS_TEXT: pg.CustomTypesConfig = { getTypeParser: () => (text: unknown) => text };

export async function rowsOf(client: pg.Client, text: string): Promise<Row[]> {
  return (await client.query<(string | null)[]>({ text, rowMode: 'array', types: AS_TEXT })).rows;
}

/** The share of their budget that this analyst has spent. */
export async function spentShare(analyst: pg.Client): Promise<number> {
  return (await analyst.query('SHOW PRIVACY BUDGET')).rows[0].used_percent / 100;
}

/** Gives a function that asks the question once, and has a list of outcomes for each of its cells. */
export async function scorer(
  plain: pg.Client,
  { keys = [], cells, from }: Question,
): Promise<(analyst: pg.Client) => Promise<Outcome[][]>> {
  const groups = async (client: pg.Client, columns: readonly string[]): Promise<Map<string, Row>> => {
    const grouping = keys.length > 0 ? ` GROUP BY ${keys.join(', ')}` : '';
    const rows = await rowsOf(client, `SELECT ${[...keys, ...columns].join(', ')} FROM ${from}${grouping}`);
    return new Map(rows.map((row) => [row.slice(0, keys.length).join(), row.slice(keys.length)]));
  };
  const exact = [...(await groups(plain, cells))];
  const withBars = cells.flatMap((cell) => [cell, `pacsql.low(${cell})`, `pacsql.high(${cell})`]);
  return async (analyst) => {
    const shown = await groups(analyst, withBars);
    return cells.map((_, index) =>
      exact.map(([key, truths]) => outcomeOf(Number(truths[index]), shown.get(key)?.slice(3 * index) ?? [])),
    );
  };
}

function outcomeOf(truth: number, [value, from, to]: Row): Outcome {
  if (!value) return undefined;
  const [low, high] = [Number(from ?? -Infinity), Number(to ?? Infinity)];
  const error = Math.abs(Number(value) / truth - 1);
  return { error, covered: low <= truth && truth <= high, open: high - low === Infinity };
}

export const SCORE_HEADINGS = ['Shown', 'Median error', 'Covered', 'Open-ended'];

/** All but the first are of the cells that were shown. */
export function scoreOf(outcomes: readonly Outcome[]): string[] {
  const shown = outcomes.filter((outcome) => outcome !== undefined);
  const share = (holds: 'covered' | 'open'): string => percent(shown.filter((one) => one[holds]).length / shown.length);
  if (shown.length === 0) return ['0%', '', '', ''];
  const error = median(shown.map(({ error }) => error));
  return [percent(shown.length / outcomes.length), percent(error), share('covered'), share('open')];
}
