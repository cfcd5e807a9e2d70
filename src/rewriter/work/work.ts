import { Refusal, SqlState } from '../../sql/refusal.js';
import { isMeasuredInBytes } from '../guard/sizes.js';
import type { Plan } from '../plan/nodes.js';
import { isConstant, operatorsOf, ownExprs } from '../plan/traverse.js';
import type { Dialect } from '../print/dialect.js';
import { Questions } from './questions.js';
import { rehearsalsOf } from './rehearsals.js';
import { type RowCost, Walk } from './walk.js';

/** The cost depends on the sizes of constants and of public and released values, which are looked up first. */
export interface Work {
  /** Each is a SELECT of one text, and reads nothing private. */
  readonly questions: readonly string[];
  /** Each works out some part of the stage that reads nothing private. */
  readonly rehearsals: readonly string[];
  /** A promise if the statement was compiled in another process, which keeps the plan. */
  cost(answers: readonly string[]): RowCost | Promise<RowCost>;
}

const MAX_COMPUTED_TEXTS = 200;

/** `dialect` must have printed the plan already. */
export function workOf(measured: Plan, dialect: Dialect, hasBytewiseKeys: boolean): Work {
  checkWidth(measured);
  const questions = new Questions(dialect);
  const cost = (answers: readonly string[]): RowCost =>
    new Walk(
      measured,
      dialect,
      hasBytewiseKeys,
      (...question) => answers[questions.positionOf(...question)] ?? '',
    ).total();
  cost([]);
  questions.close();
  return { questions: questions.list, rehearsals: rehearsalsOf(measured, dialect), cost };
}

/** A row of a gigabyte is an error, and each computed text, array or document can have a few megabytes. */
function checkWidth(measured: Plan): void {
  const exprs = operatorsOf(measured, 'closed').flatMap((operator) =>
    operator.kind === 'measure' || operator.kind === 'values' ? [] : ownExprs(operator),
  );
  const wide = exprs.filter((expr) => isMeasuredInBytes(expr.type) && expr.kind !== 'column' && !isConstant(expr));
  if (wide.length <= MAX_COMPUTED_TEXTS) return;
  throw new Refusal(`a query may compute at most ${MAX_COMPUTED_TEXTS} columns of text from private rows`, {
    sqlstate: SqlState.statementTooComplex,
    hint: 'Split the query.',
  });
}
