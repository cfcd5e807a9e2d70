import type { Catalog, Routine } from '../catalog/model.js';
import { PURE_EXTENSIONS } from '../catalog/objects.js';
import type { Refusal } from '../sql/refusal.js';
import { denied, isBuiltIn, words, type Vetting } from './model.js';

/**
 * Built-in functions that are not immutable and that analysts may call. Each reads only its arguments, the clock, the
 * session or the definitions of objects. Immutable built-ins read nothing but their arguments, and are all allowed.
 */
const ALLOWED = words(`
  age clock_timestamp date date_add date_part date_subtract date_trunc extract generate_series make_timestamptz now
  overlaps statement_timestamp time timeofday timestamp timestamptz timetz timezone to_char to_date to_number
  to_timestamp transaction_timestamp pg_timezone_abbrevs pg_timezone_names pg_sleep pg_sleep_for pg_sleep_until

  array_sample array_shuffle array_to_string concat concat_ws convert convert_from convert_to enum_first enum_last
  enum_range format gen_random_uuid length money numeric quote_literal quote_nullable random random_normal setseed
  uuidv4 uuidv7 xml xml_is_well_formed anytextcat textanycat array_out record_out textsend

  array_to_json row_to_json to_json to_jsonb json_agg json_agg_strict jsonb_agg jsonb_agg_strict json_build_array
  json_build_object jsonb_build_array jsonb_build_object json_object_agg json_object_agg_strict json_object_agg_unique
  json_object_agg_unique_strict json_populate_record json_populate_recordset jsonb_populate_record
  jsonb_populate_record_valid jsonb_populate_recordset json_to_record json_to_recordset jsonb_to_record
  jsonb_to_recordset jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_array_tz jsonb_path_query_first_tz
  jsonb_path_query_tz

  get_current_ts_config json_to_tsvector jsonb_to_tsvector phraseto_tsquery plainto_tsquery to_tsquery to_tsvector
  ts_debug ts_headline ts_parse ts_token_type websearch_to_tsquery

  current_database current_query current_schema current_schemas current_setting current_user session_user system_user
  getdatabaseencoding getpgusername inet_client_addr inet_server_addr inet_server_port version
  pg_advisory_unlock_all pg_client_encoding pg_conf_load_time pg_is_in_recovery pg_is_other_temp_schema
  pg_jit_available pg_listening_channels pg_my_temp_schema pg_postmaster_start_time pg_show_all_settings
  pg_settings_get_flags pg_trigger_depth pg_is_wal_replay_paused pg_get_wal_replay_pause_state

  aclexplode col_description format_type obj_description oidvectortypes regclass row_security_active shobj_description
  to_regclass to_regcollation to_regnamespace to_regoper to_regoperator to_regproc to_regprocedure to_regrole to_regtype
  to_regtypemod pg_available_extension_versions pg_available_extensions pg_basetype pg_char_to_encoding
  pg_collation_actual_version pg_collation_for pg_column_compression pg_column_is_updatable pg_column_size
  pg_encoding_to_char pg_extension_update_paths pg_get_catalog_foreign_keys
  pg_get_constraintdef pg_get_expr pg_get_function_arg_default pg_get_function_arguments
  pg_get_function_identity_arguments pg_get_function_result pg_get_function_sqlbody pg_get_functiondef pg_get_indexdef
  pg_get_keywords pg_get_partition_constraintdef pg_get_partkeydef pg_get_publication_tables
  pg_get_replica_identity_index pg_get_ruledef pg_get_serial_sequence pg_get_statisticsobjdef
  pg_get_statisticsobjdef_columns pg_get_statisticsobjdef_expressions pg_get_triggerdef pg_get_userbyid pg_get_viewdef
  pg_index_column_has_property pg_index_has_property
  pg_indexam_has_property pg_options_to_table pg_partition_ancestors pg_partition_tree
  pg_relation_is_publishable pg_relation_is_updatable pg_sequence_parameters
  pg_tablespace_databases pg_tablespace_location pg_typeof _pg_index_position

  pg_collation_is_visible pg_conversion_is_visible pg_function_is_visible pg_opclass_is_visible pg_operator_is_visible
  pg_opfamily_is_visible pg_statistics_obj_is_visible pg_table_is_visible pg_ts_config_is_visible pg_ts_dict_is_visible
  pg_ts_parser_is_visible pg_ts_template_is_visible pg_type_is_visible

  has_any_column_privilege has_column_privilege has_database_privilege has_foreign_data_wrapper_privilege
  has_function_privilege has_language_privilege has_parameter_privilege has_schema_privilege has_sequence_privilege
  has_server_privilege has_table_privilege has_tablespace_privilege has_type_privilege pg_has_role`);

