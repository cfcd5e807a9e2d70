import type { Program } from '../rewriter/stages/model.js';
import { allRows, type Field } from '../sql/values.js';
import type { Execution } from './model.js';

/** Evaluates, on the client's own connection, all that does not depend on a row, and applies the checks among it. */
export async function evaluateConstants(
  { constants }: Program,
  { client, parameters }: Execution,
): Promise<readonly Field[]> {
  if (constants.length === 0) return [];
  const [values = []] = await allRows(client, {
    sql: `SELECT ${constants.map(({ sql }) => sql).join(', ')}`,
    parameters,
  });
  const failed = constants.find(({ otherwise }, index) => otherwise && values[index]?.[0] === 0);
  if (failed?.otherwise) throw failed.otherwise;
  return values;
}
