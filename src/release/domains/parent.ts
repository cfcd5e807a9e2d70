/** A public parent-pointer table. Positions: its nodes in preorder, so that a subtree is a range, then NULL. */
import { displayName } from '../../catalog/names.js';
import type { Cdf } from '../../mechanisms/trees/cdf-fit.js';
import { subtreeCover } from '../../mechanisms/trees/cover.js';
import { anyOf, span, type Gate } from '../../mechanisms/trees/gate.js';
import { rollUp, ROOT } from '../../mechanisms/trees/trie.js';
import type { ParentTree } from '../model.js';
import { invalid } from '../refusals.js';
import { labelLiteral, labelReader, labelText } from './label-text.js';
import { MAX_GROUPS, type Branch, type Domain, type TreeView } from './model.js';
import { nearestToHalf, nullGroups, occupiedBlocks, rootBranch, spanBranch } from './spans.js';

export function parentDomain({ name, columns, ids, parents }: ParentTree, tree: number): Domain {
  const column = displayName(columns[0]!);
  const [nullAt, size] = [ids.length, ids.length + 1];
  const nodes = new Map<string, number>();
  for (let node = 1; node < ids.length; node++) nodes.set(ids[node]!, node);
  const sizes = rollUp(parents, new Float64Array(ids.length).fill(1));
  const endOf = (node: number): number => node + sizes[node]!;
  const underText = (node: number): string =>
    node === ROOT ? `${column} IS NOT NULL` : `pacsql.under(${column}, ${labelLiteral(ids[node]!)})`;

  function childrenOf(node: number): number[] {
    const children = [];
    for (let child = node + 1; child < endOf(node); child = endOf(child)) children.push(child);
    return children;
  }

  function gateOf(id: string, subtree: boolean): Gate {
    const node = nodes.get(id);
    if (node !== undefined) return span(tree, node, subtree ? endOf(node) : node + 1);
    throw invalid(
      `tree "${name}" has no node ${id}`,
      'Its nodes are the rows that its table had when the release was built.',
    );
  }

  function view(cdf: Cdf): TreeView {
    const branch = (node: number): Branch =>
      spanBranch(
        cdf,
        tree,
        { from: node, to: endOf(node) },
        {
          label: ids[node]!,
          name: () => ids[node]!,
          predicate: () => underText(node),
          children: () => childrenOf(node).map(branch),
        },
      );
    const estimates = (): Float64Array => sizes.map((_, node) => cdf.below(endOf(node)) - cdf.below(node));
    const nulls = spanBranch(
      cdf,
      tree,
      { from: nullAt, to: size },
      { label: 'NULL', predicate: () => `${column} IS NULL` },
    );
    return {
      root: rootBranch(cdf, () => [...childrenOf(ROOT).map(branch), nulls]),
      groups([key, ...others]) {
        if (others.length > 0 || key?.depth === 0) return undefined;
        const depth = key?.depth;
        const sparse = depth === undefined && nodes.size > MAX_GROUPS;
        let listed =
          depth !== undefined ? [ROOT] : sparse ? occupiedBlocks(cdf, { from: 1, to: nullAt }, 1) : [...nodes.values()];
        for (let level = 0; level < (depth ?? 0) && listed.length > 0; level++) listed = listed.flatMap(childrenOf);
        const groups = listed.map((node) => ({ values: [ids[node]!], gate: gateOf(ids[node]!, depth !== undefined) }));
        return { sparse, groups: [...groups, ...nullGroups(cdf, tree)] };
      },
      cover: (atoms) => subtreeCover(parents, estimates(), atoms.length).map(branch),
      halves: () => [branch(nearestToHalf(estimates(), cdf.below(size)))],
    };
  }

  return {
    plan: 'order',
    size,
    forms: `pacsql.under(${column}, id), =, <>, IN, IS NULL and GROUP BY on ${column}, and GROUP BY pacsql.ancestor(${column}, depth)`,
    operand: labelReader,
    condition: (_, operator, values) =>
      operator === '=' || operator === 'under'
        ? anyOf(values.map((id) => gateOf(id, operator === 'under')))
        : undefined,
    isNull: () => span(tree, nullAt, size),
    key: labelText,
    position: (key) => (key ? (nodes.get(key.toString()) ?? ROOT) : nullAt),
    enclosing({ from, to }) {
      let node = from;
      while (node !== ROOT && endOf(node) < to) node = parents[node]!;
      return { from: node, to: endOf(node), predicate: underText(node) };
    },
    only: (node) => `${column} = ${labelLiteral(ids[node]!)}`,
    lineage: {
      has: (id) => nodes.has(id),
      nodeOf: (id) => (nodes.has(id) ? id : undefined),
      parentOf(id) {
        const parent = parents[nodes.get(id)!]!;
        return parent === ROOT ? undefined : ids[parent];
      },
    },
    view: (marginal) => view(marginal as Cdf),
  };
}
