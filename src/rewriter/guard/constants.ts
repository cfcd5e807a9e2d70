import type { Type } from '../../catalog/model.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Expr } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { clientDialect } from '../print/client-dialect.js';
import { RowPrinter } from '../print/expressions.js';
import { cannotGuard } from './tools.js';

/** A SELECT may have 1,664 columns. */
const MAX_CONSTANTS = 1600;

export interface Constant {
  readonly sql: string;
  /** Absent for one that is evaluated only to see whether it fails. */
  readonly type?: Type;
  /** Thrown if the value is false. */
  readonly otherwise?: Refusal;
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

  /** Gives the constant's position in the list. */
  add(constant: Constant): number {
    const existing = this.list.findIndex(
      ({ sql, otherwise }) => sql === constant.sql && !otherwise === !constant.otherwise,
    );
    if (existing >= 0 && (this.list[existing]?.type ?? !constant.type)) return existing;
    if (this.list.length >= MAX_CONSTANTS) {
      throw new Refusal(`a query on private tables may compute at most ${MAX_CONSTANTS} constants`, {
        sqlstate: SqlState.statementTooComplex,
        hint: 'Pass a long list as one array.',
      });
    }
    return this.list.push(constant) - 1;
  }

  /** In `condition`, `?` stands for the value. */
  requireThat(expr: Expr, condition: string, requirement: string): void {
    if (!isConstant(expr))
      throw cannotGuard('a value that varies by row here', expr.location, 'Pass a constant or a parameter.');
    const otherwise = new Refusal(requirement, { sqlstate: SqlState.invalidParameterValue, location: expr.location });
    const value = this.sqlOf(expr);
    this.add({ sql: `(${condition.replaceAll('?', () => value)})`, otherwise });
  }
}
