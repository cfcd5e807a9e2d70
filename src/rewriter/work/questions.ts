import type { Expr, Plan } from '../plan/nodes.js';
import { identityOf } from '../plan/traverse.js';
import type { Dialect } from '../print/dialect.js';
import { Printer } from '../print/printer.js';
import { sizeSql } from './sizes.js';

/** What is asked of each value, and how the answers become one. */
const QUESTIONS = {
  size: { each: sizeSql, all: 'max(answer)::text' },
  json: { each: (value: string) => `to_json(${value})::text`, all: 'max(answer)' },
  beyondAscii: {
    each: (value: string) => `${value}::text`,
    all: `string_agg(answer, '') FILTER (WHERE octet_length(answer) > length(answer))`,
  },
};

export type Ask = (what: keyof typeof QUESTIONS, plan: Plan, expr: Expr) => string;

/** Collects what a stage's cost needs to know of constants, and of public and released values. */
export class Questions {
  readonly list: string[] = [];
  private readonly positions = new Map<string, number>();

  constructor(private readonly dialect: Dialect) {}

  positionOf(...[what, plan, expr]: Parameters<Ask>): number {
    const key = `${what} ${identityOf(expr)}`;
    if (!this.positions.has(key)) {
      const sql = new Printer(this.dialect).select(plan, [expr], (row) => [
        { sql: QUESTIONS[what].each(row.sql(expr), expr), name: 'answer' },
      ]);
      this.positions.set(key, this.list.push(`SELECT ${QUESTIONS[what].all} FROM (${sql}) answers`) - 1);
    }
    return this.positions.get(key) as number;
  }
}
