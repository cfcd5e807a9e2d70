import { afterAll, beforeAll, expect, test } from 'vitest';
import { inCatalogSnapshot, readCatalog } from '../../src/catalog/load.js';
import type { Catalog } from '../../src/catalog/model.js';
import { compileRequest } from '../../src/engine/compile.js';
import { evaluateConstants } from '../../src/engine/constants.js';
import { measureStages } from '../../src/engine/measure.js';
import { parametersFor } from '../../src/engine/released.js';
import { Names } from '../../src/engine/reuse/labels.js';
import { serve, type Store } from '../../src/engine/reuse/match.js';
import { storedStages } from '../../src/engine/reuse/shelf.js';
import { decodeRows, encodeRows } from '../../src/engine/reuse/view-format.js';
import type { ReleasedRows } from '../../src/measure/model.js';
import { StatementRun } from '../../src/measure/statement-run.js';
import { DEFAULT_BUDGET } from '../../src/mechanisms/currency.js';
import { randomFor } from '../../src/mechanisms/random.js';
import { DEFAULT_SETTINGS } from '../../src/settings/definitions.js';
import type { SessionState } from '../../src/settings/model.js';
import { loadParser, parseStatements } from '../../src/sql/parse.js';
import { planView } from '../../src/views/plan.js';
import { ServicePool } from '../../src/wire/service-pool.js';
import { expectSameResult, resultOf } from '../queries/oracle.js';
import { type Stack, startStack } from '../support/stack.js';
import { EVENTS, Generator, ZONES } from './generator.js';

const PAIRS = Number(process.env.PACSQL_VIEW_PAIRS ?? 400);
const QUERIES_PER_VIEW = 25;
const settings = { ...DEFAULT_SETTINGS, pac_mi: 0, pac_clip_support: null, privacy_timing: false };
const { signal } = new AbortController();

let stack: Stack;
let catalog: Catalog;
let pool: ServicePool;
beforeAll(async () => {
  await loadParser();
  stack = await startStack(EVENTS);
  catalog = await inCatalogSnapshot(stack.direct, () => readCatalog(stack.direct));
  pool = new ServicePool(stack.serviceUrl);
});
afterAll(async () => {
  await pool.close();
  await stack.close();
});

const sessionIn = (TimeZone: string) =>
  ({
    role: stack.adminName,
    schemas: ['pg_catalog', 'public'],
    settings,
    locale: { TimeZone },
    statementTimeout: 0,
  }) as never as SessionState;

/** A view without noise. `isShown` can hide some of its groups. */
async function publish(sql: string, zone: string, isShown = (_: ReleasedRows[number]) => true): Promise<Store> {
  const session = sessionIn(zone);
  const program = planView(sql, catalog, session);
  const measurements = program.stages.map(({ measurement }) => measurement);
  const run = new StatementRun({ settings, epsilonFromDba: true, budget: DEFAULT_BUDGET, measurements });
  return pool.withSnapshot(session, signal, async (client) => {
    const execution = { client, signal, parameters: [] };
    const { rows } = await measureStages(program.stages, await evaluateConstants(program, execution), run, client);
    const shown = rows.map((all) => all.filter(isShown));
    const findings = run.findings.map((each, stage) => ({
      ...each,
      hiddenShare: 1 - shown[stage]!.length / rows[stage]!.length || 0,
    }));
    const stages = storedStages(
      program,
      await Names.for(program, await evaluateConstants(program, execution), session.locale, execution),
      findings,
    );
    const stored = JSON.parse(JSON.stringify({ stages, rows: shown.map(encodeRows) }));
    return { stages: stored.stages, ageSeconds: 0, load: async () => stored.rows.map(decodeRows) };
  });
}

/** Undefined if the view is not used. */
async function answer(text: string, zone: string, view: Store) {
  const session = sessionIn(zone);
  const select = (parseStatements(text)[0]!.node as { SelectStmt: object }).SelectStmt;
  const program = compileRequest({ select, text, parameterTypes: [], catalog, session });
  const values = await pool.withSnapshot(session, signal, async (client) => {
    const execution = { client, signal, parameters: [] };
    const constants = await evaluateConstants(program, execution);
    const names = (await Names.for(program, await evaluateConstants(program, execution), session.locale, execution))!;
    const served = await serve({ ...execution, program, constants, names, settings }, [view]);
    return (
      served &&
      parametersFor(
        program.finish.bindings,
        program.stages,
        constants,
        served.map(({ arrays }) => arrays),
      )
    );
  });
  if (!values) return undefined;
  await stack.direct.query(`SET TimeZone = '${zone}'`);
  const got = await resultOf(
    stack.direct,
    program.finish.sql,
    values.map(({ value }) => value),
  );
  return { got, plain: await resultOf(stack.direct, text) };
}

const OCTOBER_2009 = (Date.UTC(2009, 9) - Date.UTC(2000, 0)) / 86_400_000;
const MONTHLY = `SELECT date_trunc('month', day), shop, p.region, count(*), avg(amount), count(DISTINCT person)
  FROM events JOIN people p ON p.id = person GROUP BY 1, 2, 3`;

