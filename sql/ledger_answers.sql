-- Stored answers. A reader gets one only if every budget that binds the reader paid for it.

-- The asker's row, every budget that records their spending, and those among them that bind.
CREATE OR REPLACE FUNCTION pacsql.reader(
  login name, acting name, OUT asker bigint, OUT payers bigint[], OUT binding bigint[]
) LANGUAGE plpgsql AS $$
DECLARE
  person name := pacsql.asker(login, acting);
BEGIN
  asker := pacsql.open_budget(person);
  IF person <> login THEN PERFORM pacsql.open_budget(login); END IF;
  SELECT array_agg(id ORDER BY id), array_agg(id ORDER BY id) FILTER (WHERE binds) INTO payers, binding
  FROM pacsql.payers(login, person);
END $$;

CREATE OR REPLACE FUNCTION pacsql.age_of(answered_at timestamptz) RETURNS float8
LANGUAGE sql AS $$ SELECT greatest(0, extract(epoch FROM clock_timestamp() - answered_at))::float8 $$;

CREATE OR REPLACE FUNCTION pacsql.readable_answers(binding bigint[], ttl float8) RETURNS SETOF pacsql.stored_answer
LANGUAGE sql STABLE AS $$
  SELECT * FROM pacsql.stored_answer
  WHERE payers @> binding AND ttl > 0 AND answered_at > now() - make_interval(secs => ttl) AND expires_at > now()
$$;

-- The proxy keeps answers by this. The number of an entry alone may be given again after a restore.
CREATE OR REPLACE FUNCTION pacsql.answer_id(entry bigint, answered_at timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT entry::text || '@' || extract(epoch FROM answered_at)::text $$;

-- The labels of the newest 200 answers in any of the `scopes`, oldest first.
CREATE OR REPLACE FUNCTION pacsql.list_stored(request jsonb, OUT result jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
  reader record := pacsql.reader(request ->> 'login', request ->> 'role');
  wanted text[] := ARRAY(SELECT jsonb_array_elements_text(request -> 'scopes'));
  ttl float8 := request -> 'ttl';
BEGIN
  SELECT coalesce(jsonb_agg(
    jsonb_build_object('id', pacsql.answer_id(entry, answered_at), 'ageSeconds', pacsql.age_of(answered_at), 'labels', labels)
    ORDER BY answered_at), '[]')
  INTO result
  FROM (
    SELECT entry, answered_at, labels FROM pacsql.readable_answers(reader.binding, ttl)
    WHERE scopes && wanted AND (SELECT pacsql.suspended_by(reader.payers)) IS NULL
    ORDER BY answered_at DESC LIMIT 200
  ) newest;
END $$;

CREATE OR REPLACE FUNCTION pacsql.read_stored(request jsonb, OUT answer bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
  reader record := pacsql.reader(request ->> 'login', request ->> 'role');
  wanted bigint := split_part(request ->> 'id', '@', 1);
  ttl float8 := request -> 'ttl';
BEGIN
  IF pacsql.suspended_by(reader.payers) IS NOT NULL THEN RETURN; END IF;
  SELECT s.answer INTO answer FROM pacsql.readable_answers(reader.binding, ttl) s
  WHERE s.entry = wanted AND pacsql.answer_id(s.entry, s.answered_at) = request ->> 'id';
END $$;

CREATE OR REPLACE FUNCTION pacsql.append_replay(entry pacsql.query_log) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pacsql.commit_durably(false);
  entry.outcome := 'replayed';
  PERFORM pacsql.append_to_log(entry);
  IF random() < 1.0 / 512 THEN PERFORM pacsql.trim_ledger(entry.asker); END IF;
END $$;

-- Logs a free answer that the proxy has made from what was released, or gives the role whose suspension forbids it.
CREATE OR REPLACE FUNCTION pacsql.log_replay(request jsonb, OUT result name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
  entry pacsql.query_log := jsonb_populate_record(NULL::pacsql.query_log, request);
BEGIN
  SELECT asker, payers INTO entry.asker, entry.payers FROM pacsql.reader(entry.login, entry.role_name);
  result := pacsql.suspended_by(entry.payers);
  IF result IS NULL THEN PERFORM pacsql.append_replay(entry); END IF;
END $$;

-- Bounds what a role can store without paying: 64 MB of answers, and 10,000 entries for replays.
CREATE OR REPLACE FUNCTION pacsql.trim_ledger(budget bigint) RETURNS void
LANGUAGE sql AS $$
  DELETE FROM pacsql.stored_answer WHERE (asker, fingerprint) IN (
    SELECT asker, fingerprint FROM pacsql.stored_answer
    WHERE expires_at < clock_timestamp() OR (asker, fingerprint) IN (
      SELECT asker, fingerprint
      FROM (
        SELECT asker, fingerprint,
          sum(octet_length(answer) + coalesce(octet_length(labels), 0) + 128) OVER (ORDER BY answered_at DESC) AS bytes
        FROM pacsql.stored_answer WHERE asker = budget
      ) newest_first
      WHERE bytes > 64 << 20
    )
    FOR UPDATE SKIP LOCKED
  );
  DELETE FROM pacsql.query_log WHERE id IN (
    SELECT id FROM pacsql.query_log WHERE id IN (
      SELECT id FROM pacsql.query_log WHERE asker = budget AND outcome = 'replayed' ORDER BY id DESC OFFSET 10000
    )
    FOR UPDATE SKIP LOCKED
  );
$$;

REVOKE ALL ON FUNCTION
  pacsql.reader, pacsql.age_of, pacsql.readable_answers, pacsql.list_stored, pacsql.read_stored, pacsql.append_replay,
  pacsql.answer_id, pacsql.log_replay, pacsql.trim_ledger
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.list_stored, pacsql.read_stored, pacsql.log_replay TO pacsql_service;
