import { sum } from '../mechanisms/sums.js';
import type { Placement, Records } from '../mechanisms/trees/summary.js';
import { doubled, ROOT, Trie } from '../mechanisms/trees/trie.js';
import type { Row } from '../sql/values.js';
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

/** A row's keys. Each tree has a run of them. */
export type Keys = Pick<Row, 'field' | 'inPlace'>;

type Placer = Placement & { placeOf(keys: Keys): number };

function placerFor(domain: Domain, first: number, count: number): Placer {
  if (domain.plan === 'order')
    return { plan: 'order', size: domain.size, places: [], placeOf: (keys) => domain.position(keys.field(first)) };
  const trie = new Trie();
  const wordOf = wordFinder(trie);
  let node = ROOT;
  const read: StepVisitor = domain.stepsTo((key, from, to) => {
    node = trie.extendByWord(node, key ? wordOf(key, from, to) : trie.wordOf(null));
  });
  const placeOf = (keys: Keys): number => {
    node = ROOT;
    for (let key = first; key < first + count; key++) keys.inPlace(key, read);
    return node;
  };
  return { plan: 'levels', height: domain.height, trie, places: [], placeOf };
}

const FIRST_ROWS = 1024;

/** Places rows in their trees, as they arrive. The lists are off the heap, whose garbage would stay long after a build. */
export class RecordList implements Records {
  private readonly placers: readonly Placer[];
  private places: (Int32Array | Float64Array)[];
  private units = new Float64Array(FIRST_ROWS);
  private rows = 0;

  /** `widths` says how many keys each tree has. */
  constructor(domains: readonly Domain[], widths: readonly number[]) {
    const firstOf = (tree: number): number => sum(widths.slice(0, tree));
    this.placers = domains.map((domain, tree) => placerFor(domain, firstOf(tree), widths[tree]!));
    this.places = domains.map(({ plan }) => new (plan === 'levels' ? Int32Array : Float64Array)(FIRST_ROWS));
  }

  get trees(): Placement[] {
    return this.placers.map((placer, tree) => ({ ...placer, places: this.places[tree]!.subarray(0, this.rows) }));
  }

  get weights(): Float64Array {
    return this.units.subarray(0, this.rows);
  }

  /** The rows and nodes held in memory. */
  get entries(): number {
    let entries = this.rows;
    for (const tree of this.placers) if (tree.plan === 'levels') entries += tree.trie.size;
    return entries;
  }

  add(keys: Keys, units: number): void {
    if (this.rows === this.units.length) [this.places, this.units] = [this.places.map(doubled), doubled(this.units)];
    const { placers, places } = this;
    const row = this.rows++;
    for (let tree = 0; tree < placers.length; tree++) places[tree]![row] = placers[tree]!.placeOf(keys);
    this.units[row] = units;
  }
}
