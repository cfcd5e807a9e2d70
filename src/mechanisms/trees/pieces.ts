/** Cuts one tree into pieces, each inside one region of a gate and one atom of the tree's cover. */
import { sumOf } from '../sums.js';
import type { Cdf } from './cdf-fit.js';
import { bounded, without, type Estimate } from './estimate.js';
import { regionFinder, restrict, testsOf, type Gate, type Region, type Test } from './gate.js';
import type { Reconstruction } from './reconstruct.js';
import { lastAtMost } from './search.js';
import { ROOT, type Label } from './trie.js';

export interface Piece {
  readonly region: Region;
  readonly atom: number;
  readonly units: Estimate;
  /** At most this many units, under labels that were not reported, may belong to another region. */
  readonly doubt: number;
  /** An estimate of those units. */
  readonly unlisted: number;
  /** Its first position, or its top node. */
  readonly start: number;
  /** In a tree of nodes, the index of the piece that this one was cut from. */
  readonly outer?: number;
}

/** Cuts along the given atoms as well: the starts of ranges, or kept nodes. Both begin with 0. */
export type Cutter = (atoms: readonly number[]) => Piece[];

function ascending(values: Iterable<number>): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

export function rangeCutters(cdf: Cdf, tree: number, cover: readonly number[]): (gate: Gate) => Cutter {
  // Most pieces are whole atoms, which are the same for every gate.
  const whole = new Map(
    cover.map((from, atom) => {
      const to = cover[atom + 1] ?? cdf.size;
      return [from, { to, units: cdf.between(from, to) }];
    }),
  );
  const between = (from: number, to: number): Estimate => {
    const atom = whole.get(from);
    return atom?.to === to ? atom.units : cdf.between(from, to);
  };
  return (gate) => rangeCutter(gate, tree, cdf.size, between);
}

function rangeCutter(gate: Gate, tree: number, size: number, between: Cdf['between']): Cutter {
  const regionOf = regionFinder(gate, tree);
  const spans = testsOf(gate).flatMap((test) => (test.tree === tree && test.kind === 'span' ? [test] : []));
  const runs = ascending([0, ...spans.flatMap(({ from, to }) => [from, to])])
    .filter((start) => start < size)
    .map((start) => ({ start, region: regionOf(spans.filter(({ from, to }) => from <= start && start < to)) }))
    .filter(({ region }, index, all) => region !== all[index - 1]?.region);
  const runStarts = runs.map(({ start }) => start);

  return (atoms) =>
    ascending([...runStarts, ...atoms]).map((start, index, starts) => ({
      region: runs[lastAtMost(runStarts, start)]!.region,
      atom: lastAtMost(atoms, start),
      units: between(start, starts[index + 1] ?? size),
      doubt: 0,
      unlisted: 0,
      start,
    }));
}

/** The depth at which a path is known to pass a test. */
function depthOf(test: Test): number {
  return test.kind === 'under' ? test.path.length : test.kind === 'label' ? test.depth : 0;
}

/** The labels at `depth` with which a path that might still pass a test goes on to, or undefined if any will do. */
function wantedAt(test: Test, depth: number): ReadonlySet<Label> | undefined {
  if (test.kind === 'under') return new Set([test.path[depth - 1]!]);
  return test.kind === 'label' && test.depth === depth ? test.labels : undefined;
}

/** Where a region starts. It runs down to the next marks. */
interface Mark {
  readonly region: Region;
  doubt: number;
  unlisted: number;
}

/** Walks down only where some test is still open. */
function markRegions(counts: Reconstruction, gate: Gate, tree: number): Map<number, Mark> {
  const { trie } = counts;
  const regionOf = regionFinder(gate, tree);
  const ownTests = (part: Gate): Test[] => testsOf(part).filter((test) => test.tree === tree);
  const marks = new Map<number, Mark>([[ROOT, { region: regionOf([]), doubt: 0, unlisted: 0 }]]);
  const pending = [{ node: ROOT, open: gate, passed: [] as readonly Test[], mark: marks.get(ROOT)! }];

  for (let visit = pending.pop(); visit; visit = pending.pop()) {
    const { node, open, passed, mark } = visit;
    const depth = trie.depths[node]! + 1;
    const wanted = new Map(ownTests(open).map((test) => [test, wantedAt(test, depth)]));
    const anyLabelMatters = ownTests(restrict(open, (test) => (wanted.get(test) ? false : undefined))).length > 0;
    const named = [...wanted].flatMap(([test, labels]) =>
      [...(labels ?? [])].map((label) => ({ test, child: trie.child(node, label) })),
    );

    const absent = named.filter(({ child }) => child === undefined);
    const doubt = anyLabelMatters ? Infinity : sumOf(absent, ({ test }) => counts.absentHigh(node, depthOf(test)));
    if (doubt > 0) {
      mark.doubt += Math.min(doubt, counts.remainderHigh(node));
      mark.unlisted += Math.min(doubt, counts.remainder(node));
    }

    for (const child of anyLabelMatters ? trie.children(node) : new Set(named.flatMap(({ child }) => child ?? []))) {
      const decide = (test: Test): boolean | undefined => {
        const matches = wanted.get(test)?.has(trie.labelOf(child));
        return matches && depthOf(test) > depth ? undefined : matches;
      };
      const nowPassed = [...passed, ...[...wanted.keys()].filter(decide)];
      const region = nowPassed.length > passed.length ? regionOf(nowPassed) : mark.region;
      if (region !== mark.region) marks.set(child, { region, doubt: 0, unlisted: 0 });
      pending.push({ node: child, open: restrict(open, decide), passed: nowPassed, mark: marks.get(child) ?? mark });
    }
  }
  return marks;
}

export function subtreeCutter(counts: Reconstruction, gate: Gate, tree: number): Cutter {
  const marks = markRegions(counts, gate, tree);
  return (atoms) => {
    const pieces: (Piece & { units: Estimate; readonly index: number })[] = [];
    const enclosing: typeof pieces = [];
    for (const node of ascending([...marks.keys(), ...atoms])) {
      while (enclosing.length > 0 && !counts.contains(enclosing.at(-1)!.start, node)) enclosing.pop();
      const outer = enclosing.at(-1);
      const mark = marks.get(node);
      const nearest = lastAtMost(atoms, node);
      const piece = {
        index: pieces.length,
        start: node,
        outer: outer?.index,
        region: mark?.region ?? outer!.region,
        atom: atoms[nearest] === node ? nearest : outer!.atom,
        units: counts.under(node),
        doubt: mark?.doubt ?? 0,
        unlisted: mark?.unlisted ?? 0,
      };
      if (outer) outer.units = without(outer.units, piece.units);
      pieces.push(piece);
      enclosing.push(piece);
    }
    for (const piece of pieces) piece.units = bounded(piece.units.count, piece.units.low, piece.units.high);
    return pieces;
  };
}
