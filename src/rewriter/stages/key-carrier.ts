import type { Type } from '../../catalog/model.js';
import { isType, type Types } from '../plan/types.js';

/** The form in which a group's key goes from PostgreSQL to the proxy, and back. */
export interface KeyCarrier {
  readonly type: Type;
  readonly pack: (sql: string) => string;
  /** Gives SQL that can be cast to the key's own type. */
  readonly unpack: (sql: string) => string;
}

const OWN_ENCODING = 'pg_catalog.getdatabaseencoding()';

/**
 * Sending text converts it to UTF8, which can fail, and the error would show that a withheld group exists. So text in
 * any other encoding goes as its bytes.
 */
export function carrierOf(type: Type, types: Types): KeyCarrier {
  // PostgreSQL 14 counts "char" among the strings, though it is sent as its byte.
  const isString = ['S', 'E'].includes(type.category) && !isType(type, 'char');
  const isConverted = types.catalog.serverEncoding !== 'UTF8' && isString;
  if (!isConverted) return { type, pack: (sql) => sql, unpack: (sql) => sql };
  return {
    type: types.named('bytea'),
    // `convert_to` would fail on the invalid bytes that changing a letter's case can give.
    pack: (sql) =>
      `pg_catalog.replace((${sql})::pg_catalog.text COLLATE "C", chr(92), chr(92) || chr(92))::pg_catalog.bytea`,
    unpack: (sql) => `pg_catalog.convert_from(${sql}, ${OWN_ENCODING})`,
  };
}
