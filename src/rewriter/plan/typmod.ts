import type { Type } from '../../catalog/model.js';
import { quoteQualified } from '../../sql/quote.js';
import type { Typed } from './nodes.js';

/** Postgres packs the numbers after a type's name into one integer, differently for each type. */

const HEADER = 4;
const FULL_PRECISION = 0xffff;

const familyOf = (type: Type): string => (type.element === 0 ? type.name : type.name.slice(1));

export function packModifiers(type: Type, [first, second]: readonly number[]): number {
  if (first === undefined) return -1;
  switch (familyOf(type)) {
    case 'varchar':
    case 'bpchar':
      return first + HEADER;
    case 'numeric':
      return ((first << 16) | ((second ?? 0) & 0x7ff)) + HEADER;
    case 'interval':
      return (first << 16) | (second ?? FULL_PRECISION);
    default:
      return first;
  }
}

export function modifiersOf({ type, typmod }: Typed): number[] {
  if (typmod < 0) return [];
  switch (familyOf(type)) {
    case 'varchar':
    case 'bpchar':
      return [typmod - HEADER];
    case 'numeric':
      return [(typmod - HEADER) >> 16, (((typmod - HEADER) & 0x7ff) ^ 0x400) - 0x400];
    case 'interval':
      return (typmod & FULL_PRECISION) === FULL_PRECISION ? [typmod >> 16] : [typmod >> 16, typmod & FULL_PRECISION];
    default:
      return [typmod];
  }
}

export function typeSql(typed: Typed): string {
  const { type } = typed;
  const modifiers = modifiersOf(typed);
  // After a schema name, a keyword is read as a plain name, so `interval(..)` and `char` mean the catalog's types.
  const name = type.schema === 'pg_catalog' ? `pg_catalog.${type.name}` : quoteQualified(type);
  return modifiers.length === 0 ? name : `${name}(${modifiers.join(', ')})`;
}
