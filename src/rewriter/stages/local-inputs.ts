/**
 * Quicker spellings of a measurement's numeric inputs. A sharded engine could not send them to its shards, so they are
 * for tables on one server.
 */
import type { Catalog } from '../../catalog/model.js';
import type { Input } from '../../measure/model.js';
import { wholeFloatSql } from '../../measure/probes/inputs.js';
import { FENCE } from '../../measure/probes/probe.js';
import { nth } from '../plan/build.js';
import type { Expr } from '../plan/nodes.js';
import { isConstant } from '../plan/traverse.js';
import { isBuiltIn, isInteger, isType } from '../plan/types.js';
import type { Item } from '../print/block.js';
import type { RowPrinter } from '../print/expressions.js';
import { spell } from '../print/spell.js';
import type { Cells } from './cells.js';
import { asNumber } from './inputs.js';

/** Keeps every step far inside float8's range. */
const MAX_DIGITS = 60;
/** A float8 holds any whole number of this many digits, so a difference of two terms is exact. */
const TERM_DIGITS = 15;

export interface SpelledInputs {
  readonly inputs: readonly Input[];
  readonly items: readonly Item[];
  /** Makes the source from a SELECT of `items` and of the other columns named. */
  source(select: string, others: readonly string[]): string;
}

export function isOnOneServer({ relations, relationsByName }: Catalog): boolean {
  const hasCitus = relationsByName.has('pg_dist_partition');
  return (
    !hasCitus &&
    ![...relations.values()].some(({ kind, exposure }) => kind === 'foreign' && exposure.kind === 'private')
  );
}

const withoutNaN = (sql: string): string => `NULLIF(${sql}, 'NaN')`;

/** A decimal times 10^scale, as a whole float8. It is exact up to 2⁵³. */
interface Whole {
  readonly scale: number;
  readonly digits: number;
  /** The converted values that it is made from, constants aside. */
  readonly terms: readonly string[];
  sql(columnOf: (term: string) => string): string;
}

function leaf(expr: Expr, row: RowPrinter): Whole | undefined {
  if (!isInteger(expr.type) && !isType(expr.type, 'numeric')) return undefined;
  // As a parameter, a literal would be converted again for each row. Here it tells the planner nothing.
  const value = expr.kind === 'literal' ? { ...row.value(expr), sql: spell(expr, []) } : row.value(expr);
  const number = asNumber(value, expr.type)!;
  const term = wholeFloatSql(number, number.maybeNaN ? withoutNaN(number.sql) : number.sql);
  if (term === undefined || number.precision! > TERM_DIGITS) return undefined;
  const size = { scale: number.scale!, digits: number.precision! };
  if (isConstant(expr)) return { ...size, terms: [], sql: () => term };
  return { ...size, terms: [term], sql: (columnOf) => columnOf(term) };
}

function rescaled(whole: Whole, scale: number): Whole {
  const shift = scale - whole.scale;
  if (shift === 0) return whole;
  return { ...whole, scale, digits: whole.digits + shift, sql: (name) => `${whole.sql(name)} * 1e${shift}::float8` };
}

/** Sums, differences and products of short decimals. */
function polynomial(expr: Expr, row: RowPrinter): Whole | undefined {
  const isDecimal = isType(expr.type, 'numeric') && expr.typmod === -1 && !isConstant(expr);
  if (isDecimal && expr.kind === 'cast' && isInteger(nth(expr.args, 0).type)) return leaf(nth(expr.args, 0), row);
  const symbol = isDecimal && expr.kind === 'call' && expr.operator && isBuiltIn(expr.operator) && expr.operator.name;
  if (!symbol || !['+', '-', '*'].includes(symbol) || expr.args.length !== 2) return leaf(expr, row);

  const [left, right] = expr.args.map((arg) => polynomial(arg, row));
  if (!left || !right) return undefined;
  const scale = symbol === '*' ? left.scale + right.scale : Math.max(left.scale, right.scale);
  const [a, b] = symbol === '*' ? [left, right] : [rescaled(left, scale), rescaled(right, scale)];
  const digits = symbol === '*' ? a.digits + b.digits : Math.max(a.digits, b.digits) + 1;
  if (Math.max(digits, scale) > MAX_DIGITS) return undefined;
  return { scale, digits, terms: [...a.terms, ...b.terms], sql: (name) => `(${a.sql(name)} ${symbol} ${b.sql(name)})` };
}

/**
 * Arithmetic on `numeric`, and converting it, are most of what a row costs. Where inputs are made from the same
 * decimals, as `price` and `price * (1 - discount)` are, each is converted once and the arithmetic is done in float8.
 */
export function spellLocally({ inputs, items, decimals }: Cells, row: RowPrinter): SpelledInputs {
  const wholes = inputs.map((_, index) => decimals.get(index)).map((expr) => expr && polynomial(expr, row));
  const uses = wholes.flatMap((whole) => [...new Set(whole?.terms)]);
  const terms = [...new Set(uses)];
  const isShared = terms.length < uses.length;
  const columnOf = (term: string): string => `term${terms.indexOf(term) + 1}`;

  const spelled = inputs.map((input, index): { input: Input; inner?: Item; outer: string } => {
    const [item, whole] = [nth(items, index), isShared ? wholes[index] : undefined];
    if (input.kind !== 'number') return { input, inner: item, outer: item.name };
    const clean = { ...input, maybeNaN: false, nullable: input.nullable || input.maybeNaN };
    if (whole) {
      const outer = `${whole.sql(columnOf)} AS ${item.name}`;
      return { input: { ...clean, type: 'float8', factor: 10 ** whole.scale }, outer };
    }
    return { input: clean, inner: input.maybeNaN ? { ...item, sql: withoutNaN(item.sql) } : item, outer: item.name };
  });
  return {
    inputs: spelled.map(({ input }) => input),
    items: [
      ...spelled.flatMap(({ inner }) => inner ?? []),
      ...(isShared ? terms.map((sql) => ({ sql, name: columnOf(sql) })) : []),
    ],
    source: (select, others) =>
      isShared
        ? `SELECT ${[...others, ...spelled.map(({ outer }) => outer)].join(', ')} FROM (${select} ${FENCE}) terms`
        : select,
  };
}
