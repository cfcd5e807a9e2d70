import { splice } from '../sql/text.js';
import { tokenize } from '../sql/tokens.js';
import { TypeOid, allRows, textParameter, type SqlRunner, type Statement } from '../sql/values.js';

/** Under these a value's text reads back as the same value, whatever the session's own settings are. */
const EXACT_OUTPUT = { extra_float_digits: '3', DateStyle: 'ISO', IntervalStyle: 'iso_8601' };

/** Sets each for the rest of the transaction, and returns the values they had. */
async function swapSettings(runner: SqlRunner, settings: Record<string, string>): Promise<Record<string, string>> {
  const swaps = Object.entries(settings).map(async (setting): Promise<[string, string]> => {
    const sql = 'SELECT pg_catalog.current_setting($1), pg_catalog.set_config($1, $2, true)';
    const [row] = await allRows(runner, { sql, parameters: setting.map((text) => textParameter(TypeOid.text, text)) });
    return [setting[0], String(row?.[0])];
  });
  return Object.fromEntries(await Promise.all(swaps));
}

/** The statement with its parameters written out by Postgres as literals, for COPY, which takes none. */
export async function inlineParameters({ sql, parameters }: Statement, runner: SqlRunner): Promise<string> {
  if (parameters.length === 0) return sql;
  const spellings = parameters.map((_, index) => {
    // A modifier of -1 keeps `character` and `bit` from meaning a length of one.
    const type = `pg_catalog.format_type(pg_catalog.pg_typeof($${index + 1}), -1)`;
    return `(pg_catalog.format('(%L::%s)', $${index + 1}, ${type}))`;
  });
  const previous = await swapSettings(runner, EXACT_OUTPUT);
  const literals = await allRows(runner, { sql: `VALUES ${spellings.join(', ')}`, parameters });
  await swapSettings(runner, previous);
  const edits = tokenize(sql)
    .filter(({ kind }) => kind === 'parameter')
    .map(({ start, end, text }) => ({ start, end, text: String(literals[Number(text.slice(1)) - 1]?.[0]) }));
  return splice(sql, edits);
}
