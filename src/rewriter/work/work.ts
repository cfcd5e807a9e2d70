import type { Plan } from '../plan/nodes.js';
import type { Dialect } from '../print/dialect.js';
import { Questions } from './questions.js';
import { rehearsalsOf } from './rehearsals.js';
import { type RowCost, Walk } from './walk.js';
import { checkWidth } from './width.js';

/** The cost depends on the sizes of constants and of public and released values, which are looked up first. */
export interface Work {
  /** Each is a SELECT of one text, and reads nothing private. */
  readonly questions: readonly string[];
  /** Each works out some part of the stage that reads nothing private. */
  readonly rehearsals: readonly string[];
  /** A promise if the statement was compiled in another process, which keeps the plan. */
  cost(answers: readonly string[]): RowCost | Promise<RowCost>;
}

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
