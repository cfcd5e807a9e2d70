/**
 * A collation compares letters in linear time. A run of other characters can take quadratic time: combining marks under
 * ICU, and symbols, punctuation or digits under the C library. This bounds the run that a statement can make.
 */
import { words } from '../../gate/model.js';
import { sum } from '../../mechanisms/sums.js';
import { nth } from '../plan/build.js';
import type { Expr, ExprOf, Typed } from '../plan/nodes.js';
import { isCitext, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import { largest } from './rules.js';
import { hasFixedSize, ORDINARY_BYTES } from './sizes.js';

/** Microseconds for each pair of a run's bytes, as measured for emoji in en_US.UTF-8. */
const PER_PAIR = 0.008;
/** A byte of ASCII that is no letter counts as this much of one. */
const ASCII = 0.4;
/** The analyst did not write a stored text, so only this share of it is taken for a run. */
const STORED = 0.1;
/** About twenty digits. A comparison's own cost covers it. */
const ORDINARY_RUN = STORED * ORDINARY_BYTES;
/** An empty text counts too, since a list of those is printed as one run. */
const LEAST = 1;

export const timeToCompare = (run: number): number => PER_PAIR * Math.max(0, run ** 2 - ORDINARY_RUN ** 2);

export const storedRun = (size: number): number => Math.max(Math.min(ASCII * size, ORDINARY_RUN), STORED * size);

/** Numbers, times and the like are not compared by a collation, though their text may be. */
export function isCollated(typed: Typed): boolean {
  return isType(typed.type, 'name', 'char') || !(hasFixedSize(typed) || typed.type.category === 'N');
}

/** Of the text of a value that has up to `size` bytes, and a run of up to `run` as far as its making shows. */
export function runIn({ size, run = size }: { readonly size: number; readonly run?: number }, typed: Typed): number {
  return Math.min(run, isCollated(typed) ? size : ASCII * size);
}

/** What printing adds to a value's run: the spaces that end a `char(n)`, or the punctuation around items and fields. */
export function paddingIn(size: number, typed: Typed): number {
  const [length = size] = modifiersOf(typed);
  if (isType(typed.type, 'bpchar')) return ASCII * Math.min(length, size);
  return 'ACPR'.includes(typed.type.category) ? ASCII * size : 0;
}

/** SQL for the run of a public text. All its symbols count, since the statement may take out what parts them. */
export function runSql(text: string): string {
  const bytesBut = (kept: string): string =>
    `octet_length(regexp_replace(${text}::text COLLATE "C", '[${kept}]+', '', 'g'))`;
  return `${LEAST} + ${ASCII} * ${bytesBut('a-zA-Z')} + ${1 - ASCII} * ${bytesBut('[:ascii:]')}`;
}

/** The same for a text that the statement shows. */
export function runOfText(text: string): number {
  const bytesBut = (kept: RegExp): number => Buffer.byteLength(text.replace(kept, ''));
  return LEAST + ASCII * bytesBut(/[a-zA-Z]/g) + (1 - ASCII) * bytesBut(/\p{ASCII}/gu);
}

const KEEP = words('lower upper initcap reverse array_remove');
const JOIN = words('|| concat');
const CUT = words(`
  substr substring left right split_part btrim ltrim rtrim regexp_substr regexp_split_to_array string_to_array unnest
  -> ->> #> #>>`);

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

const written = (expr: Expr | undefined): string | undefined =>
  expr?.kind === 'literal' ? (expr.text ?? '') : undefined;

/** Of an operation's result, which has up to `size` bytes, given the run and the size of each argument. */
export function runOf(expr: Expr, bare: readonly number[], sizes: readonly number[], size: number): number {
  const runs = bare.map((run, index) => run + paddingIn(nth(sizes, index), nth(expr.args, index)));
  if (expr.kind === 'form') return expr.form === 'array' || expr.form === 'row' ? sum(runs) : largest(bare);
  if (expr.kind === 'call') return runOfCall(expr, expr.routine.name === 'unnest' ? bare : runs, size);
  if (expr.kind !== 'cast') return sum(expr.kind === 'collate' ? bare : runs);
  // Reading text as another type can turn escapes into any character.
  if (!isText(expr.type) && !isCitext(expr.type)) return size;
  return sum(isText(nth(expr.args, 0).type) ? bare : runs);
}

function runOfCall(call: ExprOf<'call'>, runs: readonly number[], size: number): number {
  const [first = 0, ...others] = runs;
  const name = call.operator?.name ?? call.routine.name;
  const pattern = written(call.args[1]);
  if (name === 'md5') return ORDINARY_RUN;
  if (KEEP.has(name)) return first;
  if (JOIN.has(name)) return sum(runs);
  if (CUT.has(name) || /^jsonb?_(extract|array_elements|each|object_keys|typeof)/.test(name))
    return Math.max(first, ORDINARY_RUN);
  // Each group may capture the same piece again.
  if (name === 'regexp_match' && pattern !== undefined)
    return Math.max(first, ORDINARY_RUN) * Math.max(1, pattern.split('(').length - 1);
  if (name === 'concat_ws') return sum(runs) + first * runs.length;
  if (name === 'to_char') {
    // A letter of a time's format stands for two digits at most, but for J.
    const isPlain = pattern !== undefined && !/j/i.test(pattern) && call.args[0]?.type.category === 'D';
    return sum(others) + ASCII * (isPlain ? 2 * pattern.length : size);
  }
  if (!Object.hasOwn(REPEATED, name)) return size;
  const fillers = call.args.filter((_, index) => REPEATED[name]?.includes(index)).map(written);
  const areAll = (allowed: RegExp): boolean => fillers.every((text) => text !== undefined && allowed.test(text));
  if (fillers.length > 0 && areAll(/^[a-zA-Z]*$/)) return Math.max(first, ORDINARY_RUN);
  // A backslash could be a back reference, which repeats a piece of the text itself.
  return areAll(/^[^\P{ASCII}\\]*$/u) ? first + ASCII * size : size;
}
