-- Writing, reading and trimming the log.

-- Each new entry removes a few expired ones, so the log keeps to its retention with no job to schedule.
CREATE OR REPLACE FUNCTION pacsql.append_to_log(entry pacsql.query_log) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  expired bigint[] := ARRAY(
    SELECT id FROM (SELECT id, asked_at FROM pacsql.query_log ORDER BY id LIMIT 8) oldest
    WHERE asked_at < now() - (SELECT keep FROM pacsql.log_retention));
BEGIN
  IF expired <> '{}' THEN
    DELETE FROM pacsql.query_log
    WHERE id = ANY (ARRAY(SELECT id FROM pacsql.query_log WHERE id = ANY (expired) FOR UPDATE SKIP LOCKED));
  END IF;
  INSERT INTO pacsql.query_log
    (login, role_name, asker, payers, mode, outcome, reason, question, rho, key_delta, nats, epsilon, delta, share)
  VALUES (entry.login, entry.role_name, entry.asker, entry.payers, entry.mode, entry.outcome, entry.reason,
    entry.question, coalesce(entry.rho, 0), coalesce(entry.key_delta, 0), coalesce(entry.nats, 0),
    coalesce(entry.epsilon, 0), coalesce(entry.delta, 0), coalesce(entry.share, 0))
  RETURNING id INTO entry.id;
  RETURN entry.id;
END $$;

-- An entry that pays nothing, from the proxy. Refusals are free, so one role's are limited to 10,000 a day. It is the
-- later ones that are dropped: a flood can then erase nothing, and is itself on record.
CREATE OR REPLACE FUNCTION pacsql.log_entry(request jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' AS $$
DECLARE
  entry pacsql.query_log := jsonb_populate_record(NULL::pacsql.query_log, request);
  today integer;
BEGIN
  PERFORM pacsql.commit_durably(entry.outcome = 'exact');
  IF NOT pg_has_role(entry.login, 'pacsql_admin', 'MEMBER') THEN
    entry.asker := pacsql.open_budget(pacsql.asker(entry.login, entry.role_name));
    INSERT INTO pacsql.refusal_count AS c VALUES (entry.asker, (now() AT TIME ZONE 'UTC')::date, 1)
    ON CONFLICT (asker) DO UPDATE
    SET day = excluded.day, refusals = CASE WHEN c.day = excluded.day THEN c.refusals + 1 ELSE 1 END
    RETURNING refusals INTO today;
    IF today > 10000 THEN RETURN; END IF;
    IF today = 10000 THEN entry.reason := entry.reason || ' (no more refusals of this role are logged today)'; END IF;
  END IF;
  PERFORM pacsql.append_to_log(entry);
END $$;

-- The role that the session has taken. In a SECURITY DEFINER routine, current_user is the routine's owner.
CREATE OR REPLACE FUNCTION pacsql.acting_role() RETURNS name
LANGUAGE sql STABLE AS $$ SELECT coalesce(nullif(current_setting('role'), 'none')::name, session_user) $$;

-- On the admin's own connection, so that the entry commits with the change or not at all.
CREATE OR REPLACE PROCEDURE pacsql.log_change(statement text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_admin();
  INSERT INTO pacsql.query_log (login, role_name, outcome, question)
  VALUES (session_user, pacsql.acting_role(), 'changed', statement);
END $$;

-- NULL keeps entries for good.
CREATE OR REPLACE PROCEDURE pacsql.set_log_retention(keep_for interval)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pacsql.require_admin();
  PERFORM pacsql.check_interval('retention', keep_for, '1 day');
  UPDATE pacsql.log_retention SET keep = keep_for;
  DELETE FROM pacsql.query_log WHERE asked_at < now() - keep_for;
END $$;

-- The role whose records the caller may read: the one named, or for an admin who names none, NULL for all.
CREATE OR REPLACE FUNCTION pacsql.ledger_subject(named name, OUT subject name, OUT admin boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  admin := pg_has_role(session_user, 'pacsql_admin', 'MEMBER');
  subject := CASE WHEN admin THEN named ELSE pacsql.asker(session_user, pacsql.acting_role()) END;
  IF NOT admin AND named NOT IN (subject, session_user, pacsql.acting_role()) THEN
    RAISE 'permission denied to see the privacy records of role "%"', named
      USING ERRCODE = 'insufficient_privilege', HINT = 'Leave out FOR to see your own.';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pacsql.show_log(
  named name, outcomes text[], since timestamptz, until timestamptz, containing text, before_id bigint,
  row_limit int
) RETURNS TABLE (
  id bigint, asked_at timestamptz, role text, login text, mode text, outcome text,
  nats float8, epsilon float8, delta float8, used_percent float8, reason text, question text
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
  caller record := pacsql.ledger_subject(named);
  own bigint := pacsql.budget_of(to_regrole(quote_ident(caller.subject)), caller.subject);
BEGIN
  since := greatest(since, now() - (SELECT keep FROM pacsql.log_retention));
  RETURN QUERY
  SELECT l.id, l.asked_at, l.role_name::text, l.login::text, l.mode, l.outcome,
    l.nats, l.epsilon, l.delta, (100 * l.share::numeric)::float8, l.reason, l.question
  FROM pacsql.query_log l
  WHERE (caller.subject IS NULL OR l.asker = own OR caller.admin AND caller.subject IN (l.role_name, l.login))
    AND (outcomes IS NULL OR l.outcome = ANY (outcomes))
    AND (since IS NULL OR l.asked_at >= since) AND (until IS NULL OR l.asked_at < until)
    AND (containing IS NULL OR strpos(lower(concat_ws(' ', l.question, l.reason)), lower(containing)) > 0)
    AND (before_id IS NULL OR l.id < before_id)
  ORDER BY l.id DESC
  LIMIT row_limit;
END $$;

-- Who paid into each budget of `show_budget` in its present period, as far as the log still tells. An analyst may read
-- only their own entries, so all the others' come as one row with no role.
CREATE OR REPLACE FUNCTION pacsql.show_spenders(named name)
RETURNS TABLE (budget text, role text, queries bigint, nats float8)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  caller record := pacsql.ledger_subject(named);
  own bigint := pacsql.budget_of(to_regrole(quote_ident(caller.subject)), caller.subject);
BEGIN
  RETURN QUERY
  WITH shown AS MATERIALIZED (
    SELECT b.id, holder, (pacsql.period(b)).began
    FROM jsonb_to_recordset(pacsql.show_budget(named)) AS account (role name), CAST(account.role AS text) holder
    JOIN pacsql.budget b ON b.id = pacsql.budget_of(to_regrole(quote_ident(holder)), holder::name)
  )
  SELECT shown.holder, CASE WHEN caller.admin OR l.asker = own THEN asker.role_name::text END,
    count(*), sum(l.nats::numeric)::float8
  FROM pacsql.query_log l
  CROSS JOIN unnest(l.payers) payer
  JOIN shown ON shown.id = payer AND l.asked_at >= shown.began
  JOIN pacsql.budget asker ON asker.id = l.asker
  WHERE l.outcome IN ('running', 'answered', 'failed')
  GROUP BY 1, 2
  ORDER BY 1, 4 DESC, 2;
END $$;

REVOKE ALL ON FUNCTION pacsql.append_to_log, pacsql.log_entry, pacsql.acting_role, pacsql.ledger_subject FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.log_entry TO pacsql_service;
