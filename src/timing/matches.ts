/**
 * The public rows that one private row can meet were counted on all of a join's equalities together. A plan may join on
 * only some of them and test the rest later, and then the count says nothing.
 */
import { tokensOf } from '../sql/printed.js';
import {
  allNodes,
  equalitiesOf,
  hashKeysOf,
  inputsOf,
  isAppend,
  isSubquery,
  nameOf,
  type PlanNode,
} from './plan-node.js';

type Tokens = readonly string[];

/** EXPLAIN adds a number to the alias of each partition. */
export const tableOf = (alias: string): string => alias.replace(/(_\d+)+$/, '');

function columnsIn(tokens: Tokens): (readonly [table: string, column: string])[] {
  return tokens.flatMap((token, at) =>
    token === '.' ? [[tableOf(nameOf(tokens[at - 1] ?? '')), tokens[at + 1] ?? '']] : [],
  );
}

const bare = (tokens: Tokens): string => tokens.filter((token) => token !== '(' && token !== ')').join(' ');

/** EXPLAIN names a UNION ALL's columns after one arm's values, which may be alike where another arm's are not. */
function ambiguousIn(nodes: Iterable<PlanNode>): string[] {
  const arms = [...nodes].filter(isAppend).flatMap(inputsOf);
  return arms.flatMap(({ Output = [] }) =>
    Output.map((output) => bare(tokensOf(output))).filter((value, at, all) => all.indexOf(value) < at),
  );
}

/** All but the other inputs of an Append above the join, which its rows never reach. */
function inReachOf(join: PlanNode, node: PlanNode): PlanNode[] {
  const own = isAppend(node) ? inputsOf(node).find((input) => allNodes(input).includes(join)) : undefined;
  const parts = (node.Plans ?? []).filter((part) => !own || part === own || isSubquery(part));
  return [node, ...parts.flatMap((part) => inReachOf(join, part))];
}

/** Whether an equality on the rows of `side` is tested anywhere but there and in the keys of `join`. */
export function isTestedLater(side: PlanNode, join: PlanNode, plan: PlanNode): boolean {
  const inside = new Set(allNodes(side));
  const tables = new Set([...inside].flatMap(({ Alias }) => (Alias === undefined ? [] : tableOf(Alias))));
  const keys = new Set(hashKeysOf(join).flat().map(bare));
  for (const value of ambiguousIn(inside)) keys.delete(value);
  // Some values, such as a count, are printed without any table's name.
  const unnamed = [...inside]
    .flatMap(({ Output = [] }) => Output.map(tokensOf))
    .filter((it) => columnsIn(it).length === 0);
  const readsSide = (value: Tokens): boolean =>
    !keys.has(bare(value)) &&
    (columnsIn(value).some(([table]) => tables.has(table)) ||
      unnamed.some((output) => ` ${bare(value)} `.includes(` ${bare(output)} `)));
  const testedAt = (node: PlanNode): PlanNode => (node === join ? { ...node, 'Hash Cond': '' } : node);
  return inReachOf(join, plan).some((node) => !inside.has(node) && equalitiesOf(testedAt(node)).flat().some(readsSide));
}
