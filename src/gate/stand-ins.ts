import type { ColumnRef } from '@pgsql/types';
import type { Catalog, Relation } from '../catalog/model.js';
import { quoteName, quoteQualified } from '../sql/quote.js';
import { nameParts } from '../sql/walk.js';
import { EQUALS, isColumnGranted, isGranted, isOwnSession, isPublic } from './conditions.js';
import { relationExtent, skipName, tokenIndex } from './extents.js';
import type { Mask, Vetting } from './model.js';
import type { References } from './references.js';
import type { Read } from './relations.js';
import type { Masked } from './system-relations.js';

/** Puts a subquery in the place of each system relation that an analyst does not see as it is. */
export function maskRelations(reads: readonly Read[], references: References, vetting: Vetting): Mask[] {
  const masks: Mask[] = [];
  const standIns = new Map<Relation, StandIn | undefined>();
  const renamed = new Set<Relation>();
  for (const read of reads) {
    const { reference, chosenSchema } = read;
    const [relation] = read.relations;
    if (!relation) continue;
    if (!standIns.has(relation)) standIns.set(relation, standInFor(relation, read, references, vetting));
    const standIn = standIns.get(relation);
    if (standIn) {
      masks.push(replaceRelation(read, relation, standIn));
      if (!reference.alias) renamed.add(relation);
    } else if (chosenSchema !== undefined) {
      // Postgres looks a prepared statement's names up again when the search path changes.
      const start = reference.location ?? 0;
      masks.push({ edits: () => [{ start, end: start, text: ` ${quoteName(chosenSchema)}.` }] });
    }
  }
  for (const relation of renamed) {
    for (const column of references.columns) {
      const [schema, name] = nameParts(column.fields).slice(-3, -1);
      if (schema === relation.schema && name === relation.name) masks.push(dropSchema(column));
    }
  }
  return masks;
}

interface StandIn {
  readonly hides?: string;
  readonly query: string;
}

function standInFor(
  relation: Relation,
  { access }: Read,
  references: References,
  vetting: Vetting,
): StandIn | undefined {
  const { catalog } = vetting;
  const { definition } = relation;
  if (access.kind === 'listing' && definition !== undefined) return { query: vetting.expand(definition) };
  if (access.kind === 'grants') return { query: withGrants(relation, catalog) };
  if (access.kind !== 'masked') return undefined;
  if (access.rows === 'all' && !mayReadMasked(relation, access, references)) return undefined;
  return { hides: relation.name, query: maskedQuery(relation, access, catalog) };
}

function replaceRelation({ reference }: Read, relation: Relation, { hides, query }: StandIn): Mask {
  return {
    hides,
    edits(tokens) {
      const { start, end, isTable } = relationExtent(tokens, reference);
      const alias = reference.alias ? '' : `AS ${quoteName(relation.name)} `;
      return [{ start, end, text: `${isTable ? ' SELECT * FROM' : ''} (${query}) ${alias}` }];
    },
  };
}

/** A subquery has no schema, so `pg_catalog.pg_class.oid` becomes `pg_class.oid`. */
function dropSchema({ fields = [], location: start = 0 }: ColumnRef): Mask {
  return {
    edits(tokens) {
      const dot = skipName(tokens, tokenIndex(tokens, start), fields.length - 2);
      return [{ start, end: tokens[dot]!.end, text: ' ' }];
    },
  };
}

/**
 * A column is reached by its name, a star, a list of aliases, a natural join, or the whole row. That is `c`, and any
 * `c.f` that is not a column, which Postgres takes for a call or a cast. A statement with none of these keeps the real
 * relation, and with it its key, which GROUP BY may rely on.
 */
function mayReadMasked(relation: Relation, { mask }: Masked, references: References): boolean {
  const { sources, columns, joinColumns } = references;
  const own = new Set(relation.columns.map(({ name }) => name));
  const sourceNames = new Set(sources.map(({ name }) => name));
  const holders = new Set(
    sources.filter((source) => source.isJoin || source.relation?.relname === relation.name).map(({ name }) => name),
  );
  // A row's address shows that a masked column was written.
  const isMasked = (name: string): boolean =>
    name === '*' || name === 'ctid' || (own.has(name) && mask(name) !== undefined);
  const isColumn = (name: string): boolean => own.has(name) || (name === 'tableoid' && relation.kind !== 'view');
  return (
    sources.some((source) => source.columns.length > 0 && !source.scalar) ||
    joinColumns.some(isMasked) ||
    columns.some(({ fields = [] }) => {
      const [name = '', qualifier] = nameParts(fields).reverse();
      const mayBeRow = sourceNames.has(name) || (holders.has(qualifier) && !isColumn(name));
      return isMasked(name) || mayBeRow;
    })
  );
}

function maskedQuery(relation: Relation, { rows, mask }: Masked, catalog: Catalog): string {
  const columns = relation.columns.map(({ name }) => {
    const column = quoteName(name);
    const masked = mask(name);
    if (!masked) return `r.${column}`;
    // The branch that is never taken gives the column its type.
    const shown = masked.unlessPublic ? isPublic(`r.${masked.unlessPublic}`, catalog) : 'false';
    return `CASE WHEN ${shown} THEN r.${column} ELSE ${masked.value} END AS ${column}`;
  });
  const select = `SELECT ${columns.join(', ')} FROM ${quoteQualified(relation)} r`;
  if (rows === 'all') return select;
  if (rows === 'none') return `${select} WHERE false OFFSET 0`;
  // Where the shown rows are stored depends on the hidden ones.
  const labels = relation.columns.flatMap(({ type }, index) =>
    LABEL_TYPES.test(catalog.types.get(type)?.name ?? '') ? index + 1 : [],
  );
  // OFFSET keeps the client's conditions, whose errors could quote a value, from running before this one.
  return `${select} WHERE ${isOwnSession('r.pid')} ORDER BY ${labels.join(', ')} OFFSET 0`;
}

const LABEL_TYPES = /^(name|text|char|oid|int4|bool)$/;

const CLASSES = `pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid ${EQUALS} c.relnamespace`;

const GRANT_COLUMNS = new Map([
  ['grantor', 'pg_catalog.pg_get_userbyid(c.relowner)'],
  ['grantee', 'CURRENT_USER'],
  ['table_catalog', 'pg_catalog.current_database()'],
  ['table_schema', 'n.nspname'],
  ['table_name', 'c.relname'],
  ['column_name', 'a.attname'],
  ['privilege_type', "'SELECT'"],
  ['is_grantable', "'NO'"],
  ['with_hierarchy', "'YES'"],
]);

/** The real grants, and one of SELECT for everything that the role may aggregate. */
function withGrants(relation: Relation, catalog: Catalog): string {
  const values = relation.columns.map(
    ({ name, type }) => `(${GRANT_COLUMNS.get(name) ?? 'NULL'})::${quoteQualified(catalog.types.get(type)!)}`,
  );
  const attributes = relation.name.includes('column')
    ? ` JOIN pg_catalog.pg_attribute a ON a.attrelid ${EQUALS} c.oid AND a.attnum OPERATOR(pg_catalog.>) 0 AND NOT a.attisdropped`
    : '';
  const granted = attributes
    ? isColumnGranted('c.oid', 'a.attname::pg_catalog.text', catalog)
    : isGranted('c.oid', 'whole', catalog);
  return (
    `SELECT * FROM ${quoteQualified(relation)} UNION ALL SELECT ${values.join(', ')} FROM ${CLASSES}${attributes} ` +
    `WHERE ${granted} AND NOT pg_catalog.has_table_privilege(c.oid, 'SELECT')`
  );
}
