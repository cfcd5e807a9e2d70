/** What the trees on a line of positions share. */
import type { Cdf } from '../../mechanisms/trees/cdf-fit.js';
import { span, type Span } from '../../mechanisms/trees/gate.js';
import type { Branch, Group } from './model.js';

export function spanBranch(
  cdf: Cdf,
  tree: number,
  { from, to }: Span,
  { children = () => [], ...naming }: Pick<Branch, 'label' | 'name' | 'predicate'> & Partial<Pick<Branch, 'children'>>,
): Branch {
  return {
    ...naming,
    children,
    weight: cdf.below(to) - cdf.below(from),
    gate: () => (from === 0 && to === cdf.size) || span(tree, from, to),
  };
}

export function rootBranch(cdf: Cdf, children: () => Branch[]): Branch {
  return { label: 'all', weight: cdf.below(cdf.size), gate: () => true, predicate: () => 'true', children };
}

/** `edge` gives the literal of the least value at a position. */
export function spanPredicate(
  column: string,
  { from, to }: Span,
  nullAt: number,
  edge: (position: number) => string,
): string {
  if (from >= nullAt) return `${column} IS NULL`;
  const bounds = [
    ...(from > 0 ? [`${column} >= ${edge(from)}`] : []),
    ...(to < nullAt ? [`${column} < ${edge(to)}`] : []),
  ];
  if (bounds.length === 0) return to > nullAt ? 'true' : `${column} IS NOT NULL`;
  return to > nullAt ? `(${bounds.join(' AND ')} OR ${column} IS NULL)` : bounds.join(' AND ');
}

export function spansBetween(starts: readonly number[], end: number): Span[] {
  return starts.map((from, index) => ({ from, to: starts[index + 1] ?? end }));
}

/** The starts of the blocks of `width` positions that seem to hold a unit, other than by interpolation. */
export function occupiedBlocks(cdf: Cdf, { from, to }: Span, width: number): number[] {
  const starts = cdf.occupiedCells().flatMap((cell) => {
    const start = from + Math.floor((cell.from - from) / width) * width;
    return cell.from >= from && cell.to <= Math.min(to, start + width) ? [start] : [];
  });
  return [...new Set(starts)].sort((a, b) => a - b);
}

/** NULL has the last position, and is a group only if it surely holds a unit. */
export function nullGroups(cdf: Cdf, tree: number): Group[] {
  const { size } = cdf;
  return cdf.between(size - 1, size).low > 0 ? [{ values: [null], gate: span(tree, size - 1, size) }] : [];
}

export function nearestToHalf(estimates: Float64Array, total: number): number {
  const distance = (node: number): number => Math.abs(estimates[node]! - total / 2);
  return estimates.reduce((best, _, node) => (distance(node) < distance(best) ? node : best), 0);
}
