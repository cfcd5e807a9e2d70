import { parseStatements } from './parse.js';
import { Refusal, SqlState } from './refusal.js';
import { type Token, tokenize } from './tokens.js';

export interface QualifiedName {
  readonly schema?: string;
  readonly name: string;
}

const MAX_NAME_BYTES = 63;

/** Leaves escapes, continuations and truncation to Postgres's parser. */
function decode(token: Token): string {
  const select = token.kind === 'string' ? `SELECT ${token.text}` : `SELECT NULL AS ${token.text}`;
  const [raw] = parseStatements(select);
  const [item] = (raw && 'SelectStmt' in raw.node && raw.node.SelectStmt.targetList) || [];
  const target = item && 'ResTarget' in item ? item.ResTarget : {};
  return target.name ?? (target.val && 'A_Const' in target.val ? target.val.A_Const.sval?.sval : undefined) ?? '';
}

/**
 * Reads one statement token by token, for grammar that Postgres lacks. A pattern is a run of lower-case words and
 * symbols, such as `'add privacy_key ('`; a quoted name never matches one. Errors are Refusals with a location.
 */
export class TokenCursor {
  private readonly bytes: Buffer;
  private readonly tokens: readonly Token[];
  private index = 0;
  /** Shown as the hint of every syntax error from here on. */
  usage: string | undefined;

  constructor(text: string) {
    this.bytes = Buffer.from(text);
    const tokens = tokenize(text);
    while (tokens.at(-1)?.text === ';') tokens.pop();
    this.tokens = tokens;
  }

  get atEnd(): boolean {
    return this.index >= this.tokens.length;
  }

  /** Byte offset of the next token. */
  get location(): number {
    return this.peek()?.start ?? this.tokens.at(-1)?.end ?? 0;
  }

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.index + ahead];
  }

  next(): Token {
    const token = this.peek();
    if (!token) throw this.syntaxError('more text');
    this.index += 1;
    return token;
  }

  at(pattern: string): boolean {
    return pattern.split(' ').every((part, ahead) => this.peek(ahead)?.text === part);
  }

  /** Consumes the whole pattern or nothing. */
  accept(pattern: string): boolean {
    if (!this.at(pattern)) return false;
    this.index += pattern.split(' ').length;
    return true;
  }

  expect(pattern: string): void {
    for (const part of pattern.split(' ')) {
      if (!this.accept(part)) throw this.syntaxError(/^\w/.test(part) ? part.toUpperCase() : `"${part}"`);
    }
  }

  expectEnd(): void {
    if (!this.atEnd) throw this.syntaxError('the end of the statement');
  }

  atName(ahead = 0): boolean {
    const kind = this.peek(ahead)?.kind;
    return kind === 'word' || kind === 'quotedName';
  }

  name(): string {
    if (!this.atName()) throw this.syntaxError('a name');
    const token = this.next();
    return token.kind === 'word' && Buffer.byteLength(token.text) <= MAX_NAME_BYTES ? token.text : decode(token);
  }

  qualifiedName(): QualifiedName {
    const first = this.name();
    return this.accept('.') ? { schema: first, name: this.name() } : { name: first };
  }

  string(): string {
    if (this.peek()?.kind !== 'string') throw this.syntaxError('a quoted string');
    return decode(this.next());
  }

  /** A finite number, with an optional sign, or a fraction such as `1/128`. */
  number(): number {
    const location = this.location;
    const value = this.signedLiteral() / (this.accept('/') ? this.signedLiteral() : 1);
    if (Number.isFinite(value)) return value;
    throw new Refusal('number is out of range', { sqlstate: SqlState.invalidParameterValue, location });
  }

  /** `item, item, ...` with at least one item. */
  series<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  /** A series in parentheses. */
  list<T>(item: () => T): T[] {
    this.expect('(');
    const items = this.series(item);
    this.expect(')');
    return items;
  }

  /**
   * The source text up to the first of `stops` outside brackets, an unmatched closing bracket, or the end.
   * It starts and ends on a token, so no comment can swallow what is printed after it.
   */
  textUntil(...stops: readonly string[]): string {
    const start = this.location;
    let end = start;
    for (let depth = 0; !this.atEnd; end = this.next().end) {
      if (depth === 0 && [')', ']', ';', ...stops].some((stop) => this.at(stop))) break;
      if (this.at('(') || this.at('[')) depth += 1;
      else if (this.at(')') || this.at(']')) depth -= 1;
    }
    return this.source(start, end);
  }

  source(start: number, end?: number): string {
    return this.bytes.toString('utf8', start, end);
  }

  syntaxError(expected: string): Refusal {
    const token = this.peek();
    const place = token ? `at or near "${this.source(token.start, token.end)}"` : 'at end of input';
    return new Refusal(`syntax error ${place}`, {
      sqlstate: SqlState.syntaxError,
      detail: `Expected ${expected}.`,
      hint: this.usage,
      location: this.location,
    });
  }

  private signedLiteral(): number {
    const sign = this.accept('-') ? -1 : 1;
    if (sign > 0) this.accept('+');
    if (this.peek()?.kind !== 'number') throw this.syntaxError('a number');
    return sign * Number(this.next().text.replaceAll('_', ''));
  }
}
