import type { Placement, Records } from '../mechanisms/trees/summary.js';
import { doubled, ROOT, Trie } from '../mechanisms/trees/trie.js';
import type { Field } from '../sql/values.js';
import type { Domain, StepVisitor } from './domains/model.js';

const RECENT_BITS = 16;

/** Finds a label's word from its bytes. Most labels repeat, and making a string of each would take most of a build. */
function wordFinder(trie: Trie): (key: Buffer, from: number, to: number) => number {
  const recent = new Array<{ readonly bytes: string; readonly word: number } | undefined>(2 ** RECENT_BITS).fill(
    undefined,
  );
  return (key, from, to) => {
    let hash = 0;
    for (let at = from; at < to; at++) hash = Math.imul(hash ^ key[at]!, 0x9e3779b1);
    const slot = hash >>> (32 - RECENT_BITS);
    const known = recent[slot];
    if (known?.bytes.length === to - from) {
      let at = from;
      while (at < to && key[at] === known.bytes.charCodeAt(at - from)) at++;
      if (at === to) return known.word;
    }
    const word = trie.wordOf(key.toString('utf8', from, to));
    recent[slot] = { bytes: key.toString('latin1', from, to), word };
    return word;
  };
}

type Placer = Placement & { placeOf(keys: readonly Field[]): number };

function placerFor(domain: Domain): Placer {
  if (domain.plan === 'order')
    return { plan: 'order', size: domain.size, places: [], placeOf: (keys) => domain.position(keys[0] ?? null) };
  const trie = new Trie();
  const wordOf = wordFinder(trie);
  let node = ROOT;
  const step: StepVisitor = (key, from, to) => {
    node = trie.extendByWord(node, key ? wordOf(key, from, to) : trie.wordOf(null));
  };
  const placeOf = (keys: readonly Field[]): number => {
    node = ROOT;
    domain.eachStep(keys, step);
    return node;
  };
  return { plan: 'levels', height: domain.height, trie, places: [], placeOf };
}

/** Places rows in their trees, as they arrive. */
export class RecordList implements Records {
  private readonly placers: readonly Placer[];
  /** Each tree's places, and then the weights. They are off the heap, whose garbage would stay long after a build. */
  private lists: Float64Array[];
  private rows = 0;

  constructor(domains: readonly Domain[]) {
    this.placers = domains.map(placerFor);
    this.lists = [...domains, 'weights'].map(() => new Float64Array(1024));
  }

  get trees(): Placement[] {
    return this.placers.map((placer, tree) => ({ ...placer, places: this.lists[tree]!.subarray(0, this.rows) }));
  }

  get weights(): Float64Array {
    return this.lists.at(-1)!.subarray(0, this.rows);
  }

  /** The rows and nodes held in memory. */
  get entries(): number {
    return this.placers.reduce((sum, tree) => sum + (tree.plan === 'levels' ? tree.trie.size : 0), this.rows);
  }

  add(keysOf: (tree: number) => readonly Field[], units: number): void {
    if (this.rows === this.lists[0]!.length) this.lists = this.lists.map(doubled);
    const { placers, lists } = this;
    const row = this.rows++;
    for (let tree = 0; tree < placers.length; tree++) lists[tree]![row] = placers[tree]!.placeOf(keysOf(tree));
    lists[placers.length]![row] = units;
  }
}
