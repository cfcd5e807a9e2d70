/** Goes through a plan as the executor would, and notes how many rows each step could meet. */
import { sumOf } from '../mechanisms/sums.js';
import type { RowCost } from '../rewriter/work/walk.js';
import { Lookups } from './lookups.js';
import { isTestedLater } from './matches.js';
import {
  computesKeys,
  copiesOf,
  ctesOf,
  descentsOf,
  findsOneRow,
  hasManyKeys,
  inputsOf,
  isAppend,
  isArgument,
  isInHashKey,
  keepsLeft,
  type PlanNode,
  rowsProbed,
  runsForEachRow,
  subqueriesOf,
  testsEquality,
  withInputs,
} from './plan-node.js';
import {
  ORDINARY_ROW_BYTES,
  PER_BYTE_READ,
  PER_PROBE,
  PER_ROW,
  PER_ROW_PASSED,
  PER_ROW_READ,
  PER_ROW_SHARED,
  PER_TASK,
} from './rates.js';
import { type HashMemory, Reserves } from './reserves.js';
import { least, NONE, ONE, plus, type Rows, times } from './rows.js';
import type { Scale } from './scale.js';
import { isArranged } from './sorts.js';
import { Sources } from './sources.js';
import { hasNullKeysInReach, isSteerable, isTied } from './ties.js';
import { Uniqueness } from './uniqueness.js';
import { type Context, Workload } from './workload.js';

export interface Planned {
  readonly plan: PlanNode;
  /** The planner was told to avoid loops. */
  readonly loopsAreForced: boolean;
  /** Of each parameter that is an array; 0 for the others. */
  readonly lengths: readonly number[];
  readonly memory: HashMemory;
}

export type ExpressionCost = Pick<RowCost, 'perRow' | 'perPair' | 'perDescent' | 'keptBytes'>;

/** The rows of one run of a node. */
interface Step {
  readonly visited: Rows;
  readonly yielded?: Rows;
  /** The pairs of one hash that all runs of a join compare. */
  readonly compared?: Rows;
}

/** One input of a hash join. */
interface Side {
  readonly node: PlanNode;
  readonly rows: Rows;
  readonly context: Context;
}

interface Cte {
  readonly plan: PlanNode;
  rows?: Rows;
}

export const AT_THE_TOP: Context = { runs: ONE, optional: false, skippable: false };
/** Nodes that keep their rows, so that going through them again reads no table. */
const STORES = /^(Materialize|Function Scan|Values Scan|CTE Scan)$/;

export class Walker {
  readonly work: Workload;
  rescans = false;
  isRemote = false;
  forksLazily = false;
  sortsAsArranged = false;
  /** This plan can pair a private row with so many times the public rows that were counted for it. */
  uncounted = 1;
  /** By the name that EXPLAIN gives them. Each is walked where it is first read, as it is run. */
  private readonly ctes = new Map<string, Cte>();
  /** The microseconds of one run of each correlated subquery. */
  private readonly perRun = new Map<PlanNode, number>();
  private readonly reserves: Reserves;

  constructor(
    private readonly planned: Planned,
    private readonly scale: Scale,
    private readonly cost: ExpressionCost,
    /** A unit that is looked up may own its whole table. */
    private readonly isSkewed: boolean,
    private readonly uniqueness = new Uniqueness(scale),
    private readonly sources = new Sources(scale, planned.lengths),
    private readonly lookups = new Lookups(planned.plan, sources),
  ) {
    this.work = new Workload(scale, sources);
    this.reserves = new Reserves(scale, sources, uniqueness, (scan) => this.cteOf(scan)?.plan, planned.memory);
  }

