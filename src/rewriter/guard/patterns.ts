import { createHash } from 'node:crypto';
import { quoteLiteral } from '../../sql/quote.js';

/** Postgres keeps few compiled patterns, so those that guards add are marked in the SQL, and counted from it. */

export function patternSql(pattern: string): string {
  return `/*re:${createHash('md5').update(pattern).digest('hex').slice(0, 6)}*/${quoteLiteral(pattern)}`;
}

export const patternsIn = (sql: string): string[] => sql.match(/\/\*re:\w+/g) ?? [];
