-- What the budget statements call, on the client's own connection. Safe to run again.

CREATE OR REPLACE PROCEDURE pacsql.reset_budget(role_name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  b pacsql.budget;
BEGIN
  PERFORM pacsql.require_admin();
  b.id := pacsql.open_budget(role_name);
  SELECT * INTO b FROM pacsql.budget stored WHERE stored.id = b.id FOR NO KEY UPDATE;
  -- A refill that was already due is not lost with its schedule.
  b := pacsql.refilled(b);
  UPDATE pacsql.budget
  SET declared = DEFAULT, nats_budget = DEFAULT, epsilon_budget = DEFAULT, delta_budget = DEFAULT,
    refill_every = DEFAULT, next_refill = DEFAULT, exhausted = DEFAULT, marks = DEFAULT,
    since = b.since, spent = b.spent, queries = b.queries
  WHERE id = b.id;
END $$;

-- Replaces the whole declaration, with the default for each NULL. What has been spent stays spent.
CREATE OR REPLACE PROCEDURE pacsql.set_budget(
  role_name name, nats numeric, epsilon numeric, delta numeric, every interval
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  before pacsql.budget;
BEGIN
  PERFORM pacsql.require_admin();
  IF every < '1 second' OR every > '100 years' OR least(
    extract(year FROM every), extract(month FROM every), extract(day FROM every),
    extract(epoch FROM every - date_trunc('day', every))
  ) < 0 THEN
    RAISE 'refill interval is out of range' USING ERRCODE = 'invalid_parameter_value',
      DETAIL = 'It must be from one second to 100 years, with no negative part.';
  END IF;
  before.id := pacsql.open_budget(role_name);
  SELECT * INTO before FROM pacsql.budget b WHERE b.id = before.id FOR NO KEY UPDATE;
  before := pacsql.refilled(before);
  CALL pacsql.reset_budget(role_name);
  UPDATE pacsql.budget
  SET declared = true, nats_budget = coalesce(nats, nats_budget), epsilon_budget = coalesce(epsilon, epsilon_budget),
    delta_budget = coalesce(delta, delta_budget), refill_every = every,
    next_refill = CASE WHEN every = before.refill_every THEN before.next_refill ELSE clock_timestamp() + every END
  WHERE id = before.id;
  -- Replaying the same declaration changes nothing.
  UPDATE pacsql.budget SET exhausted = before.exhausted, marks = before.marks
  WHERE id = before.id
    AND (nats_budget, epsilon_budget, delta_budget) = (before.nats_budget, before.epsilon_budget, before.delta_budget);
END $$;

CREATE OR REPLACE PROCEDURE pacsql.reset_spent(role_name name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  budget_id bigint;
BEGIN
  PERFORM pacsql.require_admin();
  budget_id := pacsql.open_budget(role_name);
  -- The clock must be read under the lock, after the last deposit of the old period.
  PERFORM FROM pacsql.budget WHERE id = budget_id FOR NO KEY UPDATE;
  UPDATE pacsql.budget
  SET since = clock_timestamp(), spent = DEFAULT, queries = DEFAULT, exhausted = DEFAULT, marks = DEFAULT
  WHERE id = budget_id;
END $$;

-- The role whose records the caller may read: the one named, or for an admin who names none, NULL for all.
CREATE OR REPLACE FUNCTION pacsql.ledger_subject(named name, OUT subject name, OUT exact boolean)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  exact := pg_has_role(session_user, 'pacsql_admin', 'MEMBER');
  subject := CASE WHEN exact THEN named ELSE session_user END;
  IF named <> subject THEN
    RAISE 'permission denied to see the privacy records of role "%"', named
      USING ERRCODE = 'insufficient_privilege', HINT = 'Leave out FOR to see your own.';
  END IF;
END $$;

-- The budgets that bind a role. One that has asked nothing yet has no row, and shows the defaults.
CREATE OR REPLACE FUNCTION pacsql.budgets_binding(role_name name) RETURNS SETOF pacsql.budget
LANGUAGE plpgsql AS $$
DECLARE
  own pacsql.budget;
  teams bigint[] := pacsql.team_budgets(role_name);
BEGIN
  SELECT * INTO own FROM pacsql.budget
  WHERE id = (SELECT coalesce(pacsql.budget_of(quote_ident($1)::regrole, $1), 0));
  own.role_name := role_name;
  IF pacsql.binds(own, own.id || teams) THEN RETURN NEXT own; END IF;
  RETURN QUERY SELECT * FROM pacsql.budget WHERE id = ANY (teams);
END $$;

CREATE OR REPLACE FUNCTION pacsql.show_budget(named name) RETURNS TABLE (
  role text, shared boolean, budget float8, spent float8, remaining float8, used_percent float8, exhausted boolean,
  queries bigint, pac_total float8, epsilon_budget float8, epsilon_spent float8, delta_budget float8,
  delta_spent float8, refill_every interval, next_refill timestamptz
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  caller record := pacsql.ledger_subject(named);
  b pacsql.budget;
  nats numeric;
BEGIN
  FOR b IN
    SELECT DISTINCT ON (binding.role_name) binding.*
    FROM pg_roles r, pacsql.budgets_binding(r.rolname) binding
    WHERE r.rolname = caller.subject OR caller.subject IS NULL AND (
      pacsql.budget_of(r.oid, r.rolname) IS NOT NULL
      OR r.rolcanlogin AND pg_has_role(r.oid, 'pacsql_analyst', 'MEMBER')
        AND NOT pg_has_role(r.oid, 'pacsql_admin', 'MEMBER')
    )
    ORDER BY binding.role_name
  LOOP
    b := pacsql.refilled(b);
    nats := CASE
      WHEN caller.exact THEN (b.spent).nats
      WHEN b.exhausted THEN b.nats_budget
      ELSE b.nats_budget * width_bucket(pacsql.share((b.spent).nats, b.nats_budget)::float8, b.marks) / 10
    END;
    role := b.role_name;
    shared := b.declared AND EXISTS (SELECT FROM pg_auth_members m WHERE m.roleid = to_regrole(quote_ident(role)));
    budget := b.nats_budget;
    spent := round(nats, 9);
    used_percent := CASE
      WHEN b.exhausted THEN 100
      ELSE round(100 * least(1, pacsql.share(nats, b.nats_budget) + pacsql.dp_share(b)), 2)
    END;
    remaining := CASE
      WHEN b.exhausted THEN 0 ELSE round(greatest(0, b.nats_budget * (1 - pacsql.dp_share(b)) - nats), 9)
    END;
    exhausted := b.exhausted;
    queries := b.queries;
    pac_total := CASE WHEN caller.exact THEN round((b.spent).pac_total, 9) END;
    epsilon_budget := b.epsilon_budget;
    SELECT round(least((b.spent).epsilon, min(greatest(0, alpha * (b.spent).rho + slack))::numeric), 6)
    INTO epsilon_spent FROM pacsql.renyi_orders(b.delta_budget);
    delta_budget := b.delta_budget;
    delta_spent := (b.spent).delta;
    refill_every := b.refill_every;
    next_refill := b.next_refill;
    RETURN NEXT;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION pacsql.show_log(named name, before_id bigint, row_limit int) RETURNS TABLE (
  id bigint, asked_at timestamptz, role text, mode text, outcome text,
  nats float8, pac_total float8, epsilon float8, delta float8, question text
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan AS $$
DECLARE
  caller record := pacsql.ledger_subject(named);
  own bigint := pacsql.budget_of(to_regrole(quote_ident(caller.subject)), caller.subject);
BEGIN
  RETURN QUERY
  SELECT l.id, l.asked_at, l.role_name::text, l.mode, l.outcome,
    CASE WHEN caller.exact THEN (l.cost).nats::float8 END, CASE WHEN caller.exact THEN (l.cost).pac_total::float8 END,
    (l.cost).epsilon::float8, (l.cost).delta::float8, l.question
  FROM pacsql.query_log l
  WHERE (caller.subject IS NULL OR l.asker = own OR caller.exact AND l.role_name = caller.subject)
    AND (before_id IS NULL OR l.id < before_id)
  ORDER BY l.id DESC
  LIMIT row_limit;
END $$;

REVOKE ALL ON FUNCTION pacsql.ledger_subject, pacsql.budgets_binding FROM PUBLIC;
