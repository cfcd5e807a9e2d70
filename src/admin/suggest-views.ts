import type pg from 'pg';
import { inCatalogSnapshot, readCatalog } from '../catalog/load.js';
import type { Catalog } from '../catalog/model.js';
import { displayName } from '../catalog/names.js';
import { withConnection } from '../ddl/connect.js';
import { DEFAULT_BUDGET } from '../mechanisms/currency.js';
import type { Cube } from '../rewriter/cubes/model.js';
import { DEFAULT_SETTINGS } from '../settings/definitions.js';
import type { SessionState } from '../settings/model.js';
import { loadParser } from '../sql/parse.js';
import { Refusal } from '../sql/refusal.js';
import { DEFAULT_OPTIONS, rhoOf } from '../views/model.js';
import { type Item, type Need, needOf } from '../views/needs.js';
import { planView } from '../views/plan.js';
import { comment, paragraph, script } from './script.js';

interface Draft {
  readonly need: Need;
  readonly cells: Map<string, Item>;
  readonly joins: Map<string, string>;
  rho: number;
  payments: number;
}

const MOST_VIEWS = 12;
/** What a year of refreshes may cost, in default budgets. */
const YEARLY = 3;
/** A view outlasts its interval a little, so that a late refresh sends nobody to the private tables. */
const SCHEDULES = [
  { every: 'day', builds: 366, maxAge: '26 hours' },
  { every: 'week', builds: 53, maxAge: '8 days' },
  { every: 'month', builds: 13, maxAge: '35 days' },
] as const;

const PAID = `
  SELECT question, sum(rho)::float8 AS rho, count(*)::int AS payments, sum(sum(rho)) OVER ()::float8 AS whole
  FROM pacsql.query_log WHERE asker IS NOT NULL AND outcome = 'answered' AND rho > 0
  GROUP BY question ORDER BY 2 DESC LIMIT 2000`;

const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;

/** Drafts the views that would have answered what analysts have paid for more than once. It changes nothing. */
export function suggestViews(adminUrl: string): Promise<string> {
  return withConnection(adminUrl, async (client) => {
    await loadParser();
    const [{ schemas }] = (await client.query('SELECT current_schemas(true)::text[] AS schemas')).rows as [
      Pick<SessionState, 'schemas'>,
    ];
    return inCatalogSnapshot(client, async () => {
      const catalog = await readCatalog(client);
      const { drafts, whole } = await draftsFromLog(client, planner(catalog, schemas));
      return drafts.length === 0
        ? script([[comment('Analysts have paid twice for nothing that a view could answer.')]])
        : write(drafts, whole, catalog);
    });
  });
}

type Planner = (sql: string) => readonly (Cube | undefined)[];

/** The log does not keep a search path, so names are looked up in the DBA's, and then in every other schema. */
function planner(catalog: Catalog, first: readonly string[]): Planner {
  const others = [...catalog.relations.values()].flatMap(({ schema, exposure }) =>
    exposure.kind.startsWith('private') ? [schema] : [],
  );
  const schemas = [...new Set([...first, 'public', ...others])];
  const session = { role: 'pacsql_admin', schemas, settings: DEFAULT_SETTINGS };
  return (sql) => {
    try {
      return planView(sql, catalog, session).cubes.stages;
    } catch (error) {
      if (error instanceof Refusal) return [];
      throw error;
    }
  };
}

async function draftsFromLog(client: pg.ClientBase, plan: Planner): Promise<{ drafts: Draft[]; whole: number }> {
  const { rows } = await client.query<{ question: string; rho: number; payments: number; whole: number }>(PAID);
  const drafts = new Map<string, Draft>();
  for (const { question, rho, payments } of rows) {
    const cubes = plan(question);
    for (const need of cubes.flatMap((cube) => (cube && needOf(cube)) ?? [])) {
      const inner = [...need.joins.values()].filter((join) => join.startsWith('JOIN'));
      const name = JSON.stringify([need.table, inner.sort(), need.where, need.keys.map(({ sql }) => sql).sort()]);
      const draft = drafts.get(name) ?? { need, cells: new Map(), joins: new Map(), rho: 0, payments: 0 };
      drafts.set(name, draft);
      for (const cell of need.cells) draft.cells.set(cell.sql, cell);
      for (const [table, join] of need.joins) draft.joins.set(table, join);
      draft.rho += rho / cubes.length;
      draft.payments += payments;
    }
  }
  const usable = [...drafts.values()].filter((draft) => draft.payments > 1 && plan(queryOf(draft).sql).length > 0);
  return { drafts: usable.sort((a, b) => b.rho - a.rho).slice(0, MOST_VIEWS), whole: rows[0]?.whole ?? 0 };
}

