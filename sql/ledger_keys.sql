-- Group keys that have been paid for. They are kept for 30 days, and only the newest 200 sets of the same payers.

CREATE OR REPLACE PROCEDURE pacsql.keep_keys(sets jsonb, paid_by bigint[])
LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM pacsql.released_keys WHERE ctid IN (
    SELECT ctid FROM pacsql.released_keys
    WHERE released_at < now() - interval '30 days' OR ctid IN (
      SELECT ctid FROM pacsql.released_keys WHERE payers = paid_by ORDER BY released_at DESC OFFSET 200)
    FOR UPDATE SKIP LOCKED);
  INSERT INTO pacsql.released_keys SELECT key, paid_by, now(), value FROM jsonb_each_text(sets) ORDER BY key
  ON CONFLICT (scope, payers) DO UPDATE SET (released_at, content) = (excluded.released_at, excluded.content);
END $$;

-- For each of the `scopes`, the newest set that every one of the reader's budgets has paid for.
CREATE OR REPLACE FUNCTION pacsql.read_keys(request jsonb, OUT result jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s'
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  reader record := pacsql.reader(request ->> 'login', request ->> 'role');
BEGIN
  SELECT coalesce(jsonb_object_agg(scope, content ORDER BY released_at), '{}') INTO result FROM pacsql.released_keys
  WHERE scope = ANY (ARRAY(SELECT jsonb_array_elements_text(request -> 'scopes'))) AND payers @> reader.payers
    AND released_at > now() - interval '30 days';
END $$;

REVOKE ALL ON ROUTINE pacsql.keep_keys, pacsql.read_keys FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.read_keys TO pacsql_service;
