import type { Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import { isRow } from '../plan/build.js';
import type { Expr } from '../plan/nodes.js';
import { isConstant, partsOf } from '../plan/traverse.js';
import { isBuiltIn, isNumber, isText } from '../plan/types.js';
import { clientDialect } from '../print/client-dialect.js';
import { RowPrinter } from '../print/expressions.js';
import { MAX_TEXT, MAX_VALUE, SHORT_LIST } from './limits.js';
import { cannotGuard } from './tools.js';

/** A SELECT may have 1,664 columns. */
const MAX_CONSTANTS = 1600;

export const maxBytesOf = (type: Type): number => (type.element === 0 ? 2 * MAX_TEXT : 4 * MAX_VALUE);

export interface Constant {
  readonly sql: string;
  /** Present for one whose value is passed on; any other is evaluated to see whether it fails. */
  readonly maxBytes?: number;
  /** Where its literals stand in the statement, for an error that quotes one. */
  readonly literals?: readonly { readonly text: string; readonly location?: number }[];
  /** Thrown if the value is false. */
  readonly otherwise?: Refusal;
}

const CLOCKS = /^(now|statement_timestamp|transaction_timestamp|CURRENT_DATE|CURRENT_TIME|LOCALTIME)/;

/** It changes with the clock, and with nothing else but its text and the client's parameters. */
export function followsClock(expr: Expr): boolean {
  const parts = partsOf(expr);
  const isClock = (part: Expr): boolean =>
    (part.kind === 'call' && isBuiltIn(part.routine) && CLOCKS.test(part.routine.name)) ||
    (part.kind === 'template' && CLOCKS.test(part.parts.join()));
  const isTime = ({ type }: Expr): boolean => type.category === 'D' || type.category === 'T';
  // Functions of times are stable only for the time zone, which the ledger compares anyway.
  const readsSession = (part: Expr): boolean =>
    (part.kind === 'template' || (part.kind === 'call' && part.routine.volatility !== 'i')) &&
    ![part, ...part.args].some(isTime);
  return parts.some(isClock) && !parts.some(readsSession);
}

/** Whether an expression is evaluated beforehand, and reaches private rows as a value. */
export function isPassedIn(expr: Expr): boolean {
  return isConstant(expr) && !isRow(expr) && !(expr.kind === 'call' && expr.routine.returnsSet);
}

export const isShortList = (list: Expr): boolean =>
  list.kind === 'form' &&
  list.form === 'array' &&
  list.args.length <= SHORT_LIST &&
  list.args.every(({ type }) => type.element === 0);

/** How a check refers to a value, so that it tests the very one that is passed on. */
export const evaluated = (position: number): string => `evaluated.c${position}`;

/** One column for each constant. Each value is computed once. */
export function constantsSql(constants: readonly Constant[]): string {
  const values = constants.flatMap(({ sql, maxBytes }, position) => (maxBytes ? `${sql} AS c${position}` : []));
  const columns = constants.map(({ sql, maxBytes }, position) => (maxBytes ? evaluated(position) : sql));
  return `SELECT ${columns.join(', ')} FROM (SELECT ${values.join(', ')} OFFSET 0) evaluated`;
}

const notInConstants = (): never => {
  throw new Error('a constant cannot read a relation');
};

/**
 * Whatever does not depend on a row is evaluated first, on the client's own connection. It then has the client's
 * rights and settings, and any error it raises is the same whichever private rows exist.
 */
export class Constants {
  readonly list: Constant[] = [];
  private readonly printer = new RowPrinter(clientDialect(notInConstants), new Map(), notInConstants);

  sqlOf(expr: Expr): string {
    return this.printer.sql(expr);
  }

  /** Gives the position of a value to pass on: the expression's own, or one made from it. */
  value(
    expr: Expr,
    made: { readonly sql: string; readonly type: Type } = { sql: this.sqlOf(expr), type: expr.type },
  ): number {
    const literals = partsOf(expr).flatMap((part) =>
      part.kind === 'literal' && part.text !== null && !isText(part.type)
        ? [{ text: part.text, location: part.location }]
        : [],
    );
    return this.add({ sql: made.sql, maxBytes: maxBytesOf(made.type), literals });
  }

  add(constant: Constant): number {
    const existing = this.list.findIndex(
      ({ sql, maxBytes, otherwise }) =>
        sql === constant.sql && maxBytes === constant.maxBytes && !otherwise === !constant.otherwise,
    );
    if (existing >= 0) return existing;
    if (this.list.length >= MAX_CONSTANTS) {
      throw new Refusal(`a query on private tables may compute at most ${MAX_CONSTANTS} constants`, {
        sqlstate: SqlState.statementTooComplex,
        hint: 'Pass a long list as one array.',
      });
    }
    return this.list.push(constant) - 1;
  }

  /** Stands for a constant in a check. */
  checked(expr: Expr): Expr {
    if (expr.kind === 'literal' && (isText(expr.type) || isNumber(expr.type))) return expr;
    return { kind: 'template', parts: [evaluated(this.value(expr))], args: [], type: expr.type, typmod: expr.typmod };
  }

  /** In `condition`, `?` stands for the value. */
  requireThat(expr: Expr, condition: string, requirement: string): void {
    if (!isConstant(expr))
      throw cannotGuard('a value that varies by row here', expr.location, 'Pass a constant or a parameter.');
    const otherwise = new Refusal(requirement, { sqlstate: SqlState.invalidParameterValue, location: expr.location });
    const value = this.sqlOf(this.checked(expr));
    this.add({ sql: `(${condition.replaceAll('?', () => value)})`, otherwise });
  }
}
