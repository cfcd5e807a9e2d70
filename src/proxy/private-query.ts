import type { DeclareCursorStmt, DefElem, ExplainStmt } from '@pgsql/types';
import type { Answer, Execution } from '../engine/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import type { Parameter, Statement } from '../sql/values.js';
import { notSupported } from './errors.js';
import { inlineParameters } from './literals.js';
import { prepareQuery, type PrivateStatement } from './prepare-query.js';
import { NO_COLUMNS, NO_EFFECT, type Handled } from './route.js';
import { execute, type Scope } from './turn.js';

const PLAN_SHAPE = 'SELECT NULL::pg_catalog.text AS "QUERY PLAN" WHERE false';

/** Routes a SELECT that one of the engines answers, alone or inside EXPLAIN, DECLARE or COPY. */
export async function routePrivate(
  scope: Scope,
  engine: 'private' | 'release',
  statement: PrivateStatement,
): Promise<Handled> {
  const { channel } = scope;
  const { node, frame } = statement.reading;
  const { opening, ending } = frame;
  const query = await prepareQuery(scope, engine, statement);
  const handled = { kind: 'handled', counted: engine, parameterTypes: query.parameterTypes } as const;

  async function finish(
    parameters: readonly Parameter[],
    answer: (execution: Execution) => Promise<Answer> = (execution) => query.run(execution),
  ): Promise<Statement> {
    const { finish: last, notices } = await execute(scope, parameters, answer);
    for (const notice of notices) channel.notice(notice);
    return last;
  }

  if ('ExplainStmt' in node) {
    const options = explainOptions(node.ExplainStmt);
    return {
      ...handled,
      standIn: PLAN_SHAPE,
      run: async (parameters) => ({
        statement: await finish(parameters, (execution) => query.explain(execution, options)),
        effect: NO_EFFECT,
        tag: 'EXPLAIN',
      }),
    };
  }
  if ('DeclareCursorStmt' in node) {
    return {
      ...handled,
      standIn: NO_COLUMNS,
      needsBlock: true,
      async run(parameters) {
        await rehearseDeclare(scope, opening, node.DeclareCursorStmt);
        const { sql, parameters: cells } = await finish(parameters);
        const effect = { kind: 'declare', portal: node.DeclareCursorStmt.portalname ?? '' } as const;
        return { statement: { sql: `${opening} ${sql}`, parameters: cells }, effect };
      },
    };
  }
  if ('CopyStmt' in node) {
    if (node.CopyStmt.filename !== undefined) {
      throw notSupported(
        'a private query cannot be copied to a file on the server',
        "Use TO STDOUT, or psql's \\copy.",
      );
    }
    return {
      ...handled,
      standIn: NO_COLUMNS,
      async run(parameters) {
        const sql = await inlineParameters(await finish(parameters), channel.exchange);
        return { statement: { sql: `COPY (${sql}\n${ending}`, parameters: [] }, effect: NO_EFFECT };
      },
    };
  }
  return {
    ...handled,
    standIn: query.shape,
    run: async (parameters) => ({ statement: await finish(parameters), effect: NO_EFFECT }),
  };
}

/** Options that ask for nothing a private plan would have to hide. */
const HARMLESS_OPTIONS = ['utility', 'verbose', 'costs', 'settings'];

function explainOptions({ options = [] }: ExplainStmt): { utility: boolean } {
  const chosen = options
    .flatMap((option) => ('DefElem' in option ? [option.DefElem] : []))
    .filter((option) => !['false', 'off', '0', 'text'].includes(valueOf(option)));
  const other = chosen.find(({ defname = '' }) => !HARMLESS_OPTIONS.includes(defname));
  if (other) {
    throw new Refusal(`EXPLAIN option ${other.defname?.toUpperCase()} is not available for a private query`, {
      sqlstate: SqlState.featureNotSupported,
      detail: "Postgres's plan is not shown, because its row counts and timings describe private rows.",
      hint: 'Use plain EXPLAIN, which shows how the query would be answered.',
      location: other.location,
    });
  }
  return { utility: chosen.some(({ defname }) => defname === 'utility') };
}

function valueOf({ arg }: DefElem): string {
  if (arg && 'Integer' in arg) return String(arg.Integer.ival ?? 0);
  return arg && 'String' in arg ? (arg.String.sval ?? '').toLowerCase() : 'true';
}

/** Lets Postgres object to the cursor's name, or to the lack of a transaction, before anything is charged. */
async function rehearseDeclare({ channel }: Scope, opening: string, cursor: DeclareCursorStmt): Promise<void> {
  await channel.exchange.stream({ sql: `${opening} SELECT`, parameters: [] }, () => undefined);
  channel.exchange.close({ type: 'P', name: cursor.portalname ?? '' });
}
