import { splice } from '../sql/text.js';
import { tokenize } from '../sql/tokens.js';

const SEED = /^['"]?(pacsql\.)?privacy_seed['"]?$/i;
const ASSIGNS = ['=', 'to', ','];

/** The statements with each role password and seed hidden. Only the value goes, so nothing else can hide with it. */
export function withoutSecrets(text: string): string {
  if (!/password|privacy_seed/i.test(text)) return text;
  const tokens = tokenize(text);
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
  return splice(text, edits);
}
