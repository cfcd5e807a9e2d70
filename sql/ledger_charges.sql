-- What the proxy calls before and after each private query. Safe to run again.
-- Waits are bounded: every role shares the proxy's few connections, and a DBA's open transaction can hold a budget.

-- Charges `cost` to every payer, less the deposit that `entry` has paid, or to none. Returns the role whose budget
-- it does not fit, or NULL. A NULL cost hands the deposit back.
CREATE OR REPLACE FUNCTION pacsql.pay(entry pacsql.query_log, cost pacsql.cost) RETURNS name
LANGUAGE plpgsql AS $$
DECLARE
  refund boolean := cost IS NULL;
  b pacsql.budget;
  charged pacsql.budget[] := '{}';
  deposit pacsql.cost;
  deposited boolean;
BEGIN
  IF refund THEN cost := pacsql.no_cost(); END IF;
  FOR b IN SELECT * FROM pacsql.budget WHERE id = ANY (entry.payers) ORDER BY id FOR NO KEY UPDATE LOOP
    b := pacsql.refilled(b);
    deposited := entry.id IS NOT NULL AND entry.asked_at >= b.since;
    deposit := CASE WHEN deposited THEN entry.cost ELSE pacsql.no_cost() END;
    b.queries := b.queries + (NOT refund)::int - deposited::int;
    b.spent := ROW(
      (b.spent).nats + cost.nats - deposit.nats,
      (b.spent).pac_total + cost.pac_total - deposit.pac_total,
      (b.spent).epsilon + cost.epsilon - deposit.epsilon,
      (b.spent).delta + cost.delta - deposit.delta,
      (b.spent).rho + cost.rho - deposit.rho
    );
    -- The modes draw on one budget: half of the nats spent leaves half of the epsilon.
    IF NOT refund AND pacsql.binds(b, entry.payers) AND (
      b.exhausted OR pacsql.share((b.spent).nats, b.nats_budget) + pacsql.dp_share(b)
        > CASE WHEN (b.spent).nats > 0 THEN b.marks[10] ELSE 1 END
    ) THEN
      -- PAC costs depend on the data. If smaller questions could follow a refusal, they would measure the balance.
      IF (b.spent).nats > 0 AND NOT b.exhausted THEN
        UPDATE pacsql.budget SET exhausted = true WHERE id = b.id;
      END IF;
      RETURN b.role_name;
    END IF;
    charged := charged || b;
  END LOOP;
  FOREACH b IN ARRAY charged LOOP
    UPDATE pacsql.budget
    SET spent = b.spent, queries = b.queries, exhausted = b.exhausted, since = b.since, next_refill = b.next_refill,
      marks = b.marks
    WHERE id = b.id;
  END LOOP;
  RETURN NULL;
END $$;

-- Bounds what a role can store without paying: 64 MB of answers and 10,000 free log entries.
CREATE OR REPLACE FUNCTION pacsql.trim_ledger(budget bigint) RETURNS void
LANGUAGE sql AS $$
  DELETE FROM pacsql.stored_answer WHERE (asker, fingerprint) IN (
    SELECT asker, fingerprint FROM pacsql.stored_answer
    WHERE expires_at < clock_timestamp() OR (asker, fingerprint) IN (
      SELECT asker, fingerprint
      FROM (
        SELECT asker, fingerprint, sum(octet_length(answer) + 128) OVER (ORDER BY answered_at DESC) AS bytes
        FROM pacsql.stored_answer WHERE asker = budget
      ) newest_first
      WHERE bytes > 64 << 20
    )
    FOR UPDATE SKIP LOCKED
  );
  DELETE FROM pacsql.query_log WHERE id IN (
    SELECT id FROM pacsql.query_log WHERE id IN (
      SELECT id FROM pacsql.query_log
      WHERE asker = budget AND outcome IN ('replayed', 'refused') AND cost = pacsql.no_cost()
      ORDER BY id DESC OFFSET 10000
    )
    FOR UPDATE SKIP LOCKED
  );
$$;

CREATE OR REPLACE FUNCTION pacsql.recall(
  entry pacsql.query_log, ttl float8, OUT answer bytea, OUT age_seconds float8
) LANGUAGE plpgsql AS $$
BEGIN
  SELECT s.answer, greatest(0, extract(epoch FROM clock_timestamp() - s.answered_at)) INTO answer, age_seconds
  FROM pacsql.stored_answer s
  WHERE s.asker = entry.asker AND s.fingerprint = entry.fingerprint
    AND ttl > 0 AND extract(epoch FROM clock_timestamp() - s.answered_at) < ttl AND s.expires_at > clock_timestamp();
END $$;

