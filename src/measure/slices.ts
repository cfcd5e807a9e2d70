/**
 * Postgres seldom runs the per-unit GROUP BY in parallel, as its workers would each build nearly the whole hash table.
 * A UNION ALL of slices of the units divides it instead, at the price of one scan for each slice.
 */
import { LRUCache } from 'lru-cache';
import { allRows, type SqlRunner, type Statement } from '../sql/values.js';

interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Parallel Aware': boolean;
  readonly 'Total Cost': number;
  readonly Plans?: readonly PlanNode[];
}

interface Explained {
  readonly Plan: PlanNode;
  /** Those that are not at their default. */
  readonly Settings?: { readonly max_parallel_workers_per_gather?: string };
}

/** Under this planner cost, starting workers takes about as long as they save. */
const WORTH_SLICING = 5000;
const DEFAULT_WORKERS = 2;
const MOST_SLICES = 8;

/** Plans with these already use other cores or other servers. */
const SPREAD_NODES = new Set(['Gather', 'Gather Merge', 'Foreign Scan', 'Custom Scan']);

const choices = new LRUCache<string, number>({
  maxSize: 2 ** 22,
  sizeCalculation: (_, sql) => sql.length,
  ttl: 60_000,
});

async function explain(runner: SqlRunner, { sql, parameters }: Statement): Promise<Explained> {
  const [[json] = []] = await allRows(runner, { sql: `EXPLAIN (FORMAT JSON, SETTINGS) ${sql}`, parameters });
  return (JSON.parse(String(json)) as [Explained])[0];
}

function nodesOf(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(nodesOf)];
}

async function askPlanner(runner: SqlRunner, whole: Statement, sliced: (slices: number) => Statement): Promise<number> {
  const { Plan, Settings } = await explain(runner, whole);
  const workers = Number(Settings?.max_parallel_workers_per_gather ?? DEFAULT_WORKERS);
  const slices = Math.min(MOST_SLICES, 2 ** Math.floor(Math.log2(workers)));
  const spread = nodesOf(Plan).some((node) => SPREAD_NODES.has(node['Node Type']));
  if (slices < 2 || spread || Plan['Total Cost'] < WORTH_SLICING) return 1;
  const sideBySide = (node: PlanNode): boolean =>
    node['Node Type'] === 'Append' && node['Parallel Aware'] && node.Plans?.length === slices;
  return nodesOf((await explain(runner, sliced(slices))).Plan).some(sideBySide) ? slices : 1;
}

/** The statement in as many slices as the planner would run side by side. The rows add up to the same either way. */
export async function bestSliced(runner: SqlRunner, sliced: (slices: number) => Statement): Promise<Statement> {
  const whole = sliced(1);
  const slices = choices.get(whole.sql) ?? (await askPlanner(runner, whole, sliced));
  if (!choices.has(whole.sql)) choices.set(whole.sql, slices);
  return slices === 1 ? whole : sliced(slices);
}
