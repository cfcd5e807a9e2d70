import { isDeepStrictEqual } from 'node:util';
import type { Catalog, Role } from '../catalog/model.js';
import { compileRequest } from '../engine/compile.js';
import type { QueryRequest } from '../engine/model.js';
import type { ReleaseServices } from '../release/command.js';
import { readCommand } from '../release/commands.js';
import type { Program, Stage } from '../rewriter/stages/model.js';
import type { RowCost, Work } from '../rewriter/work/work.js';
import { splitStatements } from '../sql/split.js';
import { readViewCommand } from '../views/commands.js';
import { forwardWhole } from './forwarding.js';
import { outlineOf, selectIn } from './frame.js';
import { interpret, judgementOf, soleStatement, type Judgement, type Reading, type SqlReading } from './reading.js';
import type { QuickRoute } from './route.js';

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

let last: { readonly catalog: Catalog; readonly request: CompileRequest; readonly program: Program } | undefined;

function programFor(catalog: Catalog, request: CompileRequest): Program {
  if (last?.catalog === catalog && isDeepStrictEqual(last.request, request)) return last.program;
  last = undefined;
  const program = compileRequest({ ...request, catalog, select: selectIn(soleStatement(request.text, catalog)) });
  last = { catalog, request, program };
  return program;
}

/** What a worker can do. Arguments and results are plain data, and small or flat, so that passing them is quick. */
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
    const stages = program.stages.map((stage) => ({ ...stage, work: { questions: stage.work.questions } }));
    return { ...program, stages };
  },

  cost: (catalog: Catalog, request: CompileRequest, stage: number, answers: readonly string[]): RowCost =>
    programFor(catalog, request).stages[stage]?.work.cost(answers) as RowCost,
};
