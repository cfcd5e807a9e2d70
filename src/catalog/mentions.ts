import type { Node } from '@pgsql/types';
import { forEachNode } from '../sql/walk.js';

/** The names in a statement, without their schemas. */
export interface Mentions {
  readonly relations: readonly string[];
  /** Every other name. Even a column's may mean a function, as in `t.f`. */
  readonly words: readonly string[];
  /** Equal for equal lists. */
  readonly key: string;
}

/** The parser is that of the latest release. Before 17, some of its SQL/JSON syntax is an ordinary call. */
export const SQL_JSON_FUNCTIONS: readonly string[] = `json json_array json_arrayagg json_exists json_object
  json_objectagg json_query json_scalar json_serialize json_table json_value`.split(/\s+/);

const MAX_NAME_BYTES = 63;
const MAX_NAMES = 5000;

export function mentions(relations: Iterable<string>, words: Iterable<string>): Mentions {
  const lists = { relations: [...new Set(relations)], words: [...new Set(words)] };
  // Naming a system catalog has everything checked, which by then is no dearer.
  if (lists.relations.length + lists.words.length > MAX_NAMES) return mentions(['pg_class'], []);
  return { ...lists, key: [...lists.relations, '', ...lists.words].join('\0') };
}

export const NO_MENTIONS: Mentions = mentions([], []);

export function allOf(parts: readonly Mentions[]): Mentions {
  return mentions(
    parts.flatMap(({ relations }) => relations),
    parts.flatMap(({ words }) => words),
  );
}

export function mentionsIn(tree: Node): Mentions {
  const [relations, words] = [new Set<string>(), new Set<string>()];
  forEachNode(tree, ({ kind, node }) => {
    if (kind === 'RangeVar' && node.relname) relations.add(node.relname);
    else if (kind === 'String' && node.sval && Buffer.byteLength(node.sval) <= MAX_NAME_BYTES) words.add(node.sval);
    else if (kind.startsWith('Json')) for (const name of SQL_JSON_FUNCTIONS) words.add(name);
    return kind !== 'A_Const';
  });
  return mentions(relations, words);
}
