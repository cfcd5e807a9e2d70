-- What a budget row means.

-- rho-zCDP gives (alpha * rho + slack, delta)-DP at every order alpha (Canonne, Kamath and Steinke, 2020).
-- A tenth of the budget's delta pays for this conversion, and the rest for the queries' own deltas.
CREATE OR REPLACE FUNCTION pacsql.renyi_orders(delta_budget numeric) RETURNS TABLE (alpha float8, slack float8)
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT a, ln(1 - 1 / a) - ln(a * delta_budget::float8 / 10) / (a - 1)
  FROM generate_series(-150, 300) step, LATERAL (SELECT 1 + 1.05::float8 ^ step) AS orders (a)
  WHERE delta_budget > 0
$$;

CREATE OR REPLACE FUNCTION pacsql.budget_of(role oid, role_name name) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN coalesce(
    (SELECT b.id FROM pacsql.budget b WHERE b.role_oid = role AND b.home = b.tableoid),
    (SELECT max(b.id) FROM pacsql.budget b
     WHERE b.role_name = budget_of.role_name
       AND (b.home <> b.tableoid OR NOT EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.oid = b.role_oid)))
  );
END $$;

-- The role's row, made if it has none, with the name and oid brought up to date.
CREATE OR REPLACE FUNCTION pacsql.open_budget(role_name name) RETURNS bigint
LANGUAGE plpgsql AS $$
#variable_conflict use_variable
DECLARE
  role oid := pg_catalog.quote_ident(role_name)::regrole;
  here oid := 'pacsql.budget'::regclass;
  id bigint := pacsql.budget_of(role, role_name);
BEGIN
  IF id IS NULL THEN
    INSERT INTO pacsql.budget (role_name, role_oid, home) VALUES (role_name, role, here) ON CONFLICT DO NOTHING;
    RETURN pacsql.budget_of(role, role_name);
  END IF;
  UPDATE pacsql.budget b SET role_name = role_name, role_oid = role, home = here
  WHERE b.id = id AND (b.role_name, b.role_oid, b.home) <> (role_name, role, here);
  RETURN id;
END $$;

-- The declared budgets of the roles that this one belongs to, at any depth.
CREATE OR REPLACE FUNCTION pacsql.team_budgets(role_name name) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
  member_role oid := pg_catalog.quote_ident(role_name)::regrole;
BEGIN
  RETURN ARRAY(
    WITH RECURSIVE teams (team) AS (
      SELECT m.roleid FROM pg_catalog.pg_auth_members m WHERE m.member = member_role
      UNION
      SELECT m.roleid FROM teams JOIN pg_catalog.pg_auth_members m ON m.member = teams.team
    ), found AS MATERIALIZED (
      SELECT pacsql.budget_of(team, pg_catalog.pg_get_userbyid(team)) AS id FROM teams
    )
    SELECT found.id FROM found WHERE (SELECT b.declared FROM pacsql.budget b WHERE b.id = found.id)
  );
END $$;

-- A role's default budget counts what it spends, but stands aside while a team's covers it.
CREATE OR REPLACE FUNCTION pacsql.binds(b pacsql.budget, payers bigint[]) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$ SELECT b.declared OR pg_catalog.cardinality(payers) = 1 $$;

CREATE OR REPLACE FUNCTION pacsql.refilled(b pacsql.budget) RETURNS pacsql.budget
LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
BEGIN
  IF b.next_refill IS NULL OR b.next_refill > moment THEN RETURN b; END IF;
  WHILE b.next_refill <= moment LOOP
    b.next_refill := b.next_refill + b.refill_every
      * greatest(1, floor(extract(epoch FROM moment - b.next_refill) / extract(epoch FROM b.refill_every)));
  END LOOP;
  b.since := moment;
  b.spent := pacsql.no_cost();
  b.queries := 0;
  b.exhausted := false;
  b.marks := pacsql.draw_marks();
  RETURN b;
END $$;

-- Anything spent from a limit of zero is past it.
CREATE OR REPLACE FUNCTION pacsql.share(spent numeric, budget numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$ SELECT CASE WHEN spent = 0 THEN 0 WHEN budget = 0 THEN 2 ELSE spent / budget END $$;

-- The budget holds while the plain sum of epsilons fits or the sum of rhos does. Either is a privacy filter, valid
-- for costs chosen in the light of earlier answers, and only the second can fail, so they need no more delta together.
CREATE OR REPLACE FUNCTION pacsql.dp_share(b pacsql.budget) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$
  SELECT greatest(
    least(pacsql.share((b.spent).epsilon, b.epsilon_budget), pacsql.share((b.spent).rho, b.rho_budget)),
    pacsql.share((b.spent).delta, b.delta_budget * 0.9)
  )
$$;

REVOKE ALL ON FUNCTION
  pacsql.no_cost, pacsql.draw_marks, pacsql.renyi_orders, pacsql.rho_within, pacsql.budget_of, pacsql.open_budget,
  pacsql.team_budgets, pacsql.binds, pacsql.refilled, pacsql.share, pacsql.dp_share
FROM PUBLIC;
