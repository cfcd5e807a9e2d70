/** Has PostgreSQL plan a statement without seeing its parameters, and takes the plan whose work has the lower bound. */
import { normal, type RandomSource, uniform } from '../mechanisms/random.js';
import { allRows, type Parameter, type Row, type Statement } from '../sql/values.js';
import type { Snapshot } from '../wire/service-pool.js';
import { type Bound, boundOf } from './bound.js';
import { withShardPlans } from './citus.js';
import type { PlanNode } from './plan-node.js';
import { checkForShards, valuesOf } from './read-back.js';
import type { HashMemory } from './reserves.js';
import type { Scale } from './scale.js';
import type { ExpressionCost } from './walker.js';

const HASH_MEM_MULTIPLIER = 2;

const PINNED = {
  plan_cache_mode: 'force_generic_plan',
  // It stops when either side ends, and its cost is worked out from an index's live extremes.
  enable_mergejoin: 'off',
  enable_hashjoin: 'on',
  enable_material: 'on',
  hash_mem_multiplier: HASH_MEM_MULTIPLIER,
};

const COSTS = ['seq_page_cost', 'random_page_cost', 'cpu_tuple_cost', 'cpu_index_tuple_cost', 'cpu_operator_cost'];
const COST_LOG_SPREAD = 0.05;
const LEAST_SHARE_OF_MEMORY = 0.75;
/** A join keeps some of its memory for common values, and rounds its sizes up. */
const SHARE_FOR_ROWS = 0.8;

/**
 * A plan still follows the tables' statistics, and a hash table spills at some size. A query could be tuned until one
 * unit decides either, so the costs and the memory are different for every statement.
 */
export function pinPlanner(snapshot: Snapshot, random: RandomSource): HashMemory {
  const memory = LEAST_SHARE_OF_MEMORY + (1 - LEAST_SHARE_OF_MEMORY) * uniform(random);
  const values = [
    ...Object.entries(PINNED).map(([name, value]) => [name, `'${value}'`]),
    ...COSTS.map((name) => [
      name,
      `current_setting('${name}')::float8 * ${Math.exp(COST_LOG_SPREAD * normal(random))}`,
    ]),
    ['work_mem', `ceil(pg_size_bytes(current_setting('work_mem')) / 1024 * ${memory})`],
  ];
  snapshot.send(`SELECT ${values.map(([name, value]) => `set_config('${name}', (${value})::text, true)`).join(', ')}`);
  const most = HASH_MEM_MULTIPLIER * snapshot.workMemMb * 2 ** 20;
  return { most, fits: SHARE_FOR_ROWS * memory * most };
}

const PARTITIONWISE = ['enable_partitionwise_join', 'enable_partitionwise_aggregate'];

/**
 * A join of one partition could be skipped. But shards on other servers must do their own joining and grouping, which
 * the planner decides by comparing their costs with its own.
 */
export function pinPartitions(snapshot: Snapshot, { hasForeignTables }: Scale): void {
  const [names, value] = hasForeignTables ? [[...PARTITIONWISE, ...COSTS], 'DEFAULT'] : [PARTITIONWISE, 'off'];
  snapshot.send(names.map((name) => `SET LOCAL ${name} = ${value}`).join(';'));
}

export interface Pass {
  readonly bound: Bound;
  /** Runs the very plan that was bounded. */
  readonly run: (onRow: (row: Row) => void) => Promise<void>;
}

const ALL_MEANS = {
  enable_nestloop: true,
  enable_seqscan: true,
  enable_indexscan: true,
  enable_indexonlyscan: true,
  enable_sort: true,
  enable_incremental_sort: true,
  max_parallel_workers_per_gather: true,
};

/** What the planner may use, by the setting that takes it away. */
type Means = Readonly<typeof ALL_MEANS>;

/** Indexes then serve only bitmap scans, which mark nothing. */
const NO_INDEX_SCANS = { enable_indexscan: false, enable_indexonlyscan: false };
const NO_SORTS = { enable_sort: false, enable_incremental_sort: false };

function meansSwitch(snapshot: Snapshot): (means: Means) => void {
  let inForce = ALL_MEANS;
  return (means) => {
    for (const name of Object.keys(means) as (keyof Means)[]) {
      if (means[name] !== inForce[name]) snapshot.send(`SET LOCAL ${name} = ${means[name] ? 'DEFAULT' : 0}`);
    }
    inForce = means;
  };
}

interface Attempt extends Pass {
  readonly means: Means;
}