-- Replays a stored answer, refuses, or takes the deposit and says how much the query may spend.
CREATE OR REPLACE FUNCTION pacsql.begin_query(
  login name, mode text, question text, fingerprint bytea, ttl float8, deposit pacsql.cost,
  OUT entry_id bigint, OUT allowance float8, OUT answer bytea, OUT age_seconds float8, OUT refused_by name
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
  entry pacsql.query_log;
BEGIN
  -- Nothing new leaves on the strength of this commit, and end_query's flushes it.
  PERFORM set_config('synchronous_commit', 'off', true);
  entry.asker := pacsql.open_budget(login);
  entry.fingerprint := fingerprint;
  entry.cost := pacsql.no_cost();
  SELECT * INTO answer, age_seconds FROM pacsql.recall(entry, ttl);

  IF answer IS NOT NULL THEN
    entry.outcome := 'replayed';
  ELSE
    entry.payers := entry.asker || pacsql.team_budgets(login);
    SELECT b.nats_budget / 8, b.role_name INTO allowance, refused_by
    FROM pacsql.budget b WHERE b.id = ANY (entry.payers) AND pacsql.binds(b, entry.payers)
    ORDER BY b.nats_budget LIMIT 1;
    IF deposit.nats <= allowance THEN
      -- Twins in flight will share one answer, so they share one deposit. The lock lets each see the one before.
      PERFORM FROM pacsql.budget b WHERE b.id = ANY (entry.payers) ORDER BY b.id FOR NO KEY UPDATE;
      IF ttl > 0 AND (
        (pacsql.recall(entry, ttl)).answer IS NOT NULL OR EXISTS (
          SELECT FROM pacsql.query_log twin
          WHERE twin.outcome = 'running' AND twin.fingerprint = entry.fingerprint AND twin.asker = entry.asker
        )
      ) THEN
        deposit := pacsql.no_cost();
      END IF;
      refused_by := pacsql.pay(entry, deposit);
    END IF;
    entry.outcome := CASE WHEN refused_by IS NULL THEN 'running' ELSE 'refused' END;
    IF refused_by IS NULL THEN entry.cost := deposit; END IF;
  END IF;

  INSERT INTO pacsql.query_log (role_name, asker, payers, mode, outcome, cost, fingerprint, question)
  VALUES (login, entry.asker, entry.payers, mode, entry.outcome, entry.cost, fingerprint, question)
  RETURNING id INTO entry_id;
  IF entry.outcome <> 'running' AND random() < 1.0 / 512 THEN PERFORM pacsql.trim_ledger(entry.asker); END IF;
END $$;

-- Charges the query's whole cost and stores its answer, which is NULL if it failed. If a twin has answered meanwhile,
-- gives that answer instead, free. The proxy drops the new answer unless all three results are NULL.
CREATE OR REPLACE FUNCTION pacsql.end_query(
  entry_id bigint, fingerprint bytea, ttl float8, cost pacsql.cost, answered boolean, fresh bytea,
  OUT answer bytea, OUT age_seconds float8, OUT refused_by name
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
#variable_conflict use_variable
DECLARE
  entry pacsql.query_log;
BEGIN
  IF current_setting('synchronous_commit') = 'off' THEN PERFORM set_config('synchronous_commit', 'on', true); END IF;
  SELECT * INTO STRICT entry FROM pacsql.query_log l
  WHERE l.id = entry_id AND l.fingerprint = fingerprint AND l.outcome = 'running' FOR NO KEY UPDATE;
  PERFORM FROM pacsql.budget b WHERE b.id = ANY (entry.payers) ORDER BY b.id FOR NO KEY UPDATE;
  IF answered THEN SELECT * INTO answer, age_seconds FROM pacsql.recall(entry, ttl); END IF;

  IF answer IS NOT NULL THEN
    PERFORM pacsql.pay(entry, NULL);
    UPDATE pacsql.query_log l SET outcome = 'replayed', cost = pacsql.no_cost() WHERE l.id = entry_id;
    RETURN;
  END IF;

  refused_by := pacsql.pay(entry, cost);
  IF refused_by IS NOT NULL THEN
    UPDATE pacsql.query_log l SET outcome = 'refused' WHERE l.id = entry_id;
    RETURN;
  END IF;

  UPDATE pacsql.query_log l SET outcome = CASE WHEN answered THEN 'answered' ELSE 'failed' END, cost = cost
  WHERE l.id = entry_id;
  IF fresh IS NOT NULL THEN
    -- An answer asked afresh is kept too, so that it supersedes an older one.
    INSERT INTO pacsql.stored_answer
    SELECT entry.asker, fingerprint, moment, moment + make_interval(secs => least(greatest(ttl, 3600), 3e9)), fresh
    FROM clock_timestamp() moment
    ON CONFLICT ON CONSTRAINT stored_answer_pkey DO UPDATE
    SET answered_at = excluded.answered_at, expires_at = excluded.expires_at, answer = excluded.answer;
    -- About once for each 4 MB stored, and each 512 answers.
    IF random() < (octet_length(fresh) + 8192.0) / (4 << 20) THEN PERFORM pacsql.trim_ledger(entry.asker); END IF;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pacsql.log_admin_query(login name, mode text, question text, outcome text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true);
  INSERT INTO pacsql.query_log (role_name, mode, question, outcome) VALUES (login, mode, question, outcome);
END $$;

REVOKE ALL ON FUNCTION
  pacsql.pay, pacsql.trim_ledger, pacsql.recall, pacsql.begin_query, pacsql.end_query, pacsql.log_admin_query
FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.begin_query, pacsql.end_query, pacsql.log_admin_query TO pacsql_service;
