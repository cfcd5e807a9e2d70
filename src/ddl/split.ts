import { tokenize, type Token } from './tokens.js';

export interface StatementText {
  /** From the statement's first token to just before its semicolon. */
  readonly text: string;
  /** Byte offset of `text` in the query string. */
  readonly offset: number;
}

/**
 * Splits a query string at the semicolons that end a statement, and drops empty statements. It reads tokens only, so
 * the statements need not be Postgres grammar.
 */
export function splitStatements(query: string): StatementText[] {
  if (/^[a-z][^;]*$/i.test(query)) return [{ text: query, offset: 0 }];

  const bytes = Buffer.from(query);
  const statements: StatementText[] = [];
  let pending: Token[] = [];
  let brackets = 0;
  let blocks = 0;
  const finish = (end: number): void => {
    if (pending[0]) statements.push({ text: bytes.toString('utf8', pending[0].start, end), offset: pending[0].start });
    pending = [];
  };
  for (const token of tokenize(query)) {
    if (token.text === ';' && brackets === 0 && blocks === 0) {
      finish(token.start);
      continue;
    }
    const previous = pending.at(-1)?.text;
    if (token.text === '(') brackets += 1;
    else if (token.text === ')') brackets = Math.max(0, brackets - 1);
    else if (token.text === 'atomic' && previous === 'begin' && brackets === 0 && definesRoutine(pending)) blocks += 1;
    // A body's END follows a semicolon, or ATOMIC itself; the END of a CASE never does.
    else if (token.text === 'end' && blocks > 0 && closesBody(pending)) blocks -= 1;
    pending.push(token);
  }
  finish(bytes.length);
  return statements;
}

function definesRoutine(tokens: readonly Token[]): boolean {
  const opening = tokens.slice(0, 4).map((token) => token.text);
  return /^create (or replace )?(function|procedure) /.test(`${opening.join(' ')} `);
}

function closesBody(tokens: readonly Token[]): boolean {
  return tokens.at(-1)?.text === ';' || (tokens.at(-1)?.text === 'atomic' && tokens.at(-2)?.text === 'begin');
}
