-- The stored policy, and how it is matched to the tables and columns that exist now.
-- Functions without a search_path of their own are called only where it is already pinned to pg_catalog.

GRANT USAGE ON SCHEMA pacsql TO pacsql_analyst, pacsql_service;

GRANT SELECT ON pacsql.format, pacsql.declaration, pacsql.known_name, pacsql.descendant, pacsql.clause,
  pacsql.clause_column, pacsql.role_setting, pacsql.aggregate_grant TO pacsql_service;
GRANT SELECT, INSERT, UPDATE ON pacsql.once_private TO pacsql_service;
GRANT SELECT, INSERT, DELETE ON pacsql.stand_in TO pacsql_service;

CREATE OR REPLACE FUNCTION pacsql.require_admin() RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT pg_has_role(session_user, 'pacsql_admin', 'MEMBER') THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied to change the privacy policy',
      HINT = 'Ask a member of pacsql_admin.';
  END IF;
END $$;

-- Whether what is granted to this role can be used by some analyst.
CREATE OR REPLACE FUNCTION pacsql.reaches_analysts(target oid) RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT EXISTS (
    SELECT FROM pg_roles a WHERE pg_has_role(a.oid, 'pacsql_analyst', 'USAGE')
      AND NOT pg_has_role(a.oid, 'pacsql_admin', 'MEMBER') AND pg_has_role(a.oid, target, 'MEMBER'))
$$;

-- The table each declaration applies to: its own, or else the only table that now bears one of its names.
-- A public mark passes to no other table, and lapses on a rename.
CREATE OR REPLACE FUNCTION pacsql.bindings() RETURNS TABLE (declaration integer, relation oid, same_table boolean)
LANGUAGE sql STABLE AS $$
  WITH named AS (
    SELECT k.declaration, c.oid, c.relkind
    FROM pacsql.known_name k
    JOIN pg_namespace n ON n.nspname = k.schema_name
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = k.table_name
  ), live AS (
    SELECT DISTINCT ON (c.oid) d.id, c.oid, c.oid = d.relation_oid AS same_table
    FROM pacsql.declaration d
    JOIN pg_class c ON c.oid = d.relation AND c.relpersistence <> 't'
    LEFT JOIN named ON named.declaration = d.id AND named.oid = c.oid
    WHERE CASE WHEN d.is_public THEN named.oid IS NOT NULL ELSE c.relkind IN ('r', 'p', 'f') END
    ORDER BY c.oid, named.oid IS NULL, d.is_public, d.id
  ), heir AS (
    SELECT d.id, named.oid, count(*) OVER (PARTITION BY d.id) * count(*) OVER (PARTITION BY named.oid) AS rivals
    FROM pacsql.declaration d JOIN named ON named.declaration = d.id
    WHERE NOT d.is_public AND named.relkind IN ('r', 'p', 'f')
      AND d.id NOT IN (SELECT id FROM live) AND named.oid NOT IN (SELECT oid FROM live)
  )
  SELECT * FROM live UNION ALL SELECT id, oid, false FROM heir WHERE rivals = 1
$$;

-- Each stored column name beside the columns it may mean now: by name, and by number if the table is the same.
CREATE OR REPLACE FUNCTION pacsql.column_matches()
RETURNS TABLE (clause integer, referenced boolean, ordinal integer, name name, attnum smallint, same_table boolean,
  current_name name, current_attnum smallint)
LANGUAGE sql STABLE AS $$
  SELECT s.clause, s.referenced, s.ordinal, s.name, s.attnum, b.same_table, a.attname, a.attnum
  FROM pacsql.clause_column s
  JOIN pacsql.clause c ON c.id = s.clause
  LEFT JOIN pacsql.bindings() b ON b.declaration = CASE WHEN s.referenced THEN c.parent ELSE c.declaration END
  LEFT JOIN pg_attribute a ON a.attrelid = b.relation AND a.attnum > 0 AND NOT a.attisdropped
    AND (a.attname = s.name OR b.same_table AND a.attnum = s.attnum)
$$;

CREATE OR REPLACE FUNCTION pacsql.role_settings() RETURNS TABLE (role_name name, setting text, value text, role_oid oid)
LANGUAGE sql STABLE AS $$
  SELECT s.role_name, s.setting, s.value, coalesce(
    (SELECT oid FROM pg_roles WHERE oid = s.role_oid AND s.written_in = s.tableoid),
    (SELECT oid FROM pg_roles WHERE rolname = s.role_name))
  FROM pacsql.role_setting s
$$;

