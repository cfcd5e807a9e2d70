/** Finds the joins that yield each row of their right side at most once, since no two rows on the left have one key. */
import {
  groupedBy,
  hashedColumns,
  inputsOf,
  keepsLeft,
  type PlanColumn,
  type PlanNode,
  probedBy,
} from './plan-node.js';
import type { Scale } from './scale.js';

type Key = readonly PlanColumn[];

const PASSES_ROWS_ON = /^(Gather|Gather Merge|Hash|Materialize|Sort)$/;

export class Uniqueness {
  private readonly keys = new Map<PlanNode, readonly Key[]>();

  constructor(private readonly scale: Pick<Scale, 'scanned'>) {}

  /** Of a loop, it means that all its lookups together visit each row of their table at most once. */
  keepsRight(join: PlanNode): boolean {
    const [left, right] = inputsOf(join);
    if (!left || !right || join['Join Type'] !== 'Inner') return false;
    const scanned = this.scale.scanned(right.Schema, right['Relation Name']);
    const matched = join['Node Type'] === 'Nested Loop' && scanned ? probedBy(right, scanned) : hashedColumns(join, 0);
    return this.isUnique(left, matched);
  }

  /** Whether no two rows of one side of a hash join have the same keys. */
  hasDistinctKeys(side: PlanNode, join: PlanNode): boolean {
    return this.isUnique(side, hashedColumns(join, inputsOf(join).indexOf(side)));
  }

  private isUnique(node: PlanNode, matched: readonly PlanColumn[]): boolean {
    const isMatched = ({ alias, column }: PlanColumn): boolean =>
      matched.some((each) => each.alias === alias && each.column === column);
    return this.keysOf(node).some((key) => key.every(isMatched));
  }

  /** Sets of columns on which no two rows of one run agree. */
  private keysOf(node: PlanNode): readonly Key[] {
    const keys = this.keys.get(node) ?? this.find(node);
    this.keys.set(node, keys);
    return keys;
  }

  private find(node: PlanNode): readonly Key[] {
    const { Alias: alias = '', Schema: schema, 'Relation Name': table } = node;
    if (table !== undefined) {
      const indexes = this.scale.scanned(schema, table)?.indexes ?? [];
      return indexes
        .filter(({ unique, columns }) => unique && !columns.includes(null))
        .map(({ columns }) => columns.map((column) => ({ alias, column: column as string })));
    }
    const grouped = groupedBy(node);
    if (grouped) return [grouped];
    const [left, right] = inputsOf(node);
    return [
      ...(left && (keepsLeft(node) || PASSES_ROWS_ON.test(node['Node Type'])) ? this.keysOf(left) : []),
      ...(right && this.keepsRight(node) ? this.keysOf(right) : []),
    ];
  }
}
