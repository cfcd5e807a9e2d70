/** Checks declared trees against their columns, and looks up what they need. Only public data is read. */
import type { Catalog, Relation } from '../catalog/model.js';
import { findRelation } from '../catalog/names.js';
import { groupBy } from '../catalog/rows.js';
import { ROOT } from '../mechanisms/trees/trie.js';
import type { QualifiedName } from '../sql/cursor.js';
import { quoteLiteral, quoteName, quoteQualified } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { allRows, textParameter, TypeOid, type Oid, type SqlRunner } from '../sql/values.js';
import {
  decimalPlaces,
  elementOf,
  INTEGER_TYPES,
  isLtree,
  TEXT_TYPES,
  typedColumn,
  type TypedColumn,
} from './column-types.js';
import { isLabelType, labelText } from './domains/label-text.js';
import { SECONDS_PER_DAY, tickReader } from './domains/range.js';
import type { Declaration, ParentDeclaration, ParentTree, RangeDeclaration, RangeTree, Tree } from './model.js';
import { invalid, tooLarge } from './refusals.js';

const CIDR = 650;
const MAX_CELLS = 2 ** 40;
const MAX_DIGITS = 30;
const MAX_NODES = 2_000_000;
/** Without a scale in the column's type, a range is read finely enough to have this many ticks. */
const FINE_TICKS = 1e6;
/** The years 1 to 9999, in seconds since 1970. */
const CALENDAR = [-62_135_596_800, 253_402_300_800] as const;

const SCALES = new Map<Oid, RangeTree['scale']>([
  ...[...INTEGER_TYPES, TypeOid.numeric, TypeOid.float4, TypeOid.float8].map((oid) => [oid, 'number'] as const),
  [TypeOid.date, 'date'],
  [TypeOid.timestamp, 'timestamp'],
  [TypeOid.timestamptz, 'timestamptz'],
]);

const LABELS = [
  ({ type }: TypedColumn) => isLabelType(type),
  'text, integer, numeric, boolean, date, uuid or an enum',
] as const;
const ACCEPTED: Record<Tree['kind'], readonly [test: (column: TypedColumn) => boolean, types: string]> = {
  hierarchy: LABELS,
  parent: LABELS,
  path: [({ type }) => TEXT_TYPES.includes(type.oid), 'text'],
  ltree: [({ type }) => isLtree(type), 'ltree'],
  range: [({ type }) => SCALES.has(type.oid), 'a number, date or timestamp'],
  inet: [({ type }) => type.oid === TypeOid.inet || type.oid === CIDR, 'inet or cidr'],
};

export function relationNamed(catalog: Catalog, name: QualifiedName, schemas: readonly string[]): Relation {
  const relation = findRelation(catalog, name, schemas);
  if (relation) return relation;
  throw new Refusal(`relation "${name.name}" does not exist`, { sqlstate: SqlState.undefinedTable });
}

/** With `orArray`, the column may also be an array of what the tree takes. */
export function treeColumn(
  kind: Tree['kind'],
  relation: Relation,
  name: string,
  catalog: Catalog,
  orArray = false,
): TypedColumn {
  const column = typedColumn(relation, name, catalog);
  const [accepts, types] = ACCEPTED[kind];
  const element = orArray ? elementOf(column.type, catalog) : undefined;
  if (accepts({ ...column, type: element ?? column.type })) return column;
  throw new Refusal(`column "${name}" of type ${column.type.display} cannot be in a ${kind.toUpperCase()} tree`, {
    sqlstate: SqlState.datatypeMismatch,
    detail: `Its type must be ${types}.`,
    hint: 'Use another kind of tree, or cast the column in a view.',
  });
}

function digitsFor({ low, high, step = '1' }: RangeDeclaration, column: TypedColumn): number {
  const width = Number(high) - Number(low);
  const places = decimalPlaces(column);
  if (places === 0 || (places !== undefined && width * 10 ** places < MAX_CELLS)) return places;
  let digits = 0;
  const tooCoarse = (): boolean =>
    width * 10 ** digits < FINE_TICKS || !Number.isInteger(Number(`${Number(step).toFixed(MAX_DIGITS / 2)}e${digits}`));
  while (digits < MAX_DIGITS && Number(step) < 1e15 && tooCoarse()) digits++;
  return digits;
}

function stepSql({ step }: RangeDeclaration, { scale, digits }: Pick<RangeTree, 'scale' | 'digits'>): string {
  if (step === undefined) return '1';
  if (scale === 'number' || Number.isFinite(Number(step))) return `${quoteLiteral(step)}::numeric * 1e${digits}`;
  const interval = `${quoteLiteral(step)}::interval`;
  const ticks = `extract(epoch FROM ${interval}) / ${scale === 'date' ? SECONDS_PER_DAY : 1}`;
  return `CASE WHEN date_trunc('month', ${interval}) = interval '0' THEN ${ticks} ELSE 0 END`;
}