-- Records renames, replacements and new partitions, so that the next such change is recognised too.
-- It writes nothing if there were none.
CREATE OR REPLACE PROCEDURE pacsql.remember(wait boolean)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  IF wait THEN
    LOCK pacsql.declaration IN SHARE ROW EXCLUSIVE MODE;
  ELSE
    LOCK pacsql.declaration IN SHARE ROW EXCLUSIVE MODE NOWAIT;
  END IF;

  -- One statement, because column numbers and the table they belong to must move together.
  WITH matched AS MATERIALIZED (
    SELECT *, count(current_name) OVER (PARTITION BY clause, referenced, ordinal) > 0 AS present
    FROM pacsql.column_matches() WHERE same_table IS NOT NULL
  ), wanted AS (
    SELECT DISTINCT ON (clause, referenced, ordinal, name) * FROM (
      SELECT clause, referenced, ordinal, current_name AS name, current_attnum AS attnum
      FROM matched WHERE current_name IS NOT NULL
      UNION ALL
      SELECT clause, referenced, ordinal, name,
        CASE WHEN NOT present AND (attnum = 0 OR attnum > 0 AND NOT same_table) THEN 0::smallint END
      FROM matched
    ) both_kinds
    ORDER BY clause, referenced, ordinal, name, attnum
  ), columns AS (
    INSERT INTO pacsql.clause_column SELECT * FROM wanted EXCEPT SELECT * FROM pacsql.clause_column
    ON CONFLICT (clause, referenced, ordinal, name) DO UPDATE SET attnum = excluded.attnum
  ), bound AS (
    SELECT d.id, b.relation, n.nspname, c.relname, coalesce(b.relation::regclass::text, d.last_name) AS last_name
    FROM pacsql.declaration d
    LEFT JOIN pacsql.bindings() b ON b.declaration = d.id
    LEFT JOIN pg_class c ON c.oid = b.relation
    LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
  ), names AS (
    INSERT INTO pacsql.known_name SELECT id, nspname, relname FROM bound WHERE relation IS NOT NULL
    ON CONFLICT DO NOTHING
  )
  UPDATE pacsql.declaration d SET relation = b.relation, relation_oid = b.relation, last_name = b.last_name
  FROM bound b
  WHERE b.id = d.id
    AND (d.relation::oid, d.relation_oid, d.last_name) IS DISTINCT FROM (b.relation, b.relation, b.last_name);

  DELETE FROM pacsql.declaration WHERE is_public AND relation IS NULL;
  DELETE FROM pacsql.descendant WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
  WITH RECURSIVE family AS (
    SELECT id, relation::oid, false AS inherits FROM pacsql.declaration WHERE NOT is_public
    UNION
    SELECT id, inhrelid, true FROM family JOIN pg_inherits ON inhparent = relation
    JOIN pg_class c ON c.oid = inhrelid AND c.relpersistence <> 't'
  )
  INSERT INTO pacsql.descendant SELECT id, relation FROM family WHERE inherits ON CONFLICT DO NOTHING;

  DELETE FROM pacsql.once_private WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);

  CALL pacsql.remember_grants();
  CALL pacsql.remember_native_grants();
  UPDATE pacsql.role_setting s SET role_name = r.rolname, role_oid = r.oid, written_in = s.tableoid
  FROM pacsql.role_settings() found JOIN pg_roles r ON r.oid = found.role_oid
  WHERE (found.role_name, found.setting) = (s.role_name, s.setting)
    AND (s.role_name, s.role_oid, s.written_in) <> (r.rolname, r.oid, s.tableoid)
    AND (s.role_name = r.rolname
      OR NOT EXISTS (SELECT FROM pacsql.role_setting WHERE (role_name, setting) = (r.rolname, s.setting)));
END $$;
REVOKE ALL ON PROCEDURE pacsql.remember FROM PUBLIC;
GRANT EXECUTE ON PROCEDURE pacsql.remember TO pacsql_service;

-- One of these relations that has not yet been made public in the caller's snapshot.
CREATE OR REPLACE FUNCTION pacsql.still_private(targets oid[]) RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT target::regclass::text FROM unnest(targets) target
  WHERE NOT EXISTS (SELECT FROM pacsql.once_private WHERE relation = target::regclass AND is_public)
  LIMIT 1
$$;

-- NULL if another transaction has locked a table under the view: one migration must not stall every client.
CREATE OR REPLACE FUNCTION pacsql.view_definition(view_oid oid) RETURNS text
LANGUAGE plpgsql SET lock_timeout = '5ms' AS $$
BEGIN
  RETURN pg_get_viewdef(view_oid);
EXCEPTION WHEN lock_not_available THEN
  RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION pacsql.view_definition FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.view_definition TO pacsql_service;
