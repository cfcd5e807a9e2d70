import type { SelectStmt } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { compileRequest } from '../engine/compile.js';
import type { PreparedQuery, QueryRequest } from '../engine/model.js';
import type { Program } from '../rewriter/stages/model.js';
import type { RowCost } from '../rewriter/work/walk.js';
import type { Oid } from '../sql/values.js';
import { selectIn } from './frame.js';
import type { CompileRequest } from './jobs.js';
import type { SqlReading } from './reading.js';
import { MAX_SHORT_TEXT } from './readings.js';
import { prepareElsewhere } from './release-question.js';
import type { Services } from './services.js';
import { prepareInTime } from './timeout.js';
import type { Scope } from './turn.js';

export interface PrivateStatement {
  readonly reading: SqlReading;
  readonly text: string;
  readonly parameterTypes: readonly Oid[];
}

/** The most that is compiled on the event loop, with every CTE and view written out. */
const LIGHT = { selects: 12, parts: 200 };
const TOO_HEAVY = new Error('the statement is to be compiled by a worker');

function checkLight(selects: number, parts: number): void {
  if (selects > LIGHT.selects || parts > LIGHT.parts) throw TOO_HEAVY;
}

/** Has an engine prepare the SELECT in a statement. A heavy one is compiled by a worker, under the client's timeout. */
export async function prepareQuery(
  scope: Scope,
  engine: 'private' | 'release',
  { reading, text, parameterTypes }: PrivateStatement,
): Promise<PreparedQuery> {
  const { catalog, controller } = scope;
  const { engines, workers } = scope.channel.services;
  const inOutline = selectIn(reading.node);
  const session = await scope.session();
  const prepareWith = (compiler: QueryRequest['compiler']): PreparedQuery =>
    engines[engine].prepare({
      text,
      parameterTypes,
      catalog,
      session,
      compiler,
      onGrowth: checkLight,
      get select(): SelectStmt {
        // Of a long statement there is only the outline here.
        if (text.length > MAX_SHORT_TEXT) throw TOO_HEAVY;
        return inOutline;
      },
    });
  try {
    return prepareWith((request) => compileRequest(request, checkLight));
  } catch (error) {
    if (error !== TOO_HEAVY) throw error;
  }
  const request = { text, parameterTypes, session };
  const inTime = <T>(elsewhere: (...args: Parameters<typeof compileElsewhere>) => Promise<T>): Promise<T> =>
    prepareInTime(controller, session.statementTimeout, () => elsewhere(workers, catalog, request, controller.signal));
  if (engine === 'release') return inTime(prepareElsewhere);
  const program = await inTime(compileElsewhere);
  return prepareWith(() => program);
}

async function compileElsewhere(
  workers: Services['workers'],
  catalog: Catalog,
  request: CompileRequest,
  signal: AbortSignal,
): Promise<Program> {
  const program = await workers.run(catalog, signal, 'compile', request);
  const stages = program.stages.map((stage, index) => {
    // The program is kept for other clients, so no one client's cancel may stop this.
    const cost = (answers: readonly string[]): Promise<RowCost> =>
      workers.run(catalog, new AbortController().signal, 'cost', request, index, answers);
    return { ...stage, work: { ...stage.work, cost } };
  });
  return { ...program, stages };
}
