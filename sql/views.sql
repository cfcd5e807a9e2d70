-- Private materialized views. What `labels` and `content` hold is typed in src/engine/reuse/view-format.ts.

-- Leaves out a row whose table went by a plain DROP TABLE, even if another table now has its oid.
CREATE OR REPLACE FUNCTION pacsql.is_view(relation regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = 'pacsql_view');
END $$;

-- The views that may answer for a role's query on one of these sources, without the labels of the `known` builds.
-- With `tables`, also those that read all of them.
-- It runs for every private query, so it has the tests of `is_view` and `may_read` written out.
CREATE OR REPLACE FUNCTION pacsql.list_views(request jsonb, OUT result jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s'
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  reader oid := quote_ident(request ->> 'role')::regrole;
  scopes text[] := ARRAY(SELECT jsonb_array_elements_text(request -> 'scopes'));
  known jsonb := request -> 'known';
BEGIN
  SELECT coalesce(jsonb_agg(jsonb_build_object(
    'name', relation::text, 'build', build, 'ageSeconds', greatest(0, date_part('epoch', clock_timestamp() - built_at)),
    'isExpired', (built_at AT TIME ZONE 'UTC' + max_age) AT TIME ZONE 'UTC' <= clock_timestamp(),
    'sources', sources::oid[]::int8[],
    'built', CASE WHEN known ? build::text THEN NULL ELSE jsonb_build_object(
      'asOf', to_char(built_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"'), 'labels', labels) END
  ) ORDER BY relation::text), '[]') INTO result
  FROM pacsql.private_view
  WHERE (labels -> 'scopes' ?| scopes OR request ? 'tables' AND to_jsonb(sources::oid[]::int8[]) @> (request -> 'tables')) AND (
    SELECT NOT relrowsecurity AND has_table_privilege(reader, c.oid, 'SELECT')
      AND has_schema_privilege(reader, relnamespace, 'USAGE')
      AND EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = 'pacsql_view')
    FROM pg_class c WHERE c.oid = relation);
END $$;

CREATE OR REPLACE FUNCTION pacsql.read_view(request jsonb, OUT result json)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
  SELECT content FROM pacsql.private_view WHERE build = (request ->> 'build')::uuid
$$;

REVOKE ALL ON FUNCTION pacsql.list_views, pacsql.read_view FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.list_views, pacsql.read_view TO pacsql_service;

CREATE OR REPLACE FUNCTION pacsql.private_views()
RETURNS TABLE (name text, append_by text, epsilon float8, delta float8, max_age interval, built_at timestamptz,
  built_by text, expired boolean, closed_until date, sources text[], definition text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
  SELECT relation::text, recipe ->> 'appendBy', (recipe -> 'epsilon')::float8, (recipe -> 'delta')::float8, max_age,
    built_at, built_by::text, built_at + max_age <= clock_timestamp(), (labels #>> '{stages,0,closed,until}')::date,
    source_names, recipe ->> 'query'
  FROM pacsql.private_view
  WHERE pacsql.is_view(relation) AND pacsql.may_read(pacsql.acting_role(), relation)
  ORDER BY 1
$$;

CREATE OR REPLACE FUNCTION pacsql.require_view(wanted regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_admin();
  IF NOT EXISTS (SELECT FROM pacsql.private_view WHERE relation = wanted AND pacsql.is_view(wanted)) THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a private materialized view', wanted),
      HINT = 'SHOW PRIVATE VIEWS lists them.';
  END IF;
END $$;

-- Makes the empty table, before anything is spent. NULL if it exists and may. Analysts get it only if they may all
-- aggregate the private tables behind it, and read `public_sources`.
CREATE OR REPLACE FUNCTION pacsql.begin_view(schema_name name, table_name name, shape text, may_exist boolean,
  for_analysts boolean, public_sources oid[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  qualified text;
BEGIN
  PERFORM pacsql.require_admin();
  IF schema_name IS NULL OR schema_name ~ '^(pg_|pacsql$)' THEN
    RAISE insufficient_privilege USING HINT = 'Name a schema in which you may create tables.',
      MESSAGE = format('cannot create a private materialized view in schema "%s"', schema_name);
  END IF;
  qualified := format('%I.%I', schema_name, table_name);
  IF may_exist AND to_regclass(qualified) IS NOT NULL THEN
    RAISE NOTICE 'relation "%" already exists, skipping', table_name;
    RETURN NULL;
  END IF;
  DELETE FROM pacsql.private_view WHERE NOT pacsql.is_view(relation);
  EXECUTE format('CREATE TABLE %s AS %s', qualified, shape);
  EXECUTE format('ALTER TABLE %s ADD CONSTRAINT pacsql_view CHECK (true)', qualified);
  EXECUTE format('COMMENT ON TABLE %s IS %L', qualified, 'A private materialized view. Its figures are noised.');
  CALL pacsql.first_grant(qualified::regclass, for_analysts AND pacsql.analysts_may_read(public_sources));
  EXECUTE format('GRANT SELECT, INSERT, DELETE ON %s TO pacsql_admin', qualified);
  RETURN jsonb_build_object('table', qualified, 'oid', qualified::regclass::oid::int8);
END $$;

-- Two refreshes take turns, so that the second finds the periods that the first has closed.
CREATE OR REPLACE FUNCTION pacsql.lock_view(wanted regclass) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_view(wanted);
  EXECUTE format('DELETE FROM %s WHERE false', wanted);
  RETURN (
    SELECT json_build_object('table', wanted::text, 'oid', wanted::oid::int8, 'recipe', recipe, 'labels', labels,
      'content', content, 'isForAnalysts', has_any_column_privilege('pacsql_analyst', wanted, 'SELECT'))
    FROM pacsql.private_view WHERE relation = wanted FOR UPDATE);
END $$;

-- Private rows are read on another connection, which sees nothing uncommitted. So a transaction that builds a view may
-- have written only other views, which this one is not made from.
CREATE OR REPLACE FUNCTION pacsql.check_writes(sources oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  written regclass := (
    SELECT relation FROM pg_locks LEFT JOIN pg_class c ON c.oid = relation
    WHERE pid = pg_backend_pid() AND mode <> 'AccessShareLock' AND (
      relation = ANY (sources)
      OR relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace <> 'pg_catalog'::regnamespace AND NOT pacsql.is_view(relation)
        AND relation NOT IN ('pacsql.private_view'::regclass, 'pacsql.query_log'::regclass))
    LIMIT 1);
BEGIN
  IF written IS NULL THEN RETURN; END IF;
  RAISE active_sql_transaction USING HINT = 'COMMIT or ROLLBACK first.',
    MESSAGE = format('cannot build a private materialized view in a transaction that has written to %s', written),
    DETAIL = 'Private rows are read on another connection, which would not see your changes.';
END $$;

-- The clock that periods end by. The benchmark of a year replaces it.
CREATE OR REPLACE FUNCTION pacsql.local_time() RETURNS timestamp LANGUAGE sql STABLE AS 'SELECT LOCALTIMESTAMP';

CREATE OR REPLACE FUNCTION pacsql.check_age(given interval) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT given BETWEEN '0' AND '100 years' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'max_age must be from 0 to 100 years';
  END IF;
END $$;

-- Its figures are as of the start of the transaction, which is before they were measured.
CREATE OR REPLACE PROCEDURE pacsql.store_view(wanted oid, new_recipe jsonb, new_sources oid[], new_labels jsonb,
  new_content json)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_admin();
  INSERT INTO pacsql.private_view
  VALUES (wanted, gen_random_uuid(), now(), session_user, (new_recipe ->> 'maxAge')::interval, new_recipe, new_sources,
    new_sources::regclass[]::text[], new_labels, new_content)
  ON CONFLICT (relation) DO UPDATE
  SET (build, built_at, built_by, max_age, recipe, sources, source_names, labels, content) =
    (excluded.build, excluded.built_at, excluded.built_by, excluded.max_age, excluded.recipe, excluded.sources,
      excluded.source_names, excluded.labels, excluded.content);
END $$;

CREATE OR REPLACE PROCEDURE pacsql.drop_view(wanted regclass, given_name text, with_dependents boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF wanted IS NULL THEN
    RAISE NOTICE 'private materialized view % does not exist, skipping', given_name;
    RETURN;
  END IF;
  PERFORM pacsql.require_view(wanted);
  EXECUTE format('DROP TABLE %s %s', wanted, CASE WHEN with_dependents THEN 'CASCADE' END);
  DELETE FROM pacsql.private_view WHERE relation = wanted;
END $$;
