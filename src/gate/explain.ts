import type { DefElem, ExplainStmt } from '@pgsql/types';
import { denied, type Mask } from './model.js';

/** Plans give the sizes of what they scan, and the counters of a run show what other queries left in its pages. */
export function vetExplain({ options = [] }: ExplainStmt, masks: readonly Mask[]): void {
  const hidden = masks.find(({ hides }) => hides)?.hides;
  if (hidden) throw denied(`cannot explain a query on ${hidden}`, 'Its plan would show figures that are masked.');

  const given = options.flatMap((option) => ('DefElem' in option ? [option.DefElem] : []));
  const counter = given.find((option) => /^(analyze|buffers|wal|io)$/.test(option.defname ?? '') && !isOff(option));
  if (counter) {
    throw denied(
      `EXPLAIN option ${counter.defname?.toUpperCase()} is not allowed for analysts`,
      'Its counters show which pages private queries have read.',
      'Leave the option out.',
      counter.location,
    );
  }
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
  if (isJson) return BLANK_PLAN;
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