  /** Notes the work of a node and of all below it, and gives the rows of one run. */
  rows(node: PlanNode, given: Context, parts: readonly PlanNode[] = [node], isSwept = false): Rows {
    const context = given.skippable && given.runs.unit === 0 ? { ...given, isSwitched: true } : given;
    for (const plan of ctesOf(node)) this.ctes.set(plan['Subplan Name'] as string, { plan });
    this.isRemote ||= parts.some((part) => /^(Custom|Foreign) Scan$/.test(part['Node Type']));
    this.forksLazily ||= node['Node Type'].startsWith('Gather') && (context.skippable || context.runs.unit > 0);
    const isScan = node['Relation Name'] !== undefined;
    const {
      visited,
      yielded = visited,
      compared = NONE,
    }: Step = isScan ? { visited: this.scan(parts, context, isSwept) } : this.own(node, context);
    const seen = this.work.inAll(visited, context.runs);
    this.work.note(seen, PER_ROW[node['Node Type']] ?? (isScan ? PER_ROW_READ : PER_ROW_PASSED), context, true);
    if (
      visited.unit > 0 &&
      context.runs.unit === 0 &&
      isArranged(node, this.sources, (scan) => this.cteOf(scan)?.plan)
    ) {
      this.sortsAsArranged = true;
      this.work.note({ all: seen.all, unit: 0 }, PER_ROW.Sort!, { ...context, skippable: true }, true);
    }
    if (node['Node Type'] === 'WindowAgg') {
      // A partition is one unit's rows, or any number of public ones.
      const pairs = times(visited, visited.unit || visited.all);
      this.work.note(this.work.inAll(pairs, context.runs), this.cost.perPair, context, false);
    }
    const [input] = inputsOf(node);
    if (input && /^(Hashed|Mixed)$/.test(node.Strategy ?? '')) {
      this.work.build(visited, input, context);
      this.work.reserve(this.reserves.forGroups(node, visited.all), context);
    }
    // What a subquery stores is filled only as far as some row asks for it.
    const asked = { ...context, optional: true, skippable: context.skippable || seen.unit > 0 };
    // The lookups of a bitmap scan are nodes below it.
    for (const part of isScan ? parts.flatMap(withInputs) : parts) {
      for (const subquery of subqueriesOf(part)) {
        if (runsForEachRow(subquery, part))
          this.correlated(subquery, asked, isArgument(subquery, part) ? context.runs : seen);
        else this.lazy(subquery, visited, context, copiesOf(subquery, parts));
      }
    }
    // A key's subquery runs again at each comparison. EXPLAIN may show it under the join's Hash node.
    for (const [subquery, perRun] of compared.all > 0 ? this.perRun : []) {
      if (isInHashKey(subquery, node)) this.work.note(compared, perRun, { ...context, skippable: false }, false);
    }
    return yielded;
  }

  private own(node: PlanNode, context: Context): Step {
    const { joined, hasArms } = this.scale;
    const type = node['Node Type'];
    const [first, second] = inputsOf(node);
    if (node['Join Type'] && first && second) return this.join(node, first, second, context);
    if (type === 'Values Scan' || type === 'Function Scan')
      return { visited: { all: this.sources.listLength(node), unit: 0 } };
    const cte = this.cteOf(node);
    if (cte) {
      const { all, unit } = (cte.rows ??= this.rows(cte.plan, { ...context, runs: ONE }));
      // On one server, the only rows that are kept so are those of the result.
      return { visited: { all, unit: this.isRemote ? unit : Math.min(unit, this.scale.mostSent) } };
    }
    // Any other leaf is a plan that another server runs, whose shape is not to be seen.
    if (!first) return { visited: /^(Result|Append|Merge Append)$/.test(type) ? ONE : joined };

    const inputs = this.sources.wholeInputs(node);
    const tasks = node['Task Count'] ?? 0;
    if (tasks > 0)
      this.work.note(
        { all: tasks, unit: 0 },
        PER_TASK + this.sources.publicRowsIn(node) * PER_ROW_SHARED,
        AT_THE_TOP,
        false,
      );
    // A broad answer does not show that every shard had rows.
    const optional = context.optional || (hasArms && inputs.length > 1) || tasks > 1;
    // Only an Append is sure to read every input. A set operation may give up when one is empty, or ends.
    const mayGiveUp = inputs.length > 1 && !isAppend(node) && (context.optional || node.Strategy !== 'Hashed');
    const inside = {
      ...context,
      optional,
      skippable: context.skippable || (mayGiveUp && this.sources.mayReadPrivateRows(node)),
    };
    const input = inputs.reduce((sum, parts) => plus(sum, this.rows(parts[0], inside, parts)), NONE);
    // Without a set operation, several inputs of private rows are slices of the units.
    if (!hasArms && inputs.length > 1 && this.sources.readsPrivateRows(node))
      return { visited: this.work.capped(input) };
    if (type === 'ProjectSet') {
      const rows = times(input, this.sources.listLength(node));
      return { visited: this.sources.givenLength(node) > 0 ? rows : this.work.capped(rows) };
    }
    return { visited: input, yielded: type === 'Aggregate' && node.Strategy === 'Plain' ? least(input, 1) : input };
  }

