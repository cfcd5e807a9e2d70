import { readFileSync } from 'node:fs';
import type pg from 'pg';
import { insertStatements } from './generate.js';

const read = (file: string): string => readFileSync(new URL(file, import.meta.url), 'utf8');

export interface TpchQuery {
  /** `q1` to `q22`. */
  readonly name: string;
  readonly sql: string;
  /** With `customer` as the unit. */
  readonly kind: 'private' | 'public' | 'refused';
}

const PUBLIC = [2, 11, 16];
const NAMING_INDIVIDUALS = [3, 10, 18];

export const TPCH_QUERIES: readonly TpchQuery[] = Array.from({ length: 22 }, (_, index) => {
  const number = index + 1;
  const kind = PUBLIC.includes(number) ? 'public' : NAMING_INDIVIDUALS.includes(number) ? 'refused' : 'private';
  return { name: `q${number}`, sql: read(`queries/q${number}.sql`), kind };
});

/** Declares `customer` as the unit. Run it through the proxy. */
export const TPCH_POLICY = read('policy.sql');

/** Creates and fills the eight tables. The same scale always gives the same rows. */
export async function loadTpch(client: pg.ClientBase, scale: number): Promise<void> {
  for (const sql of [read('schema.sql'), ...insertStatements(scale), read('keys.sql')]) await client.query(sql);
  await client.query('VACUUM (FREEZE, ANALYZE) region, nation, supplier, part, partsupp, customer, orders, lineitem');
}
