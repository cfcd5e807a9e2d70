import type { FuncCall } from '@pgsql/types';
import type { Catalog } from '../catalog/model.js';
import { Refusal, SqlState } from '../sql/refusal.js';
import { nameParts } from '../sql/walk.js';
import { EQUALS, isColumnGranted, isDefinitionClass, isGranted, isOwnSession, isPublic } from './conditions.js';
import { callExtent } from './extents.js';
import type { Mask } from './model.js';
import { shownId } from './process-ids.js';
import { referencesOf } from './references.js';
import { FROZEN, isTransactionId } from './transaction-ids.js';

const blank = (name: string, type: string): [string, string] => [name, `SELECT NULL::pg_catalog.${type} AS ${name}`];

/** Built-in functions without arguments, and the queries that answer for them. */
const REPLACED = new Map([
  blank('txid_current', 'int8'),
  blank('txid_current_if_assigned', 'int8'),
  blank('pg_current_xact_id', 'xid8'),
  blank('pg_current_xact_id_if_assigned', 'xid8'),
  blank('pg_export_snapshot', 'text'),
  blank('inet_client_port', 'int4'),
  ['pg_backend_pid', shownId()],
]);

export function replaceCall(name: string, call: FuncCall): Mask | undefined {
  const query = REPLACED.get(name);
  if (!query || call.args || call.over || call.agg_filter || call.agg_within_group) return undefined;
  return { hides: `${name}()`, edits: (tokens) => [{ ...callExtent(tokens, call), text: ` (${query})` }] };
}

/** The SQL to put before and after an argument. */
type Wrapper = (catalog: Catalog) => readonly [string, string];

/**
 * Turns the argument into the `column` of the one of the `rows` that has it as its `key`, or else to NULL. It is looked
 * up where it stands, since in a subquery a window function or a set would mean something else.
 */
function onlyAmong(column: string, rows: string, types: readonly string[], key = column): readonly [string, string] {
  const casts = types.map((type) => `::pg_catalog.${type}`);
  const allowed = `(SELECT pg_catalog.jsonb_object_agg(${key}, ${column}) FROM ${rows})`;
  return [
    `(${allowed} OPERATOR(pg_catalog.->>) (`,
    `)${casts.join('')}::pg_catalog.text)${casts.toReversed().join('')}`,
  ];
}

const CLASSES = 'pg_catalog.pg_class c';
const publicRelation: Wrapper = (catalog) =>
  onlyAmong('c.oid', `${CLASSES} WHERE ${isPublic('c.oid', catalog)}`, ['regclass', 'oid']);
const ownSession: Wrapper = () =>
  onlyAmong('s.pid', `pg_catalog.pg_stat_activity s WHERE ${isOwnSession('s.pid')}`, ['int4'], `(${shownId('s.pid')})`);
const definitionClass: Wrapper = () => onlyAmong('c.oid', `${CLASSES} WHERE ${isDefinitionClass('c.oid')}`, ['oid']);
const frozen: Wrapper = () => ['CASE WHEN false THEN (', `)::pg_catalog.xid ELSE ${FROZEN} END`];
const noRelation: Wrapper = () => ['CASE WHEN false THEN (', ')::pg_catalog.regclass END'];
const nothing: Wrapper = () => ['CASE WHEN false THEN (', ') END'];

/** Built-in functions that are called with their first argument turned to NULL where the answer must not show. */
const GUARDED_ARGUMENTS = new Map<string, Wrapper>([
  ['pg_relation_size', publicRelation],
  ['pg_table_size', publicRelation],
  ['pg_indexes_size', publicRelation],
  ['pg_total_relation_size', publicRelation],
  ['pg_database_size', nothing],
  ['pg_tablespace_size', nothing],
  ['pg_sequence_last_value', nothing],
  ['pg_relation_filenode', noRelation],
  ['pg_relation_filepath', noRelation],
  ['pg_stat_get_numscans', () => ['CASE WHEN false THEN (', ')::pg_catalog.oid END']],
  ['pg_blocking_pids', () => ['CASE WHEN false THEN (', ')::pg_catalog.int4 END']],
  ['pg_describe_object', definitionClass],
  ['pg_identify_object', definitionClass],
  ['pg_identify_object_as_address', definitionClass],
  ['pg_get_acl', definitionClass],
  ['pg_cancel_backend', ownSession],
  ['pg_terminate_backend', ownSession],
  // Transaction ids have no order, so Postgres rejects one that was not evident, and takes any timestamp.
  ['age', () => ['GREATEST(', ')']],
]);

