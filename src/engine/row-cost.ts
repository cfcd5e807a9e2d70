import { MAX_PATTERNS } from '../rewriter/work/setup.js';
import type { RowCost } from '../rewriter/work/walk.js';
import type { Work } from '../rewriter/work/work.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Parameter, type SqlRunner } from '../sql/values.js';

/** Microseconds. An ordinary query takes about one for each row. */
export const MAX_ROW_COST = 5000;
const MAX_SETUP_COST = 250_000;
/** A SELECT may have 1,664 columns. */
const QUESTIONS_AT_ONCE = 1000;

/** The most that a stage's expressions can cost, from public facts alone. Refuses a stage that could be too dear. */
export async function rowCost(work: Work, parameters: readonly Parameter[], runner: SqlRunner): Promise<RowCost> {
  const answers: string[] = [];
  while (answers.length < work.questions.length) {
    const next = work.questions.slice(answers.length, answers.length + QUESTIONS_AT_ONCE);
    const [row] = await allRows(runner, { sql: `SELECT ${next.map((sql) => `(${sql})`).join(', ')}`, parameters });
    answers.push(...next.map((_, index) => row?.[index]?.toString() ?? ''));
  }
  const cost = await work.cost(answers);
  if (cost.perRow <= MAX_ROW_COST && cost.once <= MAX_SETUP_COST) return cost;
  throw new Refusal('this query could work too long on one private row', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `Its expressions could take over ${MAX_ROW_COST / 1000} ms for a row, or ${MAX_SETUP_COST / 1000} ms to prepare, and the delay would show that the row exists.`,
    hint:
      'Use shorter patterns, texts and numbers, in the query and in the public columns that it reads. ' +
      `Use at most ${MAX_PATTERNS} regular expressions, with plain syntax and narrow ranges.`,
    location: cost.location,
  });
}
