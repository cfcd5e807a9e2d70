/** A scan that is run again for each private row should find that row's own unit. Any other is met by everybody's runs. */
import { tokensOf } from '../sql/printed.js';
import { tableOf } from './matches.js';
import {
  allNodes,
  columnIn,
  equalitiesOf,
  inputsOf,
  type PlanColumn,
  type PlanNode,
  rowsProbed,
  valuesSought,
} from './plan-node.js';
import type { Sources } from './sources.js';

export class Lookups {
  private readonly parents = new Map<PlanNode, PlanNode>();
  private readonly byAlias = new Map<string, PlanNode>();
  private readonly known = new Map<PlanNode, boolean>();

  constructor(
    plan: PlanNode,
    private readonly sources: Sources,
  ) {
    for (const node of allNodes(plan).toReversed()) {
      for (const child of node.Plans ?? []) this.parents.set(child, node);
      // A partitioned table goes by the name of its first partition, without the number.
      if (node.Alias !== undefined) this.byAlias.set(tableOf(node.Alias), node);
    }
    for (const node of allNodes(plan)) if (node.Alias !== undefined) this.byAlias.set(node.Alias, node);
  }

  /** Whether every run of this part of a plan could read the rows of one and the same unit. */
  isShared(node: PlanNode): boolean {
    if (!this.known.has(node))
      this.known.set(node, !this.isTied(node) || (node.Plans ?? []).some((part) => this.isShared(part)));
    return this.known.get(node)!;
  }

  private isTied(scan: PlanNode): boolean {
    const scanned = this.sources.scanned(scan);
    if (!scanned?.table.owner) return true;
    if (rowsProbed(scan, scanned) === undefined) return false;
    return this.areFewAlike(valuesSought(scan, scanned).flatMap(columnIn), scan);
  }

  /** Whether the columns hold a key or link of some private table, so that no value comes from many units. */
  private areFewAlike(columns: readonly PlanColumn[], seeker: PlanNode): boolean {
    return [...new Set(columns.map(({ alias }) => alias))].some((alias) => {
      const node = this.byAlias.get(alias);
      const names = columns.filter((each) => each.alias === alias).map(({ column }) => column);
      return node !== undefined && this.holdsKey(node, names, seeker) && this.holdsInEveryArm(node, names, seeker);
    });
  }

  private holdsKey(node: PlanNode, names: readonly string[], seeker: PlanNode): boolean {
    if (node['Node Type'] === 'Subquery Scan') {
      const positions = names.map((name) => Number(name.slice(1)) - 1);
      return inputsOf(node).some((input) => this.areFewAlike(outputsAt(input, positions), node));
    }
    const { table, indexes = [] } = this.sources.scanned(node) ?? {};
    if (!table?.owner) return false;
    const sought = this.sources.scanned(seeker)?.table.owner;
    const pointers = sought?.kind === 'link' && sought.parent === table.oid ? (sought.sharedBy ?? []) : [];
    const fixed = new Set([...names, ...heldConstant(node)]);
    return [table.owner, ...indexes.filter(({ unique }) => unique), { columns: pointers }].some(
      ({ columns }) => columns.length > 0 && columns.every((column) => column !== null && fixed.has(column)),
    );
  }

  /** EXPLAIN names the columns of a UNION ALL after those of its first arm. */
  private holdsInEveryArm(node: PlanNode, names: readonly string[], seeker: PlanNode): boolean {
    for (let arm = node, above = this.parents.get(arm); above; arm = above, above = this.parents.get(arm)) {
      if (allNodes(above).includes(seeker)) break;
      if (!above['Node Type'].endsWith('Append') || inputsOf(above)[0] !== arm) continue;
      const own = (arm.Output ?? []).map((output) => columnIn(tokensOf(output))[0]);
      const positions = names.map((name) => own.findIndex((it) => it?.alias === node.Alias && it?.column === name));
      const [, ...others] = this.sources.wholeInputs(above);
      if (!others.every(([other]) => this.areFewAlike(outputsAt(other, positions), above))) return false;
    }
    return true;
  }
}

const outputsAt = ({ Output = [] }: PlanNode, positions: readonly number[]): PlanColumn[] =>
  positions.flatMap((position) => columnIn(tokensOf(Output[position] ?? '')));

/** The columns that a scan holds to a parameter of the statement. */
const heldConstant = (scan: PlanNode): string[] =>
  equalitiesOf(scan).flatMap(([left = [], right = []]) =>
    /^\(?\$\d+\)?(::\w+)?$/.test(right.join('')) ? columnIn(left).map(({ column }) => column) : [],
  );
