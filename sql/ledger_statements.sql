-- What the budget statements call, on the client's own connection. None of them locks a row that a query writes.

CREATE OR REPLACE FUNCTION pacsql.check_interval(what text, length interval, shortest interval) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF length < shortest OR length > '100 years' OR least(
    extract(year FROM length), extract(month FROM length), extract(day FROM length),
    extract(epoch FROM length - date_trunc('day', length))
  ) < 0 THEN
    RAISE '% is out of range', what USING ERRCODE = 'invalid_parameter_value',
      DETAIL = format('It must be from %s to 100 years, with no negative part.', shortest);
  END IF;
END $$;

-- The modes of the analysts that a role's budget covers or, if there are none yet, of the role itself.
CREATE OR REPLACE FUNCTION pacsql.modes_under(holder oid) RETURNS text[]
LANGUAGE sql STABLE AS $$
  WITH RECURSIVE below (role) AS (
    SELECT holder UNION SELECT m.member FROM below JOIN pg_auth_members m ON m.roleid = role
  ), analyst AS (
    SELECT role FROM below JOIN pg_roles r ON r.oid = role
    WHERE rolcanlogin AND NOT pg_has_role(role, 'pacsql_admin', 'MEMBER')
  ), covered AS (
    TABLE analyst UNION ALL SELECT holder WHERE NOT EXISTS (TABLE analyst)
  ), above (role, source, depth) AS (
    SELECT role, role, 0 FROM covered
    UNION SELECT role, m.roleid, depth + 1 FROM above JOIN pg_auth_members m ON m.member = source
  ), mode AS MATERIALIZED (
    SELECT role_oid, value FROM pacsql.role_settings() WHERE setting = 'privacy_mode'
  )
  SELECT array_agg(DISTINCT coalesce(
    (SELECT value FROM above JOIN mode ON role_oid = source WHERE above.role = covered.role ORDER BY depth LIMIT 1),
    (SELECT value FROM mode WHERE role_oid = 'pacsql_analyst'::regrole),
    'pac'))
  FROM covered
$$;

