import pg from 'pg';

export const quoteName: (name: string) => string = pg.escapeIdentifier;

/** Reads the same whatever `standard_conforming_strings` is. */
export const quoteLiteral: (text: string) => string = pg.escapeLiteral;

export function quoteQualified(object: { readonly schema: string; readonly name: string }): string {
  return `${quoteName(object.schema)}.${quoteName(object.name)}`;
}
