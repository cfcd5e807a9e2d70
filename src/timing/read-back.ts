/** A statement's parameters as text, which is how EXPLAIN and another server are given them. */
import { isDeepStrictEqual } from 'node:util';
import { quoteLiteral } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, type Field, type Parameter, type Statement } from '../sql/values.js';
import { blame } from '../wire/measure-fault.js';
import type { Snapshot } from '../wire/service-pool.js';
import type { Scale } from './scale.js';

/** Their texts, and whether those read back as the very same values. */
async function readBack(
  snapshot: Snapshot,
  parameters: readonly Parameter[],
): Promise<{ texts: Field[]; isExact: boolean }> {
  const select = async (given: readonly Parameter[], spell = (value: string): string => value): Promise<Field[]> => {
    const sql = `SELECT ${given.map((_, index) => spell(`$${index + 1}`)).join(', ')}`;
    return (await allRows(snapshot, { sql, parameters: given }).catch(blame(unreadable)))[0] ?? [];
  };
  const texts = await select(parameters, (value) => `CASE WHEN num_nulls(${value}) = 0 THEN concat(${value}) END`);
  const again = await select(
    parameters.map(({ type }, index) => ({ type, format: 'text', value: texts[index] ?? null })),
  );
  return { texts, isExact: isDeepStrictEqual(again, await select(parameters)) };
}

/**
 * For EXECUTE. The plan is the same for any values, but EXPLAIN leaves out the partitions that they rule out. If a
 * value's text does not read back as that very value, the run could read others, so then none is ruled out.
 */
export async function valuesOf(
  snapshot: Snapshot,
  { parameters }: Statement,
  { isPartitioned }: Scale,
): Promise<string> {
  if (parameters.length === 0) return '';
  if (!isPartitioned) return ` (${parameters.map(() => 'NULL').join(', ')})`;
  const { texts, isExact } = await readBack(snapshot, parameters);
  if (!isExact) snapshot.send('SET LOCAL enable_partition_pruning = off');
  return ` (${texts.map((text) => (text ? quoteLiteral(text.toString()) : 'NULL')).join(', ')})`;
}

/** The styles in which postgres_fdw prints a parameter. */
const AS_SENT = 'SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3';
const OTHER_CURRENCY = "SELECT FROM pg_settings WHERE name = 'lc_monetary' AND setting <> reset_val";

/** Values go to a shard and back as text, and only once a private row has started its scan. Reading them must not fail. */
export async function checkForShards(snapshot: Snapshot, parameters: readonly Parameter[]): Promise<void> {
  if ((await allRows(snapshot, { sql: OTHER_CURRENCY, parameters: [] })).length > 0) {
    throw new Refusal("a query of foreign tables must use the server's own lc_monetary", {
      sqlstate: SqlState.featureNotSupported,
      hint: 'Run SET lc_monetary = DEFAULT.',
    });
  }
  snapshot.send(`SAVEPOINT pacsql_styles; ${AS_SENT}`);
  await readBack(snapshot, parameters);
  snapshot.send('ROLLBACK TO pacsql_styles; RELEASE pacsql_styles');
}

function unreadable(): Refusal {
  return new Refusal('PostgreSQL cannot read back the text of a constant of this query', {
    sqlstate: SqlState.invalidParameterValue,
    detail: 'Partitioned and foreign tables need that.',
    hint: 'Use a less extreme value.',
  });
}
