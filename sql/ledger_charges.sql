-- What the proxy calls before and after each private query. The requests and results are typed in src/ledger.

CREATE OR REPLACE FUNCTION pacsql.accounts(budgets bigint[]) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT jsonb_agg(pacsql.account(id, NULL) ORDER BY id) FROM unnest(budgets) id);
END $$;

-- For the rest of this transaction. Only what must outlive a crash waits for the disk.
CREATE OR REPLACE FUNCTION pacsql.commit_durably(durably boolean) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF NOT durably THEN
    PERFORM set_config('synchronous_commit', 'off', true);
  ELSIF current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', 'on', true);
  END IF;
END $$;

-- Gives a stored answer, or takes the payment from every payer, or changes nothing and says why.
CREATE OR REPLACE FUNCTION pacsql.begin_query(request jsonb, OUT result jsonb, OUT answer bytea)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s'
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  payment jsonb := request -> 'payment';
  ttl float8 := request -> 'ttl';
  entry pacsql.query_log := jsonb_populate_record(NULL::pacsql.query_log, request -> 'entry');
  key bytea := decode(request ->> 'key', 'hex');
  binding bigint[];
  accounts jsonb;
  terms text;
  stopped_by name;
  age float8;
  short integer;
BEGIN
  SELECT * INTO entry.asker, entry.payers, binding FROM pacsql.reader(entry.login, entry.role_name);
  -- The asker's own comes first, so that it stays the same when a teammate asks afresh.
  SELECT s.answer, pacsql.age_of(s.answered_at) INTO answer, age FROM pacsql.readable_answers(binding, ttl) s
  WHERE s.fingerprint = key ORDER BY s.asker <> entry.asker, s.answered_at DESC LIMIT 1;
  IF answer IS NULL AND payment IS NOT NULL THEN
    PERFORM FROM pacsql.spending WHERE budget = ANY (entry.payers) ORDER BY budget FOR NO KEY UPDATE;
  END IF;

  accounts := pacsql.accounts(binding);
  terms := binding::text || jsonb_path_query_array(accounts, '$[*].declaration')::text;
  result := jsonb_build_object('terms', terms, 'accounts', accounts);
  stopped_by := pacsql.suspended_by(entry.payers);
  IF stopped_by IS NOT NULL THEN
    answer := NULL;
    result := result || jsonb_build_object('kind', 'suspended', 'by', stopped_by);
    RETURN;
  ELSIF answer IS NOT NULL THEN
    PERFORM pacsql.append_replay(entry);
    result := result || jsonb_build_object('kind', 'replayed', 'age', age);
    RETURN;
  ELSIF payment ->> 'terms' IS DISTINCT FROM terms THEN
    result := result || '{"kind": "terms"}';
    RETURN;
  END IF;

  entry := jsonb_populate_record(entry, payment -> 'charge');
  SELECT min(n) INTO short FROM generate_series(0, cardinality(binding) - 1) n
  WHERE (accounts -> n -> 'spent' -> 'rho')::numeric + entry.rho > (payment -> 'limits' -> n -> 'rho')::numeric
    OR (accounts -> n -> 'spent' -> 'delta')::numeric + entry.key_delta > (payment -> 'limits' -> n -> 'delta')::numeric;
  IF short IS NOT NULL THEN
    result := result || jsonb_build_object('kind', 'short', 'account', short);
    RETURN;
  END IF;

  PERFORM pacsql.commit_durably(true);
  UPDATE pacsql.spending s
  SET since = clock_timestamp(), rho = DEFAULT, delta = DEFAULT, renyi_order = DEFAULT, queries = DEFAULT
  FROM pacsql.budget b WHERE b.id = s.budget AND s.budget = ANY (entry.payers) AND s.since < (pacsql.period(b)).began;
  UPDATE pacsql.spending
  SET rho = rho + entry.rho, delta = delta + entry.key_delta, queries = queries + 1,
    renyi_order = least(renyi_order, (payment ->> 'order')::float8)
  WHERE budget = ANY (entry.payers);
  entry.outcome := 'running';
  result := result || jsonb_build_object(
    'kind', 'paid', 'entry', pacsql.append_to_log(entry)::text, 'payers', entry.payers, 'binding', binding);
