import type pg from 'pg';

/** Reads a query's rows as JSON objects, in which a NULL is an absent field. Cast each oid to int8 to get a number. */
export async function readObjects<Row>(client: pg.ClientBase, select: string): Promise<Row[]> {
  // One JSON value for them all would be parsed in one long turn of the event loop.
  const text = `SELECT json_strip_nulls(to_json(q)) FROM (${select}) q`;
  return (await client.query<[Row]>({ text, rowMode: 'array' })).rows.map(([object]) => object);
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/** Everything reached from `start` in any number of steps, nearest first, `start` included. */
export function reach<Node>(start: Iterable<Node>, step: (node: Node) => Iterable<Node>): Set<Node> {
  const reached = new Set(start);
  for (const node of reached) for (const next of step(node)) reached.add(next);
  return reached;
}
