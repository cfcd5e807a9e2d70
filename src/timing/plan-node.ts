/** Reads the shape of a plan from `EXPLAIN (VERBOSE, FORMAT JSON)`, and no estimate of private rows but whether they fit a hash table. */
import { tokensOf, unquoted } from '../sql/printed.js';
import type { Scanned } from './scale.js';

export interface PlanNode {
  readonly 'Node Type': string;
  readonly 'Parent Relationship'?: string;
  readonly 'Subplan Name'?: string;
  readonly 'CTE Name'?: string;
  readonly 'Join Type'?: string;
  readonly 'Inner Unique'?: boolean;
  readonly Strategy?: string;
  readonly 'Partial Mode'?: string;
  readonly 'Group Key'?: readonly string[];
  readonly 'Sort Key'?: readonly string[];
  readonly Schema?: string;
  readonly 'Relation Name'?: string;
  readonly Alias?: string;
  readonly 'Index Name'?: string;
  readonly 'Index Cond'?: string;
  readonly 'Hash Cond'?: string;
  readonly 'Join Filter'?: string;
  readonly Output?: readonly string[];
  readonly 'Function Call'?: string;
  readonly 'Plan Rows'?: number;
  readonly 'Plan Width'?: number;
  /** On Citus, the shards that each run the plan below. */
  readonly 'Task Count'?: number;
  readonly Plans?: readonly PlanNode[];
}

export const isAppend = (node: PlanNode): boolean => node['Node Type'].endsWith('Append');
export const isSubquery = (node: PlanNode): boolean => /Plan$/.test(node['Parent Relationship'] ?? '');
const isCte = (node: PlanNode): boolean => node['Subplan Name']?.startsWith('CTE ') === true;

export const inputsOf = (node: PlanNode): PlanNode[] => node.Plans?.filter((each) => !isSubquery(each)) ?? [];
export const withInputs = (node: PlanNode): PlanNode[] => [node, ...inputsOf(node).flatMap(withInputs)];
export const allNodes = (node: PlanNode): PlanNode[] => [node, ...(node.Plans ?? []).flatMap(allNodes)];
export const ctesOf = (node: PlanNode): PlanNode[] => node.Plans?.filter(isCte) ?? [];
export const subqueriesOf = (node: PlanNode): PlanNode[] =>
  node.Plans?.filter((each) => isSubquery(each) && !isCte(each)) ?? [];

export const nameOf = (token: string): string =>
  token.startsWith('"') ? token.slice(1, -1).replaceAll('""', '"') : token;

const EXPRESSION_FIELDS = /^(Output|.*Filter|.* Cond|.* Key|Function Call)$/;

function timesNamed(name: string, node: PlanNode): number {
  const expressions = Object.entries(node).flatMap(([field, value]) => (EXPRESSION_FIELDS.test(field) ? value : []));
  return `${unquoted(expressions.join(' ')).replaceAll(')', ' ')} `.split(`${name} `).length - 1;
}

const timesHashed = (subquery: PlanNode, node: PlanNode): number =>
  timesNamed(`hashed ${subquery['Subplan Name']}`, node);

/** Whether a subquery only gives a function its arguments, and so runs once for all of that function's rows. */
export function isArgument({ 'Subplan Name': name = '' }: PlanNode, node: PlanNode): boolean {
  return node['Node Type'] === 'Function Scan' && timesNamed(name, { ...node, 'Function Call': '' }) === 0;
}

/** Whether a subquery runs again for each row of its node. Otherwise it runs once, when a row first needs it. */
export function runsForEachRow(subquery: PlanNode, node: PlanNode): boolean {
  return subquery['Parent Relationship'] !== 'InitPlan' && timesHashed(subquery, node) === 0;
}

/** EXPLAIN shows a hashed subquery once, but each use of it, in each partition, builds a table of its own. */
export function copiesOf(subquery: PlanNode, parts: readonly PlanNode[]): number {
  return Math.max(
    1,
    parts.reduce((sum, part) => sum + timesHashed(subquery, part), 0),
  );
}

const lookups = (node: PlanNode): string[] => withInputs(node).map((each) => each['Index Cond'] ?? '');

