-- What makes a key or a link sound. The same rules reject a new declaration and expose one that has gone stale.

CREATE OR REPLACE FUNCTION pacsql.name_list(names text[]) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT string_agg(quote_ident(name), ', ' ORDER BY ordinal) FROM unnest(names) WITH ORDINALITY u (name, ordinal)
$$;

-- Types are given with domains unwrapped.
CREATE OR REPLACE FUNCTION pacsql.column_types(target oid, columns text[])
RETURNS TABLE (ordinal bigint, name text, type regtype, collation_oid oid)
LANGUAGE sql STABLE AS $$
  WITH RECURSIVE layer AS (
    SELECT u.ordinal, u.name, a.atttypid AS type, a.attcollation
    FROM unnest(columns) WITH ORDINALITY u (name, ordinal)
    JOIN pg_attribute a ON a.attrelid = target AND a.attname = u.name::name
    UNION ALL
    SELECT ordinal, name, t.typbasetype, attcollation FROM layer JOIN pg_type t ON t.oid = type AND t.typtype = 'd'
  )
  SELECT ordinal, name, type::regtype, attcollation FROM layer JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
$$;

-- Column sets on which no two rows of a scan are equal under the columns' own `=`.
CREATE OR REPLACE FUNCTION pacsql.unique_keys(target oid) RETURNS TABLE (columns text[], is_primary boolean)
LANGUAGE sql STABLE AS $$
  SELECT array_agg(a.attname::text ORDER BY k.n), i.indisprimary
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indrelid
  CROSS JOIN generate_series(0, i.indnkeyatts - 1) k (n)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k.n]
  JOIN pg_opclass o ON o.oid = i.indclass[k.n]
  WHERE i.indrelid = target AND i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisexclusion
    AND i.indpred IS NULL AND i.indexprs IS NULL
    AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = target))
  GROUP BY i.indexrelid, i.indisprimary
  HAVING bool_and(o.opcdefault AND i.indcollation[k.n] = a.attcollation AND (o.opcintype = a.atttypid OR NOT EXISTS (
    -- An index can take the default class of another type, as citext can that of text.
    SELECT FROM pacsql.column_types(target, ARRAY[a.attname::text]) t
    JOIN pg_opclass own ON own.opcintype = t.type AND own.opcmethod = o.opcmethod AND own.opcdefault
    WHERE own.oid <> o.oid)))
  ORDER BY i.indisprimary DESC, i.indexrelid
$$;

CREATE OR REPLACE FUNCTION pacsql.key_faults(target oid, columns text[])
RETURNS TABLE (code text, message text, hint text)
LANGUAGE sql STABLE AS $$
  SELECT '42804', format('column %I of %s has type %s, which cannot identify a unit', name, target::regclass, type),
    'Use a column of a plain type, such as bigint, text or uuid. A stored generated column will do.'
  FROM pacsql.column_types(target, columns) c JOIN pg_type t ON t.oid = c.type
  -- Under a secret seed, equal values of these hash alike and others independently. Those of jsonb, for one, do not.
  WHERE t.typtype <> 'e' AND c.type <> ALL ('{int2, int4, int8, numeric, float4, float8, oid, bool, text, varchar, bpchar,
      name, "\"char\"", bytea, uuid, date, time, timetz, timestamp, timestamptz, inet, cidr, macaddr, macaddr8}'::regtype[])
    AND NOT (t.typname = 'citext' AND t.oid IN (
      SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'citext'
      WHERE classid = 'pg_type'::regclass AND refclassid = 'pg_extension'::regclass))
  UNION ALL
  SELECT '42P21', format('column %I of %s has a nondeterministic collation', name, target::regclass),
    'Give the column a deterministic collation, or use another column.'
  FROM pacsql.column_types(target, columns) c JOIN pg_collation l ON l.oid = c.collation_oid
  WHERE NOT l.collisdeterministic
$$;

CREATE OR REPLACE FUNCTION pacsql.link_faults(target oid, columns text[], parent oid, refs text[], parent_key text[])
RETURNS TABLE (code text, message text, hint text)
LANGUAGE sql STABLE AS $$
  WITH pair AS (
    SELECT own.name, own.type, own.collation_oid, ref.name AS ref_name, ref.type AS ref_type,
      ref.collation_oid AS ref_collation
    FROM pacsql.column_types(target, columns) own JOIN pacsql.column_types(parent, refs) ref USING (ordinal)
  )
  SELECT '42804',
    format('link column %I is of type %s, but %s.%I is of type %s', name, type, parent::regclass, ref_name, ref_type),
    format('Link matching columns, or run ALTER TABLE %s ALTER %I TYPE %s USING %2$I::%3$s.',
      target::regclass, name, ref_type)
  FROM pair
  WHERE NOT (type = ref_type
    OR type = ANY ('{int2,int4,int8}'::regtype[]) AND ref_type = ANY ('{int2,int4,int8,numeric}'::regtype[])
    OR ARRAY[type, ref_type] <@ '{text,varchar}'::regtype[])
  UNION ALL
  SELECT '42P21', format('link column %I and %s.%I have different collations', name, parent::regclass, ref_name),
    'Give both columns the same collation.'
  FROM pair
  WHERE collation_oid <> ref_collation AND '"default"'::regcollation::oid NOT IN (collation_oid, ref_collation)
  UNION ALL
  SELECT * FROM pacsql.key_faults(target, columns)
  UNION ALL
  SELECT * FROM pacsql.key_faults(parent, refs)
  UNION ALL
  SELECT '42830',
    format('(%s) is neither the privacy key of %s nor unique in it', pacsql.name_list(refs), parent::regclass),
    format('Reference the privacy key of a PU table (declare that first) or a unique key, or run CREATE UNIQUE INDEX ON %s (%s).',
      parent::regclass, pacsql.name_list(refs))
  WHERE NOT coalesce(refs @> parent_key AND refs <@ parent_key, false)
    AND NOT EXISTS (SELECT FROM pacsql.unique_keys(parent) k WHERE k.columns <@ refs)
    -- Several rows of the parent may point at one row, as customers do at an address.
    AND NOT EXISTS (
      SELECT FROM pg_constraint f, pacsql.unique_keys(target) k
      WHERE f.conrelid = parent AND f.confrelid = target AND f.contype = 'f' AND k.columns <@ link_faults.columns
        AND cardinality(f.conkey) = cardinality(refs) AND NOT EXISTS (
          SELECT unnest(refs), unnest(link_faults.columns)
          EXCEPT
          SELECT own.attname::text, other.attname::text FROM unnest(f.conkey, f.confkey) pair (own_number, other_number)
          JOIN pg_attribute own ON (own.attrelid, own.attnum) = (parent, own_number)
          JOIN pg_attribute other ON (other.attrelid, other.attnum) = (target, other_number)))