  private cteOf(node: PlanNode): Cte | undefined {
    return this.ctes.get(`CTE ${node['CTE Name']}`);
  }

  private scan(parts: readonly PlanNode[], context: Context, isSwept: boolean): Rows {
    const found = parts.map((part) => {
      const scanned = this.sources.scanned(part);
      return {
        rows: scanned?.rows ?? this.scale.joined,
        bytes: scanned?.heapBytes ?? 0,
        probed: scanned && rowsProbed(part, scanned),
      };
    });
    const descents = sumOf(parts.flatMap(withInputs), (part) => descentsOf(part, this.planned.lengths));
    this.work.note(context.runs, PER_PROBE * descents, context, false);
    const [{ rows, bytes, probed } = { rows: NONE, bytes: 0, probed: 0 }] = found;
    // Every value that public rows look for may have the letters of one unit's key, and yet not equal it.
    if (rows.unit > 0 && context.runs.unit === 0 && parts.flatMap(withInputs).some((part) => part['Index Cond']))
      this.work.note(
        { all: context.runs.all, unit: context.runs.all },
        this.cost.perDescent * descents,
        context,
        false,
      );
    if (!isSwept && probed !== undefined && found.every((part) => part.probed === probed)) {
      const skewed = this.isSkewed && probed > 1 ? rows.all / Math.max(1, context.runs.all) : 0;
      // Each row that is found belongs to a pair that the joins yield.
      const { joined } = this.scale;
      const perRun = (part: keyof Rows): number => Math.max(1, Math.max(joined[part], rows[part]) / context.runs[part]);
      const most = Math.min(probed, perRun(this.isSkewed ? 'all' : 'unit'));
      return { all: Math.max(most, skewed), unit: Math.min(probed, rows.unit) };
    }
    this.rescans ||= context.runs.all > 1;
    this.work.note(context.runs, Math.max(0, PER_BYTE_READ * bytes - PER_ROW_READ * rows.all), context, false);
    return rows;
  }

