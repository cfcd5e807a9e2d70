import type { RangeVar, SelectStmt } from '@pgsql/types';
import { findRelation } from '../../catalog/names.js';
import type { Answer, Execution, PreparedQuery, QueryRequest } from '../../engine/model.js';
import { judge } from '../../gate/judge.js';
import { referencesOf } from '../../gate/references.js';
import { parseStatements, scanTokens } from '../../sql/parse.js';
import { quoteQualified } from '../../sql/quote.js';
import { splice } from '../../sql/text.js';
import { arrayParameter } from '../../sql/arrays.js';
import { allRows, textParameter, TypeOid, type Oid, type Parameter, type SqlRunner } from '../../sql/values.js';
import { forEachNode } from '../../sql/walk.js';
import type { ReleaseDocument } from '../model.js';
import type { OpenedRelease, ReleaseCache } from '../opened.js';
import { tooLarge, unsupported, withoutLocation } from '../refusals.js';
import { answerQuestion } from './answer.js';
import { operandsOf } from './conditions.js';
import { Effort } from './effort.js';
import { questionEdits, unwrapEdits } from './finish.js';
import { checkValueCount } from './gates.js';
import { parameterTypesOf } from './parameters.js';
import { readQuestion, type Question } from './read.js';
import { refuseOuterAggregates } from './rowwise.js';

const MAX_LISTS = 1000;
const NOTICE = 'counts from a private release are estimates, and groups too small to report are left out';

function findQuestions({ select, catalog, session }: QueryRequest): Question[] {
  const selects = new Map<RangeVar, SelectStmt>();
  forEachNode({ SelectStmt: select }, ({ kind, node }) => {
    const [only, ...others] = (kind === 'SelectStmt' && node.fromClause) || [];
    if (kind === 'SelectStmt' && only && 'RangeVar' in only && others.length === 0) selects.set(only.RangeVar, node);
  });
  return referencesOf({ SelectStmt: select }).relations.flatMap((reference) => {
    const relation = findRelation(catalog, { schema: reference.schemaname, name: reference.relname! }, session.schemas);
    if (relation?.exposure.kind !== 'release') return [];
    const own = selects.get(reference);
    if (own && !reference.alias?.colnames) return readQuestion(own, reference, relation, catalog);
    throw unsupported(
      `private release "${relation.name}" must stand alone in its FROM clause, with its own column names`,
      'Count it in a subquery, and join or rename the result.',
      reference.location,
    );
  });
}

/** What is left of the client's text runs on its own connection, so it must pass as a public statement would. */
function asPublic(sql: string, { catalog, session }: QueryRequest): string {
  try {
    const context = { catalog, role: catalog.roles.get(session.loginRole)!, schemas: session.schemas };
    const verdict = judge(parseStatements(sql)[0]!.node, sql, context);
    if (verdict.kind === 'public') return verdict.sql;
  } catch (error) {
    throw withoutLocation(error);
  }
  throw unsupported('a question about a private release can read public tables only', 'Ask in separate statements.');
}

function checkOperands(questions: readonly Question[], request: QueryRequest): void {
  const conditions = questions.flatMap(({ where, measures }) => [where, ...measures.map(({ filter }) => filter)]);
  const values = conditions.flatMap(operandsOf).flatMap((operand) => operand.values);
  checkValueCount(values.length);
  const sql = `SELECT ${values.join(', ')}`;
  if (asPublic(sql, request) === sql) return;
  throw unsupported('a private release cannot work out this value', 'Select it first, and pass it as a parameter.');
}

function shapeOf(sql: string, types: readonly Oid[], { catalog }: QueryRequest): string {
  const nulls = scanTokens(sql)
    .filter(({ tokenName }) => tokenName === 'PARAM')
    .map(({ start, end, text }) => {
      const type = catalog.types.get(types[Number(text.slice(1)) - 1] ?? 0);
      return { start, end, text: type ? `(NULL::${quoteQualified(type)})` : 'NULL' };
    });
  return `SELECT * FROM (${splice(sql, nulls)}\n) shape LIMIT 0`;
}

/** Asks as the client, so that Postgres checks its right to the release and shows it its own uncommitted refresh. */
async function openRelease({ relation }: Question, client: SqlRunner, cache: ReleaseCache): Promise<OpenedRelease> {
  const ask = async (what: 'build' | 'document'): Promise<string> => {
    const parameters = [textParameter(TypeOid.oid, String(relation.oid))];
    return String((await allRows(client, { sql: `SELECT pacsql.release_${what}($1)`, parameters }))[0]![0]);
  };
  return cache.open(await ask('build'), async () => JSON.parse(await ask('document')) as ReleaseDocument);
}

function textArray(texts: readonly (string | null)[]): Parameter {
  const fields = texts.map((text) => (text === null ? null : Buffer.from(text)));
  return arrayParameter({ oid: TypeOid.text, array: TypeOid.textArray }, fields);
}

function explanation(questions: readonly Question[], sql: string): Answer {
  const lines = [
    ...new Set(questions.map(({ relation }) => `Private release: ${relation.display}`)),
    'Cost: none. The answer comes from stored counts, and the source is not read.',
    `Finish: ${sql}`,
  ];
  return {
    finish: { sql: 'SELECT pg_catalog.unnest($1) AS "QUERY PLAN"', parameters: [textArray(lines)] },
    notices: [],
  };
}

export function prepareQuestion(request: QueryRequest, cache: ReleaseCache): PreparedQuery {
  const { select, text, catalog, session } = request;
  const questions = findQuestions(request);
  refuseOuterAggregates(questions, catalog);
  const parameterTypes = parameterTypesOf(select, request.parameterTypes, questions, catalog);
  checkOperands(questions, request);

  const tokens = scanTokens(text);
  const end = Buffer.byteLength(text);
  const edits = unwrapEdits(tokens, end);
  let lists = 0;
  for (const question of questions) {
    edits.push(...questionEdits(question, tokens, parameterTypes.length + lists + 1, end));
    lists += question.keys.length + question.measures.length;
  }
  if (lists > MAX_LISTS)
    throw tooLarge(`a question may have ${MAX_LISTS} aggregates at most`, 'Split it into several.');
  const sql = asPublic(splice(text, edits), request);

  async function run(execution: Execution): Promise<Answer> {
    const effort = new Effort(execution.signal, session.statementTimeout);
    const parameters = [...execution.parameters];
    for (const question of questions) {
      const release = await openRelease(question, execution.client, cache);
      parameters.push(...(await answerQuestion(question, release, execution, effort)).map(textArray));
    }
    return { finish: { sql, parameters }, notices: session.settings.privacy_notice ? [NOTICE] : [] };
  }

  return {
    parameterTypes,
    shape: shapeOf(sql, parameterTypes, request),
    run,
    async explain(_, { utility }) {
      if (!utility) return explanation(questions, sql);
      throw unsupported(
        'a private release has no exact answer to compare with',
        'Select pacsql.low and pacsql.high beside the count.',
      );
    },
  };
}
