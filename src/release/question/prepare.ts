/** A SELECT over private releases goes through the ordinary binder and printer, with each release as a leaf. */
import type { Answer, Execution, PreparedQuery, QueryRequest } from '../../engine/model.js';
import { linesAsAnswer } from '../../engine/explain.js';
import { withoutRescans } from '../../engine/rescans.js';
import { bindRequestOf } from '../../engine/vetting.js';
import { bind } from '../../rewriter/bind/binder.js';
import type { Binder } from '../../rewriter/bind/scope.js';
import { isPlainlyEmpty } from '../../rewriter/emptiness.js';
import { ref, SINGLE_ROW } from '../../rewriter/plan/build.js';
import type { Expr, Plan, Query, Scan } from '../../rewriter/plan/nodes.js';
import { prune } from '../../rewriter/plan/prune.js';
import { mapOwnExprs, operatorsOf, rewrite, transform } from '../../rewriter/plan/traverse.js';
import { clientDialect } from '../../rewriter/print/client-dialect.js';
import { Printer } from '../../rewriter/print/printer.js';
import { castSql } from '../../rewriter/print/spell.js';
import { arrayParameter } from '../../sql/arrays.js';
import { quoteName } from '../../sql/quote.js';
import { allRows, TypeOid } from '../../sql/values.js';
import { answerQuestion } from '../answer/answer.js';
import { Effort } from '../answer/effort.js';
import type { Facts, Question } from '../answer/model.js';
import type { ReleaseCache } from '../opened.js';
import { tooLarge, unsupported } from '../refusals.js';
import { bindTreeCall, refuseTreeCalls } from './calls.js';
import { Leaf, spineOf } from './leaf.js';

const MAX_LISTS = 1000;
const MAX_VALUES = 1000;
const NOTICE = 'counts from a private release are estimates, and groups too small to report are left out';

const isRelease = (plan: Plan): plan is Scan => plan.kind === 'scan' && plan.relation.exposure.kind === 'release';

const DIALECT = clientDialect(() => {
  throw new Error('a question about a release reads no private rows');
});

/** Where no row is wanted, as in a tool's probe for the columns, the release's own empty table serves. */
function withProbesEmptied(plan: Plan): Plan {
  const emptied = (scan: Plan): Plan =>
    isRelease(scan) ? { ...scan, relation: { ...scan.relation, exposure: { kind: 'public' } } } : scan;
  return transform(plan, (part) => (isPlainlyEmpty(part) ? transform(part, emptied) : part));
}

/** A ratio is plain arithmetic. An error bar is the release's, or NULL for what is made from its counts. */
function withErrorBars(plan: Plan): Plan {
  const aggregates = operatorsOf(plan).filter((part) => part.kind === 'aggregate');
  const settle = (expr: Expr): Expr =>
    rewrite(expr, (part) => {
      if (part.kind !== 'ifNoised') return undefined;
      const { input } = aggregates.find(({ outputs }) => outputs.some(({ column }) => column === part.witness))!;
      const [exact, own, derived] = part.args;
      return settle(!derived || !operatorsOf(input).some(isRelease) ? exact! : spineOf(input) ? own! : derived);
    });
  return transform(plan, (part) => mapOwnExprs(part, settle));
}

/** Inner questions come first, so that an outer one can compare with their answers. */
function withLeaves({ plan, fields }: Query, binder: Binder, reserved: number): { plan: Plan; questions: Question[] } {
  const questions: Question[] = [];
  let lists = 0;
  const restated = transform(prune({ plan: withErrorBars(plan), fields }).plan, (part) => {
    const spine = part.kind === 'aggregate' && spineOf(part.input);
    if (!spine) return part;
    const { plan: leaf, question } = new Leaf(part, spine, binder, reserved + lists + 1);
    questions.push(question);
    lists += question.keys.length + question.measures.length;
    if (lists <= MAX_LISTS) return leaf;
    throw tooLarge(`a question may have ${MAX_LISTS} aggregates at most`, 'Split it into several.');
  });
  const operands = questions.flatMap((question) => question.operands.map(({ array }) => array));
  const whole = withProbesEmptied(restated);
  const operators = operatorsOf({ kind: 'filter', input: whole, conjuncts: operands });
  const scan = operators.find(isRelease);
  if (scan) {
    const hint =
      'Select count(*), with WHERE and GROUP BY. Count it before a window, LIMIT, UNION ALL or another release.';
    throw unsupported(`private release "${scan.relation.name}" has no rows to return`, hint, scan.location);
  }
  refuseTreeCalls(operators);
  return { plan: whole, questions };
}

