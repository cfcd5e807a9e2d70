/**
 * Reads SQL that pacsql or EXPLAIN printed, which has no comments or dollar quotes and escapes a quote only by doubling
 * it. `tokenize` is for what people type: it takes 50 times as long, limits the length, and refuses what is not SQL.
 */

/** A name or a string could spell out any syntax, so it is always taken whole. */
const QUOTED = /(?:"[^"]*")+|(?:'[^']*')+/g;
const TOKEN = new RegExp(String.raw`${QUOTED.source}|\$?\w+|[^\s\w"']`, 'g');
const WORD = new RegExp(String.raw`(?:${QUOTED.source}|\S)+`, 'g');

/** Each character of an operator is a token of its own. */
export const tokensOf = (sql: string): string[] => sql.match(TOKEN) ?? [];

/** What lies between the spaces that are outside quotes. */
export const wordsOf = (sql: string): string[] => sql.match(WORD) ?? [];

/** With `?` for each quoted name and string. */
export const unquoted = (sql: string): string => sql.replace(QUOTED, '?');

export const replaceQuoted = (sql: string, change: (quoted: string) => string): string => sql.replace(QUOTED, change);

/** Deletes the matches that start outside quotes, but for what the pattern's first group holds. */
export function dropOutsideQuotes(sql: string, pattern: RegExp): string {
  return sql.replace(new RegExp(`(${QUOTED.source})|${pattern.source}`, 'g'), '$1$2');
}