  private join(node: PlanNode, left: PlanNode, right: PlanNode, context: Context): Step {
    const { joined, fanOut } = this.scale;
    const [method, type = ''] = [node['Node Type'], node['Join Type']];
    const isLoop = method === 'Nested Loop';
    // A hash join gives up when one side is empty, and a merge join when one side ends.
    const side = (other: PlanNode, optional: boolean): Context => {
      const mayBeEmpty = context.optional && !isLoop && this.sources.mayReadPrivateRows(other);
      const skippable = context.skippable || method === 'Merge Join' || mayBeEmpty;
      return { ...context, skippable, optional: context.optional || optional };
    };

    const outer = this.rows(left, side(right, /^(Right|Right Anti|Full)$/.test(type)));
    const beside = side(left, /^(Left|Anti|Full)$/.test(type));
    if (isLoop && outer.unit === 0 && this.uniqueness.keepsRight(node)) {
      this.work.note(this.work.inAll(outer, context.runs), PER_PROBE, context, false);
      const swept = this.rows(right, beside, [right], true);
      return { visited: swept, yielded: swept };
    }
    // A loop that could not be avoided, and tests no equality, meets only pairs that count in the fan-out.
    const isPublic = !this.sources.mayReadPrivateRows(node) && outer.unit === 0;
    const isFannedOut = this.planned.loopsAreForced && !testsEquality(node) && !isPublic;
    const isCapped = isFannedOut && outer.unit === 0 && this.sources.readsPrivateRows(right);
    const passes = this.work.inAll(isCapped ? least(outer, fanOut) : outer, context.runs);
    // A loop starts its inner side only if the outer has a row, and may leave it at the first match.
    const mayNotStart = context.optional && this.sources.mayReadPrivateRows(left);
    const mayStop = keepsLeft(node) && this.sources.mayReadPrivateRows(node);
    const looped = { ...beside, skippable: beside.skippable || mayNotStart || mayStop };
    const inner = isLoop ? this.rescanned(right, looped, passes, isFannedOut) : this.rows(right, beside);

    const meetsMany = (side: PlanNode): boolean =>
      !(side === left ? this.uniqueness.keepsRight(node) : findsOneRow(node)) &&
      isTestedLater(side, node, this.planned.plan);
    if (outer.unit === 0 && inner.unit > 0 && meetsMany(left)) this.uncounted *= Math.max(1, outer.all);
    if (inner.unit === 0 && outer.unit > 0 && meetsMany(right)) this.uncounted *= Math.max(1, inner.all);
    if (right['Node Type'] === 'Memoize') this.work.reserve(this.reserves.forGroups(left, outer.all), context);
    const compared =
      method === 'Hash Join'
        ? this.hashed(
            node,
            { node: left, rows: outer, context: side(right, false) },
            { node: right, rows: inner, context: side(left, false) },
            context,
          )
        : NONE;

    const isPrivate = outer.unit > 0 && inner.unit > 0;
    const crossesUnits = isPrivate && !isLoop && this.scale.mayCrossUnits && !isTied(node, this.sources);
    if (crossesUnits) this.uncounted *= Math.max(outer.all, inner.all);
    const own = isPrivate ? outer.unit * inner.unit : (outer.unit + inner.unit) * fanOut;
    const unit = crossesUnits ? outer.unit * inner.all + inner.unit * outer.all : own;
    // The fan-out says only how many public rows meet a private one, not how many meet each other first.
    const mostPairs = isPublic ? Infinity : joined.all;
    const pairs = {
      all: Math.max(outer.all, Math.min(outer.all * inner.all, mostPairs)),
      unit: Math.max(outer.unit, inner.unit, Math.min(unit, joined.unit)),
    };
    if (!isLoop && this.uniqueness.keepsRight(node)) {
      const matched = { all: inner.all, unit: crossesUnits ? pairs.unit : inner.unit || pairs.unit };
      return {
        visited: { all: Math.max(outer.all, inner.all), unit: Math.max(outer.unit, matched.unit) },
        yielded: matched,
        compared,
      };
    }
    const kept = { all: outer.all, unit: crossesUnits ? pairs.unit : outer.unit || pairs.unit };
    return {
      visited: findsOneRow(node) && keepsLeft(node) ? kept : pairs,
      yielded: keepsLeft(node) ? kept : pairs,
      compared,
    };
  }

