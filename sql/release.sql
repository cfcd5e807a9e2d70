-- Private releases: what each one stores, and what building them has cost each privacy unit.

GRANT SELECT ON pacsql.release TO pacsql_service;
GRANT INSERT ON pacsql.release_spending TO pacsql_service;

-- The same test that a release answers, so that its predicates also run on ordinary rows.
CREATE OR REPLACE FUNCTION pacsql.under(path text, ancestor text, delimiter text DEFAULT '/') RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (array_remove(string_to_array(path, delimiter), ''))
    [1:cardinality(array_remove(string_to_array(ancestor, delimiter), ''))]
  = array_remove(string_to_array(ancestor, delimiter), '');

-- Leaves out a row whose stand-in went by a plain DROP TABLE, even if another table now has its oid.
CREATE OR REPLACE FUNCTION pacsql.stands(relation regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = 'pacsql_release');
END $$;

-- A release may be read by whoever may read its stand-in. Asked before every question.
CREATE OR REPLACE FUNCTION pacsql.release_build(wanted regclass) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  found_build uuid := (SELECT build FROM pacsql.release WHERE relation = wanted AND pacsql.stands(wanted));
BEGIN
  IF found_build IS NULL THEN
    RAISE undefined_object USING MESSAGE = format('%s is not a private release', wanted),
      HINT = 'SHOW PRIVATE RELEASES lists them.';
  ELSIF NOT pacsql.may_read(pacsql.acting_role(), wanted) THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for private release %s', wanted),
      HINT = 'Ask the DBA to grant SELECT on it, and USAGE on its schema.';
  END IF;
  RETURN found_build;
END $$;

CREATE OR REPLACE FUNCTION pacsql.releases()
RETURNS TABLE (name text, source text, unit text, pick text, trees text[], epsilon float8, delta float8,
  units bigint, seeded boolean, built_at text, built_by text, build text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT relation::text, description ->> 'source', description ->> 'unit', description ->> 'pick',
    ARRAY(SELECT jsonb_array_elements(description -> 'trees') ->> 'name'),
    (description -> 'epsilon')::float8, (description -> 'delta')::float8, (description -> 'units')::bigint,
    (description -> 'seeded')::boolean, to_char(built_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
    built_by::text, build::text
  FROM pacsql.release
  WHERE pacsql.stands(relation) AND pacsql.may_read(pacsql.acting_role(), relation)
  ORDER BY 1
$$;

CREATE OR REPLACE FUNCTION pacsql.release_trees(wanted regclass)
RETURNS TABLE (release text, tree text, kind text, columns text[], definition text, plan text, pick text,
  balanced text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pacsql.release_build(wanted);
  SELECT relation::text, t.name, t.kind, t.columns, t.definition, t.plan, description ->> 'pick', t.balanced
  FROM pacsql.release, jsonb_to_recordset(description -> 'trees')
    AS t (name text, kind text, columns text[], definition text, plan text, balanced text)
  WHERE relation = wanted
$$;

CREATE OR REPLACE FUNCTION pacsql.release_cover(wanted regclass)
RETURNS TABLE (tree text, predicate text, count bigint, low bigint, high bigint)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pacsql.release_build(wanted);
  SELECT c.* FROM pacsql.release, jsonb_to_recordset(description -> 'cover')
    AS c (tree text, predicate text, count bigint, low bigint, high bigint)
  WHERE relation = wanted
$$;

CREATE OR REPLACE FUNCTION pacsql.release_document(wanted regclass) RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pacsql.release_build(wanted);
  SELECT json_build_object('format', 'pacsql-release', 'version', format, 'name', relation::text, 'build', build,
    'builtAt', built_at, 'builtBy', built_by, 'description', description, 'content', content)
  FROM pacsql.release WHERE relation = wanted
$$;

-- Totals add up epsilons and deltas. A unit keeps its total through a rename, and through a drop and re-create.
CREATE OR REPLACE FUNCTION pacsql.release_spendings()
RETURNS TABLE (unit text, spent_at timestamptz, role text, purpose text, epsilon float8, delta float8,
  total_epsilon float8, total_delta float8)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT pacsql.require_admin();
  SELECT latest_name, spent_at, role_name::text, purpose, epsilon::float8, delta::float8,
    (sum(epsilon) OVER so_far)::float8, (sum(delta) OVER so_far)::float8
  FROM pacsql.release_spending s,
    coalesce((SELECT oid::regclass::text FROM pg_class WHERE oid = s.unit), unit_name) AS latest_name
  WINDOW so_far AS (PARTITION BY latest_name ORDER BY id)
  ORDER BY latest_name, id
$$;

CREATE OR REPLACE PROCEDURE pacsql.forget_dropped_releases()
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
  DELETE FROM pacsql.release WHERE NOT pacsql.stands(relation);
  DELETE FROM pacsql.stand_in WHERE NOT pacsql.stands(relation);
$$;

-- `columns` is a JSON array of { name, type, typmod } for a new release, and NULL for a refresh.
CREATE OR REPLACE PROCEDURE pacsql.store_release(schema_name name, table_name name, columns json, new_format integer,
  new_source oid, new_description jsonb, new_content json, for_analysts boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  qualified text := format('%I.%I', schema_name, table_name);
BEGIN
  PERFORM pacsql.require_admin();
  IF columns IS NULL THEN
    PERFORM pacsql.release_build(qualified::regclass);
  ELSE
    CALL pacsql.forget_dropped_releases();
    EXECUTE format('CREATE TABLE %s (%s, CONSTRAINT pacsql_release CHECK (false))', qualified, (
      SELECT string_agg(format('%I %s', c.name, format_type(c.type, c.typmod)), ', ')
      FROM json_to_recordset(columns) AS c (name text, type oid, typmod integer)));
    EXECUTE format('COMMENT ON TABLE %s IS %L', qualified,
      'A private release. It holds no rows: count it through pacsql.');
    CALL pacsql.first_grant(qualified::regclass, for_analysts);
    EXECUTE format('GRANT SELECT ON %s TO pacsql_admin', qualified);
    INSERT INTO pacsql.stand_in VALUES (qualified::regclass);
  END IF;
  INSERT INTO pacsql.release
  VALUES (qualified::regclass, new_format, gen_random_uuid(), clock_timestamp(), session_user, new_source,
    new_description, new_content)
  ON CONFLICT (relation) DO UPDATE SET (format, build, built_at, built_by, source, description, content) =
    (excluded.format, excluded.build, excluded.built_at, excluded.built_by, excluded.source, excluded.description,
      excluded.content);
END $$;

CREATE OR REPLACE PROCEDURE pacsql.drop_release(wanted regclass, given_name text, with_dependents boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_admin();
  IF wanted IS NULL THEN
    RAISE NOTICE 'private release % does not exist, skipping', given_name;
    RETURN;
  END IF;
  PERFORM pacsql.release_build(wanted);
  EXECUTE format('DROP TABLE %s %s', wanted, CASE WHEN with_dependents THEN 'CASCADE' END);
  CALL pacsql.forget_dropped_releases();
END $$;