/** Gives the name if it is free, or else the name with a number, and notes that it is taken. */
function unique(wanted: string, taken: Set<string>): string {
  const stem =
    wanted
      .replace(/[^a-z0-9]+/gi, '_')
      .replace(/^_|_$/g, '')
      .toLowerCase()
      .slice(0, 56) || 'x';
  let name = stem;
  for (let copy = 2; taken.has(name); copy += 1) name = `${stem}_${copy}`;
  taken.add(name);
  return displayName(name);
}

function queryOf({ need: { table, where, keys }, cells, joins }: Draft): { sql: string; period?: string } {
  const taken = new Set<string>();
  const items = [...keys, ...(cells.size > 0 ? cells.values() : [{ sql: 'count(*)', name: 'count' }])];
  const names = items.map(({ name }) => unique(name, taken));
  const lines = [
    `SELECT ${items.map(({ sql }, index) => `${sql} AS ${names[index]}`).join(',\n    ')}`,
    `FROM ${table}`,
    ...joins.values(),
    where.length > 0 && `WHERE ${where.join(' AND ')}`,
    keys.length > 0 && `GROUP BY ${keys.map((_, index) => index + 1).join(', ')}`,
  ];
  return { sql: lines.filter(Boolean).join('\n  '), period: names[keys.findIndex(({ isPeriod }) => isPeriod)] };
}

function write(drafts: readonly Draft[], whole: number, catalog: Catalog): string {
  const yearly = (builds: number, epsilon: number): number =>
    (drafts.length * builds * rhoOf({ ...DEFAULT_OPTIONS, epsilon })) / DEFAULT_BUDGET.rho;
  let { epsilon } = DEFAULT_OPTIONS;
  const { every, builds, maxAge } = SCHEDULES.find((each) => yearly(each.builds, epsilon) <= YEARLY) ?? SCHEDULES[2];
  while (yearly(builds, epsilon) > YEARLY) epsilon = Number((epsilon - 0.05).toFixed(2));

  const taken = new Set(catalog.relationsByName.keys());
  const views = drafts.map((draft) => {
    const { table, keys } = draft.need;
    const name = unique(
      `${table.replace(/.*\./, '')} ${keys.length > 0 ? 'by' : 'totals'} ${keys.map((key) => key.name).join(' ')}`,
      taken,
    );
    return { name, draft, ...queryOf(draft) };
  });
  const covered = drafts.reduce((sum, { rho }) => sum + rho, 0) / whole;
  return script([
    [
      paragraph(
        `These views would have answered up to ${percent(covered)} of what analysts have spent. Review them, and run ` +
          `them through the proxy, in the analysts' time zone. Refreshed each ${every}, they cost ` +
          `${yearly(builds, epsilon).toFixed(1)} default budgets a year. APPEND BY is right only where a period's rows ` +
          'stop changing once it is over.',
      ),
    ],
    ...views.map(({ name, draft, sql, period }) => [
      comment(`Paid for ${draft.payments} times, with ${percent(draft.rho / whole)} of the spending.`),
      `CREATE PRIVATE MATERIALIZED VIEW ${name}${period ? ` APPEND BY ${period}` : ''} ` +
        `WITH (epsilon = ${epsilon}, max_age = '${maxAge}') AS\n  ${sql};`,
    ]),
    [comment(`Run each ${every}:`), ...views.map(({ name }) => comment(`REFRESH PRIVATE MATERIALIZED VIEW ${name};`))],
  ]);
}
