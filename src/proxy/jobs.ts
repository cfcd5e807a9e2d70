import { isDeepStrictEqual } from 'node:util';
import type { Catalog, Role } from '../catalog/model.js';
import { compileRequest } from '../engine/compile.js';
import type { Answer, PreparedQuery, QueryRequest } from '../engine/model.js';
import type { ReleaseServices } from '../release/command.js';
import { readCommand } from '../release/commands.js';
import { createReleases } from '../release/releases.js';
import type { Program, Stage } from '../rewriter/stages/model.js';
import type { RowCost } from '../rewriter/work/walk.js';
import type { Work } from '../rewriter/work/work.js';
import { splitStatements } from '../sql/split.js';
import type { Parameter } from '../sql/values.js';
import { readViewCommand } from '../views/commands.js';
import { forwardWhole } from './forwarding.js';
import { outlineOf, selectIn } from './frame.js';
import { interpret, judgementOf, soleStatement, type Judgement, type Reading, type SqlReading } from './reading.js';
import type { QuickRoute } from './route.js';
import { clientOfJob } from './worker-client.js';

/** Commands are only recognised here, never run. */
const readIn = (catalog: Catalog, role: Role, text: string): Reading =>
  interpret(
    text,
    { catalog, role },
    (statement, context) =>
      readViewCommand(statement, context, {} as ReleaseServices) ??
      readCommand(statement, context, {} as ReleaseServices),
  );

export type CompileRequest = Pick<QueryRequest, 'text' | 'parameterTypes' | 'session'>;

/** A program without its functions. */
type PortableProgram = Omit<Program, 'stages'> & {
  readonly stages: readonly (Omit<Stage, 'work'> & { readonly work: Omit<Work, 'cost'> })[];
};

/** A statement's later jobs usually find it prepared. */
function keepingLast<T>(prepare: (request: QueryRequest) => T): (catalog: Catalog, request: CompileRequest) => T {
  let last: { readonly catalog: Catalog; readonly request: CompileRequest; readonly prepared: T } | undefined;
  return (catalog, request) => {
    if (last?.catalog === catalog && isDeepStrictEqual(last.request, request)) return last.prepared;
    last = undefined;
    const prepared = prepare({ ...request, catalog, select: selectIn(soleStatement(request.text, catalog)) });
    last = { catalog, request, prepared };
    return prepared;
  };
}

const programFor = keepingLast((request) => compileRequest(request));
const releases = createReleases({} as ReleaseServices);
const questionFor = keepingLast((request) => releases.prepare(request));

/**
 * What a worker can do. Arguments and results are plain data, and small or flat, so that passing them is quick. The
 * first argument after the catalog is the statement's text, or holds it.
 */
export const JOBS = {
  /** The first and last byte offset of each statement. */
  split: (_: Catalog, text: string): Int32Array =>
    Int32Array.from(
      splitStatements(text).flatMap(({ offset, text: own }) => [offset, offset + Buffer.byteLength(own)]),
    ),

  forward: (catalog: Catalog, text: string, role: Role): QuickRoute | undefined =>
    forwardWhole(text, { catalog, role }, (statement) => readIn(catalog, role, statement)),

  /** Undefined for a privacy statement, whose reading holds code. */
  read: (catalog: Catalog, text: string, role: Role): SqlReading | undefined => {
    const reading = readIn(catalog, role, text);
    return reading.kind === 'sql' ? { ...reading, node: outlineOf(reading.node) } : undefined;
  },

  judge: (catalog: Catalog, text: string, role: Role, schemas: readonly string[]): Judgement =>
    judgementOf(soleStatement(text, catalog), text, { catalog, role, schemas }),

  compile: (catalog: Catalog, request: CompileRequest): PortableProgram => {
    const program = programFor(catalog, request);
    const stages = program.stages.map(({ work: { questions, rehearsals }, ...stage }) => ({
      ...stage,
      work: { questions, rehearsals },
    }));
    return { ...program, stages };
  },

  cost: (catalog: Catalog, request: CompileRequest, stage: number, answers: readonly string[]): RowCost =>
    programFor(catalog, request).stages[stage]?.work.cost(answers) as RowCost,

  question: (catalog: Catalog, request: CompileRequest): Pick<PreparedQuery, 'parameterTypes' | 'shape'> => {
    const { parameterTypes, shape } = questionFor(catalog, request);
    return { parameterTypes, shape };
  },

  answer: (
    catalog: Catalog,
    request: CompileRequest,
    parameters: readonly Parameter[],
    explain: { readonly utility: boolean } | undefined,
  ): Promise<Answer> => {
    const question = questionFor(catalog, request);
    // It is stopped with its process.
    const execution = { parameters, client: clientOfJob, signal: new AbortController().signal };
    return explain ? question.explain(execution, explain) : question.run(execution);
  },
};