async function resolveRange(declared: RangeDeclaration, column: TypedColumn, runner: SqlRunner): Promise<RangeTree> {
  const { name, columns, low, high } = declared;
  const scale = SCALES.get(column.type.oid)!;
  const digits = scale === 'number' ? digitsFor(declared, column) : 0;
  const { cast, text } = tickReader({ scale, digits });
  const bounds = [low, high].map((bound) => `floor(${text(`${quoteLiteral(bound)}::${cast}`)})`);
  const sql = `SELECT ${[...bounds, stepSql(declared, { scale, digits })].map((value) => `(${value})::text`).join(', ')}`;
  const [first = NaN, last = NaN, step = NaN] = (await allRows(runner, { sql, parameters: [] }))[0]!.map((field) =>
    Number(field),
  );

  if (!Number.isSafeInteger(step) || step < 1) {
    throw invalid(
      `the step of tree "${name}" does not fit its column`,
      'It must be a positive whole number of days, seconds or last decimal places, as the column has. Months are not.',
    );
  }
  if (!(first <= last)) throw invalid(`the range of tree "${name}" must run from low to high`);
  const cells = Math.floor((last - first) / step) + 1;
  const seconds = scale === 'date' ? SECONDS_PER_DAY : 1;
  const [least, most] = scale === 'number' ? [-(2 ** 52), 2 ** 52] : [CALENDAR[0] / seconds, CALENDAR[1] / seconds - 1];
  if (!(first >= least && first + cells * step <= most && step <= 2 ** 52)) {
    throw invalid(`the range of tree "${name}" reaches too far`, 'Keep to 15 digits, or to the years 1 to 9998.');
  }
  if (cells > MAX_CELLS) throw tooLarge(`tree "${name}" would have over 2^40 steps`, 'Give it a larger step.');
  const exact = scale === 'date' || decimalPlaces(column) === digits;
  return { name, columns, kind: 'range', scale, digits, exact, first, step, cells };
}

/** Has Postgres fail where row security would hide rows, in a table or under a view. A failure ends the transaction. */
async function withoutPolicies(runner: SqlRunner, read: () => Promise<unknown>): Promise<void> {
  const sql = "SELECT current_setting('row_security'), set_config('row_security', $1, true)";
  const change = async (value: string): Promise<string> =>
    String((await allRows(runner, { sql, parameters: [textParameter(TypeOid.text, value)] }))[0]![0]);
  const before = await change('off');
  await read();
  await change(before);
}

async function resolveParent(declared: ParentDeclaration, catalog: Catalog, runner: SqlRunner): Promise<ParentTree> {
  const table = relationNamed(catalog, declared.table, []);
  if (table.exposure.kind !== 'public') {
    throw new Refusal(`the nodes of tree "${declared.name}" must come from a public table`, {
      sqlstate: SqlState.insufficientPrivilege,
      detail: `Every row of "${table.name}" would be published with the release.`,
      hint: 'For labels that are private, use a PATH or HIERARCHY tree.',
    });
  }
  const [id, parent] = [declared.id, declared.parent].map((name) =>
    labelText(quoteName(name), treeColumn('parent', table, name, catalog).type),
  );
  const sql = `SELECT ${id}, ${parent} FROM ${quoteQualified(table)} t WHERE ${id} IS NOT NULL
    ORDER BY t.${quoteName(declared.id)} DESC LIMIT ${MAX_NODES + 1}`;
  const rows: { id: string; parent: string | undefined }[] = [];
  await withoutPolicies(runner, () =>
    runner.stream({ sql, parameters: [] }, (row) =>
      rows.push({ id: String(row.field(0)), parent: row.field(1)?.toString() }),
    ),
  );
  if (rows.length > MAX_NODES)
    throw tooLarge(`"${table.name}" has over ${MAX_NODES} rows`, 'List fewer nodes in a view.');
  const known = new Set(rows.map((row) => row.id));
  if (known.size < rows.length) throw invalid(`column "${declared.id}" of "${table.name}" is not unique`);

  // A root has no parent in the table, or is its own.
  const children = groupBy(rows, (row) => (row.parent !== row.id && known.has(row.parent!) ? row.parent : undefined));
  const ids = [''];
  const parents = [ROOT];
  const pending = (children.get(undefined) ?? []).map((row) => ({ id: row.id, above: ROOT }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    for (const child of children.get(next.id) ?? []) pending.push({ id: child.id, above: ids.length });
    ids.push(next.id);
    parents.push(next.above);
  }
  if (ids.length <= rows.length) throw invalid(`the parents in "${table.name}" form a cycle`);
  return { name: declared.name, columns: declared.columns, kind: 'parent', ids, parents };
}

/** `column` is the tree's first. A parent table must be named with its schema by now. */
export async function resolveTree(
  declaration: Declaration,
  column: TypedColumn,
  catalog: Catalog,
  runner: SqlRunner,
): Promise<Tree> {
  const { text, ...form } = declaration;
  if (form.kind === 'range') return resolveRange(form, column, runner);
  return form.kind === 'parent' ? resolveParent(form, catalog, runner) : form;
}