export function guardsArgument(name: string): boolean {
  return GUARDED_ARGUMENTS.has(name);
}

export function guardArgument(name: string, call: FuncCall, catalog: Catalog): Mask {
  if (!isPlain(call)) {
    throw new Refusal(`${name} takes only plain arguments here`, {
      sqlstate: SqlState.featureNotSupported,
      hint: 'Pass them by position.',
      location: call.location,
    });
  }
  const takesId = name === 'age' && isTransactionId(call.args?.[0]);
  return {
    // A DBA's view that takes the age of a date is common, so `mayAgeTransactionId` looks at what it reads.
    hides: name === 'age' && !takesId ? undefined : `${name}()`,
    edits(tokens) {
      const { start, end } = callExtent(tokens, call).args[0]!;
      const [before, after] = (takesId ? frozen : GUARDED_ARGUMENTS.get(name)!)(catalog);
      return [
        { start, end: start, text: ` ${before}` },
        { start: end, end, text: after },
      ];
    },
  };
}

/** The arguments of each privilege function, after the optional role. */
const PRIVILEGE_ARGUMENTS = new Map([
  ['has_table_privilege', ['relation', 'privilege']],
  ['has_any_column_privilege', ['relation', 'privilege']],
  ['has_column_privilege', ['relation', 'attribute', 'privilege']],
]);

/** Answers as if SELECT were held on what the role may aggregate, by asking about a role that holds just that. */
export function assumeSelect(name: string, call: FuncCall, catalog: Catalog): Mask | undefined {
  const rest = PRIVILEGE_ARGUMENTS.get(name);
  const extra = (call.args?.length ?? 0) - (rest?.length ?? 0);
  if (!rest || !isPlain(call) || (extra !== 0 && extra !== 1)) return undefined;
  if (!canMoveIntoSubquery(call, catalog)) return undefined;
  const names = extra ? ['role', ...rest] : rest;
  const list = (columns: readonly string[]): string => columns.map((column) => `s.${column}`).join(', ');
  const oid = 's.relation::pg_catalog.regclass::pg_catalog.oid';
  const assumed = [
    rest.includes('attribute')
      ? isColumnGranted(oid, 's.attribute::pg_catalog.text', catalog)
      : isGranted(oid, name === 'has_table_privilege' ? 'whole' : 'any', catalog),
    `pg_catalog.${name}('pg_read_all_data', ${list(rest)})`,
    ...(extra ? [IS_OWN_ROLE] : []),
  ];
  const answer = `pg_catalog.${name}(${list(names)}) OR ${assumed.join(' AND ')}`;
  return {
    edits(tokens) {
      const { start, end, args } = callExtent(tokens, call);
      return [
        { start, end: args[0]!.start, text: `(SELECT ${answer} AS ${name} FROM (SELECT ` },
        { start: end - 1, end, text: `) s(${names.join(', ')}))` },
      ];
    },
  };
}

function canMoveIntoSubquery({ args: items }: FuncCall, { functionsByName }: Catalog): boolean {
  return referencesOf({ List: { items } }).calls.every(
    ({ over, funcname }) => !over && !functionsByName.get(nameParts(funcname).at(-1)!)?.some((it) => it.returnsSet),
  );
}

const IS_OWN_ROLE =
  `EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.rolname ${EQUALS} CURRENT_USER AND ` +
  `s.role::pg_catalog.text ${EQUALS} ANY (ARRAY[r.rolname::pg_catalog.text, r.oid::pg_catalog.text]))`;

/** Positional arguments and nothing else. */
export function isPlain(call: FuncCall): boolean {
  const decorated = call.func_variadic || call.agg_distinct || call.agg_order || call.agg_filter || call.over;
  return !decorated && call.args !== undefined && !call.args.some((argument) => 'NamedArgExpr' in argument);
}
