/** Compiles a view's query, and checks all that can be checked before anything is spent. */
import type { Catalog } from '../catalog/model.js';
import { vettingFor } from '../engine/vetting.js';
import { ANY_ANALYST, judge } from '../gate/judge.js';
import type { Aggregate } from '../measure/model.js';
import { invalid, unsupported } from '../release/refusals.js';
import { compile, compileOptions } from '../rewriter/compile.js';
import type { Cube } from '../rewriter/cubes/model.js';
import type { Binding, Program, Stage } from '../rewriter/stages/model.js';
import { DEFAULT_SETTINGS } from '../settings/definitions.js';
import type { SessionState } from '../settings/model.js';
import { parseStatements } from '../sql/parse.js';
import type { Recipe } from './model.js';

/** A view is built with DP noise at its own price, whatever the admin's session has set. Only a seed is kept. */
export function sessionFor(recipe: Omit<Recipe, 'shape'>, session: SessionState): SessionState {
  const { schemas, locale, epsilon: dp_epsilon, delta: dp_delta } = recipe;
  const { privacy_seed } = session.settings;
  const chosen = { privacy_mode: 'dp_standard', privacy_timing: false, dp_epsilon, dp_delta, privacy_seed } as const;
  return { ...session, schemas, locale, epsilonFromDba: true, settings: { ...DEFAULT_SETTINGS, ...chosen } };
}

export function planView(
  text: string,
  catalog: Catalog,
  session: Pick<SessionState, 'role' | 'schemas' | 'settings'>,
): Program {
  const [{ node } = { node: undefined }] = parseStatements(text);
  if (!node || !('SelectStmt' in node)) throw invalid('a private materialized view is made from a SELECT');
  const verdict = judge(node, text, { catalog, role: ANY_ANALYST, schemas: session.schemas });
  const request = {
    select: node.SelectStmt,
    parameterTypes: [],
    catalog,
    schemas: session.schemas,
    vetting: vettingFor(catalog, session.role),
  };
  const program = verdict.kind === 'private' && compile(request, compileOptions(session.settings));
  if (!program || program.stages.length === 0) {
    throw unsupported('this query aggregates no private rows', 'Use CREATE MATERIALIZED VIEW or CREATE VIEW.');
  }
  const completed = program.stages.map((stage, index) => withParts(stage, program.cubes.stages[index]));
  return {
    ...program,
    stages: completed.map(({ stage }) => stage),
    cubes: { ...program.cubes, stages: completed.map(({ cube }) => cube) },
  };
}

function partsOf(aggregate: Aggregate): Aggregate[] {
  if (aggregate.kind === 'ratio') return [aggregate.numerator, aggregate.denominator];
  if (aggregate.kind !== 'avg') return [];
  return (['sum', 'count'] as const).map((kind) => ({ kind, input: aggregate.input }));
}

/** An average or a ratio is measured from two totals. Keeping those too lets its groups be added up. */
function withParts(stage: Stage, cube: Cube<Binding> | undefined): { stage: Stage; cube: typeof cube } {
  if (!cube) return { stage, cube };
  const [aggregates, cells] = [[...stage.measurement.aggregates], [...cube.cells]];
  for (const [index, { quotient }] of cube.cells.entries()) {
    for (const [side, part] of quotient ? partsOf(aggregates[index]!).entries() : []) {
      aggregates.push(part);
      cells.push(quotient![side]!);
    }
  }
  return { stage: { ...stage, measurement: { ...stage.measurement, aggregates } }, cube: { ...cube, cells } };
}
