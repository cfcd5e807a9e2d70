import type { Expr, Plan } from '../plan/nodes.js';
import { identityOf } from '../plan/traverse.js';
import type { Dialect } from '../print/dialect.js';
import { Printer } from '../print/printer.js';
import { runSql } from './runs.js';
import { sizeSql } from './sizes.js';

/** What is asked of each value, and how the answers become one. */
const QUESTIONS = {
  size: { each: sizeSql, all: 'max(answer)::text' },
  run: { each: runSql, all: 'max(answer)::text' },
  itemRun: {
    each: (list: string) => `(SELECT max(${runSql('item')}) FROM unnest(${list}) item)`,
    all: 'max(answer)::text',
  },
  json: { each: (value: string) => `to_json(${value})::text`, all: 'max(answer)' },
  /** The most items of a list that share a hash. */
  crowd: {
    each: (list: string) =>
      `(SELECT count(DISTINCT item) FROM unnest(${list}) item GROUP BY hash_array(ARRAY[item]) ORDER BY 1 DESC LIMIT 1)`,
    all: 'max(answer)::text',
  },
};

export type Ask = (what: keyof typeof QUESTIONS, plan: Plan, expr: Expr) => string;

/** Collects what a stage's cost needs to know of constants, and of public and released values. */
export class Questions {
  readonly list: string[] = [];
  private readonly positions = new Map<string, number>();
  private isClosed = false;

  constructor(private readonly dialect: Dialect) {}

  /** All are asked at once, so none may depend on the answer to another. */
  close(): void {
    this.isClosed = true;
  }

  positionOf(...[what, plan, expr]: Parameters<Ask>): number {
    const key = `${what} ${identityOf(expr)}`;
    if (!this.positions.has(key)) {
      if (this.isClosed) throw new Error(`a question of ${what} came after the answers`);
      const sql = new Printer(this.dialect).select(plan, [expr], (row) => [
        { sql: QUESTIONS[what].each(row.sql(expr), expr), name: 'answer' },
      ]);
      this.positions.set(key, this.list.push(`SELECT ${QUESTIONS[what].all} FROM (${sql}) answers`) - 1);
    }
    return this.positions.get(key) as number;
  }
}
