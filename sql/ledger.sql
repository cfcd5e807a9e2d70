-- Which budgets a role draws on, and where each stands. What the amounts mean is in src/mechanisms/currency.ts.

CREATE OR REPLACE FUNCTION pacsql.budget_of(role oid, role_name name) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
  id bigint := (SELECT b.id FROM pacsql.budget b WHERE b.role_oid = role AND b.home = b.tableoid);
BEGIN
  IF id IS NOT NULL THEN RETURN id; END IF;
  RETURN (
    SELECT max(b.id) FROM pacsql.budget b
    WHERE b.role_name = budget_of.role_name
      AND (b.home <> b.tableoid OR NOT EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.oid = b.role_oid))
  );
END $$;

-- The role's row, made if it has none, with the name and oid brought up to date.
CREATE OR REPLACE FUNCTION pacsql.open_budget(role_name name) RETURNS bigint
LANGUAGE plpgsql SET lock_timeout = '20ms' AS $$
#variable_conflict use_variable
DECLARE
  role oid := pg_catalog.quote_ident(role_name)::regrole;
  here oid := 'pacsql.budget'::regclass;
  id bigint := pacsql.budget_of(role, role_name);
BEGIN
  IF id IS NULL THEN
    WITH made AS (
      INSERT INTO pacsql.budget AS b (role_name, role_oid, home) VALUES (role_name, role, here)
      ON CONFLICT DO NOTHING RETURNING b.id
    )
    INSERT INTO pacsql.spending (budget) TABLE made;
    RETURN pacsql.budget_of(role, role_name);
  END IF;
  UPDATE pacsql.budget b SET role_name = role_name, role_oid = role, home = here
  WHERE b.id = (
    SELECT stale.id FROM pacsql.budget stale
    WHERE stale.id = id AND (stale.role_name, stale.role_oid, stale.home) <> (role_name, role, here)
    FOR UPDATE SKIP LOCKED
  );
  RETURN id;
END $$;

