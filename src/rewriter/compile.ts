import type { Relation } from '../catalog/model.js';
import type { Settings } from '../settings/model.js';
import { quoteName } from '../sql/quote.js';
import { bind, type BindRequest } from './bind/binder.js';
import { describeCubes } from './cubes/describe.js';
import { isPlainlyEmpty } from './emptiness.js';
import { readCheck } from './guard/scans.js';
import { IN_RELEASES, inlined } from './inline.js';
import { ref } from './plan/build.js';
import type { Column, Plan, Query, Sort } from './plan/nodes.js';
import { prune } from './plan/prune.js';
import { columnsRead, inputsOf, operatorsOf } from './plan/traverse.js';
import { clientDialect } from './print/client-dialect.js';
import { Printer } from './print/printer.js';
import { castSql } from './print/spell.js';
import { checkJoinWidth } from './privacy/growth.js';
import { unitPath } from './privacy/locate.js';
import type { Ownership } from './privacy/ownership.js';
import { soleStrand } from './privacy/pass.js';
import { privatize } from './privacy/privatize.js';
import { individualRows } from './privacy/refusals.js';
import type { Program } from './stages/model.js';
import { Placeholders, Stages } from './stages/stages.js';

/** The settings on which a program's text depends. */
export function compileOptions({
  privacy_mode: mode,
  pac_clip_support,
  privacy_timing,
  privacy_preview,
}: Settings): CompileOptions {
  return {
    mode,
    exact: mode === 'pac' && pac_clip_support === null,
    opaque: privacy_timing,
    preview: privacy_preview,
  };
}

export interface CompileOptions {
  readonly mode: Settings['privacy_mode'];
  readonly exact: boolean;
  /** The planner is to see none of the query's constants. */
  readonly opaque?: boolean;
  /** A tool's request for the first few rows may get none, or one of NULLs, in place of a refusal. */
  readonly preview?: Settings['privacy_preview'];
}

/** From a parsed SELECT to the statements that answer it. It reads no rows, so its refusals depend on none. */
export function compile(request: BindRequest, { mode, exact, opaque, preview = 'error' }: CompileOptions): Program {
  const { query, parameterTypes, binder } = bind(request);
  const { fields } = query;
  const blankRow = `SELECT ${fields.map(({ name, column }) => `${castSql('NULL', column)} AS ${quoteName(name)}`).join(', ')}`;
  const shape = `${blankRow} WHERE false`;
  const empty = {
    parameterTypes,
    shape,
    constants: [],
    stages: [],
    notes: [],
    cubes: { stages: [], fields: [], tables: [] },
    notices: [],
    finish: { sql: shape, bindings: [] },
  };
  if (isPlainlyEmpty(query.plan)) return empty;

  // The last ORDER BY and LIMIT are set aside, so that rows of individuals are refused as such.
  const bound = prune(query).plan;
  checkJoinWidth(bound);
  const options = { exact, needsUnits: mode !== 'dp_elastic' };
  if (bound.kind === 'sort') {
    const { own } = privatize(bound.input, binder, options);
    if (preview !== 'error' && isPreview(bound, own))
      return preview === 'empty' ? empty : { ...empty, finish: { sql: blankRow, bindings: [] } };
    refuseIndividuals(own);
  }
  const checked = privatize(bound, binder, options);
  refuseIndividuals(checked.own);

  const stages = new Stages(binder.types, mode, opaque);
  for (const { expr, otherwise } of checked.zeros)
    stages.constants.add({
      sql: `(COALESCE(${stages.constants.sqlOf(stages.constants.checked(expr))}, 0) = 0)`,
      otherwise,
    });
  const { plan } = inlined({ plan: checked.plan, fields }, IN_RELEASES, binder, (relation, columns) =>
    stages.constants.add({ sql: readCheck(relation, columns) }),
  );
  const placeholders = new Placeholders(parameterTypes.length);
  const printer = new Printer(clientDialect((measure, column) => stages.column(measure, column, placeholders)));
  const sql = printer.select(
    plan,
    fields.map(({ column }) => ref(column)),
    (row) => fields.map(({ name, column }) => ({ sql: row.sql(ref(column)), name: quoteName(name) })),
  );

  const summarised = new Set(
    operatorsOf(plan).flatMap((above) => ('keys' in above && !above.isCell ? measuresUnder(above.input) : [])),
  );
  const notes = stages.list.map(({ stage, measure, places }) => ({
    unitPaths: [...new Set(privateScans(measure.input).map((table) => unitPath(table, request.catalog)))],
    isSummarised: measure.keys.length > 0 && summarised.has(measure),
    cellNames: stage.measurement.aggregates.map((_, cell) => {
      const output = measure.outputs.find((_output, index) => places[index]?.cell === cell);
      return output ? resultName(output.column, { plan, fields }) : '';
    }),
  }));
  const finish = { sql, bindings: placeholders.bindings };
  return {
    parameterTypes,
    shape,
    constants: stages.constants.list,
    stages: stages.list.map(({ stage }) => stage),
    notes,
    cubes: describeCubes({ plan, fields }, stages, binder.types),
    notices: [...checked.notices],
    finish,
  };
}

/** A chart that is grouped by unit has a LIMIT too, and must not seem to have no data. A probe asks for one row. */
function isPreview({ limit }: Sort, own: Ownership): boolean {
  if (!limit || !soleStrand(own)) return false;
  return !own.groupedBy || (limit.kind === 'literal' && limit.text === '1');
}

function refuseIndividuals(own: Ownership): void {
  if (soleStrand(own)) throw individualRows(own);
}

/** The releases whose groups are a plan's rows, and are not just looked up by other rows. */
function measuresUnder(plan: Plan): Plan[] {
  if (plan.kind === 'measure') return [plan];
  return plan.kind === 'join' || plan.kind === 'aggregate' ? [] : inputsOf(plan).flatMap(measuresUnder);
}

function privateScans(plan: Plan): Relation[] {
  return operatorsOf(plan, 'closed').flatMap((scan) =>
    scan.kind === 'scan' && scan.relation.exposure.kind === 'private' ? [scan.relation] : [],
  );
}

/** The name of the result column that shows a cell, or else the aggregate's. */
function resultName(cell: Column, { plan, fields }: Query): string {
  const definitions = operatorsOf(plan, 'closed').flatMap((operator) =>
    operator.kind === 'extend' ? operator.definitions : [],
  );
  const derived = definitions.filter(({ expr }) => columnsRead(expr).includes(cell)).map(({ column }) => column);
  return (fields.find(({ column }) => column === cell) ?? fields.find(({ column }) => derived.includes(column)) ?? cell)
    .name;
}
