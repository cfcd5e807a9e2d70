/** Pays for a view, measures it, and fills its table in the admin's own transaction. */
import type { Catalog } from '../catalog/model.js';
import { evaluateConstants } from '../engine/constants.js';
import { type Measured, measureStages } from '../engine/measure.js';
import { describeNoise, summarise } from '../engine/notices.js';
import { arraysOf, parametersFor } from '../engine/released.js';
import { withoutRescans } from '../engine/rescans.js';
import { apply } from '../engine/reuse/calendar.js';
import { digest, Names } from '../engine/reuse/labels.js';
import type { StoredStage } from '../engine/reuse/match.js';
import { reconciled } from '../engine/reuse/reconcile.js';
import { scopesOf, storedStages } from '../engine/reuse/shelf.js';
import { decodeRows, encodeRows, ownershipOf, policyOver } from '../engine/reuse/view-format.js';
import type { ViewContent, ViewLabels } from '../engine/reuse/view-format.js';
import type { Finding, ReleasedRows } from '../measure/model.js';
import { StatementRun } from '../measure/statement-run.js';
import { DEFAULT_BUDGET } from '../mechanisms/currency.js';
import { SEEDED } from '../release/spending.js';
import { nth } from '../rewriter/plan/build.js';
import type { Program } from '../rewriter/stages/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Field, oidList, type SqlRunner, type Statement, textParameter, TypeOid } from '../sql/values.js';
import { blurred } from '../timing/blur.js';
import { type Recipe, rhoOf, type StoredView, type Target, type Work } from './model.js';
import { hiddenAfterRefresh, Periods } from './periods.js';

/** `work.session` is the one that `sessionFor` gives. */
export interface Build {
  readonly target: Target;
  readonly recipe: Recipe;
  readonly program: Program;
  readonly previous?: StoredView;
}

export function outdated({ table }: Target, detail: string): Refusal {
  return new Refusal(`cannot refresh private materialized view ${table}`, {
    sqlstate: SqlState.objectNotInPrerequisiteState,
    detail,
    hint: 'Drop the view and create it again.',
  });
}

/** For the rest of the transaction. */
async function setLocale(client: SqlRunner, locale: Recipe['locale']): Promise<void> {
  const sql = 'SELECT pg_catalog.set_config(key, value, true) FROM pg_catalog.json_each_text($1)';
  await allRows(client, { sql, parameters: [textParameter(TypeOid.json, JSON.stringify(locale))] });
}

/** An ALTER TABLE since the last build could send figures to the wrong column, or fail one that has been paid for. */
async function checkColumns({ target, program }: Build, client: SqlRunner): Promise<void> {
  const sql = `SELECT FROM pg_catalog.pg_attribute
    WHERE ${apply('attrelid', '=', '$1')} AND ${apply('attnum', '<=', `${program.cubes.fields.length}`)} AND attisdropped`;
  const dropped = await allRows(client, { sql, parameters: [textParameter(TypeOid.oid, String(target.oid))] });
  if (dropped.length > 0) throw outdated(target, 'A column of its table has been dropped.');
  await allRows(client, { sql: `INSERT INTO ${target.table} ${program.shape}`, parameters: [] });
}

export async function buildView(build: Build, work: Work, adminsLocale: Recipe['locale']): Promise<Statement> {
  const { target, recipe, program, previous } = build;
  const { client, catalog, signal } = work;
  const execution = { client, signal, parameters: [] };
  if (work.session.hasUncommittedWrites) {
    await allRows(client, { sql: 'SELECT pacsql.check_writes($1)', parameters: [oidList(program.cubes.tables)] });
  }
  await setLocale(client, recipe.locale);
  const constants = await evaluateConstants(program, execution);
  const names = await Names.for(program, constants, recipe.locale, execution);
  const periods = recipe.appendBy === undefined ? undefined : new Periods(recipe.appendBy, program, names);
  const before = closedBefore(build);
  if (before && before.layout !== layoutOf(program, catalog))
    throw outdated(target, 'Its query now has other keys or aggregates.');
  const closed = new Set(before?.periods);
  const closedList = periods?.list([...closed]);

  const only = (parameter: number): string => (periods ? ` WHERE ${periods.isOpen(parameter)}` : '');
  const listed = closedList ? [closedList] : [];
  if (previous) await checkColumns(build, client);
  await allRows(client, { sql: `DELETE FROM ${target.table}${only(1)}`, parameters: listed });

  const stages = program.stages.map((stage, index) =>
    periods && before ? periods.openPart(stage, index, constants.length) : stage,
  );
  const { rows: measured, findings } = await measure({ ...build, program: { ...program, stages } }, work, [
    ...constants,
    closedList?.value ?? null,
  ]);
  const fresh = reconciled(program, measured, findings, names);
  const kept = fresh.map((_, stage) =>
    decodeRows((before && previous?.content.stages[stage]) ?? []).filter((row) =>
      closed.has(periods?.of(stage, row) ?? ''),
    ),
  );
  const rows = fresh.map((own, stage) => [...nth(kept, stage), ...own]);

  const cells = parametersFor(program.finish.bindings, program.stages, constants, await arraysOf(rows, program.stages));
  const { sql } = await withoutRescans({ sql: program.finish.sql, parameters: cells }, client);
  const insert = `INSERT INTO ${target.table} SELECT * FROM (${sql}) result${only(cells.length + 1)}`;
  await allRows(client, { sql: insert, parameters: [...cells, ...listed] });
  const closing = await periods?.close(rows, client);
  await setLocale(client, adminsLocale);
  work.notice(describeNoise(target.table, summarise(fresh, findings)));

  const described = storedStages(program, names, findings).map((stage, index): StoredStage => {
    if (!periods || !closing) return stage;
    const newlyClosed = nth(fresh, index).filter((row) => closing.periods.has(periods.of(index, row) ?? ''));
    const counts = { kept: nth(kept, index).length, fresh: nth(fresh, index).length, closed: newlyClosed.length };
    const { all, closed: inClosed } = hiddenAfterRefresh(stage, previous?.labels.stages[index], counts);
    const { until } = closing;
    return {
      ...stage,
      ...all,
      closed: until ? { key: nth(periods.positions, index), until, hidden: inClosed } : undefined,
    };
  });
  return storing(build, work, described, rows, closing && [...new Set([...closed, ...closing.periods])]);
}

