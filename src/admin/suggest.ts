import type pg from 'pg';
import { inCatalogSnapshot, readCatalog } from '../catalog/load.js';
import type { Catalog, Relation } from '../catalog/model.js';
import { displayName, nameList } from '../catalog/names.js';
import { withConnection } from '../ddl/connect.js';
import { TokenCursor } from '../ddl/tokens.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { comment, script } from './script.js';
import { identifyingColumns, isUniqueOn, userTables } from './guesses.js';
import { planLinks, type CandidateLink, type LinkPlan, type Unit } from './link-plan.js';

export interface SuggestOptions {
  /** Each is a table, such as `customer` or `sales.customer`, or a table and its key, such as `events(user_id)`. */
  readonly units: readonly string[];
}

const BASIS_NOTES: Partial<Record<CandidateLink['basis'], string>> = {
  name: 'Review: this link is guessed from a column name, since there is no foreign key.',
  reverse: 'Review: each of these rows belongs to at most one row of the table that references it.',
};

/** Privacy DDL for a DBA to review, from keys, foreign keys and column names. It reads no rows and changes nothing. */
export function suggest(adminUrl: string, options: SuggestOptions): Promise<string> {
  return withConnection(adminUrl, (client) =>
    inCatalogSnapshot(client, async () => {
      const catalog = await readCatalog(client);
      const units = options.units.map((text) => findUnit(text, catalog));
      for (const unit of units) await checkKey(client, unit);
      const plan = await planLinks(client, catalog, units);
      const covered = [...units, ...plan.links].map(({ table }) => table);
      const schemas = new Set(covered.map(({ schema }) => schema).filter((schema) => schema !== 'public'));
      const sections = [
        [
          comment('A suggested privacy policy. Review it, then run it with psql, through the proxy, as an admin.'),
          'BEGIN;',
        ],
        ...units.map((unit) => unitSection(unit, plan, catalog)),
        ...plan.links.map((link) => linkSection(link, plan, catalog)),
        [...schemas].map((schema) => `GRANT USAGE ON SCHEMA ${displayName(schema)} TO pacsql_analyst;`),
        ['COMMIT;'],
        ...remainder(
          userTables(catalog).filter((table) => !covered.includes(table)),
          plan,
          catalog,
        ),
      ];
      return script(sections);
    }),
  );
}

function findUnit(text: string, catalog: Catalog): Unit {
  const cursor = new TokenCursor(text);
  cursor.usage = 'Give a unit as table, schema.table or table(key column).';
  const { schema, name } = cursor.qualifiedName();
  const named = cursor.at('(') ? cursor.list(() => cursor.name()) : undefined;
  cursor.expectEnd();

  // A shell strips the quotes from "User", so any letter case will do if the exact name finds nothing.
  const inSchema = userTables(catalog).filter((table) => schema === undefined || table.schema === schema);
  const exact = inSchema.filter((table) => table.name === name);
  const [table, ...rivals] = exact.length > 0 ? exact : inSchema.filter((it) => it.name.toLowerCase() === name);
  if (!table || rivals.length > 0) {
    const choices = (table ? [table, ...rivals] : userTables(catalog)).map(({ display }) => display);
    throw new Refusal(table ? `table name "${name}" is ambiguous` : `table "${name}" does not exist`, {
      sqlstate: SqlState.undefinedTable,
      hint: choices.length > 0 ? `Choose among ${choices.slice(0, 30).join(', ')}.` : 'This database has no tables.',
    });
  }
  const declared = catalog.declarations
    .find(({ relation }) => relation === table.oid)
    ?.clauses.find(({ kind }) => kind === 'key');
  const key = named ?? declared?.columns ?? table.uniqueKeys[0];
  const missing = key?.find((column) => !table.columns.some((it) => it.name === column));
  if (key && missing === undefined) return { table, key };
  throw new Refusal(
    key ? `column "${missing}" of ${table.display} does not exist` : `${table.display} has no primary or unique key`,
    {
      sqlstate: SqlState.undefinedColumn,
      hint: `Name the column that identifies a unit, as in --unit '${table.display}(user_id)'.`,
    },
  );
}