/** Leaves the chosen plan's means in force until it has run, for rehearsals and in case PostgreSQL plans it again. */
export async function planPass(
  snapshot: Snapshot,
  statement: Statement,
  scale: Scale,
  cost: ExpressionCost,
  memory: HashMemory,
): Promise<Pass> {
  if (scale.hasForeignTables) await checkForShards(snapshot, statement.parameters);
  const lengths = statement.parameters.map(lengthOf);
  const values = await valuesOf(snapshot, statement, scale);
  const allow = meansSwitch(snapshot);
  const attempt = async (name: string, means: Means): Promise<Attempt> => {
    allow(means);
    snapshot.prepare(name, statement);
    const sql = `EXPLAIN (VERBOSE, FORMAT JSON) EXECUTE ${name}${values}`;
    const [[json] = []] = await allRows(snapshot, { sql, parameters: [] });
    const [{ Plan }] = JSON.parse(String(json)) as [{ Plan: PlanNode }];
    const plan = snapshot.hasCitus ? withShardPlans(Plan, scale, lengths) : Plan;
    return {
      means,
      bound: boundOf({ plan, loopsAreForced: !means.enable_nestloop, lengths, memory }, scale, cost),
      run: (onRow) => snapshot.stream(statement, onRow, name),
    };
  };
  /** Takes away whatever means a plan must not use, until it uses none. */
  const cleanest = async (name: string, means: Means): Promise<Attempt> => {
    const plan = await attempt(name, means);
    const { marksPublicIndex, sortsAsArranged, skippable } = plan.bound;
    if (marksPublicIndex && means.enable_indexscan)
      return cleanest(`${name}_unmarked`, { ...means, ...NO_INDEX_SCANS });
    if (!sortsAsArranged || !means.enable_sort) return plan;
    const hashed = await cleanest(`${name}_unsorted`, { ...means, ...NO_SORTS });
    return hashed.bound.skippable < skippable && !hashed.bound.marksPublicIndex ? hashed : plan;
  };
  const leastBounded = async (means: Means): Promise<Attempt> => {
    const free = await cleanest('pacsql_free', means);
    if (!free.bound.rescans && !free.bound.outgrowsFanOut) return free;
    const hashed = await cleanest('pacsql_hashed', { ...means, enable_nestloop: false });
    const isLess =
      hashed.bound.whole <= free.bound.whole || (free.bound.outgrowsFanOut && !hashed.bound.outgrowsFanOut);
    const better = isLess && !hashed.bound.marksPublicIndex ? hashed : free;
    if (!better.bound.rescans) return better;
    // The planner scans a small table for each row though it has an index, and its padded size makes that look dear.
    const indexed = await cleanest('pacsql_indexed', { ...means, enable_seqscan: false });
    return indexed.bound.whole < better.bound.whole / 2 && !indexed.bound.marksPublicIndex ? indexed : better;
  };
  const parallel = await leastBounded(ALL_MEANS);
  const { means, bound, run } = parallel.bound.forksLazily
    ? await leastBounded({ ...ALL_MEANS, max_parallel_workers_per_gather: false })
    : parallel;
  allow(means);
  return {
    bound,
    async run(onRow) {
      await run(onRow);
      allow(ALL_MEANS);
    },
  };
}

const EXPLAIN = /^EXPLAIN \([^)]*\) /;

export const isExplain = ({ sql }: Statement): boolean => EXPLAIN.test(sql);

/** A plain EXPLAIN would show the planner the parameters, whatever `plan_cache_mode` says. */
export async function explainBlindly(
  snapshot: Snapshot,
  { sql, parameters }: Statement,
  scale: Scale,
  onRow: (row: Row) => void,
): Promise<void> {
  const [command = ''] = EXPLAIN.exec(sql) ?? [];
  const statement = { sql: sql.slice(command.length), parameters };
  const values = await valuesOf(snapshot, statement, scale);
  snapshot.prepare('pacsql_explained', statement);
  return snapshot.stream({ sql: `${command}EXECUTE pacsql_explained${values}`, parameters: [] }, onRow);
}

const ARRAY_HEADER_BYTES = 12;
const MOST_DIMENSIONS = 6;

/** The items of an array in binary format. For another value it is some number no greater than its size. */
function lengthOf({ format, value }: Parameter): number {
  if (format !== 'binary' || !value || value.length < ARRAY_HEADER_BYTES) return 0;
  const dimensions = value.readUInt32BE();
  if (dimensions > MOST_DIMENSIONS || value.length < ARRAY_HEADER_BYTES + 8 * dimensions) return 0;
  const sides = Array.from({ length: dimensions }, (_, index) => value.readUInt32BE(ARRAY_HEADER_BYTES + 8 * index));
  return Math.min(
    value.length,
    Math.max(
      1,
      sides.reduce((items, side) => items * side, 1),
    ),
  );
}