$$;

-- Every clause in today's names, with the first thing that is wrong with it.
-- `covered` lists each column of the table that the clause may mean.
CREATE OR REPLACE FUNCTION pacsql.clauses()
RETURNS TABLE (id integer, declaration integer, kind text, is_path boolean, nulls_own_unit boolean, columns text[],
  covered text[], parent integer, refs text[], code text, message text, hint text)
LANGUAGE sql STABLE AS $$
  WITH slot AS MATERIALIZED (
    SELECT clause, referenced, ordinal,
      array_remove(array_agg(DISTINCT current_name::text), NULL) AS meanings,
      (array_agg(coalesce(current_name, name)::text ORDER BY current_name IS NULL, attnum, name))[1] AS name,
      bool_or(attnum = 0 OR attnum > 0 AND NOT same_table) AS unaccounted
    FROM pacsql.column_matches() GROUP BY 1, 2, 3
  ), binding AS MATERIALIZED (
    SELECT * FROM pacsql.bindings()
  ), named AS MATERIALIZED (
    SELECT c.*, own.relation, up.relation AS parent_relation,
      array_agg(s.name ORDER BY s.ordinal) FILTER (WHERE NOT s.referenced) AS columns,
      array_agg(s.name ORDER BY s.ordinal) FILTER (WHERE s.referenced) AS refs,
      min(s.name) FILTER (WHERE s.meanings = '{}' AND (c.kind <> 'protected' OR s.unaccounted)) AS missing,
      min(s.meanings) FILTER (WHERE cardinality(s.meanings) > 1 AND c.kind <> 'protected') AS rivals,
      CASE c.kind WHEN 'protected' THEN 'PROTECTED' ELSE 'PRIVACY_' || upper(c.kind) END AS keyword
    FROM pacsql.clause c
    LEFT JOIN slot s ON s.clause = c.id
    LEFT JOIN binding own ON own.declaration = c.declaration
    LEFT JOIN binding up ON up.declaration = c.parent
    GROUP BY c.id, own.relation, up.relation
  )
  SELECT c.id, c.declaration, c.kind, c.is_path, c.nulls_own_unit, coalesce(c.columns, '{}'),
    ARRAY(SELECT unnest(meanings) FROM slot WHERE clause = c.id AND NOT referenced), c.parent, c.refs, fault.*
  FROM named c
  LEFT JOIN named parent_key ON parent_key.declaration = c.parent AND parent_key.kind = 'key'
    -- A key need not be unique, so it can stand in for a unique one only where it names the unit, or is about to.
    AND (c.parent IN (SELECT id FROM pacsql.declaration WHERE is_unit)
      OR c.parent NOT IN (SELECT declaration FROM pacsql.clause WHERE kind = 'link'))
  CROSS JOIN format('ALTER TABLE %s DROP %s (%s)', c.relation::regclass, c.keyword, pacsql.name_list(c.columns)) undo
  LEFT JOIN LATERAL (
    SELECT '55000', 'its stored policy is incomplete', format('Run DROP PRIVACY ON %s, and declare it again.',
      c.relation::regclass)
    WHERE c.columns IS NULL
    UNION ALL
    SELECT '42P01', format('the table it links to, %s, no longer exists', last_name),
      format('Create that table again, or run %s.', undo)
    FROM pacsql.declaration WHERE id = c.parent AND c.parent_relation IS NULL
    UNION ALL
    SELECT '42703', format('column %I of its %s no longer exists', c.missing, c.keyword),
      format('Run %s, and declare what replaces it.', undo)
    WHERE c.missing IS NOT NULL
    UNION ALL
    SELECT '42702', format('after a rename, its %s could mean any of the columns %s', c.keyword,
      pacsql.name_list(c.rivals)), format('Repeat ADD %s with the right columns.', c.keyword)
    WHERE c.rivals IS NOT NULL
    UNION ALL
    SELECT * FROM pacsql.key_faults(c.relation, c.columns) WHERE c.kind = 'key'
    UNION ALL
    SELECT * FROM pacsql.link_faults(c.relation, c.columns, c.parent_relation, c.refs, parent_key.columns)
    WHERE c.kind = 'link'
    LIMIT 1
  ) fault ON true
$$;
