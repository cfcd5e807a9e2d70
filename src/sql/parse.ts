import type { Node } from '@pgsql/types';
import { hasSqlDetails, loadModule, parseSync } from 'libpg-query';
import { Refusal, SqlState } from './refusal.js';
import { byteOffset } from './text.js';
import { forEachNode } from './walk.js';

/** Bounds the time and memory that parsing takes. */
export const MAX_QUERY_BYTES = 2 * 1024 * 1024;
/** Levels of the parse tree. Passes over a tree may recurse this deep. */
export const MAX_NESTING = 500;

export interface ParsedStatement {
  readonly node: Node;
  /** Byte offsets into the parsed text, without the closing semicolon. */
  readonly start: number;
  readonly end: number;
}

export const loadParser: () => Promise<void> = loadModule;

export function parseStatements(text: string): ParsedStatement[] {
  return (readWith(parseSync, text)?.stmts ?? []).flatMap(
    ({ stmt: node, stmt_location: start = 0, stmt_len: length }) => {
      if (!node) return [];
      // Each level takes at least a character, so short statements need no walk.
      if (text.length > MAX_NESTING) checkNesting(node);
      return [{ node, start, end: length ? start + length : Buffer.byteLength(text) }];
    },
  );
}

export function checkLength(bytes: number): void {
  if (bytes <= MAX_QUERY_BYTES) return;
  throw new Refusal('query is too long', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `A query string may hold at most ${MAX_QUERY_BYTES} bytes.`,
    hint: 'Send long values as parameters, or load them with COPY.',
  });
}

/** Runs Postgres's parser or scanner within the limits, and turns its errors into refusals. */
export function readWith<Result>(reader: (text: string) => Result, text: string): Result | undefined {
  if (text === '') return undefined;
  checkLength(Buffer.byteLength(text));
  if (text.includes('\0')) throw new Refusal('query holds a zero byte', { sqlstate: SqlState.syntaxError });
  try {
    return reader(text);
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    if (/^(stack depth limit|memory exhausted)/.test(error.message)) throw nestedTooDeeply();
    const location = byteOffset(text, error.sqlDetails?.cursorPosition ?? 0);
    throw new Refusal(error.message, { sqlstate: SqlState.syntaxError, location });
  }
}

function checkNesting(tree: Node): void {
  forEachNode(tree, (_, depth) => {
    if (depth > MAX_NESTING) throw nestedTooDeeply();
  });
}

function nestedTooDeeply(): Refusal {
  return new Refusal('statement is nested too deeply', {
    sqlstate: SqlState.statementTooComplex,
    detail: `Expressions, subqueries, joins and set operations may nest ${MAX_NESTING} levels deep.`,
    hint: 'Replace a long chain of operators or UNIONs with an array or a VALUES list.',
  });
}