/** The built-in comparisons of dates with times in a zone, and the like, which operators are made of. */
const OPERATOR_FUNCTION = /^(date|interval|timestamp|timestamptz)_(eq|ne|lt|le|gt|ge|pl|mi)_\w+$|^ts_match_t[qt]$/;

const XID = 28;

export function isAllowed(routine: Routine): boolean {
  if (routine.securityDefiner) return false;
  if (routine.schema === 'pacsql') return routine.name === 'under';
  if (!isBuiltIn(routine)) {
    const { extension, volatility } = routine;
    // Some of its immutable aggregates run any other, given its oid.
    if (extension === 'citus') return false;
    return extension !== undefined && (volatility === 'i' || PURE_EXTENSIONS.includes(extension));
  }
  // The age of a transaction id gives away the current one.
  if (routine.name === 'age' && routine.argumentTypes[0] === XID) return false;
  return routine.volatility === 'i' || ALLOWED.has(routine.name) || OPERATOR_FUNCTION.test(routine.name);
}

/** Throws unless an analyst may call the function as it is. */
export function checkRoutine(routine: Routine, catalog: Catalog): void {
  if (!isAllowed(routine)) throw refuseRoutine(routine, catalog);
}

/**
 * For a function that runs without being asked for: behind an operator or a cast, or as an overload of a built-in.
 * Refusing those turns away statements that never meant them, so the ones that can be seen to be harmless pass.
 */
export function isHarmless(routine: Routine, vetting: Vetting): boolean {
  if (isAllowed(routine)) return true;
  if (routine.securityDefiner || isBuiltIn(routine)) return false;
  // A default argument is an expression of its own, outside the body.
  return routine.body !== undefined && routine.defaultCount === 0 && !vetting.faultIn(routine.body);
}

/** An extension's operators and casts may depend on settings, as `%` of pg_trgm does. */
export function isExtensionPrimitive({ extension, language, volatility, securityDefiner }: Routine): boolean {
  return extension !== undefined && language === 'c' && volatility !== 'v' && !securityDefiner;
}

export function signatureOf(routine: Routine, catalog: Catalog): string {
  const types = routine.argumentTypes.map((type) => catalog.types.get(type)?.display ?? type);
  return `${routine.schema === 'pg_catalog' ? '' : `${routine.schema}.`}${routine.name}(${types.join(', ')})`;
}

export function refuseRoutine(routine: Routine, catalog: Catalog): Refusal {
  const message = `function ${signatureOf(routine, catalog)} is not allowed`;
  if (routine.schema === 'pacsql') {
    return denied(message, 'It belongs to the proxy.', 'Use it in a query on a private table or a private release.');
  }
  if (isBuiltIn(routine)) {
    return denied(
      message,
      'It is not among the functions known to change nothing and to show nothing about private rows.',
    );
  }
  return denied(
    message,
    routine.securityDefiner
      ? "It runs with its owner's rights, so it could read private rows."
      : 'The proxy cannot tell what a user-defined function reads.',
    'Write out its expression with built-in functions.',
  );
}
