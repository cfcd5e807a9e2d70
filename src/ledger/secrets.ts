import { Refusal } from '../sql/refusal.js';
import { splice } from '../sql/text.js';
import { tokenize, type Token } from '../sql/tokens.js';

const SEED = /^['"]?(pacsql\.)?privacy_seed['"]?$/i;
const ASSIGNS = ['=', 'to', ','];

/** The text up to the first thing that is no token, such as a string that was cut short, and its tokens. */
function readable(text: string): { readonly text: string; readonly tokens: Token[] } {
  try {
    return { text, tokens: tokenize(text) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const end = Math.min(error.fields.location ?? 0, Buffer.byteLength(text) - 1);
    return readable(Buffer.from(text).toString('utf8', 0, end));
  }
}

/**
 * The first `length` characters of some statements, with each role password and seed hidden. Only the value goes, so
 * nothing else can hide with it.
 */
export function withoutSecrets(whole: string, length: number): string {
  const start = whole.slice(0, length);
  const { text, tokens } = /password|privacy_seed/i.test(start) ? readable(start) : { text: start, tokens: [] };
  let verb = tokens[0]?.text;
  const edits = tokens.flatMap((token, index) => {
    if (token.text === ';') verb = tokens[index + 1]?.text;
    const isPassword = token.text === 'password' && (verb === 'alter' || verb === 'create');
    const assigns = SEED.test(token.text) && ASSIGNS.includes(tokens[index + 1]?.text ?? '');
    if (!isPassword && !assigns) return [];
    const at = index + (assigns ? 2 : 1);
    const value = tokens[['-', '+'].includes(tokens[at]?.text ?? '') ? at + 1 : at];
    const isSecret = value && (assigns ? !SEED.test(value.text) : value.kind === 'string');
    return isSecret ? [{ start: value.start, end: value.end, text: `'***'` }] : [];
  });
  return splice(text, edits) + (text.length < whole.length ? ' ...' : '');
}
