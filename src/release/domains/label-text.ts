import type { Type } from '../../catalog/model.js';
import { quoteLiteral, quoteQualified } from '../../sql/quote.js';
import { TypeOid, type Oid } from '../../sql/values.js';
import { INTEGER_TYPES, TEXT_TYPES } from '../column-types.js';
import type { Reader } from './model.js';

const AS_THEY_ARE: readonly Oid[] = [...TEXT_TYPES, ...INTEGER_TYPES, TypeOid.bool, TypeOid.uuid];

/** Types whose equal values can be given equal text, whatever the session's settings. */
export function isLabelType(type: Type): boolean {
  return type.kind === 'e' || [...AS_THEY_ARE, TypeOid.numeric, TypeOid.date].includes(type.oid);
}

/** Labels are told apart by their bytes, so that no collation lets one row choose the spelling of another's. */
export function labelText(sql: string, type: Pick<Type, 'oid'>): string {
  if (type.oid === TypeOid.numeric) return `pg_catalog.trim_scale(${sql})::pg_catalog.text`;
  if (type.oid === TypeOid.date) return `pg_catalog.btrim(pg_catalog.to_json(${sql})::pg_catalog.text, '"')`;
  return `(${sql})::pg_catalog.text COLLATE pg_catalog."C"`;
}

/** The labels in an array, without its NULLs, as JSON text. */
export function labelList(sql: string, element: Type): string {
  const labels = `SELECT ${labelText('item', element)} FROM pg_catalog.unnest(${sql}) item WHERE item IS NOT NULL`;
  return `pg_catalog.to_json(ARRAY(${labels}))::pg_catalog.text COLLATE pg_catalog."C"`;
}

/** For predicates that people read: without the space that comes before an escape string. */
export const labelLiteral = (label: string): string => quoteLiteral(label).trim();

/** Only midnight is spelled like a date. */
const DATE_READER: Reader = {
  cast: 'pg_catalog.timestamp',
  text: (sql) => `pg_catalog.replace(${labelText(sql, { oid: TypeOid.date })}, 'T00:00:00', '')`,
};

/** Integers and dates are compared in a finer type, or 2.5 and noon would be rounded to one of their labels. */
export function labelReader(type: Type): Reader {
  if (type.oid === TypeOid.date) return DATE_READER;
  const compared = INTEGER_TYPES.includes(type.oid)
    ? { oid: TypeOid.numeric, schema: 'pg_catalog', name: 'numeric' }
    : type;
  return { cast: quoteQualified(compared), text: (sql) => labelText(sql, compared) };
}
