import type { Node, ResTarget, SelectStmt } from '@pgsql/types';
import { scanTokens, type Token } from '../../sql/parse.js';
import { sliceBytes, splice } from '../../sql/text.js';
import { forEachNode, nameParts, tag } from '../../sql/walk.js';

/** Functions that keep the order of their first argument, so the ends of an interval stay its ends. */
const MONOTONE_FUNCTIONS = new Set(['round', 'trunc', 'floor', 'ceil', 'ceiling']);
const MAX_BARS = 16;

export interface SelectList {
  /** Positions of the result columns that are computed from an aggregate. */
  readonly aggregates: readonly number[];
  /** Those that `pacsql.low` and `pacsql.high` can describe. */
  readonly bars: readonly Bar[];
  /** The byte offset at which more columns can be added. */
  readonly end: number;
}

export interface Bar {
  readonly column: number;
  readonly expression: string;
}

type IsAggregate = (name: string) => boolean;

export const NO_SELECT_LIST: SelectList = { aggregates: [], bars: [], end: 0 };

export function readSelectList(select: SelectStmt, text: string, isAggregate: IsAggregate): SelectList {
  const targets = (select.targetList ?? []).flatMap((node) => ('ResTarget' in node ? [node.ResTarget] : []));
  // A star hides which column is which.
  if (targets.length === 0 || !select.fromClause || targets.some(isStar)) return NO_SELECT_LIST;
  const tokens = scanTokens(text);
  const indexAt = new Map(tokens.map(({ start }, index) => [start, index]));
  const aggregates: number[] = [];
  const bars: Bar[] = [];
  let end = 0;
  for (const [column, target] of targets.entries()) {
    const own = targetTokens(tokens, indexAt.get(target.location ?? 0) ?? 0);
    end = own.at(-1)?.end ?? end;
    if (!target.val || !holdsAggregate(target.val, isAggregate)) continue;
    aggregates.push(column);
    // More columns would change what DISTINCT takes for a duplicate.
    if (select.distinctClause || bars.length === MAX_BARS || !followsOneCell(target.val, isAggregate)) continue;
    const aliasLength = target.name === undefined ? 0 : isKeyword(own.at(-2), 'as') ? 2 : 1;
    bars.push({ column, expression: sliceBytes(text, target.location ?? 0, own.at(-1 - aliasLength)?.end) });
  }
  return { aggregates, bars, end };
}

/** Adds two columns for each bar after the user's own, so that theirs keep their names and numbers. */
export function withBars(text: string, end: number, bars: readonly Bar[]): string {
  const columns = bars.flatMap(({ column, expression }) =>
    ['low', 'high'].map((side) => `, pacsql.${side}(${expression}) AS "${side} ${column + 1}"`),
  );
  return splice(text, [{ start: end, end, text: `${columns.join('')} ` }]);
}

function isKeyword(token: Token | undefined, ...words: readonly string[]): boolean {
  return token !== undefined && words.includes(token.text.toLowerCase());
}

/** From a target's first token up to the comma or FROM that ends it. */
function targetTokens(tokens: readonly Token[], first: number): Token[] {
  const own: Token[] = [];
  let depth = 0;
  for (let token = tokens[first]; token; token = tokens[first + own.length]) {
    const previous = own.at(-1);
    const partOfTarget =
      isKeyword(previous, '.') ||
      (isKeyword(previous, 'as') && !isKeyword(own.at(-2), 'as', '.')) ||
      (isKeyword(previous, 'distinct') && isKeyword(own.at(-2), 'is', 'not'));
    if (depth === 0 && !partOfTarget && isKeyword(token, ',', 'from')) break;
    if (isKeyword(token, '(', '[')) depth += 1;
    if (isKeyword(token, ')', ']')) depth -= 1;
    own.push(token);
  }
  return own;
}

function isStar({ val }: ResTarget): boolean {
  if (val && 'ColumnRef' in val) return val.ColumnRef.fields?.some((field) => 'A_Star' in field) ?? false;
  return (val && 'A_Indirection' in val && val.A_Indirection.indirection?.some((step) => 'A_Star' in step)) ?? false;
}

function holdsAggregate(expression: Node, isAggregate: IsAggregate): boolean {
  let found = false;
  forEachNode(expression, ({ kind, node }) => {
    if (kind === 'FuncCall' && isAggregate(nameParts(node.funcname).at(-1) ?? '')) found = true;
  });
  return found;
}

/** Whether the expression is one aggregate, or a ratio of two, under rounding, casts and arithmetic on constants. */
function followsOneCell(expression: Node | undefined, isAggregate: IsAggregate): boolean {
  if (!expression) return false;
  const follows = (node: Node | undefined): boolean => followsOneCell(node, isAggregate);
  const { kind, node } = tag(expression);
  switch (kind) {
    case 'TypeCast':
      return follows(node.arg);
    case 'FuncCall': {
      const name = nameParts(node.funcname).at(-1) ?? '';
      if (node.over) return false;
      if (isAggregate(name)) return true;
      return MONOTONE_FUNCTIONS.has(name) && follows(node.args?.[0]) && (node.args ?? []).slice(1).every(isConstant);
    }
    case 'A_Expr': {
      const operator = nameParts(node.name).at(-1) ?? '';
      if (node.kind !== 'AEXPR_OP' || !['+', '-', '*', '/'].includes(operator)) return false;
      if (operator === '/') return follows(node.lexpr) && (isConstant(node.rexpr) || follows(node.rexpr));
      return (follows(node.lexpr) && isConstant(node.rexpr)) || (isConstant(node.lexpr) && follows(node.rexpr));
    }
    default:
      return false;
  }
}

/** The missing left side of a prefix operator counts as one. */
function isConstant(node: Node | undefined): boolean {
  return !node || 'A_Const' in node || ('TypeCast' in node && isConstant(node.TypeCast.arg));
}
