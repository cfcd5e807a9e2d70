import { MAX_PIECE, MAX_REPEATS, MAX_TEXT } from '../guard/limits.js';
import { firstArgument } from '../plan/build.js';
import type { Expr, ExprOf } from '../plan/nodes.js';
import { isCitext, isFloat, isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';
import type { Operation } from '../print/spell.js';
import type { RegexCost } from './regex.js';
import { hasFixedSize, sizeOfType } from './sizes.js';

/** The worst case of one operation, with its guard. The factors were measured on PostgreSQL 15, and rounded up. */
export interface Cost {
  /** Of its result. */
  readonly size: number;
  /** Microseconds. */
  readonly time: number;
}

const STEP = 0.02;
/** For each byte: to compare or copy it, and to decode it. */
export const COPY = 0.001;
const SCAN = 0.01;
/** For each pair of bytes, where one value is searched for another. */
const PAIR = 0.0015;
/** The digits of the largest and the smallest float. */
const FLOAT_DIGITS = 340;

const sum = (sizes: readonly number[]): number => sizes.reduce((total, size) => total + size, 0);

/** The value of an integer argument, or the most that its guard lets through. */
function countIn(arg: Expr | undefined, most: number): number {
  return arg?.kind === 'literal' ? Math.min(most, Math.abs(Number(arg.text)) || 0) : most;
}

export function costOf(expr: Operation, sizes: readonly number[], regex?: RegexCost): Cost {
  const { size = Math.max(1, ...sizes), time } = uncapped(expr, sizes, regex);
  return { size: hasFixedSize(expr) ? sizeOfType(expr) : Math.min(size, sizeOfType(expr)), time };
}

type Estimate = Omit<Cost, 'size'> & { readonly size?: number };

function uncapped(expr: Operation, sizes: readonly number[], regex?: RegexCost): Estimate {
  const bytes = sum(sizes.filter((_, index) => !hasFixedSize(expr.args[index] as Expr)));
  if (expr.kind === 'cast') return castCost(expr, sum(sizes));
  if (expr.kind === 'template') return { size: 20 + 2 * sum(sizes), time: 10 * STEP + SCAN * bytes };
  if (expr.kind !== 'call') {
    const joins = expr.kind === 'form' && (expr.form === 'array' || expr.form === 'row');
    const compares = expr.kind === 'form' && (expr.form === 'greatest' || expr.form === 'least');
    return { size: joins ? sum(sizes) + 3 * sizes.length : undefined, time: STEP + (compares ? SCAN : COPY) * bytes };
  }
  const name = expr.operator?.name ?? expr.routine.name;
  if (expr.args.some(({ type }) => isType(type, 'json'))) return { time: 1 + 0.1 * bytes };
  if (regex) return regexCall(name, sizes, regex);
  if (/^(=|<>|[<>]=?)$/.test(name)) {
    const { type } = firstArgument(expr);
    const collates = isCitext(type) || (name !== '=' && name !== '<>' && !isType(type, 'numeric'));
    return { time: STEP + (collates || expr.operator?.quantifier ? SCAN : COPY) * bytes };
  }
  if (expr.args.some(({ type }) => isType(type, 'numeric')) && isType(expr.type, 'numeric', 'int4'))
    return numericCall(expr, name, sizes);
  if (/^to_(date|number|timestamp)$/.test(name) && sizes.length === 2) return { size: 200, time: 10 + 0.05 * bytes };
  if (expr.args.some(({ type }) => type.category === 'D' || type.category === 'T') || name === 'to_char') {
    const format = name === 'to_char' ? (sizes[1] ?? 0) : 0;
    const guards = expr.args.filter(({ type }) => type.category === 'T').length;
    return { size: 30 + 10 * format, time: 0.3 + 0.3 * guards + 0.03 * format + COPY * bytes };
  }
  return textCall(expr, name, sizes) ?? { time: 2 * STEP + SCAN * bytes };
}

function castCost(cast: ExprOf<'cast'>, size: number): Estimate {
  const from = firstArgument(cast).type;
  const [length = 0] = modifiersOf(cast);
  if (isText(cast.type)) {
    const padded = isType(cast.type, 'bpchar') ? Math.max(size, length) : size;
    return { size: padded, time: isText(from) || isCitext(from) ? STEP + COPY * padded : 0.2 + SCAN * padded };
  }
  // A guard matches the text against the forms that can be read.
  if (isCitext(cast.type)) return { size, time: STEP };
  if (isText(from) && cast.type.element === 0) return { size: 300, time: 2 + 0.05 * size };
  if (isType(from, 'json') || cast.type.element !== 0) return { size: 4 * size, time: 2 + 0.5 * size };
  const digits = isType(cast.type, 'numeric') && length > 0 ? sizeOfType(cast) : 0;
  if (isFloat(from) && isType(cast.type, 'numeric')) return { size: Math.max(digits, FLOAT_DIGITS), time: 1 };
  return { size: Math.max(digits, size), time: isInteger(from) ? 2 * STEP : 0.1 + SCAN * Math.max(digits, size) };
}

function numericCall(call: ExprOf<'call'>, name: string, sizes: readonly number[]): Estimate {
  const [a = 0, b = 0] = sizes;
  const longest = Math.max(a, b);
  const linear = 0.05 + COPY * (a + b);
  if (name === '*') return { size: a + b, time: linear + 2e-5 * a * b };
  if (/^([/%]|div|mod|width_bucket)$/.test(name))
    return { size: a + b + 20, time: 2 * linear + 2e-5 * Math.max(...sizes) ** 2 };
  if (/^(round|trunc)$/.test(name)) return { size: a + (call.args[1] ? countIn(call.args[1], 100) : 1), time: linear };
  if (/^(sqrt|\|\/)$/.test(name)) return { size: a + 20, time: 0.03 * a + 1e-4 * a ** 2 };
  if (!/^(exp|ln|log|log10|\^|pow|power)$/.test(name)) return { size: a + b + 1, time: linear };
  // These sum a series, to as many digits as the result has.
  const size = longest + (name === 'exp' ? 300 : name.startsWith('l') ? 20 : 100);
  return { size, time: 0.3 * size + 0.004 * size ** 2 };
}

/** A search for where a match lies starts afresh at each character, and one that only tests for it does not. */
function regexCall(name: string, [text = 0, , piece = 0]: readonly number[], { step }: RegexCost): Estimate {
  if (name.includes('~') || name === 'regexp_like') return { time: 0.3 + step * text };
  const size = name === 'regexp_replace' ? (text + 1) * (Math.min(piece, MAX_PIECE) + 1) : 4 * text;
  const time = 1 + 0.8 * text + (step * text ** 2) / 2 + COPY * size;
  return {
    size: name === 'regexp_replace' ? Math.min(size, MAX_TEXT) : name.includes('sub') ? text : size,
    time,
  };
}

function textCall(call: ExprOf<'call'>, name: string, sizes: readonly number[]): Estimate | undefined {
  const [a = 0, b = 0, c = 0] = sizes;
  const [, second] = call.args;
  const made = (size: number, search = 0): Estimate => ({
    size: Math.min(size, 4 * MAX_TEXT),
    time: 0.1 + search + SCAN * (size + sum(sizes)),
  });
  switch (name) {
    case '||':
    case 'concat':
    case 'format':
      return made(sum(sizes));
    case 'concat_ws':
      return made(sum(sizes) + a * sizes.length);
    case 'repeat':
      return made(Math.min(a, MAX_PIECE) * countIn(second, MAX_REPEATS));
    case 'lpad':
    case 'rpad':
      return made(4 * countIn(second, MAX_REPEATS));
    case 'replace': {
      const removed = second?.kind === 'literal' ? Math.max(1, b) : 1;
      return made(a * Math.max(1, Math.min(c, MAX_PIECE) / removed), PAIR * a * b);
    }
    case 'translate':
      return made(4 * a, PAIR * a * (b + c));
    case 'array_to_string':
      return made(a * (1 + b + c));
    case 'string_to_array':
      return { size: 4 * a, time: 0.1 + 0.08 * a + PAIR * a * b };
    case 'md5':
      return { size: 32, time: 1 + 2 * SCAN * a };
    default:
      if (!/^(!?~~\*?|strpos|position|split_part|[blr]trim|@>|<@|&&|\?[|&]?|array_position|jsonb_exists.*)$/.test(name))
        return undefined;
      return { size: a, time: 2 * STEP + (name.endsWith('*') ? SCAN : COPY) * (a + b) + PAIR * a * b };
  }
}
