import { inCatalogSnapshot, readCatalog } from '../catalog/load.js';
import type { Catalog, Relation } from '../catalog/model.js';
import { displayName, nameList } from '../catalog/names.js';
import { measurePolicy, readHiddenRows, restrictionAdvice, type HiddenRows } from '../catalog/row-security.js';
import { reach } from '../catalog/rows.js';
import { withConnection } from '../ddl/connect.js';
import { addLinkAction, comment, optional, paragraph, script } from './script.js';
import { clausesOf, identifyingColumns, isUniqueOn, personalColumns, userTables } from './guesses.js';
import { planLinks, type CandidateLink, type LinkPlan } from './link-plan.js';
import { modeAdvice } from './suggest-mode.js';
import { countUnits, ownerlessRows, type OwnerlessRows } from './surveys.js';
import { resolveUnit, type Unit } from './units.js';

export interface SuggestOptions {
  /** Each is a table, such as `customer` or `sales.customer`, or a table and its key, such as `events(user_id)`. */
  readonly units: readonly string[];
}

const BASIS_NOTES: Partial<Record<CandidateLink['basis'], string>> = {
  name: 'Review: this link is guessed from a column name, since there is no foreign key.',
  reverse: 'Review: each of these rows belongs to at most one row of the table that references it.',
};

/** Privacy DDL for a DBA to review, from keys, foreign keys and column names. It counts rows, and changes nothing. */
export function suggest(adminUrl: string, options: SuggestOptions): Promise<string> {
  return withConnection(adminUrl, (client) =>
    inCatalogSnapshot(client, async () => {
      const catalog = await readCatalog(client);
      const units: Unit[] = [];
      for (const text of options.units) units.push(await resolveUnit(client, text, catalog));
      const plan = await planLinks(client, catalog, units);
      const covered = [...units, ...plan.links].map(({ table }) => table);
      const usage = schemaGrants(covered);
      const links: string[][] = [];
      for (const link of plan.links) {
        links.push(linkSection(link, await ownerlessRows(client, link.table, link), plan, catalog));
      }
      const modes: string[][] = [];
      for (const unit of units) modes.push(modeAdvice(unit.table.display, await countUnits(client, unit)));
      const sections = [
        [
          comment('A suggested privacy policy. Review it, then run it with psql, through the proxy, as an admin.'),
          'BEGIN;',
        ],
        ...units.map((unit) => unitSection(unit, plan, catalog)),
        ...links,
        rowSecurity(await readHiddenRows(client), covered, catalog),
        usage,
        ...modes,
        ['COMMIT;'],
        ...remainder(
          userTables(catalog).filter((table) => !covered.includes(table)),
          usage,
          plan,
          catalog,
        ),
      ];
      return script(sections);
    }),
  );
}

/** A partition has policies of its own, which apply when it is queried by name. */
function rowSecurity(hidden: readonly HiddenRows[], covered: readonly Relation[], catalog: Catalog): string[] {
  const lines = hidden.flatMap(({ relation, missingPolicy, restrictions }) => {
    const lineage = reach([relation], (oid) => catalog.relations.get(oid)?.parents ?? []);
    const table = catalog.relations.get(relation)?.display;
    if (table === undefined || !covered.some(({ oid }) => lineage.has(oid))) return [];
    return [
      ...(missingPolicy ? [`${measurePolicy(missingPolicy, table)};`] : []),
      ...(restrictions.length > 0 ? [paragraph(`Review: ${restrictionAdvice(restrictions, table)}`)] : []),
    ];
  });
  const heading =
    "Row-level security stays on, and pacsql's service login must see every row. No other role gains anything.";
  return lines.length > 0 ? [comment(heading), ...lines] : [];
}

function schemaGrants(tables: readonly Relation[]): string[] {
  const schemas = new Set(tables.map(({ schema }) => schema).filter((schema) => schema !== 'public'));
  return [...schemas].map((schema) => `GRANT USAGE ON SCHEMA ${displayName(schema)} TO pacsql_analyst;`);
}

function unitSection({ table, key }: Unit, plan: LinkPlan, catalog: Catalog): string[] {
  const clauses = clausesOf(table, catalog);
  const undecided =
    clauses.some(({ kind }) => kind === 'link') && !clauses.some((it) => it.kind === 'key' && it.isPath);
  const choice = [
    comment('Review: it has a link already, so queries on it will be refused until you drop that link, or run:'),
    optional(`ALTER TABLE ${table.display} SET PRIVACY_PATH (${nameList(key)});`),
  ];
  return [
    `ALTER TABLE ${table.display} ADD PRIVACY_KEY (${nameList(key)});`,
    `ALTER TABLE ${table.display} SET PU;`,
    ...(undecided ? choice : []),
    ...protections(table, key, identifyingColumns(table, catalog, 'unit'), plan),
  ];
}

const linkStatement = ({ table, columns, parent, references, nullsOwnUnit }: CandidateLink): string =>
  `ALTER TABLE ${table.display} ${addLinkAction(columns, parent.display, references, nullsOwnUnit)};`;

/** A profile or a copy has one row for each of its parent's, so a name in it is likely a person's. */
function describesParent({ table, columns, parent }: CandidateLink): boolean {
  const shared = table.columns.filter(({ name }) => parent.columns.some((column) => column.name === name));
  return isUniqueOn(table, columns) || shared.length === table.columns.length;
}

function linkSection(
  link: CandidateLink,
  ownerless: OwnerlessRows | undefined,
  plan: LinkPlan,
  catalog: Catalog,
): string[] {
  const { table, columns, basis } = link;
  const alternatives = new Set(
    plan
      .candidates(table)
      .filter((other) => other.basis === 'foreign key' && other.parent !== table)
      .map(linkStatement),
  );
  alternatives.delete(linkStatement({ ...link, nullsOwnUnit: false }));
  const note = BASIS_NOTES[basis];
  return [
    ...(note ? [comment(note)] : []),
    ...(ownerless ? [paragraph(`Review: ${ownerless.message} ${ownerless.advice}`)] : []),
    linkStatement(link),
    ...(alternatives.size > 0
      ? [
          comment('Review: a row is protected for one unit only. The other choices are:'),
          ...[...alternatives].map(optional),
        ]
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
  return [...(columns.length > 0 ? [`ALTER TABLE ${table.display} ADD PROTECTED (${nameList(columns)});`] : [])];
}

/** No grant is ever suggested outright: only the DBA knows that a table is harmless. */
function remainder(
  tables: readonly Relation[],
  granted: readonly string[],
  { faults }: LinkPlan,
  catalog: Catalog,
): string[][] {
  const notes = tables.map((table) => {
    const personal = personalColumns(table, catalog, 'unknown');
    const worry =
      faults.get(table) ?? (personal.length > 0 ? `(${nameList(personal)}) may identify people.` : undefined);
    return { table, worry: worry ?? (table.exposure.kind === 'private' ? 'It belongs to another unit.' : undefined) };
  });
  const harmless = notes.filter(({ worry }) => !worry).map(({ table }) => table);
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [comment(heading), ...lines.map(optional)] : [];
  return [
    section(
      'These tables reach no unit. Uncomment those that say nothing about individuals: analysts will see every row.',
      [
        ...schemaGrants(harmless).filter((grant) => !granted.includes(grant)),
        ...harmless.map(({ display }) => `GRANT SELECT ON ${display} TO pacsql_analyst;`),
      ],
    ),
    section(
      'Do not grant these. Link them or make them units, or leave them closed to analysts.',
      notes.flatMap(({ table, worry }) => (worry ? [`${table.display}: ${worry}`] : [])),
    ),
  ];
}
