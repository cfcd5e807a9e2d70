import type { GrantStmt } from '@pgsql/types';
import type { Catalog, Relation, Role } from '../catalog/model.js';
import { holdsPrivateRows } from '../catalog/roles.js';
import type { QualifiedName, TokenCursor } from '../sql/cursor.js';
import { parseStatements } from '../sql/parse.js';
import { quoteLiteral, quoteName } from '../sql/quote.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { nameParts } from '../sql/walk.js';
import { columnList, printColumns, printName } from './table-statements.js';
import { policyChange, type Translation, type TranslationContext } from './translation.js';

const OBJECTS = 'AGGREGATE [(columns)] ON {table, ... | ALL TABLES IN SCHEMA schema, ...}';
const OWN_ROLE = ['current_user', 'current_role', 'session_user'];

interface Objects {
  readonly tables: readonly QualifiedName[];
  readonly schemas: readonly string[];
}

const arrayOf = (items: readonly string[], type: string): string => `ARRAY[${items.join(', ')}]::pg_catalog.${type}[]`;

/** Names resolve as the call is parsed, under the client's own search path. */
function printObjects({ tables, schemas }: Objects): string {
  return [
    arrayOf(tables.map(printName).map(quoteLiteral), 'regclass'),
    arrayOf(schemas.map(quoteName).map(quoteLiteral), 'regnamespace'),
  ].join(', ');
}

function readObjects(cursor: TokenCursor): Objects {
  if (cursor.accept('all tables in schema')) return { tables: [], schemas: cursor.series(() => cursor.name()) };
  cursor.accept('table');
  return { tables: cursor.series(() => cursor.qualifiedName()), schemas: [] };
}

function readGrantee(cursor: TokenCursor): string {
  cursor.accept('group');
  return OWN_ROLE.find((word) => cursor.accept(word)) ?? quoteLiteral(cursor.name());
}

/** After GRANT or REVOKE. */
export function translateGrant(
  cursor: TokenCursor,
  verb: 'GRANT' | 'REVOKE',
  context: TranslationContext,
): Translation | undefined {
  // With neither after it, "aggregate" is the name of a role.
  if (cursor.at('aggregate on') || cursor.at('aggregate (')) return translateAggregate(cursor, verb, context.role);
  return context.role.admin ? translatePlain(cursor.source(0), verb, context) : undefined;
}

function translateAggregate(cursor: TokenCursor, verb: 'GRANT' | 'REVOKE', role: Role): Translation {
  const preposition = verb === 'GRANT' ? 'to' : 'from';
  cursor.usage = `Write ${verb} ${OBJECTS} ${preposition.toUpperCase()} role, ...`;
  cursor.expect('aggregate');
  const columns = cursor.at('(') ? columnList(cursor) : undefined;
  cursor.expect('on');
  const objects = printObjects(readObjects(cursor));
  cursor.expect(preposition);
  const grantees = cursor.series(() => readGrantee(cursor));
  if (cursor.at('with grant option')) {
    throw new Refusal('AGGREGATE has no grant option', {
      sqlstate: SqlState.featureNotSupported,
      hint: 'To let somebody outside pacsql_admin choose who has it, grant it to a role that they manage.',
      location: cursor.location,
    });
  }
  if (verb === 'REVOKE' && !cursor.accept('cascade')) cursor.accept('restrict');
  cursor.expectEnd();
  return policyChange(role, verb, [
    `CALL pacsql.change_grants(${verb === 'GRANT'}, ${objects}, ${printColumns(columns)}, ${arrayOf(grantees, 'name')})`,
  ]);
}

/** A plain GRANT or REVOKE that may reach private rows is checked first, and told what to write instead. */
function translatePlain(text: string, verb: string, { catalog, role }: TranslationContext): Translation | undefined {
  const node = parseStatements(text)[0]?.node;
  if (!node || !('GrantStmt' in node) || node.GrantStmt.objtype !== 'OBJECT_TABLE') return undefined;
  const objects = objectsOf(node.GrantStmt);
  const guarded = mayMean(objects, catalog)
    .filter((it) => it.schema !== 'pacsql' && (holdsPrivateRows(it) || it.exposure.kind === 'privateView'))
    .map(({ oid }) => String(oid));
  if (guarded.length === 0) return undefined;
  const grantees = (node.GrantStmt.grantees ?? []).map((grantee) => {
    const { roletype = '', rolename } = 'RoleSpec' in grantee ? grantee.RoleSpec : {};
    const word = roletype.replace('ROLESPEC_', '').toLowerCase();
    return OWN_ROLE.includes(word) ? word : quoteLiteral(rolename ?? 'public');
  });
  const rest = `${arrayOf(guarded, 'oid')}, ${arrayOf(grantees, 'name')}`;
  return policyChange(role, verb, [
    `CALL pacsql.vet_plain_grant(${verb === 'GRANT'}, ${printObjects(objects)}, ${rest})`,
    text,
  ]);
}

function objectsOf({ objects = [], targtype }: GrantStmt): Objects {
  if (targtype === 'ACL_TARGET_ALL_IN_SCHEMA') return { tables: [], schemas: nameParts(objects) };
  const names = objects.flatMap((object) => ('RangeVar' in object ? object.RangeVar : []));
  return { tables: names.map(({ schemaname, relname = '' }) => ({ schema: schemaname, name: relname })), schemas: [] };
}

/** Under any search path. */
function mayMean({ tables, schemas }: Objects, catalog: Catalog): Relation[] {
  if (schemas.length > 0) return [...catalog.relations.values()].filter(({ schema }) => schemas.includes(schema));
  return tables.flatMap(({ name }) => catalog.relationsByName.get(name) ?? []);
}
