/** What the part of a plan below a node reads: whose tables, and how long its lists are. */
import { inputsOf, onlyUnnestsParameters, parametersOf, type PlanNode, withInputs } from './plan-node.js';
import { NONE, type Rows } from './rows.js';
import type { Scale, Scanned } from './scale.js';

export class Sources {
  constructor(
    private readonly scale: Scale,
    /** Of each parameter that is an array; 0 for the others. */
    private readonly lengths: readonly number[],
  ) {}

  /** Different partitions of a table are together one scan of it. */
  wholeInputs(node: PlanNode): [PlanNode, ...PlanNode[]][] {
    const scans = new Map<unknown, [PlanNode, ...PlanNode[]]>();
    const met = new Map<Scanned | undefined, number>();
    for (const input of inputsOf(node)) {
      const scanned = this.scanned(input);
      met.set(scanned, (met.get(scanned) ?? 0) + 1);
      const key = scanned ? `${scanned.table.oid} ${met.get(scanned)}` : input;
      if (!scans.get(key)?.push(input)) scans.set(key, [input]);
    }
    return [...scans.values()];
  }

  scanned(node: PlanNode): Scanned | undefined {
    return this.scale.scanned(node.Schema, node['Relation Name']);
  }

  /** Public values that a query chooses can all have one hash. */
  fullestBucket(rows: Rows, source: PlanNode): number {
    if (rows.unit > 0) return 0;
    if (this.scale.madeUpKeys) return rows.all;
    // The hashes of several keys are combined, so lists that are joined multiply their collisions.
    const lists = this.listsIn(source);
    if (lists.length === 0) return 0;
    const combinations = lists.reduce((product, length) => product * length);
    return Math.min(rows.all, combinations);
  }

  listsIn(source: PlanNode): number[] {
    const isList = (node: PlanNode): boolean => /^(Function Scan|Values Scan|ProjectSet)$/.test(node['Node Type']);
    return withInputs(source)
      .filter(isList)
      .map((node) => Math.max(1, this.listLength(node)));
  }

  givenLength(node: PlanNode): number {
    if (node['Node Type'] === 'Values Scan') return Math.max(node['Plan Rows'] ?? 0, this.scale.longestValues);
    return Math.max(0, ...parametersOf(node).map((number) => this.lengths[number - 1] ?? 0));
  }

  /** A list that is not passed in is made from a row, and so counts in what the joins yield. */
  listLength(node: PlanNode): number {
    const given = this.givenLength(node);
    const isGiven = given > 0 && (node['Node Type'] === 'Values Scan' || onlyUnnestsParameters(node));
    return isGiven ? given : Math.max(given, this.scale.joined.unit);
  }

  publicRowsIn(node: PlanNode): number {
    const { table, rows = NONE } = this.scanned(node) ?? {};
    return inputsOf(node).reduce((sum, input) => sum + this.publicRowsIn(input), table?.owner ? 0 : rows.all);
  }

  mayReadPrivateRows(node: PlanNode): boolean {
    const isOwn =
      /^(Custom|Foreign|CTE) Scan$/.test(node['Node Type']) || this.scanned(node)?.table.owner !== undefined;
    return isOwn || (node.Plans ?? []).some((part) => this.mayReadPrivateRows(part));
  }

  readsPrivateRows(node: PlanNode): boolean {
    const isPrivate = this.scanned(node)?.table.owner !== undefined;
    return isPrivate || inputsOf(node).some((input) => this.readsPrivateRows(input));
  }
}
