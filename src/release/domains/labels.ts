/** Trees whose labels come from the data: column hierarchies, delimited paths and ltree. */
import { displayName } from '../../catalog/names.js';
import { allOf, anyOf, not, under, type Gate } from '../../mechanisms/trees/gate.js';
import type { Reconstruction } from '../../mechanisms/trees/reconstruct.js';
import type { Marginal } from '../../mechanisms/trees/summary.js';
import { ROOT, type Label } from '../../mechanisms/trees/trie.js';
import type { LabelTree } from '../model.js';
import { unsupported } from '../refusals.js';
import { labelLiteral, labelReader, labelText } from './label-text.js';
import type { Branch, Domain, Group, GroupKey, Lineage, TreeView } from './model.js';
import { nearestToHalf } from './spans.js';

interface Spelling {
  predicate(path: readonly Label[]): string;
  name?(path: readonly Label[]): string;
  /** `pathsAt` gives the reported paths of one depth. */
  groups(keys: readonly GroupKey[], pathsAt: (depth: number) => Label[][]): Group[] | undefined;
}

/** A label that could pass for NULL, for nothing or for a quoted one is quoted. */
const shown = (label: Label): string =>
  label === null ? 'NULL' : /^(null$|'|\s*$)/i.test(label) ? labelLiteral(label) : label;

function viewOf(marginal: Marginal, tree: number, spelling: Spelling): TreeView {
  const { trie, estimates } = marginal as Reconstruction;
  const branch = (node: number): Branch => ({
    label: node === ROOT ? 'all' : shown(trie.labelOf(node)),
    name: spelling.name && (() => spelling.name!(trie.pathTo(node))),
    weight: estimates[node]!,
    gate: () => under(tree, trie.pathTo(node)),
    predicate: () => (node === ROOT ? 'true' : spelling.predicate(trie.pathTo(node))),
    children: () => trie.children(node).map(branch),
  });
  const pathsAt = (depth: number): Label[][] =>
    [...estimates.keys()].filter((node) => trie.depths[node] === depth).map((node) => trie.pathTo(node));
  return {
    root: branch(ROOT),
    groups(keys) {
      const groups = spelling.groups(keys, pathsAt);
      return groups && { groups };
    },
    cover: (atoms) => atoms.map(branch),
    halves: () => [branch(nearestToHalf(estimates, estimates[ROOT]!))],
  };
}

export function hierarchyDomain({ columns }: LabelTree, tree: number): Domain {
  const depthOf = (column: string): number => columns.indexOf(column) + 1;
  const labelled = (depth: number, labels: readonly Label[]): Gate => ({
    kind: 'label',
    tree,
    depth,
    labels: new Set(labels),
  });
  const spelling: Spelling = {
    predicate: (path) =>
      path
        .map(
          (label, index) =>
            `${displayName(columns[index]!)} ${label === null ? 'IS NULL' : `= ${labelLiteral(label)}`}`,
        )
        .join(' AND '),
    groups(keys, pathsAt) {
      if (keys.some(({ depth }) => depth !== undefined)) return undefined;
      const depths = keys.map(({ column }) => depthOf(column));
      const rows = pathsAt(Math.max(...depths)).map((path) => depths.map((depth) => path[depth - 1]!));
      return [...new Map(rows.map((values) => [JSON.stringify(values), values])).values()].map((values) => ({
        values,
        gate: allOf(values.map((label, index) => labelled(depths[index]!, [label]))),
      }));
    },
  };
  return {
    plan: 'levels',
    height: columns.length,
    forms: `=, <>, IN, IS NULL and GROUP BY on ${columns.map(displayName).join(', ')}`,
    operand: labelReader,
    condition: (column, operator, values) => (operator === '=' ? labelled(depthOf(column), values) : undefined),
    isNull: (column) => labelled(depthOf(column), [null]),
    key: labelText,
    stepsTo: (visit) => visit,
    predicate: spelling.predicate,
    only: spelling.predicate,
    view: (marginal) => viewOf(marginal, tree, spelling),
  };
}

/** `end` if they are not found before it. Steps are short, and a call into Buffer takes longer than this loop. */
function indexOfBytes(text: Buffer, wanted: Buffer, from: number, end: number): number {
  const [first, length] = [wanted[0], wanted.length];
  for (let at = from; at + length <= end; at++) {
    if (text[at] !== first) continue;
    let matched = 1;
    while (matched < length && text[at + matched] === wanted[matched]) matched++;
    if (matched === length) return at;
  }
  return end;
}

/** Empty steps are dropped, so `/a/b/` and `a/b` are one node. NULL is a child of the root. */
export function pathDomain(declared: Extract<LabelTree, { kind: 'path' | 'ltree' }>, tree: number): Domain {
  const { kind, delimiter, height } = declared;
  const column = displayName(declared.columns[0]!);
  const split = (text: string): string[] => text.split(delimiter).filter((step) => step !== '');
  const join = (path: readonly Label[]): string => (delimiter === '/' ? '/' : '') + path.join(delimiter);
  const delimiterBytes = Buffer.from(delimiter);
  const isNull = under(tree, [null]);
  const underText = (path: string): string => {
    const literal = labelLiteral(path);
    if (kind === 'ltree') return `${column} <@ ${literal}`;
    return `pacsql.under(${column}, ${literal}${delimiter === '/' ? '' : `, ${labelLiteral(delimiter)}`})`;
  };
  const checkDepth = (depth: number): void => {
    if (depth <= height) return;
    throw unsupported(`tree "${declared.name}" has only ${height} levels`, 'Ask about a shorter path.');
  };
  const spelling: Spelling = {
    predicate: (path) => (path[0] === null ? `${column} IS NULL` : underText(join(path))),
    name: join,
    groups([key, ...others], pathsAt) {
      if (key?.depth === undefined || others.length > 0) return undefined;
      checkDepth(key.depth);
      return pathsAt(key.depth).map((path) => ({
        values: [path[0] === null ? null : join(path)],
        gate: under(tree, path),
      }));
    },
  };
  const lineage: Lineage = {
    has: (name) => lineage.nodeOf(name) === name,
    nodeOf: (value) => join(split(value).slice(0, height)) || undefined,
    parentOf: (name) => join(split(name).slice(0, -1)) || undefined,
  };
  const subtree = (text: string): Gate => {
    const path = split(text);
    checkDepth(path.length);
    return path.length === 0 ? not(isNull) : under(tree, path);
  };
  return {
    plan: 'levels',
    height,
    delimiter,
    forms: `${underText(join(['a', 'b']))}, ${column} IS NULL and GROUP BY pacsql.ancestor(${column}, depth)`,
    operand: () => ({ cast: 'pg_catalog.text', text: (sql) => sql }),
    condition: (_, operator, values) => (operator === 'under' ? anyOf(values.map(subtree)) : undefined),
    isNull: () => isNull,
    key: labelText,
    stepsTo: (visit) => (key, start, end) => {
      if (!key) return visit(null, 0, 0);
      for (let from = start, depth = 0; from < end && depth < height;) {
        const to = indexOfBytes(key, delimiterBytes, from, end);
        if (to > from) {
          visit(key, from, to);
          depth++;
        }
        from = to + delimiterBytes.length;
      }
    },
    predicate: spelling.predicate,
    only(path) {
      if (path[0] === null || path.length === height) return spelling.predicate(path);
      if (kind === 'ltree') return `${column} = ${labelLiteral(join(path))}`;
      const steps = `cardinality(array_remove(string_to_array(${column}, ${labelLiteral(delimiter)}), ''))`;
      return `${underText(join(path))} AND ${steps} = ${path.length}`;
    },
    lineage: kind === 'ltree' ? lineage : undefined,
    view: (marginal) => viewOf(marginal, tree, spelling),
  };
}
