import type { Role } from '../catalog/model.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { policyChange, type Translation } from './translation.js';

/** One call of `pacsql.alter_table`. */
interface Action {
  readonly name: string;
  readonly columns?: readonly string[];
  readonly parent?: QualifiedName;
  readonly references?: readonly string[];
  readonly nullsOwnUnit?: boolean;
}

const CLAUSES = ['privacy_key', 'privacy_link', 'protected'];
const SWITCHES = ['set pu', 'unset pu', 'set public', 'unset public', 'unset privacy_path'];
/** As many as a table can have. */
const MAX_COLUMNS = 1600;

const CLAUSE_USAGE =
  'PRIVACY_KEY (columns), PRIVACY_LINK (columns) REFERENCES table (columns) [ON NULL OWN UNIT] or PROTECTED (columns)';
const ALTER_USAGE = `ALTER TABLE can ADD or DROP ${CLAUSE_USAGE}, and SET or UNSET PU, PUBLIC or PRIVACY_PATH (columns).`;
const CREATE_USAGE = `Among its columns, CREATE [PU] TABLE takes ${CLAUSE_USAGE}.`;

export function printName({ schema, name }: QualifiedName): string {
  return schema === undefined ? quoteName(name) : `${quoteName(schema)}.${quoteName(name)}`;
}

export const printColumns = (names: readonly string[] | undefined): string =>
  names ? `ARRAY[${names.map(quoteLiteral).join(', ')}]` : 'NULL';

/** Names resolve as the call is parsed, under the client's own search path. */
function regclass(table: QualifiedName | undefined, mayBeMissing: boolean): string {
  if (!table) return 'NULL';
  const literal = quoteLiteral(printName(table));
  return mayBeMissing ? `pg_catalog.to_regclass(${literal})` : literal;
}

function calls(table: QualifiedName, ifExists: boolean, action: Action): string[] {
  const { name, columns, parent, references, nullsOwnUnit = false } = action;
  const [target, own] = [regclass(table, ifExists), printColumns(columns)];
  const linked = `${regclass(parent, name.startsWith('drop'))}, ${printColumns(references)}`;
  return [
    `CALL pacsql.alter_table(${target}, '${name}', ${own}, ${linked}${nullsOwnUnit ? ', true' : ''})`,
    // Apart, since it reads rows, which only the admin's own login may.
    ...(name === 'add privacy_link' ? [`CALL pacsql.mention_ownerless_rows(${target}, ${own}, ${nullsOwnUnit})`] : []),
    ...(name === 'set public' ? [`CALL pacsql.renew_statistics(${target})`] : []),
  ];
}

export function columnList(cursor: TokenCursor): string[] {
  const location = cursor.location;
  const names = cursor.list(() => cursor.name());
  if (names.length <= MAX_COLUMNS) return names;
  throw new Refusal(`a clause may list at most ${MAX_COLUMNS} columns`, {
    sqlstate: SqlState.programLimitExceeded,
    location,
  });
}

/** The bracket tells a clause from a column that happens to have the same name. */
function clause(cursor: TokenCursor, verb: 'add' | 'drop', prefix: string): Action | undefined {
  const kind = CLAUSES.find((word) => cursor.at(`${prefix}${word} (`));
  if (!kind) return undefined;
  cursor.expect(`${prefix}${kind}`);
  const action = { name: `${verb} ${kind}`, columns: columnList(cursor) };
  if (kind !== 'privacy_link' || (verb === 'drop' && !cursor.at('references'))) return action;
  cursor.expect('references');
  const link = {
    ...action,
    parent: cursor.qualifiedName(),
    references: cursor.at('(') ? columnList(cursor) : undefined,
  };
  if (!cursor.accept('on')) return link;
  cursor.expect('null own unit');
  return { ...link, nullsOwnUnit: true };
}

function alteration(cursor: TokenCursor): Action | undefined {
  if (cursor.accept('set privacy_path')) return { name: 'set privacy_path', columns: columnList(cursor) };
  const name = SWITCHES.find((words) => cursor.accept(words));
  return name ? { name } : (clause(cursor, 'add', 'add ') ?? clause(cursor, 'drop', 'drop '));
}

