import type { FuncCall, RangeVar } from '@pgsql/types';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Token } from '../sql/tokens.js';

/** Parse nodes give only where they start. These find where they end. */
export interface Extent {
  readonly start: number;
  readonly end: number;
}

export function tokenIndex(tokens: readonly Token[], location = 0): number {
  let [low, high] = [0, tokens.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (tokens[middle]!.start < location) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function isWord(token: Token | undefined, word: string): boolean {
  return token?.text === word;
}

/** The index after `parts` dotted identifiers. A mask in the wrong place hides nothing, so other text is refused. */
export function skipName(tokens: readonly Token[], from: number, parts: number): number {
  let at = from;
  for (let part = 0; part < parts; part++) {
    if (part > 0 && !isWord(tokens[at++], '.')) throw otherSyntax(tokens[from]);
    at += /^u&/i.test(tokens[at]!.text) && isWord(tokens[at + 1], 'uescape') ? 3 : 1;
  }
  return at;
}

function otherSyntax(token: Token | undefined): Refusal {
  return new Refusal('a masked function cannot be called with this syntax', {
    sqlstate: SqlState.featureNotSupported,
    hint: 'Write its name, and then its arguments in parentheses.',
    location: token?.start,
  });
}

/** A relation's name with its ONLY or `*`, and with TABLE where that stands for `SELECT * FROM`. */
export function relationExtent(tokens: readonly Token[], reference: RangeVar): Extent & { readonly isTable: boolean } {
  let first = tokenIndex(tokens, reference.location);
  let after = skipName(tokens, first, reference.catalogname ? 3 : reference.schemaname ? 2 : 1);
  if (!reference.inh) {
    const parenthesised = isWord(tokens[first - 1], '(');
    first -= parenthesised ? 2 : 1;
    after += parenthesised ? 1 : 0;
  } else if (isWord(tokens[after], '*')) after++;
  const isTable = isWord(tokens[first - 1], 'table');
  return { start: tokens[isTable ? first - 1 : first]!.start, end: tokens[after - 1]!.end, isTable };
}

/** A call from its name to its closing parenthesis, and each argument. */
export function callExtent(tokens: readonly Token[], call: FuncCall): Extent & { readonly args: readonly Extent[] } {
  const first = tokenIndex(tokens, call.location);
  const open = skipName(tokens, first, call.funcname?.length ?? 1);
  if (!isWord(tokens[open], '(')) throw otherSyntax(tokens[first]);
  const args: Extent[] = [];
  for (let at = open + (isWord(tokens[open + 1], 'all') ? 2 : 1), from = at, depth = 0; ; at++) {
    const { text, end } = tokens[at]!;
    if (depth === 0 && (text === ',' || text === ')')) {
      args.push({ start: tokens[from]!.start, end: tokens[at]!.start });
      from = at + 1;
      if (text === ')') return { start: tokens[first]!.start, end, args };
    } else if (text === '(' || text === '[') depth++;
    else if (text === ')' || text === ']') depth--;
  }
}
