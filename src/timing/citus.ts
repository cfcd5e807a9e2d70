/** Turns a plan that Citus explains into one of PostgreSQL's own kind, in which a shard stands for its whole table. */
import type { PlanNode } from './plan-node.js';
import type { Scale } from './scale.js';

interface Task {
  /** One plan, or the text of an error. */
  readonly 'Remote Plan'?: readonly (readonly { readonly Plan?: CitusNode }[])[];
}

interface CitusNode extends PlanNode {
  readonly 'Function Name'?: string;
  readonly 'Distributed Query'?: {
    /** They run first, and their rows are sent to the tasks. */
    readonly Subplans?: readonly { readonly PlannedStmt: readonly { readonly Plan: CitusNode }[] }[];
    readonly Job: { readonly 'Task Count': number; readonly Tasks?: readonly Task[] };
  };
}

/** The numbers of a query and of one of its subplans, if the node reads that subplan's rows. */
function resultRead(node: CitusNode): RegExpExecArray | null {
  return /^read_intermediate_result\('(\d+)_(\d+)'/.exec(node['Function Call'] ?? '');
}

/** A query's own number is not shown. It is above those of the queries around it, whose subplans it may read too. */
function numberOf(node: CitusNode): number {
  return Math.max(Number(resultRead(node)?.[1] ?? 0), ...(node.Plans ?? []).map(numberOf));
}

/** `lengths` are those of the parameters that are arrays. */
export function withShardPlans(plan: PlanNode, scale: Pick<Scale, 'scanned'>, lengths: readonly number[]): PlanNode {
  const longest = ` $${lengths.indexOf(Math.max(...lengths)) + 1}`;
  const subplans = new Set<string>();

  const convert = (node: CitusNode): PlanNode => {
    const { 'Distributed Query': query, ...own } = node;
    if (query) {
      const task = query.Job.Tasks?.[0]?.['Remote Plan']?.[0]?.[0]?.Plan;
      const first = (query.Subplans ?? []).flatMap(({ PlannedStmt: [statement] }, index) => {
        if (!task || !statement) return [];
        const name = `CTE ${numberOf(task)}_${index + 1}`;
        const converted = { ...convert(statement.Plan), 'Parent Relationship': 'InitPlan', 'Subplan Name': name };
        subplans.add(name);
        return converted;
      });
      return { ...own, 'Task Count': query.Job['Task Count'], Plans: [...first, ...(task ? [convert(task)] : [])] };
    }
    const result = resultRead(node)?.slice(1).join('_');
    // Rows of unknown origin are taken for another server's.
    if (result)
      return { ...own, 'Node Type': subplans.has(`CTE ${result}`) ? 'CTE Scan' : 'Custom Scan', 'CTE Name': result };
    return { ...own, ...namesOf(node), ...listOf(node), Plans: node.Plans?.map(convert) };
  };

  const namesOf = (node: CitusNode): Partial<PlanNode> => {
    const whole = (name: string | undefined): string | undefined => name?.replace(/_\d+$/, '');
    const { Schema: schema, 'Relation Name': table, 'Index Name': index } = node;
    return scale.scanned(schema, table) ? {} : { 'Relation Name': whole(table), 'Index Name': whole(index) };
  };

  // A hidden parameter shows only as a subquery's result, so a list that comes from one may be the longest.
  const listOf = (node: CitusNode): Partial<PlanNode> => {
    const call = node['Function Call'] ?? (node['Node Type'] === 'ProjectSet' ? node.Output?.join(' ') : undefined);
    return call && /InitPlan|\$\d/.test(call) ? { 'Function Call': call + longest } : {};
  };

  return convert(plan);
}