  /** Notes the work of a join's hash table, and gives the pairs of one hash that it compares. */
  private hashed(join: PlanNode, outer: Side, inner: Side, context: Context): Rows {
    const both = plus(outer.rows, inner.rows);
    const longBytes = Math.max(0, this.cost.keptBytes - ORDINARY_ROW_BYTES);
    const maySpill = this.reserves.maySpill(inner.node, inner.rows, longBytes);
    this.work.reserve(this.reserves.forJoin(inner.node, inner.rows.all), context, 1, maySpill ? both : NONE);
    if (both.unit > 0 && maySpill) this.work.spill(both, longBytes, context);

    // The fan-out does not count the equal rows of an IN, which a query can put in the bucket of one unit's key.
    const testsMembership = /Semi|Anti/.test(join['Join Type'] ?? '') && (both.unit > 0 || context.runs.unit > 0);
    const isOneBucket = (side: Side): boolean =>
      side.rows.unit === 0
        ? testsMembership && !this.uniqueness.hasDistinctKeys(side.node, join)
        : outer.rows.unit * inner.rows.unit > 0 && hasNullKeysInReach(side.node, join, this.scale.hasChosenKeys);
    const probe = (from: Side, into: Side): Rows => {
      const isChosen = (into.rows.unit === 0 || from.rows.unit > 0) && isSteerable(into.node, join, this.sources);
      const isFull = hasManyKeys(join) || isOneBucket(into) || isChosen;
      const bucket = isFull ? into.rows.all : this.sources.fullestBucket(into.rows, into.node);
      return this.work.probe(from.rows, bucket, into.context, computesKeys(join));
    };
    return plus(probe(inner, outer), probe(outer, inner));
  }

  private correlated(subquery: PlanNode, context: Context, runs: Rows): void {
    const first = this.work.loads.length;
    this.rescanned(subquery, context, runs);
    const time = this.work.loads
      .slice(first)
      .reduce((sum, { all, perRow, evaluates }) => sum + all * (perRow + (evaluates ? this.cost.perRow : 0)), 0);
    this.perRun.set(subquery, time / Math.max(1, runs.all));
  }

  /** A subquery that runs when one of `askers` first needs it. */
  private lazy(subquery: PlanNode, askers: Rows, outside: Context, copies: number): void {
    const context = { ...outside, runs: { ...outside.runs, ...times(outside.runs, copies) } };
    const inside = { ...context, optional: true, skippable: true };
    const rows = this.rows(subquery, inside);
    if (subquery['Parent Relationship'] !== 'SubPlan') return;
    this.work.build(rows, subquery, inside);
    this.work.reserve(this.reserves.forGroups(subquery, rows.all), inside, copies);
    // A row of several values, one of them NULL, is compared with the whole hash table.
    const isRow = (subquery.Output?.length ?? 0) > 1;
    this.work.probe(askers, isRow ? rows.all : this.sources.fullestBucket(rows, subquery), context);
  }

  /** A node that is run the `given` number of times in all, where its parent is run as `context` says. */
  private rescanned(node: PlanNode, context: Context, given: Rows, isFannedOut = false): Rows {
    const type = node['Node Type'];
    const runs = { ...given, isShared: given.unit > 0 && this.lookups.isShared(node) };
    this.rescans ||= runs.isShared && runs.all > runs.unit;
    if (type === 'Memoize') return this.rescanned(inputsOf(node)[0] as PlanNode, context, runs, isFannedOut);
    // A list that reads the row beside it is made anew each time, and so are the subqueries in it.
    const isStored = STORES.test(type) && subqueriesOf(node).length === 0;
    // A broad answer shows that some run had rows, not that each did.
    if (!isStored) return this.rows(node, { ...context, runs, optional: context.optional || runs.all > 1 });
    const rows = this.rows(node, { ...context, optional: true });
    const isBounded = isFannedOut || (type === 'Function Scan' && this.sources.givenLength(node) === 0);
    const reread = this.work.inAll(rows, runs);
    this.rescans ||= !isBounded && rows.all > 1 && runs.all > 1;
    this.work.note(isBounded ? this.work.capped(reread) : reread, PER_ROW_READ, { ...context, skippable: false }, true);
    return rows;
  }
}
