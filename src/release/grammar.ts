/** The clauses that CREATE PRIVATE RELEASE, REFRESH and LEARN share. */
import type { Privacy } from '../mechanisms/trees/budget.js';
import { allOf, anyOf, not, type Gate } from '../mechanisms/trees/gate.js';
import { TokenCursor } from '../sql/cursor.js';
import type { Declaration, RowChoice, TreeForm } from './model.js';
import { invalid } from './refusals.js';

export const DEFAULT_PRIVACY: Privacy = { epsilon: 1, delta: 1e-6 };
export const PRIVACY_RANGES = { epsilon: [0.001, 100], delta: [1e-15, 0.001] } as const;
const MAX_HIERARCHY_COLUMNS = 16;
const MAX_HEIGHT = 1_000_000;
const MAX_IPV6_BITS = 48;

export type Limits = readonly [least: number, most: number];

const LIST = new Intl.ListFormat('en-GB');

const TREE_FORMS =
  "HIERARCHY (column, ...), PATH (column, 'delimiter', height), LTREE (column, height), " +
  'RANGE (column, low, high [, step]), INET (column [, ipv4 bits [, ipv6 bits]]) ' +
  'or PARENT (column) REFERENCES table (id, parent_id)';

/** Spares most statements the cost of scanning. A comment may come before the first word. */
export function cursorIfOurs(text: string): TokenCursor | undefined {
  const likely = /^\s*(create|refresh|learn|drop|show|--|\/\*)/i.test(text) && /private/i.test(text);
  return likely ? new TokenCursor(text) : undefined;
}

function wholeNumber(cursor: TokenCursor, what: string, least: number, most: number): number {
  const { location } = cursor;
  const value = cursor.number();
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw invalid(`${what} must be a whole number from ${least} to ${most}, not ${value}`, undefined, location);
}

/** A number or a string, whose type may be named before it. */
function literal(cursor: TokenCursor): string {
  const typed = ['date', 'timestamp', 'timestamptz', 'interval'].some((type) => cursor.accept(type));
  return typed || cursor.peek()?.kind === 'string' ? cursor.string() : String(cursor.number());
}

/** The arguments after the column, up to the closing parenthesis. */
function treeArguments(cursor: TokenCursor, kind: string, name: string, columns: string[]): TreeForm {
  const next = <Value>(read: () => Value): Value => (cursor.expect(','), read());
  const optional = <Value>(read: () => Value): Value | undefined => (cursor.accept(',') ? read() : undefined);
  const height = (): number => wholeNumber(cursor, 'a height', 1, MAX_HEIGHT);
  const closed = (tree: TreeForm): TreeForm => {
    cursor.expect(')');
    return tree;
  };
  switch (kind) {
    case 'hierarchy':
      while (cursor.accept(',')) columns.push(cursor.name());
      if (columns.length > MAX_HIERARCHY_COLUMNS)
        throw invalid(`a hierarchy may have ${MAX_HIERARCHY_COLUMNS} columns at most`);
      return closed({ name, columns, kind });
    case 'path': {
      const delimiter = next(() => cursor.string());
      if (delimiter === '') throw invalid('the delimiter of a path must not be empty');
      return closed({ name, columns, kind, delimiter, height: next(height) });
    }
    case 'ltree':
      return closed({ name, columns, kind, delimiter: '.', height: next(height) });
    case 'range': {
      const bound = (): string => literal(cursor);
      return closed({ name, columns, kind, low: next(bound), high: next(bound), step: optional(bound) });
    }
    case 'inet': {
      const ipv4Bits = optional(() => wholeNumber(cursor, 'the IPv4 prefix length', 0, 32)) ?? 32;
      const ipv6Bits = optional(() => wholeNumber(cursor, 'the IPv6 prefix length', 0, MAX_IPV6_BITS)) ?? 32;
      return closed({ name, columns, kind, ipv4Bits, ipv6Bits });
    }
    default: {
      cursor.expect(') references');
      const table = cursor.qualifiedName();
      cursor.expect('(');
      return closed({ name, columns, kind: 'parent', table, id: cursor.name(), parent: next(() => cursor.name()) });
    }
  }
}

