/**
 * Released rows have no statistics, and match a public table far more often than the planner guesses. Once it expects
 * one row from a join, it scans the next table in a loop, and does so again for each row that really comes.
 */
import { quoteLiteral } from '../sql/quote.js';
import { allRows, type SqlRunner, type Statement } from '../sql/values.js';
import { inputsOf, type PlanNode, testsEquality } from '../timing/plan-node.js';

type Costed = PlanNode & { readonly 'Total Cost': number };

/** In the planner's units, where reading a table of 5,000 narrow rows costs about this. */
const DEAR = 100;
/** Without loops, tables that an index served are read whole. That may cost this many times as much. */
const MOST_EXTRA_READING = 10;
/** A loop that cannot be avoided is given a huge cost, which would have the statement compiled. */
const WITHOUT_LOOPS = { enable_nestloop: 'off', jit: 'off' };

const nodesIn = (node: PlanNode): Costed[] => [node as Costed, ...(node.Plans ?? []).flatMap(nodesIn)];

async function planOf({ sql, parameters }: Statement, client: SqlRunner): Promise<PlanNode> {
  const [[json] = []] = await allRows(client, { sql: `EXPLAIN (FORMAT JSON) ${sql}`, parameters });
  return (JSON.parse(String(json)) as [{ Plan: PlanNode }])[0].Plan;
}

/** What it costs to read each of the tables once. */
const readingOf = (plan: PlanNode): number =>
  nodesIn(plan).reduce((cost, node) => cost + (node['Relation Name'] ? node['Total Cost'] : 0), 0);

/** A loop over a large input, where a hash would do. */
function isRescan(node: PlanNode): boolean {
  return node['Node Type'] === 'Nested Loop' && testsEquality(node) && readingOf(inputsOf(node)[1]!) >= DEAR;
}

const setting = (values: Readonly<Record<string, string>>): string =>
  Object.entries(values)
    .map(([name, value]) => `pg_catalog.set_config('${name}', ${quoteLiteral(value)}, true)`)
    .join(', ');

/**
 * The same statement, to be run next. If it would rescan a table, loops are turned off while it is planned, and it
 * turns them on again as it starts. It reads nothing private, so neither does its plan.
 */
export async function withoutRescans(statement: Statement, client: SqlRunner): Promise<Statement> {
  const usual = await planOf(statement, client);
  if (!nodesIn(usual).some(isRescan)) return statement;
  const select = async (list: string): Promise<string[]> =>
    (await allRows(client, { sql: `SELECT ${list}`, parameters: [] })).flat().map(String);
  const names = Object.keys(WITHOUT_LOOPS);
  const own = await select(
    [...names.map((name) => `pg_catalog.current_setting('${name}')`), setting(WITHOUT_LOOPS)].join(),
  );
  const restoring = setting(Object.fromEntries(names.map((name, index) => [name, own[index]!])));
  if (readingOf(await planOf(statement, client)) <= MOST_EXTRA_READING * readingOf(usual)) {
    return {
      ...statement,
      sql: `SELECT * FROM (${statement.sql}) finished WHERE (SELECT ROW(${restoring}) IS NOT NULL)`,
    };
  }
  await select(restoring);
  return statement;
}