const closedBefore = ({ previous }: Build): ViewContent['closed'] =>
  previous?.content.closed?.periods.length ? previous.content.closed : undefined;

/** The statement that keeps the view's cells, for answering other queries and for the next refresh. */
function storing(
  build: Build,
  { catalog, notice }: Work,
  described: readonly StoredStage[],
  rows: readonly ReleasedRows[],
  closed: readonly string[] | undefined,
): Statement {
  const { target, recipe, program, previous } = build;
  const before = closedBefore(build);
  const meaning = digest(
    described.map(({ label }) => label),
    program.cubes.tables.map((table) => ownershipOf(table, catalog)),
  );
  const isMixed = before !== undefined && before.meaning !== meaning;
  if (isMixed) notice('its closed periods were measured under another policy or definition, so it answers no query');
  const labelled = described.map((stage) => (isMixed ? { ...stage, label: null } : stage));
  const labels: ViewLabels = {
    scopes: scopesOf(labelled),
    stages: labelled,
    policy: policyOver(program.cubes.tables, catalog),
    rho: Math.min(rhoOf(recipe) / rows.length, (before && previous?.labels.rho) ?? Infinity),
    listed: listedColumns(program),
  };
  const content: ViewContent = {
    stages: rows.map(encodeRows),
    closed: closed && {
      periods: closed,
      layout: layoutOf(program, catalog),
      meaning: before?.meaning ?? meaning,
    },
  };
  return {
    sql: 'CALL pacsql.store_view($1, $2, $3, $4, $5)',
    parameters: [
      textParameter(TypeOid.oid, String(target.oid)),
      textParameter(TypeOid.jsonb, JSON.stringify(recipe)),
      oidList(program.cubes.tables),
      textParameter(TypeOid.jsonb, JSON.stringify(labels)),
      textParameter(TypeOid.json, JSON.stringify(content)),
    ],
  };
}

/** The price is committed on a service connection before any row is read, so that no rollback can undo it. */
async function measure(
  { target, recipe, program, previous }: Build,
  { pool, snapshots, session, catalog, signal, notice }: Work,
  constants: readonly Field[],
): Promise<{ rows: readonly ReleasedRows[]; findings: readonly Finding[] }> {
  const budget = { ...DEFAULT_BUDGET, rho: rhoOf(recipe), delta: recipe.delta / 2 };
  const measurements = program.stages.map(({ measurement }) => measurement);
  const run = new StatementRun({ settings: session.settings, epsilonFromDba: true, budget, measurements });
  const units = program.cubes.tables.flatMap((table) => {
    const exposure = catalog.relations.get(table)?.exposure;
    return exposure?.kind === 'private' ? [exposure.policy.unitTable] : [];
  });
  const purpose = `${previous ? 'REFRESH' : 'CREATE'} PRIVATE MATERIALIZED VIEW ${target.table}`;
  if (session.settings.privacy_seed !== null) notice(SEEDED);
  signal.throwIfAborted();
  for (const unit of new Set(units)) {
    await pool.query(
      `INSERT INTO pacsql.release_spending (role_name, unit, unit_name, purpose, epsilon, delta, published, rho, key_delta)
       VALUES ($1, $2::oid, $3, $4, $5, $6, $7::oid, $8, $9)`,
      [
        ...[session.loginRole, unit, catalog.relations.get(unit)?.display, purpose, recipe.epsilon, recipe.delta],
        ...[target.oid, run.ceiling.rho, run.ceiling.delta],
      ],
    );
  }
  const measuring = (): Promise<Measured> =>
    snapshots.withSnapshot(session, signal, (runner) => measureStages(program.stages, constants, run, runner));
  // A seeded build hides nothing anyway.
  const { rows } = await (session.settings.privacy_seed === null ? blurred(measuring, signal) : measuring());
  return { rows, findings: run.findings };
}

/** Stored rows can stand beside fresh ones only while this stays the same. */
function layoutOf({ stages }: Program, { types }: Catalog): string {
  return JSON.stringify(
    stages.map(({ measurement: { keys, aggregates } }) => [
      keys.map(({ type }) => types.get(type.oid)?.name),
      aggregates.map(({ kind }) => kind),
    ]),
  );
}

function listedColumns({ cubes }: Program): ViewLabels['listed'] {
  const terms = new Set(cubes.stages.flatMap((cube) => cube?.keys ?? []));
  for (const { place, args } of terms) if (!place) for (const arg of args) terms.add(arg);
  return [...terms].flatMap(({ place }) => (place?.column ? [{ table: place.table, column: place.column }] : []));
}
