import type { Relation } from '../catalog/model.js';
import { isSystem } from '../catalog/names.js';
import { words } from './model.js';
import { shownId } from './process-ids.js';

/** What an analyst gets of a relation that the server itself fills. */
export type Treatment =
  | { readonly kind: 'open' }
  | { readonly kind: 'refused' }
  /** An information_schema view that lists only what the role holds a privilege on. */
  | { readonly kind: 'listing' }
  | { readonly kind: 'grants' }
  | Masked;

export interface Masked {
  readonly kind: 'masked';
  readonly rows: 'all' | 'none' | 'ownSessions';
  /** Undefined for a column that is shown. */
  mask(column: string): ColumnMask | undefined;
}

export interface ColumnMask {
  /** The SQL shown in the value's place. The row is `r`. */
  readonly value: string;
  /** Where the row is about a public table the true value is shown. This column says which table. */
  readonly unlessPublic?: string;
}

/** Catalogs that hold only definitions, or the session's own state. */
const OPEN = words(`
  pg_aggregate pg_am pg_amop pg_amproc pg_attrdef pg_attribute pg_auth_members pg_available_extension_versions
  pg_available_extensions pg_cast pg_collation pg_constraint pg_conversion pg_cursors pg_db_role_setting pg_default_acl
  pg_depend pg_description pg_enum pg_event_trigger pg_extension pg_foreign_data_wrapper pg_foreign_server
  pg_foreign_table pg_group pg_indexes pg_inherits pg_init_privs pg_language pg_matviews pg_namespace pg_opclass
  pg_operator pg_opfamily pg_parameter_acl pg_partitioned_table pg_policies pg_policy pg_prepared_statements pg_proc
  pg_publication pg_publication_namespace pg_publication_rel pg_publication_tables pg_range pg_replication_origin
  pg_rewrite pg_roles pg_rules pg_seclabel pg_sequence pg_settings pg_shdescription pg_shseclabel
  pg_statistic_ext pg_subscription pg_tables pg_tablespace pg_timezone_abbrevs pg_timezone_names pg_transform pg_trigger
  pg_ts_config pg_ts_config_map pg_ts_dict pg_ts_parser pg_ts_template pg_type pg_user pg_user_mappings pg_views
  pg_wait_events`);

/** The columns of the counter views that say what is counted. */
const LABELS = words(`
  relid indexrelid schemaname relname indexrelname datid datname name backend_type object context subid subname`);

const NULL: ColumnMask = { value: 'NULL' };
const ZERO: ColumnMask = { value: "'0'" };
const NO_PAGES: ColumnMask = { value: '0', unlessPublic: 'oid' };
const SESSION_ID: ColumnMask = { value: `(${shownId('r.pid')})` };

function masked(rows: Masked['rows'], columns: Readonly<Record<string, ColumnMask>> = {}): Masked {
  const masks = new Map(Object.entries(columns));
  return { kind: 'masked', rows, mask: (column) => masks.get(column) };
}

/** Even a public table's counters tell of private rows, since private queries join to it. */
const COUNTERS: Masked = {
  kind: 'masked',
  rows: 'all',
  mask: (column) =>
    LABELS.has(column) ? undefined : column === 'n_live_tup' ? { ...NULL, unlessPublic: 'relid' } : NULL,
};

const MASKED: readonly (readonly [RegExp, Masked])[] = [
  [
    /^pg_class$/,
    masked('all', {
      reltuples: { value: '-1', unlessPublic: 'oid' },
      relpages: NO_PAGES,
      relallvisible: NO_PAGES,
      // A foreign key's lock thaws the page that a private row refers to.
      relallfrozen: ZERO,
      // The counter that numbers files also numbers long values.
      relfilenode: ZERO,
      relfrozenxid: ZERO,
      relminmxid: ZERO,
    }),
  ],
  [/^pg_database$/, masked('all', { datfrozenxid: ZERO, datminmxid: ZERO })],
  // It is set if a row was updated shortly before the index was built.
  [/^pg_index$/, masked('all', { indcheckxmin: { value: 'false' } })],
  [/^pg_sequences$/, masked('all', { last_value: NULL })],
  // Some rows could be shown, but the order in which conditions run tells how many others the planner expects.
  [/^pg_(shdepend|seclabels|stats|stats_ext|stats_ext_exprs)$/, masked('none')],
  [
    /^pg_stat_activity$/,
    masked('ownSessions', {
      pid: SESSION_ID,
      leader_pid: NULL,
      client_port: NULL,
      backend_xid: NULL,
      backend_xmin: NULL,
      wait_event: NULL,
      wait_event_type: NULL,
    }),
  ],
  [/^pg_stat_(ssl|gssapi)$/, masked('ownSessions', { pid: SESSION_ID })],
  [/^pg_stat(io|_xact)?_(all|sys|user)_(tables|indexes|sequences)$/, COUNTERS],
  [/^pg_stat_(archiver|bgwriter|checkpointer|database|database_conflicts|io|recovery_prefetch|slru|wal)$/, COUNTERS],
  // In the rest, that a row exists already tells of activity.
  [
    /^pg_stat(io)?_|^pg_(locks|largeobject_metadata|prepared_xacts|replication_slots|subscription_rel)$/,
    masked('none'),
  ],
];

/** A sequence counts the rows that drew on it. */
const SEQUENCE: Masked = { kind: 'masked', rows: 'all', mask: () => NULL };

const LISTINGS = words('tables columns views key_column_usage');
const GRANTS = words('table_privileges role_table_grants column_privileges role_column_grants');

/** Undefined for a user's table or view. */
export function treatmentOf(relation: Relation): Treatment | undefined {
  const { name } = relation;
  if (relation.kind === 'sequence') return SEQUENCE;
  if (!isSystem(relation)) return undefined;
  if (relation.schema === 'information_schema') {
    return { kind: LISTINGS.has(name) ? 'listing' : GRANTS.has(name) ? 'grants' : 'open' };
  }
  if (OPEN.has(name)) return { kind: 'open' };
  return MASKED.find(([pattern]) => pattern.test(name))?.[1] ?? { kind: 'refused' };
}
