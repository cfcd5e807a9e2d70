/**
 * Bounds the work of a plan from its shape and a `Scale`. Every filter is taken to pass every row, so the bound holds
 * whatever the rows are and however wrong the planner's estimates were.
 */
import { allNodes, type PlanNode } from './plan-node.js';
import { PER_ROW_SENT } from './rates.js';
import type { Rows } from './rows.js';
import type { Scale } from './scale.js';
import { AT_THE_TOP, type ExpressionCost, type Planned, Walker } from './walker.js';
import type { Load } from './workload.js';

/** In microseconds on an idle server. */
export interface Bound {
  readonly whole: number;
  /** What one unit's rows add by being worked on. */
  readonly unit: number;
  /** What they add in the proxy, by way of the rows that it is sent. */
  readonly sent: number;
  /** What one unit could switch on or off, even if the answer is broad. */
  readonly skippable: number;
  /** The same if it may have no other unit, when any join of private rows may have an empty side. */
  readonly skippableIfNarrow: number;
  /** The most rows of any one step that one unit adds or can switch on behind a broad answer. */
  readonly swayedRows: number;
  /** The memory that it can have reserved there for rows that never come. */
  readonly swayedBytes: number;
  /** One unit could decide whether parallel workers start, which shows in the server's process ids. */
  readonly forksLazily: boolean;
  /** Private rows are sorted from an order that the query can arrange, so that one of them could decide how long it takes. */
  readonly sortsAsArranged: boolean;
  /** A scan of a public index would mark the dead entries that it met, and so record where private rows had sent it. */
  readonly marksPublicIndex: boolean;
  /** Some loop goes through a whole input again for each row. */
  readonly rescans: boolean;
  /** Some join pairs a private row with others that it only later finds not to match. */
  readonly outgrowsFanOut: boolean;
  /** Another server does some of the work, so the bound is a guess. */
  readonly isRemote: boolean;
}

const scansPublicIndex = (plan: PlanNode, scale: Scale): boolean =>
  allNodes(plan).some(
    (node) =>
      /^Index (Only )?Scan$/.test(node['Node Type']) && !scale.scanned(node.Schema, node['Relation Name'])?.table.owner,
  );

/** For one unit that is paired with `factor` times the counted rows. If all are, the query is merely slow. */
function widened(scale: Scale, factor: number): Scale {
  const unit = scale.joined.unit * factor;
  return { ...scale, fanOut: scale.fanOut * factor, joined: { all: Math.max(scale.joined.all, unit), unit } };
}

/** `cost` is what the analyst's expressions take, in all. */
export function boundOf(planned: Planned, sizes: Scale, cost: ExpressionCost): Bound {
  const fromLists = Math.max(0, ...planned.lengths) * sizes.fanOut;
  const counted = { ...sizes, joined: { ...sizes.joined, all: Math.max(sizes.joined.all, fromLists) } };
  const survey = new Walker(planned, counted, cost, false);
  survey.rows(planned.plan, AT_THE_TOP);
  const scale = widened(counted, survey.uncounted);
  const time = (loads: readonly Load[], part: keyof Rows): number =>
    loads.reduce((sum, load) => sum + load[part] * load.perRow, 0) +
    loads.reduce((most, load) => Math.max(most, load.evaluates ? load[part] : 0), 0) * cost.perRow;
  const worst = (optional: boolean): Walker => {
    const walker = new Walker(planned, scale, cost, true);
    walker.rows(planned.plan, { ...AT_THE_TOP, optional });
    return walker;
  };
  const skippableOf = (loads: readonly Load[]): number =>
    time(
      loads.filter((load) => load.skippable),
      'all',
    );
  const covered = new Walker(planned, scale, cost, false);
  const sent = covered.rows(planned.plan, AT_THE_TOP);
  const [{ loads }, narrow] = [worst(false).work, worst(true)];
  const whole = time(loads, 'all');
  return {
    whole,
    unit: time(covered.work.loads, 'unit'),
    sent: Math.min(sent.unit, scale.mostSent) * PER_ROW_SENT,
    skippable: skippableOf(loads),
    skippableIfNarrow: covered.isRemote ? whole : skippableOf(narrow.work.loads),
    swayedRows: [...covered.work.loads, ...loads].reduce(
      (most, load) => Math.max(most, load.evaluates ? (load.skippable ? load.all : load.unit) : 0),
      0,
    ),
    swayedBytes: covered.work.swayedBytes,
    forksLazily: narrow.forksLazily,
    sortsAsArranged: covered.sortsAsArranged,
    marksPublicIndex: scansPublicIndex(planned.plan, scale) && covered.work.loads.some(({ unit }) => unit > 0),
    rescans: covered.rescans,
    outgrowsFanOut: survey.uncounted > 1,
    isRemote: covered.isRemote,
  };
}
