import type pg from 'pg';
import { quoteLiteral } from '../sql/quote.js';
import type { Oid } from '../sql/values.js';
import { FIRST_USER_OID } from './fingerprint.js';
import type { Cast, Operator, Relation, Routine, Type } from './model.js';
import { readObjects } from './rows.js';

/** A relation before the policy is applied to it. */
export interface RelationFacts extends Omit<Relation, 'exposure'> {
  /** What a view reads, or the tables that a sequence numbers. */
  readonly sources: readonly Oid[];
  /** A view that calls a function which is not built in, and may read a table. */
  readonly callsUserCode: boolean;
}

type ByRoutine<Row> = Omit<Row, 'routine'> & { readonly routine: Oid };

export interface Objects {
  readonly relations: readonly RelationFacts[];
  readonly types: readonly Type[];
  readonly routines: readonly Routine[];
  readonly operators: readonly ByRoutine<Operator>[];
  readonly casts: readonly (ByRoutine<Cast> & { readonly key: string })[];
  readonly collations: readonly Readonly<{ oid: Oid; schema: string; name: string; deterministic: boolean }>[];
}

/** Extensions none of whose functions reads a table or the server's state, immutable or not. */
export const PURE_EXTENSIONS = 'citext fuzzystrmatch hstore ltree pg_trgm pgcrypto unaccent uuid-ossp'.split(' ');

const columnNames = (relation: string, numbers: string): string => `ARRAY(
  SELECT attname FROM unnest(${numbers}) WITH ORDINALITY u (number, n)
  JOIN pg_attribute ON attrelid = ${relation} AND attnum = number ORDER BY n)`;

const LASTING = "n.nspname !~ '^pg_(temp_|toast)'";

const RULE_DEPENDENCIES = `pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
  WHERE r.ev_class = c.oid AND r.ev_type = '1'`;

// Printing a definition waits for locks. Each wait is short, but hundreds of views may be over one table.
const LOCKED = `locked AS MATERIALIZED (
  SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`;

const DEFINITION = `CASE WHEN c.relkind IN ('v', 'm') AND n.nspname <> 'pg_catalog' THEN (
  SELECT pacsql.view_definition(c.oid) WHERE NOT EXISTS (
    SELECT FROM ${RULE_DEPENDENCIES} AND d.refclassid = 'pg_class'::regclass AND d.refobjid IN (TABLE locked))) END`;

const GENERATED = `CASE WHEN a.attgenerated <> '' THEN json_build_object('virtual', a.attgenerated = 'v',
  'expression', CASE WHEN a.attgenerated = 'v' AND c.oid NOT IN (TABLE locked)
    THEN pacsql.column_expression(c.oid, a.attnum) END,
  'from', ARRAY(
    SELECT DISTINCT s.attname FROM pg_attrdef d, regexp_matches(d.adbin::text, ':varattno ([0-9]+)', 'g') m, pg_attribute s
    WHERE (d.adrelid, d.adnum) = (c.oid, a.attnum) AND s.attrelid = c.oid AND s.attnum = m[1]::int)) END`;

const POLICY_DEPENDENCIES = "pg_depend d WHERE d.classid = 'pg_policy'::regclass AND d.objid = p.oid";

const ROW_POLICIES = `
  SELECT json_build_object('name', polname, 'roles', polroles::int8[], 'reads', reads, 'calls', calls)
  FROM pg_policy p, LATERAL (SELECT
    ARRAY(
      SELECT DISTINCT d.refobjid::int8 FROM ${POLICY_DEPENDENCIES}
        AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> c.oid) AS reads,
    ARRAY(
      SELECT json_build_object('oid', f.oid::int8, 'name', proname) FROM pg_proc f WHERE f.oid = ANY (ARRAY(
        SELECT coalesce((SELECT oprcode::oid FROM pg_operator WHERE (tableoid, oid) = (refclassid, refobjid)), refobjid)
        FROM ${POLICY_DEPENDENCIES} AND d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)))) AS calls) used
  WHERE polrelid = c.oid AND polcmd IN ('r', '*') AND cardinality(reads) + cardinality(calls) > 0 ORDER BY polname`;

