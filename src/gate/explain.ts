import type { DefElem, ExplainStmt } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { isWord } from './extents.js';
import { denied, type Mask } from './model.js';

const BUFFERS_BY_DEFAULT = 180000;

/** Plans give the sizes of what they scan, and buffer counts show which pages other queries left in the cache. */
export function vetExplain({ options = [] }: ExplainStmt, masks: readonly Mask[], catalog: Catalog): Mask[] {
  const hidden = masks.find(({ hides }) => hides)?.hides;
  if (hidden) throw denied(`cannot explain a query on ${hidden}`, 'Its plan would show figures that are masked.');

  const given = options.flatMap((option) => ('DefElem' in option ? [option.DefElem] : []));
  const counter = given.find((option) => /^(buffers|wal|io)$/.test(option.defname ?? '') && !isOff(option));
  if (counter) {
    throw denied(
      `EXPLAIN option ${counter.defname?.toUpperCase()} is not allowed for analysts`,
      'Its counters show which pages private queries have read.',
      'Leave the option out.',
      counter.location,
    );
  }
  const analyzes = given.some(({ defname }) => defname === 'analyze');
  return analyzes && catalog.serverVersion >= BUFFERS_BY_DEFAULT ? [WITHOUT_BUFFERS] : [];
}

/** One row that holds no plan, in the shape of EXPLAIN (FORMAT JSON). */
const BLANK_PLAN = `SELECT '[{"Plan": {"Node Type": "Hidden"}}]'::pg_catalog.json AS "QUERY PLAN"`;

/**
 * The answer to EXPLAIN EXECUTE of a statement that is private or masked. Tools such as sqlx ask for the JSON form to
 * learn which columns can be NULL, and manage without.
 */
export function hiddenPlan({ options = [] }: ExplainStmt): string {
  const given = options.flatMap((option) => ('DefElem' in option ? [option.DefElem] : []));
  const isJson = given.some(
    ({ defname, arg }) => defname === 'format' && arg && 'String' in arg && arg.String.sval === 'json',
  );
  if (isJson && given.every((option) => option.defname !== 'analyze' || isOff(option))) return BLANK_PLAN;
  throw denied(
    'cannot explain this prepared statement',
    'It reads private rows or a masked catalog, whose figures its plan would show.',
    'EXPLAIN the query itself.',
  );
}

function isOff({ arg }: DefElem): boolean {
  if (arg && 'String' in arg) return /^(off|false)$/i.test(arg.String.sval ?? '');
  return arg !== undefined && 'Integer' in arg && !arg.Integer.ival;
}

const WITHOUT_BUFFERS: Mask = {
  edits(tokens) {
    const [option, next] = tokens.slice(tokens.findIndex((token) => isWord(token, 'explain')) + 1);
    if (isWord(option, '(')) return [{ start: option!.end, end: option!.end, text: 'BUFFERS off, ' }];
    const verbose = isWord(next, 'verbose');
    return [
      { start: option!.start, end: (verbose ? next : option)!.end, text: `(ANALYZE, VERBOSE ${verbose}, BUFFERS off)` },
    ];
  },
};
