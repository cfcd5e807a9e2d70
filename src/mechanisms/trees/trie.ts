/** One step of a path. NULL is a label like any other. */
export type Label = string | null;

export const ROOT = 0;

/** NULL first, then by code unit: an order that depends on the labels alone. */
function compareLabels(a: Label, b: Label): number {
  if (a === b) return 0;
  return a === null || (b !== null && a < b) ? -1 : 1;
}

const NO_NODE = 0;
const FIRST_CAPACITY = 8;

export function doubled<List extends Int32Array | Float64Array>(list: List): List {
  const longer = new (list.constructor as new (length: number) => List)(2 * list.length);
  longer.set(list);
  return longer;
}

/**
 * A tree of labelled nodes, numbered so that a parent comes before its children. It may have millions, so it is kept in
 * arrays of numbers, which may run on past `size`. Each distinct label has a number too, its word.
 */
export class Trie {
  size = 1;
  parents = new Int32Array(FIRST_CAPACITY);
  depths = new Int32Array(FIRST_CAPACITY);
  private readonly labels: Label[] = [null];
  private readonly words = new Map<Label, number>([[null, 0]]);
  /** For each node: its word, its first child, and the next in the list of its siblings. */
  private links = new Int32Array(3 * FIRST_CAPACITY);
  /** Most nodes have one child or none. Later children are found here by parent and word, with linear probing. */
  private slots = new Int32Array(FIRST_CAPACITY);
  private filled = 0;

  labelOf(node: number): Label {
    return this.labels[this.links[3 * node]!] ?? null;
  }

  wordOf(label: Label): number {
    const known = this.words.get(label);
    if (known !== undefined) return known;
    this.words.set(label, this.labels.length);
    return this.labels.push(label) - 1;
  }

  /** Where a later child is, or would go. */
  private slotOf(parent: number, word: number): number {
    const { slots, links, parents } = this;
    const mixed = Math.imul(parent ^ Math.imul(word, 0x85ebca6b), 0x9e3779b1);
    for (let slot = mixed >>> (Math.clz32(slots.length) + 1); ; slot = (slot + 1) & (slots.length - 1)) {
      const node = slots[slot]!;
      if (node === NO_NODE || (links[3 * node] === word && parents[node] === parent)) return slot;
    }
  }

  private childByWord(parent: number, word: number): number {
    const first = this.links[3 * parent + 1]!;
    return first === NO_NODE || this.links[3 * first] === word ? first : this.slots[this.slotOf(parent, word)]!;
  }

  child(parent: number, label: Label): number | undefined {
    const word = this.words.get(label);
    return word === undefined ? undefined : this.childByWord(parent, word) || undefined;
  }

  /** In the order in which they were made. */
  children(parent: number): number[] {
    const children: number[] = [];
    for (let child = this.links[3 * parent + 1]!; child !== NO_NODE; child = this.links[3 * child + 2]!)
      children.push(child);
    // Each later child was put in right after the first.
    return children.slice(0, 1).concat(children.slice(1).reverse());
  }

  /** The child with this label, made if need be. */
  extend(parent: number, label: Label): number {
    return this.extendByWord(parent, this.wordOf(label));
  }

  extendByWord(parent: number, word: number): number {
    return this.childByWord(parent, word) || this.make(parent, word);
  }

  private make(parent: number, word: number): number {
    const node = this.size++;
    if (node === this.parents.length)
      [this.parents, this.depths, this.links] = [doubled(this.parents), doubled(this.depths), doubled(this.links)];
    const { links } = this;
    const first = links[3 * parent + 1]!;
    this.parents[node] = parent;
    this.depths[node] = this.depths[parent]! + 1;
    links[3 * node] = word;
    if (first === NO_NODE) return (links[3 * parent + 1] = node);
    links[3 * node + 2] = links[3 * first + 2]!;
    links[3 * first + 2] = node;
    this.file(node);
    if (2 * ++this.filled > this.slots.length) {
      const filed = this.slots;
      this.slots = new Int32Array(2 * filed.length);
      for (const each of filed) if (each !== NO_NODE) this.file(each);
    }
    return node;
  }

  private file(node: number): void {
    this.slots[this.slotOf(this.parents[node]!, this.links[3 * node]!)] = node;
  }

  add(path: readonly Label[]): number {
    let node = ROOT;
    for (const label of path) node = this.extend(node, label);
    return node;
  }

  pathTo(node: number): Label[] {
    const path: Label[] = [];
    for (let step = node; step !== ROOT; step = this.parents[step]!) path.push(this.labelOf(step));
    return path.reverse();
  }

  /** The nodes that `keep` accepts, parents first and siblings by label. It must accept their ancestors too. */
  preorder(keep: (node: number) => boolean): number[] {
    const order: number[] = [];
    for (const pending = [ROOT]; pending.length > 0;) {
      const node = pending.pop()!;
      order.push(node);
      const children = this.children(node).filter(keep);
      for (const child of children.sort((a, b) => compareLabels(this.labelOf(b), this.labelOf(a)))) pending.push(child);
    }
    return order;
  }
}

/** Adds each node's value to those of all its ancestors, in place. */
export function rollUp(parents: ArrayLike<number>, values: Float64Array): Float64Array {
  for (let node = values.length - 1; node > ROOT; node--) values[parents[node]!]! += values[node]!;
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
