/** Outside UTF8, Postgres folds and shortens names by other rules than the parser's, so two names could become one. */
import { Refusal, SqlState } from '../sql/refusal.js';
import { tokenize } from '../sql/tokens.js';

const MAX_NAME_BYTES = 63;

/** The most bytes of one character, where that can be more than in UTF-8. */
const WIDEST: Readonly<Record<string, number>> = { EUC_JP: 3, EUC_JIS_2004: 3, EUC_TW: 4 };

/** The only character that any encoding converts to the same bytes as another. */
const BROKEN_BAR = '¦';

function isSure(quoted: string, encoding: string): boolean {
  if (!quoted.startsWith('"') || (encoding === 'EUC_JP' && quoted.includes(BROKEN_BAR))) return false;
  const name = quoted.slice(1, -1);
  const widened = name.replace(/\P{ASCII}/gu, (character) =>
    ' '.repeat(Math.max(Buffer.byteLength(character), WIDEST[encoding] ?? 0)),
  );
  return widened === name || widened.length <= MAX_NAME_BYTES;
}

export function checkNames(text: string, encoding: string): void {
  const doubtful = tokenize(text).find(({ kind, text: name }) =>
    kind === 'quotedName' ? !isSure(name, encoding) : kind === 'word' && /\P{ASCII}/u.test(name),
  );
  if (!doubtful) return;
  throw new Refusal(`this name could be misread in a database whose encoding is ${encoding}`, {
    sqlstate: SqlState.featureNotSupported,
    hint: `Write names outside ASCII in plain double quotes, without ${BROKEN_BAR}, and in at most ${MAX_NAME_BYTES} bytes of either encoding.`,
    location: doubtful.start,
  });
}
