import type { ReleasedRows } from '../measure/model.js';
import type { StatementRun } from '../measure/statement-run.js';
import { amplified, type FanOut, MAX_FAN_OUT, rowsYielded } from '../rewriter/privacy/growth.js';
import type { Stage } from '../rewriter/stages/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Field, type Parameter, type SqlRunner } from '../sql/values.js';
import { type Clock, type Terms, unpadded } from '../timing/clock.js';
import type { Padding } from '../timing/padding.js';
import { blame } from '../wire/measure-fault.js';
import { parametersFor, type StageArrays, toArrays } from './released.js';
import { rowCost } from './row-cost.js';

export interface Measured {
  readonly rows: readonly ReleasedRows[];
  readonly released: readonly StageArrays[];
}

/** Measures in one snapshot, and settles only once the moment of doing so tells nothing that was not paid for. */
export function measurePadded(
  padding: Padding,
  terms: Terms,
  stages: readonly Stage[],
  constants: readonly Field[],
  run: StatementRun,
): Promise<Measured & { readonly fee: number }> {
  const tables = stages.flatMap(({ extent }) => extent.tables);
  return padding.withClock(terms, tables, async (clock) => {
    const measured = await measureStages(stages, constants, run, clock.runner, clock);
    return { ...measured, fee: clock.settle(run.price.rho) };
  });
}

/** Releases each stage in turn, in the runner's one snapshot. A later stage sees only what earlier ones released. */
export async function measureStages(
  stages: readonly Stage[],
  constants: readonly Field[],
  run: StatementRun,
  runner: SqlRunner,
  clock: Clock = unpadded(runner),
): Promise<Measured> {
  const rows: ReleasedRows[] = [];
  const released: StageArrays[] = [];
  for (const stage of stages) {
    const { measurement, bindings, extent, work } = stage;
    const parameters = parametersFor(bindings, stages, constants, released);
    for (const sql of stage.keyTrials ?? []) await allRows(runner, { sql, parameters }).catch(blame(badKey));
    const facts = {
      extent,
      fanOuts: await checkedFanOuts(stage, parameters, runner),
      rowCost: await rowCost(work, parameters, runner),
      rehearsals: work.rehearsals.map((sql) => ({ sql, parameters })),
      isNarrow: () => run.narrow,
    };
    const result = await clock.stage(facts, (timed) => run.measure(measurement, parameters, timed, runner));
    rows.push(result);
    released.push(await toArrays(result, measurement));
  }
  return { rows, released };
}

function badKey(): Refusal {
  return new Refusal("a group's key is not valid text in the database's encoding", {
    sqlstate: SqlState.characterNotInRepertoire,
    hint: 'Changing the case of some letters can do that. Group by the column as it is stored.',
  });
}

async function checkedFanOuts(
  stage: Stage,
  parameters: readonly Parameter[],
  runner: SqlRunner,
): Promise<FanOut<number>[]> {
  const fanOuts: FanOut<number>[] = [];
  for (const question of stage.fanOuts) {
    const fanOut = await lookUp(question, parameters, runner);
    fanOuts.push(fanOut);
    if (rowsYielded(fanOut, () => 1) <= MAX_FAN_OUT) continue;
    throw amplified(
      `Its joins and subqueries could pair one private row with more than ${MAX_FAN_OUT} public or released rows.`,
      'Join on a key of the public table, narrow that table with a condition, or aggregate the private rows first.',
    );
  }
  return fanOuts;
}

async function lookUp(
  fanOut: FanOut<string>,
  parameters: readonly Parameter[],
  runner: SqlRunner,
): Promise<FanOut<number>> {
  if (typeof fanOut === 'number' || 'rowsOf' in fanOut) return fanOut;
  if ('frequency' in fanOut) {
    const [row] = await allRows(runner, { sql: fanOut.frequency, parameters });
    // An empty table beside an outer join still leaves one row.
    return Math.max(1, Number(row?.[0]?.readBigInt64BE()));
  }
  const terms: FanOut<number>[] = [];
  for (const term of fanOut.terms) terms.push(await lookUp(term, parameters, runner));
  return { combine: fanOut.combine, terms };
}
