import { hiddenPlan } from '../gate/explain.js';
import { quoteName, quoteQualified } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { sliceBytes } from '../sql/text.js';
import { TypeOid, allRows, textParameter, type Oid, type Parameter } from '../sql/values.js';
import { encodeParse, rawSql } from '../wire/frontend.js';
import { RESERVED_ARGUMENTS } from '../wire/exchange.js';
import { notSupported, within } from './errors.js';
import { executeIn, type Frame } from './frame.js';
import { logExactRead } from './logging.js';
import type { SqlReading } from './reading.js';
import { restate } from './restate.js';
import { NO_COLUMNS, NO_EFFECT, toPrepared, type Effect, type Handled, type Step } from './route.js';
import type { Scope } from './turn.js';

/** PREPARE of the query that the inner statement's route calls for. */
export function routePrepare(scope: Scope, name: string, { opening, typeNames }: Frame, text: string): Handled {
  const offset = Buffer.byteLength(opening);
  const inner = sliceBytes(text, offset);

  async function run(): Promise<Step> {
    const declaredTypes = await Promise.all(typeNames.map((typeName) => typeOidOf(scope, typeName)));
    const route = await within(offset, () => scope.route(inner, declaredTypes));
    const sql =
      route.kind === 'forward'
        ? opening + (route.masked ?? inner)
        : `PREPARE ${quoteName(name)}${typeList(scope, route.parameterTypes)} AS ${route.standIn}`;
    const statement = toPrepared(rawSql(inner), declaredTypes, route);
    return { statement: { sql, parameters: [] }, effect: { kind: 'prepare', name, statement } };
  }
  return { kind: 'handled', counted: 'public', standIn: NO_COLUMNS, parameterTypes: [], run };
}

async function typeOidOf({ channel }: Scope, typeName: string): Promise<Oid> {
  const [row] = await allRows(channel.exchange, {
    sql: 'SELECT $1::pg_catalog.regtype',
    parameters: [textParameter(TypeOid.text, typeName)],
  });
  return row?.[0]?.readUInt32BE() ?? 0;
}

function typeList({ catalog }: Scope, types: readonly Oid[]): string {
  const names = types.map((oid) => quoteQualified(catalog.types.get(oid) ?? { schema: 'pg_catalog', name: 'unknown' }));
  return names.length > 0 ? ` (${names.join(', ')})` : '';
}

/** EXECUTE, whose statement is judged again each time. `sql` is its text with the arguments vetted. */
export function routeExecute(scope: Scope, { node, frame }: SqlReading, sql: string, effect: Effect): Handled {
  const { channel } = scope;
  const { name = '', params = [] } = executeIn(node) ?? {};
  const asTyped = { sql, parameters: [] };

  async function run(): Promise<Step> {
    const was = channel.statements.get(name);
    const explain = 'ExplainStmt' in node && !scope.role.admin ? node.ExplainStmt : undefined;
    if (!was && explain) {
      throw new Refusal(`prepared statement "${name}" does not exist`, { sqlstate: SqlState.invalidStatementName });
    }
    if (!was) return { statement: asTyped, effect: NO_EFFECT };
    const { route, statement } = await within(undefined, () =>
      restate(channel, name, was, (text, types) => scope.route(text, types)),
    );
    // The protocol can prepare an EXECUTE, even of the statement's own name.
    if (route.kind === 'handled' && route.indirect) {
      throw notSupported('cannot EXECUTE a statement that is itself an EXECUTE', 'Execute the inner statement.');
    }
    if (explain && (route.kind !== 'forward' || route.masked !== undefined))
      return { statement: { sql: hiddenPlan(explain), parameters: [] }, effect: NO_EFFECT };
    channel.count(route);
    await logExactRead(channel, route);
    if (statement.isNeverCached) channel.discardPlans();
    if (route.kind === 'forward') return { statement: asTyped, effect: 'ExecuteStmt' in node ? route.effect : effect };
    if (!('ExecuteStmt' in node)) {
      throw notSupported('a private prepared statement can only be run by a plain EXECUTE', 'Write its query instead.');
    }
    const types = statement.parameterTypes;
    // Postgres too ignores the arguments of a statement that takes none.
    if (types.length > 0 && params.length !== types.length) {
      throw new Refusal(`wrong number of parameters for prepared statement "${name}"`, {
        sqlstate: SqlState.syntaxError,
        detail: `Expected ${types.length} parameters but got ${params.length}.`,
      });
    }
    const parameters = types.length > 0 ? await evaluateArguments(scope, sql.slice(frame.opening.length), types) : [];
    return within(undefined, () => route.run(parameters));
  }
  return { kind: 'handled', standIn: sql, parameterTypes: [], indirect: true, isNeverCached: !scope.role.admin, run };
}

/** Has Postgres evaluate and convert the arguments, by giving them to a statement that returns its parameters. */
async function evaluateArguments({ channel }: Scope, list: string, types: readonly Oid[]): Promise<Parameter[]> {
  const echo = { type: 'S', name: RESERVED_ARGUMENTS } as const;
  channel.exchange.close(echo);
  channel.exchange.post(encodeParse(echo.name, `SELECT ${types.map((_, index) => `$${index + 1}`).join(', ')}`, types));
  const [values = []] = await allRows(channel.exchange, {
    sql: `EXECUTE ${quoteName(echo.name)} ${list}`,
    parameters: [],
  });
  channel.exchange.close(echo);
  return types.map((type, index) => ({ type, format: 'binary', value: values[index] ?? null }));
}
