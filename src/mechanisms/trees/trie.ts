/** One step of a path. NULL is a label like any other. */
export type Label = string | null;

export const ROOT = 0;

/** NULL first, then by code unit: an order that depends on the labels alone. */
function compareLabels(a: Label, b: Label): number {
  if (a === b) return 0;
  return a === null || (b !== null && a < b) ? -1 : 1;
}

/** A tree of labelled nodes, numbered so that a parent comes before its children. */
export class Trie {
  readonly parents: number[] = [ROOT];
  readonly labels: Label[] = [null];
  readonly depths: number[] = [0];
  /** Most nodes have one child or none, and need no map. */
  private readonly below: (number | Map<Label, number> | undefined)[] = [undefined];

  get size(): number {
    return this.parents.length;
  }

  child(parent: number, label: Label): number | undefined {
    const children = this.below[parent];
    if (typeof children !== 'number') return children?.get(label);
    return this.labels[children] === label ? children : undefined;
  }

  children(parent: number): number[] {
    const children = this.below[parent];
    return typeof children === 'number' ? [children] : [...(children?.values() ?? [])];
  }

  /** The child with this label, made if need be. */
  extend(parent: number, label: Label): number {
    const known = this.child(parent, label);
    if (known !== undefined) return known;
    const node = this.size;
    const siblings = this.below[parent];
    if (siblings === undefined) this.below[parent] = node;
    else if (typeof siblings !== 'number') siblings.set(label, node);
    else this.below[parent] = new Map<Label, number>([[this.labels[siblings]!, siblings]]).set(label, node);
    this.parents.push(parent);
    this.labels.push(label);
    this.depths.push(this.depths[parent]! + 1);
    this.below.push(undefined);
    return node;
  }

  add(path: readonly Label[]): number {
    let node = ROOT;
    for (const label of path) node = this.extend(node, label);
    return node;
  }

  pathTo(node: number): Label[] {
    const path: Label[] = [];
    for (let step = node; step !== ROOT; step = this.parents[step]!) path.push(this.labels[step]!);
    return path.reverse();
  }

  /** The nodes that `keep` accepts, parents first and siblings by label. It must accept their ancestors too. */
  preorder(keep: (node: number) => boolean): number[] {
    const order: number[] = [];
    for (const pending = [ROOT]; pending.length > 0;) {
      const node = pending.pop()!;
      order.push(node);
      const children = this.children(node).filter(keep);
      for (const child of children.sort((a, b) => compareLabels(this.labels[b]!, this.labels[a]!))) pending.push(child);
    }
    return order;
  }
}

/** Adds each node's value to those of all its ancestors, in place. */
export function rollUp(parents: readonly number[], values: Float64Array): Float64Array {
  for (let node = parents.length - 1; node > ROOT; node--) values[parents[node]!]! += values[node]!;
  return values;
}

/** Finds ancestors in logarithmic time, with one skew-binary jump pointer a node (Myers, 1983). */
export class Ancestry {
  private readonly jumps: Int32Array;

  constructor(private readonly trie: Trie) {
    const { parents, depths } = trie;
    const jumps = new Int32Array(trie.size);
    for (let node = 1; node < trie.size; node++) {
      const parent = parents[node]!;
      const jump = jumps[parent]!;
      const even = depths[parent]! - depths[jump]! === depths[jump]! - depths[jumps[jump]!]!;
      jumps[node] = even ? jumps[jump]! : parent;
    }
    this.jumps = jumps;
  }

  /** The node itself if it lies no deeper than `depth`. */
  at(node: number, depth: number): number {
    const { parents, depths } = this.trie;
    let step = node;
    while (depths[step]! > depth) step = depths[this.jumps[step]!]! >= depth ? this.jumps[step]! : parents[step]!;
    return step;
  }

  common(first: number, second: number): number {
    const { parents, depths } = this.trie;
    let a = this.at(first, depths[second]!);
    let b = this.at(second, depths[first]!);
    while (a !== b) {
      const far = this.jumps[a] !== this.jumps[b];
      a = far ? this.jumps[a]! : parents[a]!;
      b = far ? this.jumps[b]! : parents[b]!;
    }
    return a;
  }
}
