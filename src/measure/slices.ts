/**
 * If Postgres runs the per-unit GROUP BY in parallel at all, its workers each build nearly the whole hash table.
 * A UNION ALL of slices of the units divides it instead, at the price of one scan for each slice.
 */
import { LRUCache } from 'lru-cache';
import { allRows, type Row, type Statement } from '../sql/values.js';
import type { Prober } from './prober.js';

interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Parallel Aware': boolean;
  readonly 'Total Cost': number;
  readonly 'Plan Rows': number;
  readonly 'Relation Name'?: string;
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

/** A hash table with more entries than this outgrows the processor's cache, which the planner does not allow for. */
const MANY_GROUPS = 100_000;

interface Slicing {
  readonly slices: number;
  /** The planner must be kept from sharing each scan among its workers. */
  readonly isForced: boolean;
}

const UNSLICED: Slicing = { slices: 1, isForced: false };

const choices = new LRUCache<string, Slicing>({
  maxSize: 2 ** 22,
  sizeCalculation: (_, sql) => sql.length,
  ttl: 60_000,
});

async function explain({ runner }: Prober, { sql, parameters }: Statement): Promise<Explained> {
  const [[json] = []] = await allRows(runner, { sql: `EXPLAIN (FORMAT JSON, SETTINGS) ${sql}`, parameters });
  return (JSON.parse(String(json)) as [Explained])[0];
}

function nodesOf(node: PlanNode): PlanNode[] {
  return [node, ...(node.Plans ?? []).flatMap(nodesOf)];
}

async function planning<T>({ publicRunner }: Prober, { isForced }: Slicing, work: () => Promise<T>): Promise<T> {
  if (!isForced) return work();
  const set = (value: string): Promise<unknown> =>
    allRows(publicRunner, { sql: `SELECT set_config('min_parallel_table_scan_size', ${value}, true)`, parameters: [] });
  await set(`'5TB'`);
  const result = await work();
  await set('NULL');
  return result;
}

async function askPlanner(prober: Prober, whole: Statement, sliced: (slices: number) => Statement): Promise<Slicing> {
  const { Plan, Settings } = await explain(prober, whole);
  const workers = Number(Settings?.max_parallel_workers_per_gather ?? DEFAULT_WORKERS);
  const slices = Math.min(MOST_SLICES, 2 ** Math.floor(Math.log2(workers)));
  const nodes = nodesOf(Plan);
  const ofType = (type: RegExp): PlanNode[] => nodes.filter((node) => type.test(node['Node Type']));
  if (slices < 2 || Plan['Total Cost'] < WORTH_SLICING || ofType(/^(Foreign|Custom) Scan$/).length > 0) return UNSLICED;

  const isParallel = ofType(/^Gather/).length > 0;
  // Each slice would repeat a join whole.
  const isOneScan = nodes.filter((node) => node['Relation Name']).length === 1;
  const isLarge = ofType(/^(Aggregate|Group)$/).some((node) => node['Plan Rows'] >= MANY_GROUPS);
  const slicing = { slices, isForced: isOneScan && isLarge };
  if (isParallel && !slicing.isForced) return UNSLICED;
  const sideBySide = (node: PlanNode): boolean =>
    node['Node Type'] === 'Append' && node['Parallel Aware'] && node.Plans?.length === slices;
  const tried = await planning(prober, slicing, () => explain(prober, sliced(slices)));
  return nodesOf(tried.Plan).some(sideBySide) ? slicing : UNSLICED;
}

/** Runs the statement in as many slices as the planner would run side by side. The rows add up to the same either way. */
export async function streamSliced(
  prober: Prober,
  sliced: (slices: number) => Statement,
  onRow: (row: Row) => void,
): Promise<void> {
  const whole = sliced(1);
  const slicing = choices.get(whole.sql) ?? (await askPlanner(prober, whole, sliced));
  if (!choices.has(whole.sql)) choices.set(whole.sql, slicing);
  await planning(prober, slicing, () =>
    prober.runner.stream(slicing.slices === 1 ? whole : sliced(slicing.slices), onRow),
  );
}
