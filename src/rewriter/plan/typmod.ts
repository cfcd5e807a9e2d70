import type { Type } from '../../catalog/model.js';
import { quoteQualified } from '../../sql/quote.js';
import { Refusal, SqlState } from '../../sql/refusal.js';
import type { Typed } from './nodes.js';

/** Postgres packs the numbers after a type's name into one integer, differently for each type. */

const HEADER = 4;
const FULL_PRECISION = 0xffff;

const familyOf = (type: Type): string => (type.element === 0 ? type.name : type.name.slice(1));

type Range = readonly [least: number, most: number];

const LENGTH: Range = [1, 10_485_760];
const BITS: Range = [1, 83_886_080];
/** Postgres lowers a higher precision to the finest. */
const PRECISION: Range = [0, Infinity];
const FINEST = 6;

/** Guards trust what a modifier says of a value, so one that Postgres would not enforce must never be packed. */
const RANGES: Readonly<Record<string, readonly Range[]>> = {
  ...{ varchar: [LENGTH], bpchar: [LENGTH], bit: [BITS], varbit: [BITS] },
  ...{ time: [PRECISION], timetz: [PRECISION], timestamp: [PRECISION], timestamptz: [PRECISION] },
  numeric: [
    [1, 1000],
    [-1000, 1000],
  ],
  interval: [[1, 0x7fff], PRECISION],
};

export function packModifiers(type: Type, modifiers: readonly number[], location?: number): number {
  const [first, second] = modifiers;
  if (first === undefined) return -1;
  const family = familyOf(type);
  for (const [index, modifier] of modifiers.entries()) {
    const range = RANGES[family]?.[index];
    if (range && modifier >= range[0] && modifier <= range[1]) continue;
    throw new Refusal(`invalid modifier ${modifier} for type ${type.display}`, {
      sqlstate: SqlState.invalidParameterValue,
      hint: range ? `Use ${range[0]} to ${range === PRECISION ? FINEST : range[1]}.` : 'Leave it out.',
      location,
    });
  }
  switch (family) {
    case 'varchar':
    case 'bpchar':
      return first + HEADER;
    case 'numeric':
      return ((first << 16) | ((second ?? 0) & 0x7ff)) + HEADER;
    case 'interval':
      return (first << 16) | (second === undefined ? FULL_PRECISION : Math.min(second, FINEST));
    case 'bit':
    case 'varbit':
      return first;
    default:
      return Math.min(first, FINEST);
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
