import type { Catalog, Relation, Type } from '../catalog/model.js';
import { quoteQualified } from '../sql/quote.js';
import { TypeOid, type Oid } from '../sql/values.js';
import { noSuchColumn } from './refusals.js';

/** A column, seen through any domain. */
export interface TypedColumn {
  readonly name: string;
  readonly type: Type;
  readonly typmod: number;
}

export const INTEGER_TYPES: readonly Oid[] = [TypeOid.int2, TypeOid.int4, TypeOid.int8];
export const TEXT_TYPES: readonly Oid[] = [TypeOid.text, TypeOid.varchar, TypeOid.bpchar, TypeOid.name];
/** The length word that Postgres adds to the modifiers of numeric and character types. */
const TYPMOD_OFFSET = 4;

export function typedColumn(relation: Relation, name: string, catalog: Catalog): TypedColumn {
  const column = relation.columns.find((each) => each.name === name);
  if (!column) throw noSuchColumn(name, relation.name);
  let type = catalog.types.get(column.type)!;
  let { typmod } = column;
  for (; type.kind === 'd'; type = catalog.types.get(type.base)!) typmod = type.baseTypmod;
  return { name, type, typmod };
}

export const isLtree = ({ name, kind }: Type): boolean => name === 'ltree' && kind === 'b';

/** Undefined for a type that is not an array. */
export function elementOf(type: Type, catalog: Catalog): Type | undefined {
  return type.category === 'A' ? catalog.types.get(type.element) : undefined;
}

/** The decimal places that a column's type allows, if it limits them. */
export function decimalPlaces({ type, typmod }: TypedColumn): number | undefined {
  if (INTEGER_TYPES.includes(type.oid)) return 0;
  if (type.oid !== TypeOid.numeric || typmod < 0) return undefined;
  // The scale is a signed number of 11 bits.
  return Math.max(0, (((typmod - TYPMOD_OFFSET) & 0x7ff) ^ 0x400) - 0x400);
}

/** With the modifiers that change how a value is printed. */
export function typeSql(column: TypedColumn): string {
  const { type, typmod } = column;
  const name = quoteQualified(type);
  if (typmod >= 0 && type.oid === TypeOid.bpchar) return `${name}(${typmod - TYPMOD_OFFSET})`;
  return typmod >= 0 && type.oid === TypeOid.numeric ? `${name}(1000, ${decimalPlaces(column)})` : name;
}
