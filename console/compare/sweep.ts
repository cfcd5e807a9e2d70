import type { ErrorBody, ScriptResult, StatementResult, Variant } from '../../src/http/model.js';
import { post } from '../common/api.js';
import { mistakeOf, type Mistake, type Span } from '../common/position.js';
import { compare, hasDistinctKeys, type Comparison } from './comparison.js';

export type Mode = 'pac' | 'dp_standard';

interface Scale {
  readonly setting: string;
  /** From the most noise to the least. */
  readonly steps: readonly { readonly value: number; readonly label: string }[];
}

export const SCALES: Readonly<Record<Mode, Scale>> = {
  pac: { setting: 'pac_mi', steps: [2048, 512, 128, 32, 8].map((part) => ({ value: 1 / part, label: `1/${part}` })) },
  dp_standard: { setting: 'dp_epsilon', steps: [0.1, 0.3, 1, 3, 10].map((value) => ({ value, label: `${value}` })) },
};

/** The step that holds each mode's default. It is run first, so there is soon something to see. */
export const DEFAULT_STEP = 2;

export interface Sweep {
  /** The editor's text at the time. */
  readonly text: string;
  readonly mode: Mode;
  readonly comparisons: ReadonlyMap<number, Comparison & { readonly notices: readonly string[] }>;
  readonly error?: ErrorBody;
  readonly mistake?: Mistake;
}

const NOT_PRIVATE: ErrorBody = {
  message: 'this query reads no private table',
  sqlstate: '0A000',
  hint: 'Its answer does not depend on the noise settings, so there is nothing to compare.',
};

const TOO_MANY_ROWS: ErrorBody = {
  message: 'the exact answer has too many rows to compare',
  sqlstate: '54000',
  hint: 'Group more coarsely, or add a WHERE clause.',
};

const SAME_KEYS: ErrorBody = {
  message: 'the rows of the two answers cannot be matched',
  sqlstate: '0A000',
  hint: 'Select every column that the query groups by.',
};

/** Runs the query once exactly, and once at each step of the mode's scale. */
export async function runSweep(
  { text, span, mode }: { readonly text: string; readonly span: Span; readonly mode: Mode },
  signal: AbortSignal,
  report: (partial: Sweep) => void,
): Promise<Sweep> {
  const run = (variant: Variant): Promise<ScriptResult> =>
    post('console/compare', { sql: text.slice(span.from, span.to), variant }, signal);
  const comparisons = new Map<number, Comparison & { notices: readonly string[] }>();
  const sweep = (error?: ErrorBody): Sweep => ({
    text,
    mode,
    comparisons: new Map(comparisons),
    error,
    mistake: mistakeOf(error, text, span),
  });
  const steps = [...SCALES[mode].steps.entries()].toSorted(([a], [b]) => +(b === DEFAULT_STEP) - +(a === DEFAULT_STEP));

  let exact: StatementResult | undefined;
  for (const [step, { value }] of steps) {
    const { results, error } = await run({ kind: mode, value });
    const noised = results[0];
    if (error || noised?.source !== 'private' || !noised.table) return sweep(error ?? NOT_PRIVATE);
    // Asked second, so that a query which would be refused never puts private rows in the browser.
    if (!exact) {
      const answer = await run({ kind: 'exact' });
      if (answer.error) return sweep(answer.error);
      exact = answer.results[0];
    }
    if (!exact?.table || exact.table.rowCount > exact.table.rows.length) return sweep(TOO_MANY_ROWS);
    // The exact query has stand-ins for error bars, which would pass for statistics.
    const truth = {
      ...exact.table,
      columns: noised.table.columns.map((column) => ({ ...column, intervals: undefined })),
    };
    if (![truth, noised.table].every(hasDistinctKeys)) return sweep(SAME_KEYS);
    comparisons.set(step, { ...compare(truth, noised.table), notices: noised.notices });
    report(sweep());
  }
  return sweep();
}
