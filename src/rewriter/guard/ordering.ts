import { isRow } from '../plan/build.js';
import type { Column, Expr, Typed } from '../plan/nodes.js';
import { hasOneSpelling, isText, isType, type Types } from '../plan/types.js';
import type { Value } from '../print/value.js';
import { isComparable } from './containers.js';
import { checkCollations } from './operations.js';
import { cannotGuard } from './tools.js';

/** Comparing values of any other type may recurse, or run code that is not ours to vouch for. */
export function checkSortKey(key: Expr, types: Types): void {
  checkCollations(key, [key], types);
  if (isRow(key) || isComparable(key.type, types)) return;
  throw cannotGuard(`sorting or partitioning by ${key.type.display}`, key.location, 'Cast it to text.');
}

/**
 * Sort keys that leave only identical rows tied. `*<` compares the bytes that a value is held in, so it works for any
 * type and heeds no setting. A row's address comes last, where it parts only rows that are otherwise the same.
 */
export function tieBreakers(row: readonly (readonly [Column, Value])[]): string[] {
  const isAddress = ([{ name, type }]: readonly [Column, Value]): boolean => isType(type, 'tid') || name === 'tableoid';
  const ordered = [...row.filter((each) => !isAddress(each)), ...row.filter(isAddress)];
  return ordered.map(([column, { sql }]) => tieBreaker(column, sql));
}

export function tieBreaker(typed: Typed, sql: string): string {
  if (!hasOneSpelling(typed)) return `ROW(${sql}) USING *<`;
  return isText(typed.type) ? `${sql} COLLATE "C"` : sql;
}
