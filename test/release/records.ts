import fc from 'fast-check';
import { seededRandom } from '../../src/mechanisms/random.js';
import { exactNoise, type Noise } from '../../src/mechanisms/trees/noise.js';
import type { Records } from '../../src/mechanisms/trees/summary.js';
import { Trie, type Label } from '../../src/mechanisms/trees/trie.js';

export const PRIVACY = { epsilon: 1, delta: 1e-6 };

export type Shape = { plan: 'order'; size: number } | { plan: 'levels'; height: number };
export type Row = { places: (number | Label[])[]; weight: number };

export const seededNoise = (seed: string) => exactNoise(seededRandom(seed), async () => undefined);

export function scaledNoise(seed: string, factor: number): Noise {
  const noise = seededNoise(seed);
  return { ...noise, add: (counts, sigma) => noise.add(counts, sigma * factor) };
}

/** `known` paths are numbered first, so that two tables can number their nodes alike. */
export function recordsOf(shapes: readonly Shape[], rows: readonly Row[], known = rows): Records {
  const trees = shapes.map((shape, tree) => {
    if (shape.plan === 'order') return { ...shape, places: rows.map(({ places }) => places[tree] as number) };
    const trie = new Trie();
    const nodeOf = ({ places }: Row) => trie.add(places[tree] as Label[]);
    known.forEach(nodeOf);
    return { ...shape, trie, places: rows.map(nodeOf) };
  });
  return { trees, weights: rows.map(({ weight }) => weight) };
}

export const anyShape: fc.Arbitrary<Shape> = fc.oneof(
  fc.constantFrom(3, 40, 5000, 2 ** 32 + 3).map((size) => ({ plan: 'order' as const, size })),
  fc.constantFrom(1, 3, 35, 90).map((height) => ({ plan: 'levels' as const, height })),
);

export const anyLabel = fc.constantFrom<Label>('a', 'b', 'c', null);

export function anyPlace(shape: Shape): fc.Arbitrary<number | Label[]> {
  if (shape.plan === 'order') return fc.integer({ min: 0, max: shape.size - 1 });
  return fc
    .tuple(fc.array(anyLabel, { maxLength: 3 }), fc.nat(shape.height))
    .map(([start, more]) => [...start, ...Array<Label>(more).fill('a')].slice(0, shape.height));
}

export function anyRow(shapes: readonly Shape[], weights: readonly number[]): fc.Arbitrary<Row> {
  return fc.record({ places: fc.tuple(...shapes.map(anyPlace)), weight: fc.constantFrom(...weights) });
}
