import { constantsSql } from '../rewriter/guard/constants.js';
import type { Program } from '../rewriter/stages/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Field } from '../sql/values.js';
import type { Execution } from './model.js';

/** Postgres's own position would be in SQL that the proxy wrote. */
function atItsLiteral(error: unknown, constants: Program['constants']): unknown {
  if (!(error instanceof Refusal) || !error.fields.sqlstate.startsWith('22')) return error;
  const quoted = constants
    .flatMap(({ literals = [] }) => literals)
    .find(({ text }) => error.message.includes(`"${text}"`));
  return quoted ? new Refusal(error.message, { ...error.fields, location: quoted.location }) : error;
}

/** Evaluates, on the client's own connection, all that does not depend on a row, and applies the checks among it. */
export async function evaluateConstants(
  { constants }: Program,
  { client, parameters }: Execution,
): Promise<readonly Field[]> {
  if (constants.length === 0) return [];
  const [values = []] = await allRows(client, {
    sql: constantsSql(constants),
    parameters,
  }).catch((error: unknown) => {
    throw atItsLiteral(error, constants);
  });
  const failed = constants.find(({ otherwise }, index) => otherwise && values[index]?.[0] === 0);
  if (failed?.otherwise) throw failed.otherwise;
  const large = constants.find(({ maxBytes = Infinity }, index) => (values[index]?.length ?? 0) > maxBytes);
  if (!large) return values;
  throw new Refusal(`a constant or parameter used on private rows may have at most ${large.maxBytes} bytes`, {
    sqlstate: SqlState.programLimitExceeded,
    hint: 'Put long lists in a public table, and join to it.',
  });
}