/** The client's own connection works out the values, so that they mean what they do anywhere else. */
async function factsFor(
  { relation, operands }: Question,
  { client, parameters }: Execution,
  cache: ReleaseCache,
): Promise<Facts> {
  const release = await cache.openFor(relation, client);
  if (operands.length === 0) return { release, values: new Map() };
  const sql = new Printer(DIALECT).select(SINGLE_ROW, [], (row) =>
    operands.map(({ array, column }, index) => {
      const reader = column && release.treeOf(column.name).domain.operand(column.type);
      const text = reader ? reader.text(`CAST(item AS ${reader.cast})`) : 'item::pg_catalog.text';
      const items = `pg_catalog.unnest(COALESCE(${row.sql(array)}, '{NULL}')) item LIMIT ${MAX_VALUES + 1}`;
      return { sql: `pg_catalog.to_json(ARRAY(SELECT ${text} FROM ${items}))`, name: `c${index}` };
    }),
  );
  const [row = []] = operands.length > MAX_VALUES ? [] : await allRows(client, { sql, parameters });
  const lists = row.map((field) => JSON.parse(String(field)) as (string | null)[]);
  if (Math.max(operands.length, lists.flat().length) > MAX_VALUES)
    throw tooLarge(`a question may compare with ${MAX_VALUES} values at most`, 'Split it into several.');
  return { release, values: new Map(operands.map((operand, index) => [operand, lists[index]!])) };
}

export function prepareQuestion(request: QueryRequest, cache: ReleaseCache): PreparedQuery {
  const { session } = request;
  const { query, parameterTypes, binder } = bind({ ...bindRequestOf(request), releaseCalls: bindTreeCall });
  const { plan, questions } = withLeaves(query, binder, parameterTypes.length);
  const fields = query.fields.map(({ name, column }) => ({ name: quoteName(name), column, expr: ref(column) }));
  const sql = new Printer(DIALECT).select(
    plan,
    fields.map(({ expr }) => expr),
    (row) => fields.map(({ name, expr }) => ({ sql: row.sql(expr), name })),
  );
  const readsTables = operatorsOf(plan).some(({ kind }) => kind === 'scan');
  return {
    parameterTypes: parameterTypes.map(({ oid }) => oid),
    shape: `SELECT ${fields.map(({ name, column }) => `${castSql('NULL', column)} AS ${name}`).join(', ')} WHERE false`,
    async run(execution): Promise<Answer> {
      const effort = new Effort(execution.signal, session.statementTimeout);
      const parameters = [...execution.parameters];
      for (const question of questions) {
        const facts = await factsFor(question, { ...execution, parameters }, cache);
        for (const texts of await answerQuestion(question, facts, effort)) {
          const list = texts.map((text) => (text === null ? null : Buffer.from(text)));
          parameters.push(arrayParameter({ oid: TypeOid.text, array: TypeOid.textArray }, list));
        }
      }
      const finish = readsTables ? await withoutRescans({ sql, parameters }, execution.client) : { sql, parameters };
      return { finish, notices: session.settings.privacy_notice ? [NOTICE] : [] };
    },
    async explain(_, { utility }) {
      if (utility)
        throw unsupported(
          'a private release has no exact answer to compare with',
          'Select pacsql.stderr beside the count.',
        );
      const names = new Set(questions.map(({ relation }) => `Private release: ${relation.display}`));
      return linesAsAnswer([
        ...names,
        'Cost: none. The answer comes from stored counts, and the source is not read.',
        `Finish: ${sql}`,
      ]);
    },
  };
}
