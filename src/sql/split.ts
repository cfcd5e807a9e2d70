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
  let inBody = false;
  const finish = (end: number): void => {
    if (pending[0]) statements.push({ text: bytes.toString('utf8', pending[0].start, end), offset: pending[0].start });
    pending = [];
  };
  for (const token of tokenize(query)) {
    if (token.text === ';' && brackets === 0 && !inBody) {
      finish(token.start);
      continue;
    }
    if (token.text === '(') brackets += 1;
    else if (token.text === ')') brackets = Math.max(0, brackets - 1);
    else if (token.text === 'atomic' && brackets === 0 && opensBody(pending)) inBody = true;
    else if (token.text === 'end' && closesBody(pending)) inBody = false;
    pending.push(token);
  }
  finish(bytes.length);
  return statements;
}

/** Whether ATOMIC, after these tokens, starts the body of a SQL function. */
function opensBody(tokens: readonly Token[]): boolean {
  const opening = tokens.slice(0, 4).map((token) => token.text);
  return tokens.at(-1)?.text === 'begin' && /^create (or replace )?(function|procedure) /.test(`${opening.join(' ')} `);
}

/** A body's END follows a semicolon, or ATOMIC itself. The END of a CASE never does. */
function closesBody(tokens: readonly Token[]): boolean {
  return tokens.at(-1)?.text === ';' || (tokens.at(-1)?.text === 'atomic' && tokens.at(-2)?.text === 'begin');
}