const remoteEstimate = (options: string): string =>
  `(SELECT option_value FROM pg_options_to_table(${options}) WHERE option_name = 'use_remote_estimate')`;

const REMOTE = `
  SELECT json_build_object('server', srvname, 'handler', (SELECT proname FROM pg_proc WHERE oid = fdwhandler),
    'plansAhead', coalesce(${remoteEstimate('ftoptions')}, ${remoteEstimate('srvoptions')}, 'off') ~* '^(on|true|1)$')
  FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
  WHERE ftrelid = c.oid`;

const RELATIONS = `
  WITH ${LOCKED}
  SELECT c.oid::int8, n.nspname AS schema, c.relname AS name, format('%I.%I', n.nspname, c.relname) AS display,
    CASE c.relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned' WHEN 'f' THEN 'foreign' WHEN 'v' THEN 'view'
      WHEN 'm' THEN 'materialized' ELSE 'sequence' END AS kind,
    ARRAY(
      SELECT json_build_object('name', attname, 'type', atttypid::int8, 'typmod', atttypmod,
        'collation', attcollation::int8, 'notNull', attnotnull AND (c.oid, attnum) NOT IN (
          SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated),
        'generated', ${GENERATED})
      FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns,
    coalesce(keys.every, '[]') AS "uniqueKeys", keys.main -> 0 AS "primaryKey",
    ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parents,
    ARRAY(
      SELECT json_build_object('columns', ${columnNames('conrelid', 'conkey')}, 'parent', confrelid::int8,
        'references', ${columnNames('confrelid', 'confkey')}, 'enforced', convalidated AND NOT condeferrable)
      FROM pg_constraint f WHERE conrelid = c.oid AND contype = 'f'
        -- A key into a partitioned table is repeated for each partition.
        AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = f.conparentid AND whole.conrelid = c.oid)
      ORDER BY conname) AS "foreignKeys",
    CASE WHEN c.relkind = 'f' THEN (${REMOTE}) END AS remote,
    CASE WHEN c.relrowsecurity THEN ARRAY(${ROW_POLICIES}) END AS "rowPolicies",
    ${DEFINITION} AS definition,
    CASE WHEN c.relkind = 'S' THEN ARRAY(
      SELECT refobjid::int8 FROM pg_depend
      WHERE classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = 'pg_class'::regclass
      UNION
      SELECT adrelid::int8 FROM pg_depend JOIN pg_attrdef def ON classid = 'pg_attrdef'::regclass AND objid = def.oid
      WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid)
    ELSE ARRAY(
      SELECT DISTINCT d.refobjid::int8 FROM ${RULE_DEPENDENCIES}
        AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> c.oid) END AS sources,
    EXISTS (
      SELECT FROM ${RULE_DEPENDENCIES} AND d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
        AND d.refobjid >= ${FIRST_USER_OID}
        AND NOT EXISTS (
          SELECT FROM pg_depend e JOIN pg_extension x ON x.oid = e.refobjid, pg_proc f
          WHERE (e.classid, e.objid, e.deptype) = (d.refclassid, d.refobjid, 'e')
            AND f.oid = coalesce((SELECT oprcode::oid FROM pg_operator WHERE (tableoid, oid) = (e.classid, e.objid)), e.objid)
            AND (provolatile = 'i' OR extname IN (${PURE_EXTENSIONS.map(quoteLiteral).join()})))
    ) AS "callsUserCode"
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  CROSS JOIN LATERAL (
    SELECT json_agg(columns) AS every, json_agg(columns) FILTER (WHERE is_primary) AS main
    FROM pacsql.unique_keys(c.oid)) keys
  WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm', 'S') AND c.relpersistence <> 't' AND c.oid`;

