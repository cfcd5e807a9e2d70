import { writtenNumber } from '../guard/tools.js';
import type { Expr, Typed } from '../plan/nodes.js';
import { isBuiltIn, isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';

/** A value's size is the most bytes that its text can have. The work done on it grows with that. */

/** What a value stored in a private row is taken to have, since its real size is private. */
export const ORDINARY_BYTES = 64;
const ORDINARY_DIGITS = 20;

const FIXED: Readonly<Record<string, number>> = {
  bool: 5,
  int2: 6,
  int4: 11,
  int8: 20,
  float4: 16,
  float8: 24,
  interval: 96,
};

/** The size that the type alone allows. */
export function sizeOfType(typed: Typed): number {
  const { type } = typed;
  const [length, scale = 0] = modifiersOf(typed);
  if (isType(type, 'numeric')) return length === undefined ? Infinity : Math.max(length, scale, length - scale) + 3;
  if (isText(type) && !isType(type, 'name')) return length === undefined ? Infinity : 4 * length;
  return hasFixedSize(typed) ? (FIXED[type.name] ?? 64) : Infinity;
}

export function hasFixedSize({ type }: Pick<Typed, 'type'>): boolean {
  if (type.kind === 'e' || isType(type, 'name', 'char', 'uuid', 'macaddr', 'tid')) return true;
  return isBuiltIn(type) && 'BDINT'.includes(type.category) && type.name !== 'numeric';
}

export function ordinarySize(typed: Typed): number {
  return Math.min(sizeOfType(typed), isType(typed.type, 'numeric') ? ORDINARY_DIGITS : ORDINARY_BYTES);
}

/** Where json has a number with an exponent, jsonb has up to this many more digits. */
const EXPONENT_DIGITS = 1000;

/** SQL for the size of a public value. That of json covers the same document as jsonb, but for the spaces. */
export function sizeSql(sql: string, { type }: Typed): string {
  if (isText(type)) return `octet_length(${sql})`;
  // However short a name is, it takes 64 bytes.
  if (isType(type, '_name')) return `octet_length(concat(${sql})) + 64 * cardinality(${sql})`;
  // Unlike a cast, concat runs none of the user's code.
  const text = `concat(${sql})`;
  if (!isType(type, 'json')) return `octet_length(${text})`;
  const exponents = `length(${text}) - length(regexp_replace(${text} COLLATE "C", '(?<=[0-9])[eE](?=[+-]?[0-9]+(?:[]},[:space:]]|$))', '', 'g'))`;
  return `octet_length(${text}) + ${EXPONENT_DIGITS}::int8 * (${exponents})`;
}

/** The size of text, a plain number or a list of those, as the statement shows it. */
export function writtenSize(constant: Expr): number | undefined {
  if (constant.typmod !== -1 || hasFixedSize(constant)) return undefined;
  if (constant.kind !== 'form' || constant.form !== 'array') return writtenText(constant, (text) => text);
  // An item of text may be quoted, and its quotes and backslashes escaped.
  const asItem = (text: string): string =>
    /^(?!null$)[\w.-]+$/i.test(text) ? text : `"${text.replace(/["\\]/g, '__')}"`;
  const size = constant.args.reduce((total, item) => total + 1 + (writtenText(item, asItem) ?? NaN), 1);
  return Number.isNaN(size) ? undefined : size;
}

function writtenText(expr: Expr, shown: (text: string) => string): number | undefined {
  if (expr.kind !== 'literal' || expr.typmod !== -1) return undefined;
  if (expr.text === null) return 'NULL'.length;
  const isExact = isInteger(expr.type) || isType(expr.type, 'numeric');
  return isText(expr.type) || (isExact && writtenNumber(expr) !== undefined)
    ? Buffer.byteLength(shown(expr.text))
    : undefined;
}
