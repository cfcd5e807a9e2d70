/** A scan that is run again for each private row should find that row's own unit. Any other is met by everybody's runs. */
import { memoized } from '../rewriter/plan/traverse.js';
import { tokensOf } from '../sql/printed.js';
import { tableOf } from './matches.js';
import {
  allNodes,
  columnIn,
  columnsEquated,
  equalitiesOf,
  inputsOf,
  isAppend,
  type PlanColumn,
  type PlanNode,
  rowsProbed,
  valuesSought,
  withInputs,
} from './plan-node.js';
import type { Sources } from './sources.js';

/** The scan that a column's alias names, and the nodes from it up to just below the one that also holds its reader. */
type Route = readonly [scan: PlanNode, ...above: PlanNode[]];

export class Lookups {
  private readonly parents = new Map<PlanNode, PlanNode>();

  constructor(
    plan: PlanNode,
    private readonly sources: Sources,
  ) {
    for (const node of allNodes(plan)) for (const child of node.Plans ?? []) this.parents.set(child, node);
  }

  /** Whether every run of this part of a plan could read the rows of one and the same unit. */
  readonly isShared = memoized((node: PlanNode): boolean => {
    const parts = isAppend(node) ? this.unlikeParts(node) : (node.Plans ?? []);
    return !this.isTied(node) || parts.some(this.isShared);
  });

  /** Of thousands of partitions that are searched alike, one stands for all. */
  private unlikeParts({ Plans = [] }: PlanNode): PlanNode[] {
    const searchOf = (part: PlanNode): unknown => {
      const scanned = this.sources.scanned(part);
      if (!scanned || allNodes(part).length > withInputs(part).length) return part;
      return JSON.stringify([scanned.table.oid, rowsProbed(part, scanned), valuesSought(part, scanned)]);
    };
    return [...new Map(Plans.map((part) => [searchOf(part), part])).values()];
  }

  private isTied(scan: PlanNode): boolean {
    const scanned = this.sources.scanned(scan);
    if (!scanned?.table.owner) return true;
    if (rowsProbed(scan, scanned) === undefined) return false;
    return this.areFewAlike(valuesSought(scan, scanned).flatMap(columnIn), scan);
  }

  /** Whether the columns hold a key or link of some private table, so that no value comes from many units. */
  private areFewAlike(columns: readonly PlanColumn[], reader: PlanNode): boolean {
    const isAmong = (one: PlanColumn): boolean => columns.some((other) => isSame(one, other));
    return [...new Set(columns.map(({ alias }) => alias))].some((alias) => {
      const route = this.routeTo(alias, reader);
      if (!route) return false;
      const isOwn = (column: PlanColumn): boolean => tableOf(column.alias) === tableOf(alias);
      // The planner may take a tenant's id, say, from any table in which it is the same.
      const equal = [...withInputs(route[0]), ...route].flatMap(columnsEquated).filter((pair) => pair.some(isAmong));
      const names = [...columns, ...equal.flat()].filter(isOwn).map(({ column }) => column);
      return this.holdsKey(route[0], names, reader) && this.holdsInEveryArm(route, names);
    });
  }

  /** A partitioned table has no node under its own alias, so the nearest of its partitions stands for it. */
  private routeTo(alias: string, reader: PlanNode): Route | undefined {
    for (let top: PlanNode | undefined = reader; top; top = this.parents.get(top)) {
      const alike = allNodes(top).filter(({ Alias = '' }) => tableOf(Alias) === tableOf(alias));
      const scan = alike.find(({ Alias }) => Alias === alias) ?? alike[0];
      if (!scan) continue;
      const route: [PlanNode, ...PlanNode[]] = [scan];
      for (let node = scan; node !== top && this.parents.get(node) !== top;)
        route.push((node = this.parents.get(node)!));
      return route;
    }
    return undefined;
  }

  private holdsKey(node: PlanNode, names: readonly string[], reader: PlanNode): boolean {
    if (node['Node Type'] === 'Subquery Scan') {
      const positions = names.map((name) => Number(name.slice(1)) - 1);
      return inputsOf(node).some((input) => this.areFewAlike(outputsAt(input, positions), input));
    }
    const { table, indexes = [] } = this.sources.scanned(node) ?? {};
    if (!table?.owner) return false;
    const sought = this.sources.scanned(reader)?.table.owner;
    const pointers = sought?.kind === 'link' && sought.parent === table.oid ? (sought.sharedBy ?? []) : [];
    const fixed = new Set([...names, ...heldConstant(node)]);
    return [table.owner, ...indexes.filter(({ unique }) => unique), { columns: pointers }].some(
      ({ columns }) => columns.length > 0 && columns.every((column) => column !== null && fixed.has(column)),
    );
  }

  /** EXPLAIN names the columns of a UNION ALL after those of its first arm. */
  private holdsInEveryArm(route: Route, names: readonly string[]): boolean {
    const { Alias: alias = '' } = route[0];
    return route.slice(1).every((above, below) => {
      if (!isAppend(above)) return true;
      const own = (route[below]!.Output ?? []).map((output) => columnIn(tokensOf(output))[0]);
      const positions = names.map((column) => own.findIndex((it) => it && isSame(it, { alias, column })));
      const others = this.sources.wholeInputs(above).filter((parts) => !parts.includes(route[below]!));
      return others.every(([other]) => this.areFewAlike(outputsAt(other, positions), other));
    });
  }
}

const isSame = (one: PlanColumn, other: PlanColumn): boolean =>
  tableOf(one.alias) === tableOf(other.alias) && one.column === other.column;

const outputsAt = ({ Output = [] }: PlanNode, positions: readonly number[]): PlanColumn[] =>
  positions.flatMap((position) => columnIn(tokensOf(Output[position] ?? '')));

/** The columns that a scan holds to a parameter of the statement. */
const heldConstant = (scan: PlanNode): string[] =>
  equalitiesOf(scan).flatMap(([left = [], right = []]) =>
    /^\(?\$\d+\)?(::\w+)?$/.test(right.join('')) ? columnIn(left).map(({ column }) => column) : [],
  );
