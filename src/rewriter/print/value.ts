import type { Column, Typed } from '../plan/nodes.js';
import { isInteger, isText, isType } from '../plan/types.js';
import { modifiersOf } from '../plan/typmod.js';

/** Printed SQL, with what is known of its values before any row is read. */
export interface Value {
  readonly sql: string;
  /** No finite number is larger in magnitude, and no text, array or document is longer in bytes. */
  readonly max: number;
  /** No number has more decimal places. */
  readonly scale?: number;
  /** No number is NaN or infinite. */
  readonly finite: boolean;
  /** An interval that, like an age, is counted in years and months. */
  readonly inMonths?: boolean;
}

export type Values = ReadonlyMap<Column, Value>;

/** The size of the lowest value of an integer type, one above that of the highest. */
export function integerLimit({ type }: Pick<Typed, 'type'>): number {
  return 2 ** (8 * Number(type.name.slice(3)) - 1);
}

/** A bound that fell to zero would stay there, whatever it was multiplied by. */
export const notUnderflowed = (max: number): number => Math.max(max, 1e-100);

/** What the type alone says. */
export function typedValue(sql: string, typed: Typed): Value {
  const [size, scale] = modifiersOf(typed);
  if (isInteger(typed.type)) return { sql, max: integerLimit(typed), scale: 0, finite: true };
  if (size !== undefined && scale !== undefined && isType(typed.type, 'numeric')) {
    return { sql, max: notUnderflowed(10 ** (size - scale)), scale: Math.max(scale, 0), finite: false };
  }
  return { sql, max: size !== undefined && isText(typed.type) ? 4 * size : Infinity, finite: false };
}

/** For SQL that yields one of these values. */
export function oneOf(sql: string, values: readonly Value[]): Value {
  const scales = values.map(({ scale }) => scale ?? Infinity);
  const scale = Math.max(0, ...scales);
  return {
    sql,
    max: Math.max(0, ...values.map(({ max }) => max)),
    scale: scale < Infinity ? scale : undefined,
    finite: values.every(({ finite }) => finite),
    inMonths: values.some(({ inMonths }) => inMonths),
  };
}