test.each([
  [true, 'SELECT sum(amount), avg(amount), count(*) FROM events'],
  [true, "SELECT region, count(*) FROM people, events WHERE people.id = person AND region <> 'south' GROUP BY 1"],
  [
    true,
    "SELECT extract(year FROM day), count(*) FROM events WHERE day >= '2020-11-01' AND day <= '2021-01-31' GROUP BY 1",
  ],
  [true, "SELECT to_char(day, 'YYYY-MM'), sum(amount) / count(*) FROM events GROUP BY 1"],
  [true, 'SELECT city, count(*) FROM events JOIN shops ON shops.id = shop GROUP BY 1'],
  [true, 'SELECT DISTINCT shop FROM (SELECT * FROM events) virtual_table'],
  [
    true,
    "SELECT date_trunc('month', day), region, count(DISTINCT person) FROM events JOIN people p ON p.id = person WHERE shop = 1 GROUP BY 1, 2",
  ],
  [false, "SELECT count(*) FROM events WHERE day >= '2020-11-02'"],
  [false, "SELECT date_trunc('week', day), count(*) FROM events GROUP BY 1"],
  [false, 'SELECT shop, count(DISTINCT person) FROM events GROUP BY 1'],
  [false, 'SELECT count(*) FROM events JOIN tags USING (shop)'],
  [false, 'SELECT count(*) FROM people'],
])('a monthly view from another time zone is used (%s) for %s', async (isUsed, sql) => {
  const outcome = await answer(sql, 'Asia/Kathmandu', await publish(MONTHLY, 'America/Havana'));
  expect(outcome !== undefined).toBe(isUsed);
  if (outcome) expectSameResult(outcome.got, outcome.plain);
});

test.each([
  [true, "SELECT to_char(day, 'Mon YYYY'), count(DISTINCT person) FROM events WHERE day >= '2020-11-01' GROUP BY 1"],
  [
    true,
    'SELECT extract(month FROM day), count(DISTINCT person) FROM events WHERE extract(year FROM day) = 2021 GROUP BY 1',
  ],
  [true, "SELECT count(DISTINCT person) FROM events WHERE day >= '2020-11-01' AND day < '2020-12-01'"],
  [true, "SELECT count(DISTINCT person) FROM events WHERE day BETWEEN '2020-11-01' AND '2020-11-30'"],
  [false, "SELECT count(DISTINCT person) FROM events WHERE day >= '2009-10-01' AND day < '2009-12-01'"],
  [false, "SELECT to_char(day, 'Mon'), count(DISTINCT person) FROM events WHERE day < '2017-11-01' GROUP BY 1"],
])('a view that hides one month is used (%s) for %s', async (isUsed, sql) => {
  const isShown = ({ key }: ReleasedRows[number]) => key[0]?.readInt32BE() !== OCTOBER_2009;
  const monthly = "SELECT date_trunc('month', day)::date, count(DISTINCT person) FROM events GROUP BY 1";
  const outcome = await answer(sql, 'UTC', await publish(monthly, 'UTC', isShown));
  expect(outcome !== undefined).toBe(isUsed);
  if (outcome) expectSameResult(outcome.got, outcome.plain);
});

test.each([
  [true, "date_trunc('hour', at)", 'America/Havana'],
  [false, "date_trunc('hour', at)", 'America/St_Johns'],
  [false, "date_trunc('hour', at)::date", 'America/St_Johns'],
])('days are made (%s) from %s in %s, unless an hour spans two', async (isUsed, key, zone) => {
  const hourly = await publish(`SELECT ${key}, count(*) FROM events GROUP BY 1`, zone);
  const outcome = await answer('SELECT at::date, count(*) FROM events GROUP BY 1', zone, hourly);
  expect(outcome !== undefined).toBe(isUsed);
  if (outcome) expectSameResult(outcome.got, outcome.plain);
});

test(
  `${PAIRS} random pairs give plain Postgres's answer whenever the view is used`,
  { timeout: PAIRS * 500 },
  async () => {
    const used = { all: 0, otherZone: 0, hiding: 0, distinct: 0, topN: 0 };
    for (let round = 0; round < PAIRS / QUERIES_PER_VIEW; round += 1) {
      const draw = new Generator(randomFor(`views ${round}`));
      const { sql: viewSql, spec } = draw.view();
      const [viewZone, hides] = [draw.pick(ZONES), round % 5 === 4];
      const view = await publish(viewSql, viewZone, () => !hides || draw.chance(0.8));
      for (let turn = 0; turn < QUERIES_PER_VIEW; turn += 1) {
        const [sql, zone] = [draw.query(spec, viewSql, hides), draw.chance(0.7) ? viewZone : draw.pick(ZONES)];
        const context = `round ${round}\n${viewZone}: ${viewSql}\n${zone}: ${sql}`;
        const outcome = await answer(sql, zone, view).catch((cause) => Promise.reject(new Error(context, { cause })));
        if (!outcome) continue;
        const { got, plain } = outcome;
        // A hidden group may be missing from the answer, but never from a figure in it.
        const keyCount = / GROUP BY ([\d,]+)$/.exec(sql)?.[1]!.split(',').length ?? 0;
        const keyOf = (row: unknown[]) => JSON.stringify(row.slice(0, keyCount));
        const shown = new Set(got.rows.map(keyOf));
        expectSameResult(
          got,
          { ...plain, rows: plain.rows.filter((row) => !hides || shown.has(keyOf(row))) },
          { context },
        );
        used.all += 1;
        used.otherZone += Number(zone !== viewZone);
        used.hiding += Number(hides);
        used.distinct += Number(sql.includes('DISTINCT'));
        used.topN += Number(sql.includes('best'));
      }
    }
    if (process.env.PACSQL_VIEW_PAIRS) console.log(used);
    expect(used.all).toBeGreaterThan(PAIRS / 8);
    expect(Math.min(...Object.values(used))).toBeGreaterThan(0);
  },
);
