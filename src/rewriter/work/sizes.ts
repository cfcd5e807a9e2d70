import type { Expr, Typed } from '../plan/nodes.js';
import { partsOf } from '../plan/traverse.js';
import { isBuiltIn, isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';

/** A value's size is the most bytes that its text can have. The work done on it grows with that. */

/** What a value stored in a private row is taken to have, since its real size is private. */
const ORDINARY_BYTES = 64;
const ORDINARY_DIGITS = 20;

const FIXED: Readonly<Record<string, number>> = { bool: 5, int2: 6, int4: 11, int8: 20, float4: 16, float8: 24 };

/** The size that the type alone allows. */
export function sizeOfType(typed: Typed): number {
  const { type } = typed;
  const [length, scale = 0] = modifiersOf(typed);
  if (isType(type, 'numeric')) return length === undefined ? Infinity : Math.max(length, scale, length - scale) + 2;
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

/** SQL for the size of a public value. */
export function sizeSql(sql: string, { type }: Typed): string {
  if (isText(type) || isType(type, 'bytea')) return `octet_length(${sql})`;
  // Unlike a cast, concat runs none of the user's code.
  return `octet_length(concat(${sql}))`;
}

/** The size of text, a plain number or a list of those, as the statement shows it. */
export function writtenSize(constant: Expr): number | undefined {
  const sizes = partsOf(constant).map((part) => {
    if (part.typmod !== -1) return NaN;
    if (part.kind === 'form' && part.form === 'array') return 2 * part.args.length;
    if (part.kind !== 'literal') return NaN;
    const text = part.text ?? '';
    return isText(part.type) || isInteger(part.type) || /^[\d.-]*$/.test(text) ? Buffer.byteLength(text) : NaN;
  });
  const size = sizes.reduce((total, each) => total + each, 0);
  return Number.isNaN(size) || hasFixedSize(constant) ? undefined : size;
}
