interface Common {
  readonly id: number;
  readonly negated: boolean;
}

export interface Leaf extends Common {
  readonly kind: 'leaf';
  readonly tree: string;
  readonly label: string;
  readonly predicate: string;
}

export interface Group extends Common {
  readonly kind: 'group';
  readonly operator: 'AND' | 'OR';
  readonly items: readonly Condition[];
}

export type Condition = Leaf | Group;

export const NO_CONDITION: Group = { kind: 'group', id: 0, negated: false, operator: 'AND', items: [] };

export function flatten(condition: Condition): Condition[] {
  return [condition, ...(condition.kind === 'group' ? condition.items.flatMap(flatten) : [])];
}

export function nextId(root: Group): number {
  return 1 + Math.max(...flatten(root).map(({ id }) => id));
}

/** Replaces the items, at any depth, by what `change` makes of them. */
function mapItems(group: Group, change: (item: Condition) => Condition[]): Group {
  const items = group.items.flatMap((item) => change(item.kind === 'group' ? mapItems(item, change) : item));
  return { ...group, items };
}

export function replace(root: Group, changed: Condition): Group {
  if (changed.kind === 'group' && changed.id === root.id) return changed;
  return mapItems(root, (item) => [item.id === changed.id ? changed : item]);
}

export function remove(root: Group, id: number): Group {
  return mapItems(root, (item) => (item.id === id ? [] : [item]));
}

/** The group with that id, or the root if it has been removed. */
export function groupOf(root: Group, id: number): Group {
  return flatten(root).find((item): item is Group => item.kind === 'group' && item.id === id) ?? root;
}

export function append(root: Group, groupId: number, item: Condition): Group {
  const group = groupOf(root, groupId);
  return replace(root, { ...group, items: [...group.items, item] });
}

/** Undefined for a group with nothing in it yet, which takes no part in the question. */
export function sqlOf(condition: Condition): string | undefined {
  const sql = condition.kind === 'leaf' ? condition.predicate : joined(condition);
  // NOT would also leave out the units whose value is NULL.
  return sql !== undefined && condition.negated ? `(${sql}) IS NOT TRUE` : sql;
}

function joined({ items, operator }: Group): string | undefined {
  const parts = items.flatMap((item) => {
    const sql = sqlOf(item);
    return sql === undefined ? [] : [{ sql, negated: item.negated }];
  });
  if (parts.length <= 1) return parts[0]?.sql;
  return parts.map(({ sql, negated }) => (negated ? sql : `(${sql})`)).join(` ${operator} `);
}
