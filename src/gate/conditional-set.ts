import type { DoStmt } from '@pgsql/types';
import { tokenize } from '../sql/tokens.js';
import type { Mask } from './model.js';

const SETS_PLAN_CACHE_MODE =
  /^begin if exists \( select 1 from pg_settings where name = 'plan_cache_mode' \) then (set (?:session )?plan_cache_mode (?:=|to) '\w+') ; end if ; end(?: ;)?$/;

/**
 * sqlx opens with a DO block that sets `plan_cache_mode` if the server has it, as every supported one does. The SET is
 * sent in its place, so no block of an analyst's ever runs.
 */
export function asPlainSet({ args: [body, more] = [] }: DoStmt): Mask | undefined {
  const code = !more && body && 'DefElem' in body && body.DefElem.arg;
  const text = code && 'String' in code ? (code.String.sval ?? '') : '';
  if (!text.includes('plan_cache_mode')) return undefined;
  const [, set] =
    SETS_PLAN_CACHE_MODE.exec(
      tokenize(text)
        .map((token) => token.text)
        .join(' '),
    ) ?? [];
  return set ? { edits: (tokens) => [{ start: tokens[0]!.start, end: tokens.at(-1)!.end, text: set }] } : undefined;
}
