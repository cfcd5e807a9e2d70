/**
 * A collation compares letters and digits in linear time. A run of other characters can take quadratic time: combining
 * marks under ICU, and symbols or punctuation under the C library. This bounds the run that a statement can make.
 */
import { words } from '../../gate/model.js';
import { sum } from '../../mechanisms/sums.js';
import type { Expr, Typed } from '../plan/nodes.js';
import { isCitext, isText, isType } from '../plan/types.js';
import { largest } from './rules.js';
import { hasFixedSize } from './sizes.js';

/** Microseconds for each pair of a run's bytes, as measured for emoji in en_US.UTF-8. */
const PER_PAIR = 0.008;
/** A byte of ASCII punctuation counts as this much of one. */
const PUNCTUATION = 0.4;
/** Any one character of a stored text may be a symbol, though an ordinary text has no long run. */
const PIECE = 4;

export const timeToCompare = (run: number): number => PER_PAIR * run ** 2;

/** Numbers, times and the like are printed with no run to speak of. */
export function mayHoldRun(typed: Typed): boolean {
  return isType(typed.type, 'name', 'char') || !(hasFixedSize(typed) || typed.type.category === 'N');
}

/** An empty text counts too, since a list of those is printed as one run. */
const LEAST = 1;

/** SQL for the run of a public text. All its symbols count, since the statement may take out what parts them. */
export function runSql(text: string): string {
  const bytesBut = (kept: string): string =>
    `octet_length(regexp_replace(${text}::text COLLATE "C", '[${kept}]+', '', 'g'))`;
  return `${LEAST} + ${PUNCTUATION} * ${bytesBut('a-zA-Z0-9')} + ${1 - PUNCTUATION} * ${bytesBut('[:ascii:]')}`;
}

/** The same for a text that the statement shows. */
export function runOfText(text: string): number {
  const bytesBut = (kept: RegExp): number => Buffer.byteLength(text.replace(kept, ''));
  return LEAST + PUNCTUATION * bytesBut(/[a-zA-Z0-9]/g) + (1 - PUNCTUATION) * bytesBut(/\p{ASCII}/gu);
}

const KEEP = words('lower upper initcap reverse array_remove');
const JOIN = words('|| concat');
const CUT = words(`
  substr substring left right split_part btrim ltrim rtrim regexp_substr regexp_match regexp_split_to_array
  string_to_array unnest -> ->> #> #>>`);
const HAVE_NONE = words('md5 to_hex host');

/** Functions that repeat some of their arguments, by position. */
const REPEATED: Readonly<Record<string, readonly number[]>> = {
  repeat: [0],
  lpad: [2],
  rpad: [2],
  replace: [2],
  translate: [2],
  regexp_replace: [2],
  array_to_string: [1, 2],
};

/** Of an operation's result, which has up to `size` bytes, given that of each argument. */
export function runOf(expr: Expr, runs: readonly number[], size: number): number {
  const [first = 0] = runs;
  if (expr.kind === 'form')
    return expr.form === 'array' || expr.form === 'row' ? sum(runs) + runs.length : largest(runs);
  // Reading text as another type can turn escapes into any character.
  if (expr.kind === 'cast' && first > 0 && !isText(expr.type) && !isCitext(expr.type)) return size;
  if (expr.kind !== 'call') return sum(runs);

  const name = expr.operator?.name ?? expr.routine.name;
  if (HAVE_NONE.has(name)) return 0;
  if (KEEP.has(name)) return first;
  if (JOIN.has(name)) return sum(runs);
  if (CUT.has(name) || /^jsonb?_(extract|array_elements|each|object_keys|typeof)/.test(name))
    return Math.max(first, PIECE);
  if (name === 'concat_ws') return sum(runs) + first * runs.length;
  // A number is padded with spaces.
  if (name === 'to_char') return sum(runs) + (expr.args[0]?.type.category === 'N' ? PUNCTUATION * size : PIECE);
  if (!Object.hasOwn(REPEATED, name)) return size;
  // No item of a stored list is taken to be empty.
  if (name === 'array_to_string' && first === 0) return sum(runs);
  const fillers = expr.args.filter((_, index) => REPEATED[name]?.includes(index));
  const areAll = (pattern: RegExp): boolean =>
    fillers.every((arg) => arg.kind === 'literal' && pattern.test(arg.text ?? ''));
  if (fillers.length > 0 && areAll(/^[a-zA-Z0-9]*$/)) return Math.max(first, PIECE);
  // A backslash could be a back reference, which repeats a piece of the text itself.
  return areAll(/^[^\P{ASCII}\\]*$/u) ? first + PUNCTUATION * size : size;
}