async function checkKey(client: pg.ClientBase, { table, key }: Unit): Promise<void> {
  const { rows } = await client.query<{ code: string; message: string; hint: string }>(
    'SELECT * FROM pacsql.key_faults($1, $2)',
    [table.oid, key],
  );
  if (rows[0]) throw new Refusal(rows[0].message, { sqlstate: rows[0].code, hint: rows[0].hint });
}

function unitSection({ table, key }: Unit, plan: LinkPlan, catalog: Catalog): string[] {
  return [
    `ALTER TABLE ${table.display} ADD PRIVACY_KEY (${nameList(key)});`,
    `ALTER TABLE ${table.display} SET PU;`,
    ...protections(table, key, identifyingColumns(table, catalog, 'unit'), plan),
  ];
}

const linkStatement = ({ table, columns, parent, references }: CandidateLink): string =>
  `ALTER TABLE ${table.display} ADD PRIVACY_LINK (${nameList(columns)}) REFERENCES ${parent.display} (${nameList(references)});`;

/** A profile or a copy has one row for each of its parent's, so a name in it is likely a person's. */
function describesParent({ table, columns, parent }: CandidateLink): boolean {
  const shared = table.columns.filter(({ name }) => parent.columns.some((column) => column.name === name));
  return isUniqueOn(table, columns) || shared.length === table.columns.length;
}

function linkSection(link: CandidateLink, plan: LinkPlan, catalog: Catalog): string[] {
  const { table, columns, basis } = link;
  const alternatives = new Set(
    plan
      .candidates(table)
      .filter((other) => other.basis === 'foreign key' && other.parent !== table)
      .map(linkStatement),
  );
  alternatives.delete(linkStatement(link));
  const note = BASIS_NOTES[basis];
  return [
    ...(note ? [comment(note)] : []),
    linkStatement(link),
    ...(alternatives.size > 0
      ? ['Review: a row is protected for one unit only. The other choices are:', ...alternatives].map(comment)
      : []),
    ...protections(table, columns, identifyingColumns(table, catalog, describesParent(link) ? 'unit' : 'linked'), plan),
  ];
}

/** `path` is protected already. Columns that point at other private rows identify people too. */
function protections(
  table: Relation,
  path: readonly string[],
  identifying: readonly string[],
  plan: LinkPlan,
): string[] {
  const wanted = [...identifying, ...plan.candidates(table).flatMap(({ columns }) => columns)];
  const columns = table.columns.map(({ name }) => name).filter((name) => wanted.includes(name) && !path.includes(name));
  return [
    ...(columns.length > 0 ? [`ALTER TABLE ${table.display} ADD PROTECTED (${nameList(columns)});`] : []),
    ...(table.rowSecurity ? [comment('Review: it has row-level security, so queries on it will be refused.')] : []),
  ];
}

/** No grant is ever suggested outright: only the DBA knows that a table is harmless. */
function remainder(tables: readonly Relation[], { faults }: LinkPlan, catalog: Catalog): string[][] {
  const notes = tables.map((table) => {
    const personal = identifyingColumns(table, catalog, 'unknown');
    const worry =
      faults.get(table) ?? (personal.length > 0 ? `(${nameList(personal)}) may identify people.` : undefined);
    return { table, worry: worry ?? (table.exposure.kind === 'private' ? 'It belongs to another unit.' : undefined) };
  });
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [heading, ...lines].map(comment) : [];
  return [
    section(
      'These tables reach no unit. Uncomment those that say nothing about individuals: analysts will see every row.',
      notes.flatMap(({ table, worry }) => (worry ? [] : [`GRANT SELECT ON ${table.display} TO pacsql_analyst;`])),
    ),
    section(
      'Do not grant these. Link them or make them units, or leave them closed to analysts.',
      notes.flatMap(({ table, worry }) => (worry ? [`${table.display}: ${worry}`] : [])),
    ),
  ];
}