/** Reads items between commas. Those that are not ours are kept as text, for Postgres. */
function items(cursor: TokenCursor, ours: () => Action | undefined): (Action | string)[] {
  const read: (Action | string)[] = [];
  do read.push(ours() ?? cursor.textUntil(','));
  while (cursor.accept(','));
  return read;
}

const isText = (item: Action | string): item is string => typeof item === 'string';

/** A key must exist before the table can be a unit, and links before one is chosen. */
function inWorkingOrder(read: readonly (Action | string)[]): Action[] {
  const rank = ({ name }: Action): number => ['set pu', 'set privacy_path'].indexOf(name);
  return read.filter((item) => typeof item !== 'string').sort((a, b) => rank(a) - rank(b));
}

/** After ALTER. */
export function translateAlterTable(cursor: TokenCursor, role: Role): Translation | undefined {
  const saysUnit = cursor.accept('pu');
  cursor.accept('foreign');
  if (!cursor.accept('table')) return undefined;
  cursor.usage = ALTER_USAGE;
  const ifExists = cursor.accept('if exists');
  const only = cursor.accept('only') ? 'ONLY ' : '';
  if (!saysUnit && !atTableName(cursor)) return undefined;
  const table = cursor.qualifiedName();
  const read = items(cursor, () => alteration(cursor));
  if (!saysUnit && read.every(isText)) return undefined;
  cursor.expectEnd();

  const ordinary = read.filter(isText);
  const alter = `ALTER TABLE ${ifExists ? 'IF EXISTS ' : ''}${only}${printName(table)} ${ordinary.join(', ')}`;
  const ours = inWorkingOrder(read).flatMap((action) => calls(table, ifExists, action));
  return policyChange(role, 'ALTER TABLE', ordinary.length > 0 ? [alter, ...ours] : ours);
}

/** After CREATE. */
export function translateCreateTable(cursor: TokenCursor, role: Role): Translation | undefined {
  const modifiers = new Set<string>();
  for (let word; (word = ['pu', 'unlogged', 'foreign', 'temp', 'temporary'].find((it) => cursor.accept(it)));) {
    modifiers.add(word.toUpperCase());
  }
  const isUnit = modifiers.delete('PU');
  if (!cursor.accept('table')) return undefined;
  cursor.usage = CREATE_USAGE;
  const ifNotExists = cursor.accept('if not exists') ? ['IF NOT EXISTS'] : [];
  if (!isUnit && !atTableName(cursor)) return undefined;
  const table = cursor.qualifiedName();
  if (!isUnit && !cursor.at('(')) return undefined;
  cursor.expect('(');
  const read = items(cursor, () => clause(cursor, 'add', ''));
  if (!isUnit && read.every(isText)) return undefined;
  cursor.expect(')');
  // AS would copy rows by a query that nothing has judged.
  const options = cursor.textUntil('as');
  cursor.expectEnd();

  const create = [
    'CREATE',
    ...modifiers,
    'TABLE',
    ...ifNotExists,
    printName(table),
    `(${read.filter(isText).join(', ')})`,
    options,
  ];
  const actions = inWorkingOrder(isUnit ? [...read, { name: 'set pu' }] : read);
  return policyChange(role, 'CREATE TABLE', [
    create.join(' ').trimEnd(),
    ...actions.flatMap((action) => calls(table, false, action)),
  ]);
}

/** After DROP PRIVACY. */
export function translateDropPrivacy(cursor: TokenCursor, role: Role): Translation {
  cursor.usage = 'Write DROP PRIVACY ON table.';
  cursor.expect('on');
  cursor.accept('table');
  const table = cursor.qualifiedName();
  cursor.expectEnd();
  const schemas =
    table.schema === undefined
      ? 'pg_catalog.current_schemas(false)'
      : `${printColumns([table.schema])}::pg_catalog.name[]`;
  return policyChange(role, 'DROP PRIVACY', [
    `CALL pacsql.drop_privacy(${regclass(table, true)}, ${schemas}, ${quoteLiteral(table.name)})`,
    `CALL pacsql.renew_statistics(${regclass(table, true)})`,
  ]);
}

/** Anything else is left for Postgres's parser to describe. */
function atTableName(cursor: TokenCursor): boolean {
  return cursor.atName() && (cursor.peek(1)?.text !== '.' || cursor.atName(2));
}
