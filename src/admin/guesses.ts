import type { Catalog, Clause, Relation, TableColumn, TablePolicy } from '../catalog/model.js';
import { isSystem } from '../catalog/names.js';

const PERSONAL = new RegExp(
  `(^|_)(${[
    'e_?mail',
    '(tele)?phone|mobile|fax',
    '(first|last|middle|full|given|family|maiden|sur|nick|user|display|screen|contact)_?name',
    'address|addr|street|(post|postal|zip)_?code|zip|latitude|longitude|lat|lon|lng',
    'ssn|social_security|passport|national_id|tax_id|iban|licen[cs]e|mrn|last_?(4|four)',
    '(card|account|insurance|nhs)_(number|no)',
    'dob|birth_?(date|day)|date_of_birth',
    'ip|user_agent|(device|session|cookie)_id',
    'password|passwd|token|secret|login',
  ].join('|')})\\d*(_|$)`,
);
/** These identify someone only in a table that is about people. */
const PERSONAL_IN_UNIT = /(^|_)(name|handle|photo|picture|avatar)$/;
const FREE_TEXT = /(^|_)(comments?|notes?|bio|body|message|remarks?)$/;
/** Too common to show that one table was copied from another. */
const COMMONPLACE =
  /^(id|name|title|code|type|status|description|active|(created|updated|modified|deleted)(_at|_on)?|last_update)$/;

const snakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/\W+/g, '_')
    .toLowerCase();

/** Tables that can carry a policy of their own. */
export function userTables(catalog: Catalog): Relation[] {
  return [...catalog.relations.values()]
    .filter((it) => !isSystem(it) && it.schema !== 'pacsql' && it.parents.length === 0)
    .filter(({ kind, exposure }) => ['table', 'partitioned', 'foreign'].includes(kind) && exposure.kind !== 'release')
    .sort((a, b) => (a.display < b.display ? -1 : 1));
}

export function privateTables(catalog: Catalog): { table: Relation; policy: TablePolicy }[] {
  return userTables(catalog).flatMap((table) =>
    table.exposure.kind === 'private' ? [{ table, policy: table.exposure.policy }] : [],
  );
}

export function isUniqueOn(table: Relation, columns: readonly string[]): boolean {
  return table.uniqueKeys.some((key) => key.every((column) => columns.includes(column)));
}

export function clausesOf(table: Relation, catalog: Catalog): readonly Clause[] {
  return catalog.declarations.find(({ relation }) => relation === table.oid)?.clauses ?? [];
}

export function isMarkedPublic(table: Relation, catalog: Catalog): boolean {
  return catalog.declarations.some(({ relation, isPublic }) => isPublic && relation === table.oid);
}

/** `pg_type.typcategory`, which a domain shares with its base type. */
const categoryOf = (column: TableColumn, catalog: Catalog): string | undefined =>
  catalog.types.get(column.type)?.category;

type Rows = 'unit' | 'linked' | 'unknown';

/** Columns whose name or type suggests personal details or free text. */
export function personalColumns(table: Relation, catalog: Catalog, rows: Rows): string[] {
  return table.columns
    .filter((column) => {
      const name = snakeCase(column.name);
      const category = categoryOf(column, catalog);
      if (category === 'B' || /_(at|count|type|verified)$/.test(name)) return false;
      if (category === 'I' || PERSONAL.test(name)) return true;
      return rows !== 'unknown' && (FREE_TEXT.test(name) || (rows === 'unit' && PERSONAL_IN_UNIT.test(name)));
    })
    .map(({ name }) => name);
}

/** Those, and the unique ones. */
export function identifyingColumns(table: Relation, catalog: Catalog, rows: 'unit' | 'linked'): string[] {
  const unique = table.columns.map(({ name }) => name).filter((name) => isUniqueOn(table, [name]));
  return [...personalColumns(table, catalog, rows), ...unique];
}

function singulars(name: string): string[] {
  return [
    name,
    name.replace(/s$/, ''),
    name.replace(/es$/, ''),
    name.replace(/ies$/, 'y'),
    name.replace(/people$/, 'person'),
  ];
}

/** Columns of `table` named as if they held `parent`'s one-column key, and part of no foreign key. */
export function columnsNamedAfter(table: Relation, parent: Relation, key: string, catalog: Catalog): string[] {
  const keyColumn = parent.columns.find(({ name }) => name === key);
  const keyName = snakeCase(key);
  // A prefix of a letter or two names the table, as in c_custkey and o_custkey.
  const unprefixed = (name: string): string => name.replace(/^[a-z]{1,2}_(?=.{4})/, '');
  const stems = singulars(snakeCase(parent.name));
  const spellings = new Set(stems.flatMap((stem) => [`${stem}_id`, `${stem}id`, `${stem}_${keyName}`]));
  if (/.(id|key|no|number)$/.test(keyName) && !/^(uu|gu)id$/.test(keyName)) spellings.add(unprefixed(keyName));
  return table.columns
    .filter((column) => spellings.has(snakeCase(column.name)) || spellings.has(unprefixed(snakeCase(column.name))))
    .filter((column) => keyColumn && categoryOf(column, catalog) === categoryOf(keyColumn, catalog))
    .map(({ name }) => name)
    .filter((name) => !table.foreignKeys.some(({ columns }) => columns.includes(name)));
}

/** Whether most of `table`'s columns are `source`'s, a protected one among them. */
export function looksCopiedFrom(table: Relation, source: Relation): boolean {
  if (source.exposure.kind !== 'private') return false;
  const { protectedColumns } = source.exposure.policy;
  const shared = table.columns.filter(({ name, type }) =>
    source.columns.some((it) => it.name === name && it.type === type),
  );
  if (!shared.some(({ name }) => protectedColumns.has(name))) return false;
  // CREATE TABLE AS leaves no key behind.
  if (table.uniqueKeys.length === 0 && shared.length === table.columns.length) return true;
  const telling = (columns: readonly TableColumn[]): number =>
    columns.filter(({ name }) => !COMMONPLACE.test(snakeCase(name))).length;
  return telling(shared) >= 2 && telling(shared) >= 0.6 * telling(table.columns);
}