/** `[TREE name] form`. A tree without a name takes that of its first column. */
export function readTree(cursor: TokenCursor): Declaration {
  const name = cursor.accept('tree') && cursor.peek(1)?.text !== '(' ? cursor.name() : undefined;
  const start = cursor.location;
  const kind = ['hierarchy', 'path', 'ltree', 'range', 'inet', 'parent'].find((word) => cursor.accept(word));
  if (!kind) throw cursor.syntaxError(TREE_FORMS);
  cursor.expect('(');
  const column = cursor.name();
  const tree = treeArguments(cursor, kind, name ?? column, [column]);
  return { ...tree, text: cursor.source(start, cursor.peek(-1)!.end) };
}

export function readExpression(cursor: TokenCursor, ...stops: readonly string[]): string {
  const sql = cursor.textUntil(...stops, 'with (', 'pick first', 'pick random');
  if (sql === '') throw cursor.syntaxError('an expression');
  return sql;
}

export function readPick(cursor: TokenCursor): RowChoice | undefined {
  const start = cursor.location;
  if (!cursor.accept('pick')) return undefined;
  if (cursor.accept('random')) return { kind: 'random', text: 'PICK RANDOM' };
  cursor.expect('first by');
  const keys = [];
  do {
    const sql = readExpression(cursor, ',', 'asc', 'desc', 'nulls first', 'nulls last');
    const words = [
      ['asc', 'desc'],
      ['nulls first', 'nulls last'],
    ].flatMap((choices) => choices.find((choice) => cursor.accept(choice)) ?? []);
    keys.push({ sql, order: words.join(' ') });
  } while (cursor.accept(','));
  return { kind: 'first', keys, text: cursor.source(start, cursor.peek(-1)!.end) };
}

/** `[WITH (epsilon = x, ...)]`, with only what was given. `counts` are the statement's own options, and their ranges. */
export function readOptions<Count extends string = never>(
  cursor: TokenCursor,
  counts?: Readonly<Partial<Record<Count, Limits>>>,
): Partial<Record<keyof Privacy | Count, number>> {
  const ranges = new Map(Object.entries({ ...PRIVACY_RANGES, ...counts }) as [string, Limits][]);
  const given: Record<string, number> = {};
  if (cursor.accept('with')) {
    cursor.list(() => {
      const { location } = cursor;
      const name = cursor.name();
      const range = ranges.get(name);
      if (!range) throw invalid(`unknown option "${name}"`, `The options are ${LIST.format(ranges.keys())}.`, location);
      if (name in given) throw invalid(`${name} is given twice`, undefined, location);
      cursor.expect('=');
      const value = name in PRIVACY_RANGES ? cursor.number() : wholeNumber(cursor, name, ...range);
      if (value < range[0] || value > range[1])
        throw invalid(`${name} must be from ${range[0]} to ${range[1]}, not ${value}`, undefined, location);
      given[name] = value;
    });
  }
  return given as ReturnType<typeof readOptions<Count>>;
}

/** A Boolean combination of the trees, given a gate for each. */
export type Combination = (trees: readonly Gate[]) => Gate;

const MAX_NESTING = 32;

/** Names of trees, with AND, OR, NOT and parentheses. */
export function readCombination(cursor: TokenCursor, names: readonly string[], depth = 0): Combination {
  if (depth > MAX_NESTING) throw invalid(`NEAR may nest ${MAX_NESTING} deep at most`, undefined, cursor.location);
  const joined = (word: string, combine: typeof allOf, read: () => Combination): Combination => {
    const parts = [read()];
    while (cursor.accept(word)) parts.push(read());
    return (trees) => combine(parts.map((part) => part(trees)));
  };
  const operand = (): Combination => {
    if (cursor.accept('(')) {
      const inner = readCombination(cursor, names, depth + 1);
      cursor.expect(')');
      return inner;
    }
    const { location } = cursor;
    const name = cursor.name();
    const index = names.indexOf(name);
    if (index < 0) throw invalid(`there is no tree "${name}"`, `The trees are ${LIST.format(names)}.`, location);
    return (trees) => trees[index]!;
  };
  const factor = (): Combination => {
    let negated = false;
    while (cursor.accept('not')) negated = !negated;
    const part = operand();
    return negated ? (trees) => not(part(trees)) : part;
  };
  return joined('or', anyOf, () => joined('and', allOf, factor));
}
