import type { CopyStmt, DeclareCursorStmt, DefElem, ExplainStmt, Node, SelectStmt } from '@pgsql/types';
import { TokenCursor, tokenize } from '../ddl/tokens.js';
import type { Answer, Execution } from '../engine/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { sliceBytes } from '../sql/text.js';
import type { Oid, Parameter, Statement } from '../sql/values.js';
import { notSupported } from './errors.js';
import { inlineParameters } from './literals.js';
import { NO_COLUMNS, NO_EFFECT, type Handled } from './route.js';
import { execute, type Scope } from './turn.js';

interface PrivateStatement {
  readonly node: Node;
  readonly text: string;
  readonly parameterTypes: readonly Oid[];
}

const PLAN_SHAPE = 'SELECT NULL::pg_catalog.text AS "QUERY PLAN" WHERE false';

/** Routes a SELECT that one of the engines answers, alone or inside EXPLAIN, DECLARE or COPY. */
export async function routePrivate(
  scope: Scope,
  engine: 'private' | 'release',
  { node, text, parameterTypes }: PrivateStatement,
): Promise<Handled> {
  const { channel, catalog } = scope;
  const select = selectIn(node);
  const session = await scope.session();
  const query = channel.services.engines[engine].prepare({ select, text, parameterTypes, catalog, session });
  const handled = { kind: 'handled', counted: engine, parameterTypes: query.parameterTypes } as const;

  async function finish(
    parameters: readonly Parameter[],
    answer: (execution: Execution) => Promise<Answer> = (execution) => query.run(execution),
  ): Promise<Statement> {
    const { finish: statement, notices } = await execute(scope, parameters, answer);
    for (const notice of notices) channel.notice(notice);
    return statement;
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
    const opening = declareOpening(text);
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
    const ending = copyEnding(node.CopyStmt, text);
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

function selectIn(node: Node): SelectStmt {
  let inner: Node | undefined = node;
  if ('ExplainStmt' in node) inner = node.ExplainStmt.query;
  if ('DeclareCursorStmt' in node) inner = node.DeclareCursorStmt.query;
  if ('CopyStmt' in node) inner = node.CopyStmt.query;
  if (inner && 'SelectStmt' in inner) return inner.SelectStmt;
  throw notSupported(
    'this statement cannot hold a private query',
    'Run the SELECT by itself, or directly inside EXPLAIN, PREPARE, DECLARE or COPY ... TO STDOUT.',
  );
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

/** `DECLARE name ... CURSOR ... FOR`, as the client wrote it. */
function declareOpening(text: string): string {
  return sliceBytes(text, 0, tokenize(text).find((token) => token.text === 'for')?.end);
}

/** Lets Postgres object to the cursor's name, or to the lack of a transaction, before anything is charged. */
async function rehearseDeclare({ channel }: Scope, opening: string, cursor: DeclareCursorStmt): Promise<void> {
  await channel.exchange.stream({ sql: `${opening} SELECT`, parameters: [] }, () => undefined);
  channel.exchange.close({ type: 'P', name: cursor.portalname ?? '' });
}

/** `) TO STDOUT ...`, as the client wrote it. */
function copyEnding({ filename }: CopyStmt, text: string): string {
  if (filename !== undefined) {
    throw notSupported('a private query cannot be copied to a file on the server', "Use TO STDOUT, or psql's \\copy.");
  }
  const cursor = new TokenCursor(text);
  cursor.expect('copy (');
  cursor.textUntil();
  return cursor.source(cursor.location);
}