/** Whether a hash join works anything out to compare two rows of one hash. */
export const computesKeys = (join: PlanNode): boolean =>
  /\w\(|CASE|[^\w\s.?()=:[\]]/.test(unquoted(join['Hash Cond'] ?? ''));

/** Postgres rotates and XORs the hashes of a join's keys, so one key that is repeated many times cancels out. */
const MOST_HASH_KEYS = 8;

export const hasManyKeys = (join: PlanNode): boolean => conjunctsOf(join['Hash Cond'] ?? '').length > MOST_HASH_KEYS;

export const isInHashKey = ({ 'Subplan Name': name = '' }: PlanNode, join: PlanNode): boolean =>
  timesNamed(name, { 'Node Type': '', 'Hash Cond': join['Hash Cond'] ?? '' }) > 0;

export function testsEquality(join: PlanNode): boolean {
  const conditions = [join['Join Filter'] ?? '', ...inputsOf(join).slice(1).flatMap(lookups)];
  return conditions.some((condition) => unquoted(condition).includes(' = '));
}

const numbersIn = (tokens: readonly string[]): number[] =>
  tokens.flatMap((token) => (/^\$\d+$/.test(token) ? Number(token.slice(1)) : []));

/** The numbers of the parameters that a node's set-returning functions are called with. */
export function parametersOf(node: PlanNode): number[] {
  return numbersIn(tokensOf(node['Function Call'] ?? node.Output?.join(' ') ?? ''));
}

const BARE_UNNEST = /\bunnest\(\(*\$\d+(?:\)*::[\w .?]+(?:\([\d,]+\))?[\w ]*\[\])*\)+/g;

/** Whether a node's only calls are of `unnest` on parameters, so that their lengths bound its rows. */
export function onlyUnnestsParameters(node: PlanNode): boolean {
  const calls = unquoted(node['Function Call'] ?? node.Output?.join(' ') ?? '');
  return !calls.replace(BARE_UNNEST, '').includes('(');
}

/** `t.a = u.b` or `(t.a)::text = ...`, with its tokens joined by NUL. */
const EQUALITY = /^(?:\(\0)?[^\0]+\0\.\0([^\0]+)\0(?:\)\0:\0:\0\w+\0)?=\0(?!ANY\0)(.*)$/s;

/** The tokens of each part of a condition such as `((t.a = $1) AND (t.b > 0))`. */
function conjunctsOf(condition: string): (readonly string[])[] {
  const inner = (tokens: readonly string[]): readonly string[] => tokens.slice(1, -1);
  const conjuncts: string[][] = [[]];
  let depth = 0;
  for (const token of inner(tokensOf(condition))) {
    depth += Number(token === '(') - Number(token === ')');
    if (depth === 0 && token === 'AND') conjuncts.push([]);
    else conjuncts.at(-1)?.push(token);
  }
  return conjuncts.length > 1 ? conjuncts.map(inner) : conjuncts;
}

const CONDITION_FIELDS = /^(.*Filter|.* Cond)$/;

/** The two sides of each equality that a node's rows must meet. */
export function equalitiesOf(node: PlanNode): (readonly string[])[][] {
  const conditions = Object.entries(node).flatMap(([field, value]) => (CONDITION_FIELDS.test(field) ? [value] : []));
  return conditions.flatMap(conjunctsOf).flatMap((tokens) => {
    let depth = 0;
    const at = tokens.findIndex((token, index) => {
      depth += Number(token === '(' || token === 'CASE') - Number(token === ')' || token === 'END');
      return depth === 0 && token === '=' && !/^[<>]$/.test(tokens[index - 1] ?? '');
    });
    return at < 0 ? [] : [[tokens.slice(0, at), tokens.slice(at + 1)]];
  });
}

/** How often one run of an index scan goes down its index: once for each combination of its lists' items. */
export function descentsOf(scan: PlanNode, lengths: readonly number[]): number {
  const itemsIn = (tokens: readonly string[]): number =>
    tokens.includes('ANY')
      ? Math.max(tokens.join('').split(',').length, ...numbersIn(tokens).map((number) => lengths[number - 1] ?? 0))
      : 1;
  return conjunctsOf(scan['Index Cond'] ?? '').reduce((product, tokens) => product * itemsIn(tokens), 1);
}

/** The tokens of the one value that a condition holds each column to. */
function equalitiesIn(condition: string): Map<string, string[]> {
  return new Map(
    conjunctsOf(condition).flatMap((conjunct) => {
      const [, column, value = ''] = EQUALITY.exec(conjunct.join('\0')) ?? [];
      return column === undefined ? [] : [[nameOf(column), value.split('\0')]];
    }),
  );
}

/** The leading columns of the index that a scan uses, as far as it holds each to one value. */
function lookupOf(scan: PlanNode, { indexes }: Scanned): { prefix: Map<string, string[]>; isUnique: boolean } {
  const lookup = scan['Node Type'] === 'Bitmap Heap Scan' ? inputsOf(scan)[0] : scan;
  const index = indexes.find(({ name }) => name === lookup?.['Index Name']);
  const equalities = equalitiesIn(lookup?.['Index Cond'] ?? '');
  const prefix = new Map<string, string[]>();
  for (const column of index?.columns ?? []) {
    const value = column !== null && equalities.get(column);
    if (!value) return { prefix, isUnique: false };
    prefix.set(column, value);
  }
  return { prefix, isUnique: index?.unique ?? false };
}

/** The most rows that a scan visits, if it looks up a unique key, or the key or link that says whose a row is. */
export function rowsProbed(scan: PlanNode, scanned: Scanned): number | undefined {
  const { prefix, isUnique } = lookupOf(scan, scanned);
  if (isUnique) return 1;
  return scanned.table.owner?.columns.every((column) => prefix.has(column)) ? scanned.rowsPerOwner : undefined;
}

export interface PlanColumn {
  readonly alias: string;
  readonly column: string;
}

function bareColumn([alias, dot, column, more]: readonly string[]): PlanColumn[] {
  return alias && dot === '.' && column && !more ? [{ alias: nameOf(alias), column: nameOf(column) }] : [];
}

/** The two sides of each equality by which a hash join finds its rows. */
export const hashKeysOf = (join: PlanNode): (readonly string[])[][] =>
  equalitiesOf({ 'Node Type': '', 'Hash Cond': join['Hash Cond'] ?? '' });

/** `(t.a)::text` tells apart all that `t.a` does. */
const withoutText = (tokens: readonly string[]): readonly string[] =>
  tokens.slice(4).join('') === ')::text' ? tokens.slice(1, 4) : tokens;

/** A column, perhaps under a cast that keeps its values apart. */
export const columnIn = (tokens: readonly string[]): PlanColumn[] =>
  bareColumn(/^\)::(text|numeric)$/.test(tokens.slice(4).join('')) ? tokens.slice(1, 4) : tokens);

