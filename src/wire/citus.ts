/**
 * A Citus coordinator only hands out work. What PostgreSQL would do by itself must be arranged here: the workers get
 * the transaction's settings, and SQL is respelled so that they run it, without seeing its parameters.
 */

import { quoteLiteral, quoteName } from '../sql/quote.js';
import { tokenize } from '../sql/tokens.js';
import { allRows, type SqlRunner, type Statement } from '../sql/values.js';
import type { Snapshot } from './snapshot.js';

/** Citus sends parameters on as constants, and has no generic plans. A planner does not look into a subquery. */
const hidden = (parameter: string): string => `COALESCE((SELECT ${parameter}))`;

/**
 * Under any OFFSET, Citus brings every row to the coordinator. This too keeps a subquery from being merged into the
 * query around it, and sorts nothing.
 */
const SHARD_FENCE = 'ORDER BY 0::pg_catalog.int4';

/** Respells the fence `OFFSET '0'`, and each parameter or what is given to stand for it. */
export function forShards({ sql, parameters }: Statement, standIns?: readonly string[]): Statement {
  const [bytes, tokens] = [Buffer.from(sql), tokenize(sql)];
  const parts: string[] = [];
  let copied = 0;
  for (const [index, { kind, text, start, end }] of tokens.entries()) {
    const next = tokens[index + 1];
    const isFence = text === 'offset' && next?.text === "'0'";
    if (!isFence && kind !== 'parameter') continue;
    parts.push(
      bytes.toString('utf8', copied, start),
      isFence ? SHARD_FENCE : hidden(standIns?.[Number(text.slice(1)) - 1] ?? text),
    );
    copied = isFence ? next.end : end;
  }
  return { sql: parts.join('') + bytes.toString('utf8', copied), parameters: standIns ? [] : parameters };
}

const EXPLAIN = /^(EXPLAIN \([^)]*\) )(?:EXECUTE (\w+))?/;

/** Citus cannot explain a statement that has a parameter of a user's type. Hidden, a NULL is planned for alike. */
async function withoutParameters(statement: Statement, runner: SqlRunner): Promise<Statement> {
  const types = statement.parameters.map(({ type }) => type).join();
  const sql = `SELECT 'NULL::' || pg_catalog.format_type(pg_catalog.unnest('{${types}}'::pg_catalog.oid[]), -1)`;
  return forShards(statement, (await allRows(runner, { sql, parameters: [] })).map(String));
}

const OVERRIDES = {
  plan_cache_mode: 'force_custom_plan',
  // Each shard then keeps one snapshot, and is read under the settings below.
  'citus.select_opens_transaction_block': 'on',
  // A transaction may not reach the coordinator's own shards both directly and, as EXPLAIN does, by a connection.
  'citus.enable_local_execution': 'off',
  // As text, a float can lose digits.
  'citus.enable_binary_protocol': 'on',
  'citus.explain_distributed_queries': 'on',
  // Explaining a shard ties it to a connection, so explaining them all would have them read one by one.
  'citus.explain_all_tasks': 'off',
};

/** `$1` lists those that the workers have been given, in case one is back at its default. */
const SETTINGS = `
  SELECT name, setting FROM pg_catalog.pg_settings
  WHERE (source IN ('client', 'session') OR name = ANY (ARRAY[$1]::pg_catalog.text[])) AND name !~ '^(citus[.]|transaction_)'`;

/** The same snapshot, for a database that has Citus. `spaceShare` is the part of a limit on space that it may use. */
export function onCitus(snapshot: Snapshot, spaceShare: number): Snapshot {
  const given = new Map<string, string>();
  const statements = new Map<string | undefined, Statement>();
  let settled: Promise<void> | undefined;

  const passSettingsOn = async (): Promise<void> => {
    const overrides = Object.entries(OVERRIDES).map(([name, value]) => `SET LOCAL ${name} = ${value}`);
    snapshot.send(overrides.join(';'));
    const sql = SETTINGS.replace('$1', () => [...given.keys()].map(quoteLiteral).join());
    const settings = (await allRows(snapshot, { sql, parameters: [] })).map((row) => row.map(String));
    // Citus passes on only SET LOCAL, not set_config, and sends the whole query string that held it.
    snapshot.send('SET LOCAL citus.propagate_set_commands = local');
    for (const [name = '', value = ''] of settings) {
      if (given.get(name) !== value) snapshot.send(`SET LOCAL ${quoteName(name)} = ${quoteLiteral(value)}`);
      given.set(name, value);
    }
    snapshot.send('SET LOCAL citus.propagate_set_commands = none');
  };

  snapshot.send(`
    SELECT pg_catalog.set_config(name, (setting::int4 * ${spaceShare})::int4::text, true) FROM pg_catalog.pg_settings
    WHERE name = 'citus.max_intermediate_result_size' AND setting::int4 > 0`);
  return {
    signal: snapshot.signal,
    hasCitus: true,
    workMemMb: snapshot.workMemMb,
    send: (sql) => ((settled = undefined), snapshot.send(sql)),
    prepare: (name, statement) => (statements.set(name, statement), snapshot.prepare(name, forShards(statement))),
    stream: async (statement, onRow, prepared) => {
      await (settled ??= passSettingsOn());
      const [, command, name] = EXPLAIN.exec(statement.sql) ?? [];
      if (command) {
        const named = statements.get(name);
        const whole = named ? { ...named, sql: command + named.sql } : statement;
        return snapshot.stream(await withoutParameters(whole, snapshot), onRow);
      }
      return snapshot.stream(prepared ? statement : forShards(statement), onRow, prepared);
    },
  };
}

export async function hasCitus(snapshot: Snapshot): Promise<boolean> {
  const sql = "SELECT FROM pg_catalog.pg_extension WHERE extname = 'citus'";
  return (await allRows(snapshot, { sql, parameters: [] })).length > 0;
}
