/**
 * The public rows that one private row can meet were counted on all of a join's equalities together. A plan may join on
 * only some of them and test the rest later, and then the count says nothing.
 */
import { tokensOf } from '../sql/printed.js';
import { allNodes, equalitiesOf, hashKeysOf, type PlanNode } from './plan-node.js';

type Tokens = readonly string[];

/** EXPLAIN adds a number to the alias of each partition. */
export const tableOf = (alias: string): string => alias.replace(/(_\d+)+$/, '');

function columnsIn(tokens: Tokens): (readonly [table: string, column: string])[] {
  return tokens.flatMap((token, at) => (token === '.' ? [[tableOf(tokens[at - 1] ?? ''), tokens[at + 1] ?? '']] : []));
}

const bare = (tokens: Tokens): string => tokens.filter((token) => token !== '(' && token !== ')').join(' ');

/** Whether an equality on the rows of `side` is tested anywhere but there and in the keys of `join`. */
export function isTestedLater(side: PlanNode, join: PlanNode, plan: PlanNode): boolean {
  const inside = new Set(allNodes(side));
  const tables = new Set([...inside].flatMap(({ Alias }) => (Alias === undefined ? [] : tableOf(Alias))));
  const keys = new Set(hashKeysOf(join).flat().map(bare));
  // Some values, such as a count, are printed without any table's name.
  const unnamed = [...inside]
    .flatMap(({ Output = [] }) => Output.map(tokensOf))
    .filter((it) => columnsIn(it).length === 0);
  const readsSide = (value: Tokens): boolean =>
    !keys.has(bare(value)) &&
    (columnsIn(value).some(([table]) => tables.has(table)) ||
      unnamed.some((output) => ` ${bare(value)} `.includes(` ${bare(output)} `)));
  return allNodes(plan).some((node) => !inside.has(node) && equalitiesOf(node).flat().some(readsSide));
}