-- The declared budgets of the roles that this one belongs to, at any depth, but not by way of `skipped`.
CREATE OR REPLACE FUNCTION pacsql.team_budgets(member_role oid, skipped oid[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    WITH RECURSIVE teams (team) AS (
      SELECT m.roleid FROM pg_auth_members m WHERE m.member = member_role AND m.roleid <> ALL (skipped)
      UNION
      SELECT m.roleid FROM teams JOIN pg_auth_members m ON m.member = teams.team
    ), found AS MATERIALIZED (
      SELECT pacsql.budget_of(team, pg_get_userbyid(team)) AS id FROM teams
    )
    SELECT found.id FROM found WHERE (SELECT b.declared FROM pacsql.budget b WHERE b.id = found.id)
  );
END $$;

-- The people behind a shared login: the analysts that are granted to it. A role that cannot log in is a team instead
-- if it has other members, or if the login inherits from it. SET ROLE does not get a login out of a team's budget.
CREATE OR REPLACE FUNCTION pacsql.people_behind(login oid) RETURNS oid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN ARRAY(
    SELECT r.oid FROM pg_auth_members m JOIN pg_roles r ON r.oid = m.roleid
    WHERE m.member = login AND r.rolname <> 'pacsql_analyst' AND pg_has_role(r.oid, 'pacsql_analyst', 'MEMBER')
      AND (r.rolcanlogin OR NOT pg_has_role(login, r.oid, 'USAGE') AND NOT EXISTS (
        SELECT FROM pg_auth_members other
        WHERE other.roleid = r.oid AND other.member <> login AND NOT pg_has_role(other.member, 'pacsql_admin', 'MEMBER')
      ))
  );
END $$;

-- Who asks when `login` has taken the role `acting`: that role if it is a person, and otherwise the login.
CREATE OR REPLACE FUNCTION pacsql.asker(login name, acting name) RETURNS name
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF acting = login THEN RETURN login; END IF;
  RETURN CASE WHEN to_regrole(quote_ident(acting)) = ANY (pacsql.people_behind(quote_ident(login)::regrole))
    THEN acting ELSE login END;
END $$;

-- Every budget that records what the asker spends through the login. A role's default budget does not bind while a
-- team's covers it. `id` is NULL for a role that has no row yet.
CREATE OR REPLACE FUNCTION pacsql.payers(login name, asker name) RETURNS TABLE (id bigint, role_name name, binds boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  holder name;
  role oid;
  teams bigint[];
  -- A role that may be one of the login's people is charged as a team, but does not lift the login's own limit.
  sure_teams bigint[];
  all_teams bigint[] := '{}';
BEGIN
  FOREACH holder IN ARRAY CASE WHEN asker = login THEN ARRAY[login] ELSE ARRAY[asker, login] END LOOP
    role := quote_ident(holder)::regrole;
    teams := pacsql.team_budgets(role, '{}');
    sure_teams := CASE WHEN holder = login AND teams <> '{}'
      THEN pacsql.team_budgets(role, pacsql.people_behind(role)) ELSE teams END;
    id := pacsql.budget_of(role, holder);
    role_name := holder;
    binds := sure_teams = '{}' OR EXISTS (SELECT FROM pacsql.budget b WHERE b.id = payers.id AND b.declared);
    RETURN NEXT;
    -- The login may also reach the person by way of another role.
    all_teams := all_teams || CASE WHEN holder = asker THEN teams
      ELSE array_remove(sure_teams, pacsql.budget_of(quote_ident(asker)::regrole, asker)) END;
  END LOOP;
  IF all_teams <> '{}' THEN
    RETURN QUERY SELECT b.id, b.role_name, true FROM pacsql.budget b WHERE b.id = ANY (all_teams);
  END IF;
END $$;

-- The period that a budget is in. The time zone is fixed, since it says how long a day is.
CREATE OR REPLACE FUNCTION pacsql.period(b pacsql.budget, OUT began timestamptz, OUT ends timestamptz)
LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  passed float8;
BEGIN
  began := b.since;
  ends := b.first_refill;
  IF ends IS NULL OR ends > moment THEN RETURN; END IF;
  -- Only a guess, where months are counted.
  passed := floor(extract(epoch FROM moment - b.first_refill) / extract(epoch FROM b.refill_every));
  WHILE b.first_refill + b.refill_every * passed > moment LOOP passed := passed - 1; END LOOP;
  WHILE b.first_refill + b.refill_every * (passed + 1) <= moment LOOP passed := passed + 1; END LOOP;
  began := greatest(b.since, b.first_refill + b.refill_every * passed);
  ends := b.first_refill + b.refill_every * (passed + 1);
END $$;

-- What follows SET PRIVACY BUDGET to declare it again. The unit is always written, so the role's mode does not matter.
CREATE OR REPLACE FUNCTION pacsql.declared_terms(b pacsql.budget) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT nullif(concat_ws(' ', b.nats_budget || ' NATS', 'EPSILON ' || b.epsilon_budget, 'DELTA ' || b.delta_budget,
    'REFILL EVERY ' || quote_literal(b.refill_every)), '')
$$;

-- An `Account` of src/ledger/accounts.ts. A role that has no row has declared and spent nothing.
CREATE OR REPLACE FUNCTION pacsql.account(budget_id bigint, holder name) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
  b pacsql.budget;
  s pacsql.spending;
  period record;
BEGIN
  SELECT * INTO b FROM pacsql.budget WHERE id = budget_id;
  period := pacsql.period(b);
  SELECT * INTO s FROM pacsql.spending WHERE budget = budget_id AND since >= period.began;
  RETURN jsonb_build_object(
    'role', coalesce(holder, b.role_name),
    'declaration', jsonb_build_object('nats', b.nats_budget, 'epsilon', b.epsilon_budget, 'delta', b.delta_budget),
    'spent', jsonb_build_object('rho', coalesce(s.rho, 0), 'delta', coalesce(s.delta, 0)),
    'spentOrder', s.renyi_order, 'queries', coalesce(s.queries, 0),
    'refillEvery', b.refill_every, 'nextRefill', period.ends, 'suspendedBy', pacsql.suspended_by(ARRAY[budget_id])
  );
END $$;

CREATE OR REPLACE FUNCTION pacsql.suspended_by(budgets bigint[]) RETURNS name
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT role_name FROM pacsql.suspension WHERE payers && budgets ORDER BY entry LIMIT 1);
END $$;

REVOKE ALL ON FUNCTION
  pacsql.budget_of, pacsql.open_budget, pacsql.team_budgets, pacsql.people_behind, pacsql.asker, pacsql.payers,
  pacsql.period, pacsql.declared_terms, pacsql.account, pacsql.suspended_by
FROM PUBLIC;
