/** A heavy question about a release is both prepared and answered by a worker, which asks through the client. */
import type { Catalog } from '../catalog/model.js';
import type { Answer, Execution, PreparedQuery } from '../engine/model.js';
import type { CompileRequest } from './jobs.js';
import type { Services } from './services.js';

export async function prepareElsewhere(
  workers: Services['workers'],
  catalog: Catalog,
  request: CompileRequest,
  signal: AbortSignal,
): Promise<PreparedQuery> {
  const answer = (execution: Execution, explain?: { readonly utility: boolean }): Promise<Answer> =>
    workers.runFor(execution, catalog, 'answer', request, execution.parameters, explain);
  return { ...(await workers.run(catalog, signal, 'question', request)), run: answer, explain: answer };
}