const TYPES = `
  SELECT t.oid::int8, n.nspname AS schema, typname AS name, format_type(t.oid, NULL) AS display, typtype AS kind,
    typcategory AS category, typispreferred AS preferred,
    -- int2vector and oidvector have elements too, but rules of their own.
    coalesce((SELECT e.oid::int8 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid), 0) AS element,
    typarray::int8 AS array, typbasetype::int8 AS base, typcollation::int8 AS collation,
    CASE WHEN typtype = 'd' THEN typtypmod ELSE 0 END AS "baseTypmod",
    coalesce((SELECT rngsubtype::int8 FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)), 0) AS "rangeSubtype",
    CASE WHEN typtype = 'd' AND t.oid >= ${FIRST_USER_OID} THEN ARRAY(
      SELECT pg_get_expr(conbin, 0) FROM pg_constraint WHERE contypid = t.oid AND contype = 'c') END AS checks,
    CASE WHEN typtype = 'c' AND t.oid >= ${FIRST_USER_OID} THEN ARRAY(
      SELECT atttypid::int8 FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped
      ORDER BY attnum) END AS fields
  FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
  WHERE ${LASTING} AND t.oid`;

const ARGUMENTS = 'unnest(proargnames, proargmodes, proallargtypes) WITH ORDINALITY a (name, mode, type, n)';

// Printing a standard SQL body locks the tables it reads, so only bodies that read none are given.
const ROUTINES = `
  SELECT p.oid::int8, n.nspname AS schema, proname AS name, prokind AS kind,
    ARRAY(SELECT unnest(proargtypes)::int8) AS "argumentTypes",
    ARRAY(SELECT name FROM ${ARGUMENTS}
      WHERE name IS NOT NULL AND coalesce(mode, 'i') IN ('i', 'b', 'v') ORDER BY a.n) AS "argumentNames",
    pronargdefaults AS "defaultCount", provariadic::int8 AS variadic, prorettype::int8 AS "returnType",
    proretset AS "returnsSet",
    ARRAY(
      SELECT json_build_object('name', coalesce(nullif(name, ''), 'column' || row_number() OVER (ORDER BY a.n)),
        'type', type::int8)
      FROM ${ARGUMENTS} WHERE mode IN ('o', 'b', 't') ORDER BY a.n) AS "outputColumns",
    proisstrict AS strict, provolatile AS volatility, prosecdef AS "securityDefiner", l.lanname AS language,
    (SELECT extname FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
     WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e') AS extension,
    CASE WHEN l.lanname <> 'sql' OR p.oid < ${FIRST_USER_OID} OR n.nspname = 'pacsql' THEN NULL
      WHEN prosqlbody IS NULL THEN prosrc
      WHEN prosqlbody::text !~ ':relid [1-9]' THEN pg_get_function_sqlbody(p.oid) END AS body
  FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
  WHERE ${LASTING} AND p.oid`;

const OPERATORS = `
  SELECT n.nspname AS schema, oprname AS name, array_remove(ARRAY[oprleft, oprright]::int8[], 0) AS "argumentTypes",
    oprresult::int8 AS "returnType", oprcode::oid::int8 AS routine
  FROM pg_operator o JOIN pg_namespace n ON n.oid = oprnamespace
  WHERE ${LASTING} AND o.oid`;

const CASTS = `
  SELECT castsource || '>' || casttarget AS key, castcontext AS context, castmethod AS method, castfunc::int8 AS routine
  FROM pg_cast WHERE oid`;

const COLLATIONS = `
  SELECT c.oid::int8, n.nspname AS schema, collname AS name, collisdeterministic AS deterministic
  FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace
  WHERE ${LASTING} AND c.oid`;

/** Each query above ends on its oid column, for the range to complete. */
export async function readObjectsOf(
  client: pg.ClientBase,
  origin: 'server' | 'user',
  only?: { readonly relations: readonly string[]; readonly types: readonly string[] },
): Promise<Objects> {
  const read = <Row>(select: string, rest = ''): Promise<Row[]> =>
    readObjects<Row>(client, `${select} ${origin === 'server' ? '<' : '>='} ${FIRST_USER_OID} ${rest}`);
  const among = (column: string, names?: readonly string[]): string =>
    names ? `AND ${column} = ANY (ARRAY[${names.map(quoteLiteral).join()}]::name[])` : '';
  return {
    relations: await read(RELATIONS, `${among('c.relname', only?.relations)} ORDER BY c.oid`),
    types: await read(TYPES, `${among('typname', only?.types)} ORDER BY t.oid`),
    routines: await read(ROUTINES),
    operators: await read(OPERATORS),
    casts: await read(CASTS),
    collations: await read(COLLATIONS),
  };
}