CREATE OR REPLACE PROCEDURE pacsql.reset_budget(role_name name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  budget_id bigint;
BEGIN
  PERFORM pacsql.require_admin();
  budget_id := pacsql.open_budget(role_name);
  -- A refill that was already due is not lost with its schedule.
  UPDATE pacsql.budget b
  SET declared = false, nats_budget = NULL, epsilon_budget = NULL, delta_budget = NULL, refill_every = NULL,
    first_refill = NULL, since = (pacsql.period(b)).began
  WHERE id = budget_id;
END $$;

-- Replaces the whole declaration. What has been spent stays spent. `bare` is an amount with no unit: it takes that of
-- the role's mode, and both for a team whose members differ.
CREATE OR REPLACE PROCEDURE pacsql.set_budget(
  role_name name, bare numeric, nats numeric, epsilon numeric, delta numeric, every interval
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  budget_id bigint;
  modes text[];
BEGIN
  PERFORM pacsql.require_admin();
  PERFORM pacsql.check_interval('refill interval', every, '1 second');
  budget_id := pacsql.open_budget(role_name);
  modes := pacsql.modes_under(quote_ident(role_name)::regrole);
  UPDATE pacsql.budget b
  SET declared = true, delta_budget = delta, refill_every = every, since = (pacsql.period(b)).began,
    nats_budget = coalesce(nats, CASE WHEN 'pac' = ANY (modes) THEN bare END),
    epsilon_budget = coalesce(epsilon, CASE WHEN 'pac' <> ANY (modes) THEN bare END),
    first_refill = CASE WHEN every::text = refill_every::text THEN first_refill ELSE clock_timestamp() + every END
  WHERE id = budget_id;
END $$;

CREATE OR REPLACE PROCEDURE pacsql.reset_spent(role_name name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  budget_id bigint;
BEGIN
  PERFORM pacsql.require_admin();
  budget_id := pacsql.open_budget(role_name);
  UPDATE pacsql.budget SET since = clock_timestamp() WHERE id = budget_id;
END $$;

-- Lifts every suspension that the role's own budget has a part in. For a team, those are its members'.
CREATE OR REPLACE PROCEDURE pacsql.resume(role_name name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  budget_id bigint;
  stopped_by name;
BEGIN
  PERFORM pacsql.require_admin();
  -- The role may have been dropped, while its team is still stopped.
  DELETE FROM pacsql.suspension s WHERE s.role_name = resume.role_name;
  IF FOUND AND to_regrole(quote_ident(role_name)) IS NULL THEN RETURN; END IF;
  budget_id := pacsql.open_budget(role_name);
  DELETE FROM pacsql.suspension s WHERE budget_id = ANY (s.payers);
  stopped_by := pacsql.suspended_by(ARRAY(SELECT p.id FROM pacsql.payers(role_name, role_name) p));
  IF stopped_by IS NOT NULL THEN
    RAISE NOTICE 'role % shares a budget with %, which is still suspended', quote_ident(role_name), quote_ident(stopped_by);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pacsql.own_account(role_name name) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT pacsql.require_admin();
  SELECT pacsql.account(pacsql.budget_of(quote_ident(role_name)::regrole, role_name), role_name);
$$;

-- For each privacy unit, the price of all that is published and that somebody under this budget can read. What cannot
-- be traced to a table that still exists may have been read, so it counts.
CREATE OR REPLACE FUNCTION pacsql.published_to(holder oid) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (
    WITH RECURSIVE below (role) AS (
      SELECT holder UNION SELECT m.member FROM below JOIN pg_auth_members m ON m.roleid = role
    ), readers (role) AS (
      SELECT role FROM below WHERE role = holder OR NOT pg_has_role(role, 'pacsql_admin', 'MEMBER')
      UNION SELECT m.roleid FROM readers JOIN pg_auth_members m ON m.member = role
    ), closed AS MATERIALIZED (
      SELECT oid FROM pg_class c WHERE oid IN (SELECT published FROM pacsql.release_spending)
        AND NOT EXISTS (SELECT FROM readers WHERE has_any_column_privilege(role, c.oid, 'SELECT'))
        -- A view over it reads with its owner's rights.
        AND NOT EXISTS (
          SELECT FROM pg_depend
          WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = c.oid)
    )
    SELECT coalesce(jsonb_agg(total), '[]') FROM (
      SELECT jsonb_build_object(
        'price', jsonb_build_object('rho', coalesce(sum(rho), 0), 'delta', coalesce(sum(key_delta), 0)),
        'epsilon', coalesce(sum(epsilon) FILTER (WHERE rho IS NULL), 0),
        'delta', coalesce(sum(delta) FILTER (WHERE rho IS NULL), 0)) AS total
      FROM pacsql.release_spending s WHERE NOT EXISTS (SELECT FROM closed WHERE oid = s.published)
      GROUP BY coalesce((SELECT oid::regclass::text FROM pg_class WHERE oid = s.unit), unit_name)
    ) by_unit
  );
END $$;

-- The accounts that bind the caller or the role named. An admin who names none gets every analyst's and team's.
CREATE OR REPLACE FUNCTION pacsql.show_budget(named name) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  caller record := pacsql.ledger_subject(named);
BEGIN
  RETURN (
    SELECT coalesce(jsonb_agg(pacsql.account(binding.id, binding.role_name) || jsonb_build_object(
      'declared', pacsql.declared_terms(b),
      'shared', b.declared IS TRUE AND EXISTS (SELECT FROM pg_auth_members m WHERE m.roleid = holder),
      'published', pacsql.published_to(holder)
    ) ORDER BY binding.role_name), '[]')
    FROM (
      SELECT p.id, min(p.role_name::text)::name AS role_name
      FROM pg_roles r, pacsql.payers(CASE WHEN caller.admin THEN r.rolname ELSE session_user END, r.rolname) p
      -- A shared login's own budget binds under SET ROLE, whatever those of its people are.
      WHERE (p.binds OR p.role_name = r.rolname AND cardinality(pacsql.people_behind(r.oid)) > 1)
        AND (r.rolname = caller.subject OR caller.subject IS NULL AND (
        pacsql.budget_of(r.oid, r.rolname) IS NOT NULL
        OR r.rolcanlogin AND pg_has_role(r.oid, 'pacsql_analyst', 'MEMBER')
          AND NOT pg_has_role(r.oid, 'pacsql_admin', 'MEMBER')
      ))
      GROUP BY p.id, CASE WHEN p.id IS NULL THEN p.role_name END
    ) binding
    LEFT JOIN pacsql.budget b USING (id), to_regrole(quote_ident(binding.role_name)) holder
  );
END $$;

REVOKE ALL ON FUNCTION pacsql.check_interval, pacsql.modes_under, pacsql.published_to FROM PUBLIC;
