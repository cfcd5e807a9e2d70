import { sumOf } from '../mechanisms/trees/estimate.js';
import type { Records } from '../mechanisms/trees/summary.js';
import { Trie } from '../mechanisms/trees/trie.js';
import type { Field } from '../sql/values.js';
import type { Domain } from './domains/model.js';

/** Places rows in their trees, as they arrive. */
export class RecordList implements Records {
  readonly trees;
  readonly weights: number[] = [];

  constructor(domains: readonly Domain[]) {
    this.trees = domains.map((domain) => ({ ...domain, trie: new Trie(), places: [] as number[] }));
  }

  /** The rows and nodes held in memory. */
  get entries(): number {
    return this.weights.length + sumOf(this.trees, ({ trie }) => trie.size);
  }

  add(keysOf: (tree: number) => readonly Field[], units: number): void {
    this.weights.push(units);
    this.trees.forEach((tree, index) => {
      const keys = keysOf(index);
      tree.places.push(tree.plan === 'order' ? tree.position(keys[0] ?? null) : tree.trie.add(tree.path(keys)));
    });
  }
}
