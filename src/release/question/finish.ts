/**
 * Restates a question over its own answer. The release becomes a list of rows, WHERE goes, and each aggregate reads a
 * column of that list. Postgres still does GROUP BY, HAVING, windows, ORDER BY, LIMIT and all arithmetic.
 */
import type { FuncCall } from '@pgsql/types';
import { callExtent, isWord, relationExtent, tokenIndex, type Extent } from '../../gate/extents.js';
import type { Token } from '../../sql/parse.js';
import { quoteName } from '../../sql/quote.js';
import type { Edit } from '../../sql/text.js';
import { nameParts } from '../../sql/walk.js';
import { typeSql } from '../column-types.js';
import type { Measure } from './measures.js';
import type { Question } from './read.js';

const AFTER_WHERE = ['group', 'having', 'window', 'order', 'limit', 'offset', 'fetch', 'union', 'intersect', 'except'];
const QUERY_STARTS = ['select', 'with', 'values', 'table'];

/** The index of the first of `words` outside brackets, of an unmatched closing bracket, or of the end. */
function indexOfStop(tokens: readonly Token[], from: number, words: readonly string[] = []): number {
  let at = from;
  for (let depth = 0; at < tokens.length; at++) {
    const text = tokens[at]!.text.toLowerCase();
    const stops = text === ')' || text === ';' || (words.includes(text) && tokens[at - 1]?.text !== '.');
    if (depth === 0 && stops) break;
    depth += Number(text === '(') - Number(text === ')');
  }
  return at;
}

/** Edits that leave only the query of an EXPLAIN, PREPARE, DECLARE or COPY. */
export function unwrapEdits(tokens: readonly Token[], end: number): Edit[] {
  let first = tokens.findIndex((token) => QUERY_STARTS.some((word) => isWord(token, word)));
  if (isWord(tokens[0], 'declare')) first = indexOfStop(tokens, 0, ['for']) + 1;
  while (isWord(tokens[first - 1], '(')) first--;
  if (isWord(tokens[0], 'copy')) first++;
  return [
    { start: 0, end: tokens[first]!.start, text: '' },
    { start: tokens[indexOfStop(tokens, first)]?.start ?? end, end, text: '' },
  ];
}

/** A call with its WITHIN GROUP and FILTER clauses. */
function aggregateExtent(tokens: readonly Token[], call: FuncCall): Extent {
  const { start, end } = callExtent(tokens, call);
  let after = tokenIndex(tokens, end);
  if (call.agg_within_group) after = indexOfStop(tokens, after + 3) + 1;
  if (call.agg_filter) after = indexOfStop(tokens, after + 2) + 1;
  return { start, end: tokens[after - 1]!.end };
}

function measureSql({ quantile }: Measure, column: string): string {
  if (quantile)
    return `pg_catalog.max(${column})::${quantile.continuous ? 'pg_catalog.float8' : typeSql(quantile.column)}`;
  return `pg_catalog.round(COALESCE(pg_catalog.sum(${column}::pg_catalog.numeric), 0))::pg_catalog.int8`;
}

/** The answer's lists are the text arrays from parameter `first` on. `end` is the length of the text. */
export function questionEdits(question: Question, tokens: readonly Token[], first: number, end: number): Edit[] {
  const { reference, relation, keys, measures } = question;
  const list = (index: number): string => quoteName(`pacsql ${first + index}`);
  const indexes = [...keys, ...measures].map((_, index) => index);
  const columns = question.columns.map((column) => {
    const key = keys.findIndex((each) => each.column === column && each.depth === undefined);
    return `${key < 0 ? 'NULL' : list(key)}::${typeSql(column)} AS ${quoteName(column.name)}`;
  });
  const lists = indexes.map((index) => `pg_catalog.unnest($${first + index}::pg_catalog.text[])`);
  const from =
    lists.length > 0 ? `FROM ROWS FROM (${lists.join(', ')}) answer (${indexes.map(list).join(', ')})` : 'WHERE false';
  const alias = reference.alias ? '' : ` AS ${quoteName(relation.name)}`;
  const source = relationExtent(tokens, reference);
  const rows = `${source.isTable ? 'SELECT * FROM ' : ''}(SELECT ${[...columns, ...indexes.map(list)].join(', ')} ${from})${alias} `;
  const edits: Edit[] = [{ ...source, text: rows }];

  if (question.select.whereClause) {
    const where = indexOfStop(tokens, tokenIndex(tokens, source.end), ['where']);
    edits.push({
      start: tokens[where]!.start,
      end: tokens[indexOfStop(tokens, where, AFTER_WHERE)]?.start ?? end,
      text: '',
    });
  }
  // As a subquery, the new expression gives its result column the name that the call would have.
  const replace = (call: FuncCall, sql: string): number =>
    edits.push({
      ...aggregateExtent(tokens, call),
      text: `(SELECT ${sql} AS ${quoteName(nameParts(call.funcname).at(-1)!)})`,
    });
  for (const [call, measure] of question.aggregates)
    replace(call, measureSql(measure, list(keys.length + measures.indexOf(measure))));
  for (const [call, key] of question.ancestors)
    replace(call, `${list(keys.indexOf(key))}::${typeSql({ ...key.column, typmod: -1 })}`);
  for (const { location = 0, fields = [] } of question.schemaQualified) {
    edits.push({
      start: location,
      end: tokens[tokenIndex(tokens, location) + 2 * (fields.length - 2)]!.start,
      text: '',
    });
  }
  return edits;
}