END $$;

-- With a `charge`, returns the rest of what the query paid and stores its answer. Without one the query has failed, and
-- so it has if a payer was suspended meanwhile. An answer reaches the disk before it is shown. Any other commit may be
-- lost, and with it only the refund.
CREATE OR REPLACE FUNCTION pacsql.end_query(request jsonb, fresh bytea, OUT result jsonb)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s'
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  paid pacsql.query_log;
  owed pacsql.query_log;
  stopped_by name;
BEGIN
  PERFORM pacsql.commit_durably(fresh IS NOT NULL);
  SELECT * INTO STRICT paid FROM pacsql.query_log
  WHERE id = (request ->> 'entry')::bigint AND outcome = 'running' FOR NO KEY UPDATE;
  stopped_by := pacsql.suspended_by(paid.payers);

  IF stopped_by IS NOT NULL OR NOT request ? 'charge' THEN
    UPDATE pacsql.query_log
    SET outcome = 'failed', reason = coalesce(request ->> 'reason', format('role %I was suspended', stopped_by))
    WHERE id = paid.id;
  ELSE
    owed := jsonb_populate_record(paid, request -> 'charge');
    UPDATE pacsql.query_log
    SET (outcome, rho, key_delta, nats, epsilon, delta, share) =
      ('answered', owed.rho, owed.key_delta, owed.nats, owed.epsilon, owed.delta, owed.share)
    WHERE id = paid.id;
    IF request ? 'keys' THEN CALL pacsql.keep_keys(request -> 'keys', paid.payers); END IF;
    IF fresh IS NOT NULL THEN
      -- An answer asked afresh is kept too, so that it supersedes an older one.
      INSERT INTO pacsql.stored_answer
      SELECT paid.asker, decode(request ->> 'key', 'hex'), moment,
        moment + make_interval(secs => greatest((request -> 'ttl')::float8, 3600)), fresh,
        paid.id, paid.payers, ARRAY(SELECT jsonb_array_elements_text(request -> 'scopes')), request ->> 'labels'
      FROM clock_timestamp() moment
      ON CONFLICT ON CONSTRAINT stored_answer_pkey DO UPDATE
      SET (answered_at, expires_at, answer, entry, payers, scopes, labels) = (excluded.answered_at,
        excluded.expires_at, excluded.answer, excluded.entry, excluded.payers, excluded.scopes, excluded.labels);
      -- About once for each 4 MB stored, and each 512 answers.
      IF random() < (octet_length(fresh) + pg_column_size(request) + 8192.0) / (4 << 20) THEN
        PERFORM pacsql.trim_ledger(paid.asker);
      END IF;
    END IF;
    PERFORM FROM pacsql.spending WHERE budget = ANY (paid.payers) ORDER BY budget FOR NO KEY UPDATE;
    -- A period that has begun since the payment gets none of it.
    UPDATE pacsql.spending
    SET rho = greatest(0, rho - paid.rho + owed.rho), delta = greatest(0, delta - paid.key_delta + owed.key_delta)
    WHERE budget = ANY (paid.payers) AND since <= paid.asked_at;
  END IF;
  result := jsonb_build_object('suspendedBy', stopped_by,
    'accounts', pacsql.accounts(ARRAY(SELECT jsonb_array_elements(request -> 'binding')::bigint)));
END $$;

CREATE OR REPLACE FUNCTION pacsql.suspend(request jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
BEGIN
  PERFORM pacsql.commit_durably(true);
  INSERT INTO pacsql.suspension
  SELECT (request ->> 'entry')::bigint, request ->> 'role', ARRAY(SELECT jsonb_array_elements(request -> 'payers')::bigint)
  ON CONFLICT DO NOTHING;
END $$;

REVOKE ALL ON FUNCTION
  pacsql.accounts, pacsql.commit_durably, pacsql.begin_query, pacsql.end_query, pacsql.suspend
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.begin_query, pacsql.end_query, pacsql.suspend TO pacsql_service;