/** The bare columns of one input on which a hash join matches. */
export const hashedColumns = (join: PlanNode, input: number): PlanColumn[] =>
  hashKeysOf(join).flatMap((sides) => bareColumn(withoutText(sides[input] ?? [])));

/** The pairs of bare columns that a node's rows must agree on. */
export const columnsEquated = (node: PlanNode): PlanColumn[][] =>
  equalitiesOf(node).map((sides) => sides.flatMap((side) => bareColumn(withoutText(side))));

/** Whether a join finds at most one row of its right side before it tests any filter. */
export function findsOneRow(join: PlanNode): boolean {
  const filter = { 'Node Type': '', 'Join Filter': join['Join Filter'] ?? '' };
  return join['Inner Unique'] === true && equalitiesOf(filter).length === 0;
}

/** The tokens of each value by which a scan looks its rows up. */
export const valuesSought = (scan: PlanNode, scanned: Scanned): string[][] => [
  ...lookupOf(scan, scanned).prefix.values(),
];

/** Those that are columns of other scans. */
export const probedBy = (scan: PlanNode, scanned: Scanned): PlanColumn[] =>
  valuesSought(scan, scanned).flatMap(bareColumn);

/** Whether a join yields each row of its left side at most once, and no other. */
export function keepsLeft({ 'Join Type': type = '', 'Inner Unique': unique = false }: PlanNode): boolean {
  return /^(Semi|Anti)$/.test(type) || (unique && /^(Inner|Left)$/.test(type));
}

/** A query cannot call these functions, and pacsql calls them only with a secret seed. */
export const isSecretHash = (key: string): boolean => /\bhash\w+extended\(/.test(unquoted(key));

/** The keys of a whole aggregation, if they are all bare columns. */
export function groupedBy(node: PlanNode): PlanColumn[] | undefined {
  const isWhole = node['Node Type'] === 'Aggregate' && node['Partial Mode'] !== 'Partial';
  const keys = isWhole ? node['Group Key']?.filter((key) => !isSecretHash(key)) : undefined;
  const columns = keys?.flatMap((key) => bareColumn(tokensOf(key)));
  return columns?.length === keys?.length ? columns : undefined;
}
