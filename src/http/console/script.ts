import { Refusal, SqlState } from '../../sql/refusal.js';
import { splitStatements, type StatementText } from '../../sql/split.js';
import { characterPosition, splice, type Edit } from '../../sql/text.js';
import { tokenize } from '../../sql/tokens.js';
import { errorOf, isSqlError } from '../errors.js';
import type { ErrorBody, ScriptResult, StatementResult, Variant } from '../model.js';
import { runStatement, type StatementContext } from './statement.js';

/** Runs statements one after another, as psql does, and stops at the first error. */
export async function runScript(script: string, context: StatementContext): Promise<ScriptResult> {
  const results: StatementResult[] = [];
  let offset = 0;
  try {
    for (const statement of statementsOf(script, context.limits.statements)) {
      offset = statement.offset;
      results.push(await runStatement(statement.text, context));
    }
    return { results, rolledBack: context.turn.inTransaction() };
  } catch (error) {
    if (!isSqlError(error)) throw error;
    return { results, error: placed(error, script, offset), rolledBack: context.turn.inTransaction() };
  }
}

/** Runs one query exactly, or at one level of noise, and leaves the session's settings as they were. */
export async function runVariant(script: string, variant: Variant, context: StatementContext): Promise<ScriptResult> {
  const [statement, ...others] = splitStatements(script);
  if (!statement || others.length > 0 || !/^(select|with|\()/i.test(statement.text)) {
    throw new Refusal('only one SELECT can be compared', { sqlstate: SqlState.featureNotSupported });
  }
  for (const setup of ['BEGIN READ ONLY', ...settingsOf(variant).map((setting) => `SET LOCAL ${setting}`)]) {
    await context.turn.query(setup);
  }
  return runScript(variant.kind === 'exact' ? withExactBars(script) : script, context);
}

/** With the noise off, Postgres gets the query as it is, and has no `pacsql.low`. Both ends are then the value itself. */
function withExactBars(script: string): string {
  const tokens = tokenize(script);
  const edits = tokens.flatMap(({ start }, index): Edit[] => {
    const call = tokens.slice(index, index + 4);
    const [, part] =
      /^pacsql \. (low|high|stderr) \($/.exec(call.map(({ text }) => text.replaceAll('"', '')).join(' ')) ?? [];
    // The standard error is 0, which is the number of NULLs among one value.
    return part ? [{ start, end: call[2]!.end, text: part === 'stderr' ? 'pg_catalog.num_nulls' : 'coalesce' }] : [];
  });
  return splice(script, edits);
}

function settingsOf(variant: Variant): string[] {
  if (variant.kind === 'exact') return ['privacy_noise = off'];
  const parameter = variant.kind === 'pac' ? 'pac_mi' : 'dp_epsilon';
  return ['privacy_noise = on', `privacy_mode = '${variant.kind}'`, `${parameter} = ${variant.value}`];
}

function statementsOf(script: string, limit: number): StatementText[] {
  const statements = splitStatements(script);
  if (statements.length <= limit) return statements;
  throw new Refusal('too many statements', {
    sqlstate: SqlState.programLimitExceeded,
    detail: `The console runs at most ${limit} at a time.`,
    hint: 'Run longer scripts with psql.',
  });
}

/** Moves an error's position from the statement at byte `offset` to the whole script. */
function placed(error: unknown, script: string, offset: number): ErrorBody {
  const body = errorOf(error);
  const location = error instanceof Refusal ? error.fields.location : undefined;
  if (location !== undefined) return { ...body, position: characterPosition(script, offset + location) };
  return { ...body, position: body.position && body.position + characterPosition(script, offset) - 1 };
}
