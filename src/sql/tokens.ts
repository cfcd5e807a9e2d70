import { scanSync } from 'libpg-query';
import { readWith } from './parse.js';

export interface Token {
  /** A word is a keyword or an unquoted name. */
  readonly kind: 'word' | 'quotedName' | 'string' | 'number' | 'parameter' | 'symbol';
  /** As typed, except that a word is folded to lower case. */
  readonly text: string;
  /** A keyword that must be quoted to serve as a name in some places. */
  readonly isReserved: boolean;
  /** Byte offsets. */
  readonly start: number;
  readonly end: number;
}

const UNRESERVED_KEYWORD = 1;

/** Postgres's own tokens, without comments. The text need not follow Postgres's grammar. */
export function tokenize(text: string): Token[] {
  return (readWith(scanSync, text)?.tokens ?? [])
    .filter(({ tokenName }) => !tokenName.endsWith('_COMMENT'))
    .map(({ text: typed, keywordKind, start, end }) => {
      const kind = kindOf(typed);
      const isReserved = keywordKind > UNRESERVED_KEYWORD;
      return { kind, text: kind === 'word' ? foldCase(typed) : typed, isReserved, start, end };
    });
}

function kindOf(text: string): Token['kind'] {
  if (/^(u&)?"/i.test(text)) return 'quotedName';
  if (/^(e|u&)?'|^\$\D/i.test(text)) return 'string';
  if (/^\.?\d/.test(text)) return 'number';
  if (text.startsWith('$')) return 'parameter';
  return /^[a-z_\u0080-\uffff][^']*$/i.test(text) ? 'word' : 'symbol';
}

/** Postgres folds ASCII letters only. */
function foldCase(word: string): string {
  return word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
