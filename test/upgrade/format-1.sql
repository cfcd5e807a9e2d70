-- pg_dump of a database that commit c669d3c installed and used. Frozen: every later release must upgrade it whole.
--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: pacsql; Type: SCHEMA; Schema: -; Owner: pacsql_admin
--

CREATE SCHEMA pacsql;


ALTER SCHEMA pacsql OWNER TO pacsql_admin;

--
-- Name: amount; Type: DOMAIN; Schema: pacsql; Owner: pacsql_admin
--

CREATE DOMAIN pacsql.amount AS numeric
	CONSTRAINT amount_check CHECK (((VALUE >= (0)::numeric) AND (VALUE < '10000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000'::numeric)));


ALTER DOMAIN pacsql.amount OWNER TO pacsql_admin;

--
-- Name: cost; Type: TYPE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TYPE pacsql.cost AS (
	nats pacsql.amount,
	pac_total pacsql.amount,
	epsilon pacsql.amount,
	delta pacsql.amount,
	rho pacsql.amount
);


ALTER TYPE pacsql.cost OWNER TO pacsql_admin;

--
-- Name: add_link(regclass, text[], regclass, text[]); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.add_link(IN target regclass, IN columns text[], IN parent_table regclass, IN refs text[])
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF EXISTS (SELECT FROM pacsql.declaration WHERE relation = parent_table AND is_public) THEN
    CALL pacsql.refuse('55000', format('cannot link to %s, which is marked public', parent_table),
      format('Joins to public tables need no link. If it is private, run ALTER TABLE %s UNSET PUBLIC.', parent_table));
  END IF;
  IF target = parent_table OR EXISTS (
    WITH RECURSIVE reached AS (
      SELECT id FROM pacsql.declaration WHERE relation = parent_table
      UNION SELECT c.parent FROM reached JOIN pacsql.clause c ON c.declaration = reached.id
    )
    SELECT FROM reached JOIN pacsql.declaration USING (id) WHERE relation = target
  ) THEN
    CALL pacsql.refuse('42P17', format('a link from %s to %s would form a cycle', target, parent_table),
      'Links lead toward the privacy unit. Drop the link that leads away from it, or mark these columns PROTECTED.');
  END IF;

  refs := coalesce(refs,
    (SELECT c.columns FROM pacsql.clauses() c JOIN pacsql.declaration d ON d.id = c.declaration
     WHERE d.relation = parent_table AND c.kind = 'key'),
    (SELECT k.columns FROM pacsql.unique_keys(parent_table) k WHERE is_primary));
  IF refs IS NULL THEN
    CALL pacsql.refuse('42830', format('%s has no privacy key and no primary key', parent_table),
      format('Name the columns: REFERENCES %s (column).', parent_table));
  ELSIF cardinality(refs) <> cardinality(columns) THEN
    CALL pacsql.refuse('42830', format('link columns (%s) do not pair up with (%s)', pacsql.name_list(columns),
      pacsql.name_list(refs)), 'List as many columns on each side.');
  END IF;
  CALL pacsql.store_clause(target, 'link', columns, parent_table, refs);
END $$;


ALTER PROCEDURE pacsql.add_link(IN target regclass, IN columns text[], IN parent_table regclass, IN refs text[]) OWNER TO pacsql_admin;

--
-- Name: alter_table(regclass, text, text[], regclass, text[]); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.alter_table(IN target regclass, IN action text, IN columns text[] DEFAULT NULL::text[], IN parent_table regclass DEFAULT NULL::regclass, IN refs text[] DEFAULT NULL::text[])
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
DECLARE
  own integer;
  item integer;
  column_name text;
BEGIN
  CALL pacsql.begin_change();
  IF target IS NULL THEN
    RETURN;
  END IF;
  CASE action
  WHEN 'add privacy_key' THEN
    CALL pacsql.store_clause(target, 'key', columns, NULL, NULL);
  WHEN 'add privacy_link' THEN
    CALL pacsql.add_link(target, columns, parent_table, refs);
  WHEN 'add protected' THEN
    own := pacsql.declaration_of(target);
    FOREACH column_name IN ARRAY columns LOOP
      CONTINUE WHEN pacsql.find_clause(target, 'protected', ARRAY[column_name]) IS NOT NULL;
      INSERT INTO pacsql.clause (declaration, kind) VALUES (own, 'protected') RETURNING id INTO item;
      CALL pacsql.store_columns(item, false, target, ARRAY[column_name]);
    END LOOP;
  WHEN 'drop privacy_key' THEN
    CALL pacsql.drop_clause(target, 'key', columns, NULL);
  WHEN 'drop privacy_link' THEN
    CALL pacsql.drop_clause(target, 'link', columns, parent_table);
  WHEN 'drop protected' THEN
    FOREACH column_name IN ARRAY columns LOOP
      CALL pacsql.drop_clause(target, 'protected', ARRAY[column_name], NULL);
    END LOOP;
  WHEN 'set pu' THEN
    own := pacsql.declaration_of(target);
    IF NOT EXISTS (SELECT FROM pacsql.clause WHERE declaration = own AND kind = 'key') THEN
      CALL pacsql.refuse('55000', format('%s has no privacy key', target),
        format('Say which columns identify a unit: ALTER TABLE %s ADD PRIVACY_KEY (column).', target));
    END IF;
    UPDATE pacsql.declaration SET is_unit = true WHERE id = own AND NOT is_unit;
  WHEN 'unset pu' THEN
    UPDATE pacsql.declaration SET is_unit = false WHERE relation = target AND is_unit;
  WHEN 'set public' THEN
    own := pacsql.declaration_of(target, true);
    IF EXISTS (SELECT FROM pacsql.clause WHERE own IN (declaration, parent))
        OR (SELECT is_unit FROM pacsql.declaration WHERE id = own) THEN
      CALL pacsql.refuse('55000', format('%s has a privacy policy, or is linked to', target),
        format('If it holds nothing about individuals, drop the links to it and run DROP PRIVACY ON %s.', target));
    END IF;
    UPDATE pacsql.declaration SET is_public = true WHERE id = own AND NOT is_public;
  WHEN 'unset public' THEN
    UPDATE pacsql.declaration SET is_public = false WHERE relation = target AND is_public;
  WHEN 'set privacy_path' THEN
    own := pacsql.declaration_of(target);
    item := pacsql.find_clause(target,
      (SELECT CASE WHEN is_unit THEN 'key' ELSE 'link' END FROM pacsql.declaration WHERE id = own), columns);
    IF item IS NULL THEN
      CALL pacsql.refuse('42704', format('(%s) is not a path from %s to a unit', pacsql.name_list(columns), target),
        'Name the columns of one of its links or, for a PU table, of its privacy key.');
    END IF;
    UPDATE pacsql.clause SET is_path = (id = item) WHERE declaration = own AND is_path <> (id = item);
  WHEN 'unset privacy_path' THEN
    UPDATE pacsql.clause c SET is_path = false
    FROM pacsql.declaration d WHERE d.id = c.declaration AND d.relation = target AND is_path;
  END CASE;
  CALL pacsql.end_change();
END $$;


ALTER PROCEDURE pacsql.alter_table(IN target regclass, IN action text, IN columns text[], IN parent_table regclass, IN refs text[]) OWNER TO pacsql_admin;

--
-- Name: begin_change(); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.begin_change()
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM pacsql.require_admin();
  CALL pacsql.remember(true);
END $$;


ALTER PROCEDURE pacsql.begin_change() OWNER TO pacsql_admin;

--
-- Name: begin_query(name, text, text, bytea, double precision, pacsql.cost); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.begin_query(login name, mode text, question text, fingerprint bytea, ttl double precision, deposit pacsql.cost, OUT entry_id bigint, OUT allowance double precision, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '3s'
    AS $$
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


ALTER FUNCTION pacsql.begin_query(login name, mode text, question text, fingerprint bytea, ttl double precision, deposit pacsql.cost, OUT entry_id bigint, OUT allowance double precision, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) OWNER TO pacsql_admin;

--
-- Name: bindings(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.bindings() RETURNS TABLE(declaration integer, relation oid, same_table boolean)
    LANGUAGE sql STABLE
    AS $$
  WITH named AS (
    SELECT k.declaration, c.oid, c.relkind
    FROM pacsql.known_name k
    JOIN pg_namespace n ON n.nspname = k.schema_name
    JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = k.table_name
  ), live AS (
    SELECT DISTINCT ON (c.oid) d.id, c.oid, c.oid = d.relation_oid AS same_table
    FROM pacsql.declaration d
    JOIN pg_class c ON c.oid = d.relation AND c.relpersistence <> 't'
    LEFT JOIN named ON named.declaration = d.id AND named.oid = c.oid
    WHERE CASE WHEN d.is_public THEN named.oid IS NOT NULL ELSE c.relkind IN ('r', 'p', 'f') END
    ORDER BY c.oid, named.oid IS NULL, d.is_public, d.id
  ), heir AS (
    SELECT d.id, named.oid, count(*) OVER (PARTITION BY d.id) * count(*) OVER (PARTITION BY named.oid) AS rivals
    FROM pacsql.declaration d JOIN named ON named.declaration = d.id
    WHERE NOT d.is_public AND named.relkind IN ('r', 'p', 'f')
      AND d.id NOT IN (SELECT id FROM live) AND named.oid NOT IN (SELECT oid FROM live)
  )
  SELECT * FROM live UNION ALL SELECT id, oid, false FROM heir WHERE rivals = 1
$$;


ALTER FUNCTION pacsql.bindings() OWNER TO pacsql_admin;

--
-- Name: draw_marks(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.draw_marks() RETURNS double precision[]
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT array_agg((tenth - ('x' || left(gen_random_uuid()::text, 8))::bit(32)::int8 / 2.0 ^ 32) / 10 ORDER BY tenth)
  FROM generate_series(1, 10) tenth
$$;


ALTER FUNCTION pacsql.draw_marks() OWNER TO pacsql_admin;

--
-- Name: no_cost(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.no_cost() RETURNS pacsql.cost
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT ROW(0, 0, 0, 0, 0)::pacsql.cost $$;


ALTER FUNCTION pacsql.no_cost() OWNER TO pacsql_admin;

--
-- Name: rho_within(numeric, numeric); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.rho_within(epsilon numeric, delta numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT trunc(greatest(0, max((epsilon::float8 - slack) / alpha))::numeric, 12) FROM pacsql.renyi_orders(delta)
$$;


ALTER FUNCTION pacsql.rho_within(epsilon numeric, delta numeric) OWNER TO pacsql_admin;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: budget; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.budget (
    id bigint NOT NULL,
    role_name name NOT NULL,
    role_oid oid NOT NULL,
    home oid NOT NULL,
    declared boolean DEFAULT false NOT NULL,
    nats_budget pacsql.amount DEFAULT 0.25 NOT NULL,
    epsilon_budget pacsql.amount DEFAULT 10 NOT NULL,
    delta_budget pacsql.amount DEFAULT 0.0001 NOT NULL,
    rho_budget numeric GENERATED ALWAYS AS (pacsql.rho_within((epsilon_budget)::numeric, (delta_budget)::numeric)) STORED,
    refill_every interval,
    next_refill timestamp with time zone,
    since timestamp with time zone DEFAULT now() NOT NULL,
    spent pacsql.cost DEFAULT pacsql.no_cost() NOT NULL,
    queries bigint DEFAULT 0 NOT NULL,
    exhausted boolean DEFAULT false NOT NULL,
    marks double precision[] DEFAULT pacsql.draw_marks() NOT NULL,
    CONSTRAINT budget_delta_budget_check CHECK (((delta_budget)::numeric < (1)::numeric))
)
WITH (fillfactor='50');


ALTER TABLE pacsql.budget OWNER TO pacsql_admin;

--
-- Name: binds(pacsql.budget, bigint[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.binds(b pacsql.budget, payers bigint[]) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT b.declared OR pg_catalog.cardinality(payers) = 1 $$;


ALTER FUNCTION pacsql.binds(b pacsql.budget, payers bigint[]) OWNER TO pacsql_admin;

--
-- Name: budget_of(oid, name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.budget_of(role oid, role_name name) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN coalesce(
    (SELECT b.id FROM pacsql.budget b WHERE b.role_oid = role AND b.home = b.tableoid),
    (SELECT max(b.id) FROM pacsql.budget b
     WHERE b.role_name = budget_of.role_name
       AND (b.home <> b.tableoid OR NOT EXISTS (SELECT FROM pg_catalog.pg_roles r WHERE r.oid = b.role_oid)))
  );
END $$;


ALTER FUNCTION pacsql.budget_of(role oid, role_name name) OWNER TO pacsql_admin;

--
-- Name: budgets_binding(name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.budgets_binding(role_name name) RETURNS SETOF pacsql.budget
    LANGUAGE plpgsql
    AS $_$
DECLARE
  own pacsql.budget;
  teams bigint[] := pacsql.team_budgets(role_name);
BEGIN
  SELECT * INTO own FROM pacsql.budget
  WHERE id = (SELECT coalesce(pacsql.budget_of(quote_ident($1)::regrole, $1), 0));
  own.role_name := role_name;
  IF pacsql.binds(own, own.id || teams) THEN RETURN NEXT own; END IF;
  RETURN QUERY SELECT * FROM pacsql.budget WHERE id = ANY (teams);
END $_$;


ALTER FUNCTION pacsql.budgets_binding(role_name name) OWNER TO pacsql_admin;

--
-- Name: clauses(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.clauses() RETURNS TABLE(id integer, declaration integer, kind text, is_path boolean, columns text[], covered text[], parent integer, refs text[], code text, message text, hint text)
    LANGUAGE sql STABLE
    AS $$
  WITH slot AS MATERIALIZED (
    SELECT clause, referenced, ordinal,
      array_remove(array_agg(DISTINCT current_name::text), NULL) AS meanings,
      (array_agg(coalesce(current_name, name)::text ORDER BY current_name IS NULL, attnum, name))[1] AS name,
      bool_or(attnum = 0 OR attnum > 0 AND NOT same_table) AS unaccounted
    FROM pacsql.column_matches() GROUP BY 1, 2, 3
  ), binding AS MATERIALIZED (
    SELECT * FROM pacsql.bindings()
  ), named AS MATERIALIZED (
    SELECT c.*, own.relation, up.relation AS parent_relation,
      array_agg(s.name ORDER BY s.ordinal) FILTER (WHERE NOT s.referenced) AS columns,
      array_agg(s.name ORDER BY s.ordinal) FILTER (WHERE s.referenced) AS refs,
      min(s.name) FILTER (WHERE s.meanings = '{}' AND (c.kind <> 'protected' OR s.unaccounted)) AS missing,
      min(s.meanings) FILTER (WHERE cardinality(s.meanings) > 1 AND c.kind <> 'protected') AS rivals,
      CASE c.kind WHEN 'protected' THEN 'PROTECTED' ELSE 'PRIVACY_' || upper(c.kind) END AS keyword
    FROM pacsql.clause c
    LEFT JOIN slot s ON s.clause = c.id
    LEFT JOIN binding own ON own.declaration = c.declaration
    LEFT JOIN binding up ON up.declaration = c.parent
    GROUP BY c.id, own.relation, up.relation
  )
  SELECT c.id, c.declaration, c.kind, c.is_path, coalesce(c.columns, '{}'),
    ARRAY(SELECT unnest(meanings) FROM slot WHERE clause = c.id AND NOT referenced), c.parent, c.refs, fault.*
  FROM named c
  LEFT JOIN named parent_key ON parent_key.declaration = c.parent AND parent_key.kind = 'key'
  CROSS JOIN format('ALTER TABLE %s DROP %s (%s)', c.relation::regclass, c.keyword, pacsql.name_list(c.columns)) undo
  LEFT JOIN LATERAL (
    SELECT '55000', 'its stored policy is incomplete', format('Run DROP PRIVACY ON %s, and declare it again.',
      c.relation::regclass)
    WHERE c.columns IS NULL
    UNION ALL
    SELECT '42P01', format('the table it links to, %s, no longer exists', last_name),
      format('Create that table again, or run %s.', undo)
    FROM pacsql.declaration WHERE id = c.parent AND c.parent_relation IS NULL
    UNION ALL
    SELECT '42703', format('column %I of its %s no longer exists', c.missing, c.keyword),
      format('Run %s, and declare what replaces it.', undo)
    WHERE c.missing IS NOT NULL
    UNION ALL
    SELECT '42702', format('after a rename, its %s could mean any of the columns %s', c.keyword,
      pacsql.name_list(c.rivals)), format('Repeat ADD %s with the right columns.', c.keyword)
    WHERE c.rivals IS NOT NULL
    UNION ALL
    SELECT * FROM pacsql.key_faults(c.relation, c.columns) WHERE c.kind = 'key'
    UNION ALL
    SELECT * FROM pacsql.link_faults(c.relation, c.columns, c.parent_relation, c.refs, parent_key.columns)
    WHERE c.kind = 'link'
    LIMIT 1
  ) fault ON true
$$;


ALTER FUNCTION pacsql.clauses() OWNER TO pacsql_admin;

--
-- Name: column_matches(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.column_matches() RETURNS TABLE(clause integer, referenced boolean, ordinal integer, name name, attnum smallint, same_table boolean, current_name name, current_attnum smallint)
    LANGUAGE sql STABLE
    AS $$
  SELECT s.clause, s.referenced, s.ordinal, s.name, s.attnum, b.same_table, a.attname, a.attnum
  FROM pacsql.clause_column s
  JOIN pacsql.clause c ON c.id = s.clause
  LEFT JOIN pacsql.bindings() b ON b.declaration = CASE WHEN s.referenced THEN c.parent ELSE c.declaration END
  LEFT JOIN pg_attribute a ON a.attrelid = b.relation AND a.attnum > 0 AND NOT a.attisdropped
    AND (a.attname = s.name OR b.same_table AND a.attnum = s.attnum)
$$;


ALTER FUNCTION pacsql.column_matches() OWNER TO pacsql_admin;

--
-- Name: column_types(oid, text[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.column_types(target oid, columns text[]) RETURNS TABLE(ordinal bigint, name text, type regtype, collation_oid oid)
    LANGUAGE sql STABLE
    AS $$
  WITH RECURSIVE layer AS (
    SELECT u.ordinal, u.name, a.atttypid AS type, a.attcollation
    FROM unnest(columns) WITH ORDINALITY u (name, ordinal)
    JOIN pg_attribute a ON a.attrelid = target AND a.attname = u.name::name
    UNION ALL
    SELECT ordinal, name, t.typbasetype, attcollation FROM layer JOIN pg_type t ON t.oid = type AND t.typtype = 'd'
  )
  SELECT ordinal, name, type::regtype, attcollation FROM layer JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
$$;


ALTER FUNCTION pacsql.column_types(target oid, columns text[]) OWNER TO pacsql_admin;

--
-- Name: declaration_of(regclass, boolean); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.declaration_of(target regclass, as_public boolean DEFAULT false) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
  t record;
  own integer;
  ancestor regclass;
BEGIN
  SELECT relkind, relpersistence, relname, nspname INTO STRICT t
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = target;
  IF NOT (t.relkind IN ('r', 'p', 'f') OR as_public AND t.relkind = 'm') THEN
    CALL pacsql.refuse('42809', format('%s is not a table', target), 'Declare the tables it reads; views follow them.');
  ELSIF t.relpersistence = 't' OR t.nspname IN ('pg_catalog', 'information_schema', 'pacsql') THEN
    CALL pacsql.refuse('42809', format('%s is a temporary or system table', target), 'Declare an ordinary table.');
  END IF;

  WITH RECURSIVE above AS (
    SELECT inhparent FROM pg_inherits WHERE inhrelid = target
    UNION SELECT i.inhparent FROM above JOIN pg_inherits i ON i.inhrelid = above.inhparent
  )
  SELECT relation INTO ancestor FROM above JOIN pacsql.declaration ON relation = inhparent WHERE NOT is_public;
  IF FOUND THEN
    CALL pacsql.refuse('42809', format('%s takes its privacy policy from %s', target, ancestor),
      format('Name %s instead.', ancestor));
  END IF;

  SELECT id INTO own FROM pacsql.declaration WHERE relation = target;
  IF NOT FOUND THEN
    INSERT INTO pacsql.declaration (relation, relation_oid, last_name) VALUES (target, target, target::text)
    RETURNING id INTO own;
  END IF;
  DELETE FROM pacsql.known_name WHERE (schema_name, table_name) = (t.nspname, t.relname) AND declaration <> own;
  DELETE FROM pacsql.descendant WHERE relation = target;
  INSERT INTO pacsql.known_name VALUES (own, t.nspname, t.relname) ON CONFLICT DO NOTHING;
  UPDATE pacsql.declaration SET is_public = false WHERE id = own AND is_public AND NOT as_public;
  RETURN own;
END $$;


ALTER FUNCTION pacsql.declaration_of(target regclass, as_public boolean) OWNER TO pacsql_admin;

--
-- Name: dp_share(pacsql.budget); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.dp_share(b pacsql.budget) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    AS $$
  SELECT greatest(
    least(pacsql.share((b.spent).epsilon, b.epsilon_budget), pacsql.share((b.spent).rho, b.rho_budget)),
    pacsql.share((b.spent).delta, b.delta_budget * 0.9)
  )
$$;


ALTER FUNCTION pacsql.dp_share(b pacsql.budget) OWNER TO pacsql_admin;

--
-- Name: drop_clause(regclass, text, text[], regclass); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.drop_clause(IN target regclass, IN wanted text, IN columns text[], IN parent_table regclass)
    LANGUAGE plpgsql
    AS $$
DECLARE
  doomed integer := pacsql.find_clause(target, wanted, columns);
BEGIN
  IF doomed IS NULL OR EXISTS (SELECT FROM pacsql.clause c JOIN pacsql.declaration d ON d.id = c.parent
                               WHERE c.id = doomed AND d.relation <> parent_table) THEN
    CALL pacsql.refuse('42704', format('%s has no such %s: (%s)', target,
      CASE wanted WHEN 'protected' THEN 'protected column' ELSE 'privacy ' || wanted END, pacsql.name_list(columns)),
      'SHOW PRIVACY lists what is declared.');
  END IF;
  IF wanted = 'protected' THEN
    -- After a rename one clause can cover two columns, and the other stays protected.
    DELETE FROM pacsql.clause_column s USING pacsql.clause c, pacsql.declaration d
    WHERE c.id = s.clause AND d.id = c.declaration AND d.relation = target AND c.kind = wanted AND s.name = columns[1];
    DELETE FROM pacsql.clause c
    WHERE c.kind = wanted AND NOT EXISTS (
      SELECT FROM pacsql.clause_column WHERE clause = c.id AND (c.id <> doomed OR attnum IS NOT NULL));
  ELSE
    DELETE FROM pacsql.clause WHERE id = doomed;
  END IF;
END $$;


ALTER PROCEDURE pacsql.drop_clause(IN target regclass, IN wanted text, IN columns text[], IN parent_table regclass) OWNER TO pacsql_admin;

--
-- Name: drop_privacy(regclass, name[], name); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.drop_privacy(IN target regclass, IN schemas name[], IN dropped_name name)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
DECLARE
  home name;
  changes integer;
BEGIN
  CALL pacsql.begin_change();
  home := coalesce(
    (SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = target),
    (SELECT schema_name FROM pacsql.known_name WHERE table_name = dropped_name AND schema_name = ANY (schemas)
     ORDER BY array_position(schemas, schema_name) LIMIT 1));
  WITH names AS (
    DELETE FROM pacsql.known_name WHERE (schema_name, table_name) = (home, dropped_name) RETURNING declaration
  ), cleared AS (
    UPDATE pacsql.declaration SET is_unit = false, is_public = false
    WHERE relation = target OR relation IS NULL AND id IN (SELECT declaration FROM names) RETURNING id
  ), clauses AS (
    DELETE FROM pacsql.clause WHERE declaration IN (SELECT id FROM cleared)
  ), detached AS (
    DELETE FROM pacsql.descendant WHERE relation = target RETURNING 1
  )
  SELECT (SELECT count(*) FROM names) + (SELECT count(*) FROM detached) INTO changes;
  IF changes = 0 AND target IS NULL THEN
    CALL pacsql.refuse('42P01', format('no table named "%s" exists or is remembered', dropped_name),
      'pacsql check lists the dropped tables that are still declared.');
  END IF;
  CALL pacsql.end_change();
END $$;


ALTER PROCEDURE pacsql.drop_privacy(IN target regclass, IN schemas name[], IN dropped_name name) OWNER TO pacsql_admin;

--
-- Name: drop_release(regclass, text, boolean); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.drop_release(IN wanted regclass, IN given_name text, IN with_dependents boolean)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM pacsql.require_admin();
  IF wanted IS NULL THEN
    RAISE NOTICE 'private release % does not exist, skipping', given_name;
    RETURN;
  END IF;
  PERFORM pacsql.release_build(wanted);
  EXECUTE format('DROP TABLE %s %s', wanted, CASE WHEN with_dependents THEN 'CASCADE' END);
  CALL pacsql.forget_dropped_releases();
END $$;


ALTER PROCEDURE pacsql.drop_release(IN wanted regclass, IN given_name text, IN with_dependents boolean) OWNER TO pacsql_admin;

--
-- Name: end_change(); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.end_change()
    LANGUAGE plpgsql
    AS $$
BEGIN
  DELETE FROM pacsql.declaration d
  WHERE relation IS NULL AND NOT EXISTS (SELECT FROM pacsql.known_name WHERE declaration = d.id)
    AND NOT EXISTS (SELECT FROM pacsql.clause WHERE parent = d.id);
  DELETE FROM pacsql.declaration d
  WHERE NOT is_unit AND NOT is_public AND NOT EXISTS (SELECT FROM pacsql.clause WHERE d.id IN (declaration, parent));
  CALL pacsql.remember(true);
END $$;


ALTER PROCEDURE pacsql.end_change() OWNER TO pacsql_admin;

--
-- Name: end_query(bigint, bytea, double precision, pacsql.cost, boolean, bytea); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.end_query(entry_id bigint, fingerprint bytea, ttl double precision, cost pacsql.cost, answered boolean, fresh bytea, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '3s'
    AS $$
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


ALTER FUNCTION pacsql.end_query(entry_id bigint, fingerprint bytea, ttl double precision, cost pacsql.cost, answered boolean, fresh bytea, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) OWNER TO pacsql_admin;

--
-- Name: find_clause(regclass, text, text[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.find_clause(target regclass, wanted text, columns text[]) RETURNS integer
    LANGUAGE sql
    AS $$
  SELECT c.id
  FROM pacsql.clause c
  JOIN pacsql.declaration d ON d.id = c.declaration
  JOIN pacsql.clause_column s ON s.clause = c.id AND NOT s.referenced
  WHERE d.relation = target AND c.kind = wanted
  GROUP BY c.id
  HAVING max(s.ordinal) = cardinality(columns)
    AND count(*) FILTER (WHERE s.name = columns[s.ordinal]) = cardinality(columns)
  ORDER BY count(s.attnum) FILTER (WHERE s.name = columns[s.ordinal]) DESC
  LIMIT 1
$$;


ALTER FUNCTION pacsql.find_clause(target regclass, wanted text, columns text[]) OWNER TO pacsql_admin;

--
-- Name: forget_dropped_releases(); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.forget_dropped_releases()
    LANGUAGE sql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  DELETE FROM pacsql.release WHERE NOT pacsql.stands(relation);
  DELETE FROM pacsql.stand_in WHERE NOT pacsql.stands(relation);
$$;


ALTER PROCEDURE pacsql.forget_dropped_releases() OWNER TO pacsql_admin;

--
-- Name: key_faults(oid, text[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.key_faults(target oid, columns text[]) RETURNS TABLE(code text, message text, hint text)
    LANGUAGE sql STABLE
    AS $$
  SELECT '42804', format('column %I of %s has type %s, which cannot identify a unit', name, target::regclass, type),
    'Use a column of a scalar type that Postgres can hash, such as bigint, text or uuid.'
  FROM pacsql.column_types(target, columns) c JOIN pg_type t ON t.oid = c.type
  WHERE t.typtype <> 'e' AND NOT EXISTS (
    SELECT FROM pg_opclass o
    JOIN pg_am am ON am.oid = o.opcmethod AND am.amname = 'hash'
    JOIN pg_amproc seeded ON seeded.amprocfamily = o.opcfamily AND seeded.amproclefttype = o.opcintype
    WHERE o.opcdefault AND seeded.amprocnum = 2 AND (o.opcintype = c.type OR EXISTS (
      SELECT FROM pg_cast
      WHERE castsource = c.type AND casttarget = o.opcintype AND castmethod = 'b' AND castcontext = 'i')))
  UNION ALL
  SELECT '42P21', format('column %I of %s has a nondeterministic collation', name, target::regclass),
    'Give the column a deterministic collation, or use another column.'
  FROM pacsql.column_types(target, columns) c JOIN pg_collation l ON l.oid = c.collation_oid
  WHERE NOT l.collisdeterministic
$$;


ALTER FUNCTION pacsql.key_faults(target oid, columns text[]) OWNER TO pacsql_admin;

--
-- Name: ledger_subject(name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.ledger_subject(named name, OUT subject name, OUT exact boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  exact := pg_has_role(session_user, 'pacsql_admin', 'MEMBER');
  subject := CASE WHEN exact THEN named ELSE session_user END;
  IF named <> subject THEN
    RAISE 'permission denied to see the privacy records of role "%"', named
      USING ERRCODE = 'insufficient_privilege', HINT = 'Leave out FOR to see your own.';
  END IF;
END $$;


ALTER FUNCTION pacsql.ledger_subject(named name, OUT subject name, OUT exact boolean) OWNER TO pacsql_admin;

--
-- Name: link_faults(oid, text[], oid, text[], text[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.link_faults(target oid, columns text[], parent oid, refs text[], parent_key text[]) RETURNS TABLE(code text, message text, hint text)
    LANGUAGE sql STABLE
    AS $_$
  WITH pair AS (
    SELECT own.name, own.type, own.collation_oid, ref.name AS ref_name, ref.type AS ref_type,
      ref.collation_oid AS ref_collation
    FROM pacsql.column_types(target, columns) own JOIN pacsql.column_types(parent, refs) ref USING (ordinal)
  )
  SELECT '42804',
    format('link column %I is of type %s, but %s.%I is of type %s', name, type, parent::regclass, ref_name, ref_type),
    format('Link matching columns, or run ALTER TABLE %s ALTER %I TYPE %s USING %2$I::%3$s.',
      target::regclass, name, ref_type)
  FROM pair
  WHERE NOT (type = ref_type
    OR type = ANY ('{int2,int4,int8}'::regtype[]) AND ref_type = ANY ('{int2,int4,int8,numeric}'::regtype[])
    OR ARRAY[type, ref_type] <@ '{text,varchar}'::regtype[])
  UNION ALL
  SELECT '42P21', format('link column %I and %s.%I have different collations', name, parent::regclass, ref_name),
    'Give both columns the same collation.'
  FROM pair
  WHERE collation_oid <> ref_collation AND '"default"'::regcollation::oid NOT IN (collation_oid, ref_collation)
  UNION ALL
  SELECT * FROM pacsql.key_faults(target, columns)
  UNION ALL
  SELECT * FROM pacsql.key_faults(parent, refs)
  UNION ALL
  SELECT '42830',
    format('(%s) is neither the privacy key of %s nor unique in it', pacsql.name_list(refs), parent::regclass),
    format('Reference its privacy key (declare that first) or a unique key, or run CREATE UNIQUE INDEX ON %s (%s).',
      parent::regclass, pacsql.name_list(refs))
  WHERE NOT coalesce(refs @> parent_key AND refs <@ parent_key, false)
    AND NOT EXISTS (SELECT FROM pacsql.unique_keys(parent) k WHERE k.columns <@ refs)
$_$;


ALTER FUNCTION pacsql.link_faults(target oid, columns text[], parent oid, refs text[], parent_key text[]) OWNER TO pacsql_admin;

--
-- Name: log_admin_query(name, text, text, text); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.log_admin_query(login name, mode text, question text, outcome text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM set_config('synchronous_commit', 'off', true);
  INSERT INTO pacsql.query_log (role_name, mode, question, outcome) VALUES (login, mode, question, outcome);
END $$;


ALTER FUNCTION pacsql.log_admin_query(login name, mode text, question text, outcome text) OWNER TO pacsql_admin;

--
-- Name: name_list(text[]); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.name_list(names text[]) RETURNS text
    LANGUAGE sql STABLE
    AS $$
  SELECT string_agg(quote_ident(name), ', ' ORDER BY ordinal) FROM unnest(names) WITH ORDINALITY u (name, ordinal)
$$;


ALTER FUNCTION pacsql.name_list(names text[]) OWNER TO pacsql_admin;

--
-- Name: open_budget(name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.open_budget(role_name name) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION pacsql.open_budget(role_name name) OWNER TO pacsql_admin;

--
-- Name: query_log; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.query_log (
    id bigint NOT NULL,
    asked_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    role_name name NOT NULL,
    asker bigint,
    payers bigint[],
    mode text NOT NULL,
    outcome text NOT NULL,
    cost pacsql.cost DEFAULT pacsql.no_cost() NOT NULL,
    fingerprint bytea,
    question text NOT NULL,
    CONSTRAINT query_log_outcome_check CHECK ((outcome = ANY (ARRAY['running'::text, 'answered'::text, 'replayed'::text, 'failed'::text, 'refused'::text])))
);


ALTER TABLE pacsql.query_log OWNER TO pacsql_admin;

--
-- Name: pay(pacsql.query_log, pacsql.cost); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.pay(entry pacsql.query_log, cost pacsql.cost) RETURNS name
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION pacsql.pay(entry pacsql.query_log, cost pacsql.cost) OWNER TO pacsql_admin;

--
-- Name: recall(pacsql.query_log, double precision); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.recall(entry pacsql.query_log, ttl double precision, OUT answer bytea, OUT age_seconds double precision) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
  SELECT s.answer, greatest(0, extract(epoch FROM clock_timestamp() - s.answered_at)) INTO answer, age_seconds
  FROM pacsql.stored_answer s
  WHERE s.asker = entry.asker AND s.fingerprint = entry.fingerprint
    AND ttl > 0 AND extract(epoch FROM clock_timestamp() - s.answered_at) < ttl AND s.expires_at > clock_timestamp();
END $$;


ALTER FUNCTION pacsql.recall(entry pacsql.query_log, ttl double precision, OUT answer bytea, OUT age_seconds double precision) OWNER TO pacsql_admin;

--
-- Name: refilled(pacsql.budget); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.refilled(b pacsql.budget) RETURNS pacsql.budget
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION pacsql.refilled(b pacsql.budget) OWNER TO pacsql_admin;

--
-- Name: refuse(text, text, text); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.refuse(IN code text, IN message text, IN hint text)
    LANGUAGE plpgsql
    AS $$
BEGIN
  RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
END $$;


ALTER PROCEDURE pacsql.refuse(IN code text, IN message text, IN hint text) OWNER TO pacsql_admin;

--
-- Name: release_build(regclass); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.release_build(wanted regclass) RETURNS text
    LANGUAGE plpgsql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  found_build uuid := (SELECT build FROM pacsql.release WHERE relation = wanted AND pacsql.stands(wanted));
BEGIN
  IF found_build IS NULL THEN
    RAISE undefined_object USING MESSAGE = format('%s is not a private release', wanted),
      HINT = 'SHOW PRIVATE RELEASES lists them.';
  ELSIF NOT has_table_privilege(session_user, wanted, 'SELECT') THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for private release %s', wanted),
      HINT = 'Ask the DBA to grant SELECT on it.';
  END IF;
  RETURN found_build;
END $$;


ALTER FUNCTION pacsql.release_build(wanted regclass) OWNER TO pacsql_admin;

--
-- Name: release_cover(regclass); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.release_cover(wanted regclass) RETURNS TABLE(tree text, predicate text, count bigint, low bigint, high bigint)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT pacsql.release_build(wanted);
  SELECT c.* FROM pacsql.release, jsonb_to_recordset(description -> 'cover')
    AS c (tree text, predicate text, count bigint, low bigint, high bigint)
  WHERE relation = wanted
$$;


ALTER FUNCTION pacsql.release_cover(wanted regclass) OWNER TO pacsql_admin;

--
-- Name: release_document(regclass); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.release_document(wanted regclass) RETURNS json
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT pacsql.release_build(wanted);
  SELECT json_build_object('format', 'pacsql-release', 'version', format, 'name', relation::text, 'build', build,
    'builtAt', built_at, 'builtBy', built_by, 'description', description, 'content', content)
  FROM pacsql.release WHERE relation = wanted
$$;


ALTER FUNCTION pacsql.release_document(wanted regclass) OWNER TO pacsql_admin;

--
-- Name: release_spendings(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.release_spendings() RETURNS TABLE(unit text, spent_at timestamp with time zone, role text, purpose text, epsilon double precision, delta double precision, total_epsilon double precision, total_delta double precision)
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT pacsql.require_admin();
  SELECT latest_name, spent_at, role_name::text, purpose, epsilon::float8, delta::float8,
    (sum(epsilon) OVER so_far)::float8, (sum(delta) OVER so_far)::float8
  FROM pacsql.release_spending s,
    coalesce((SELECT oid::regclass::text FROM pg_class WHERE oid = s.unit), unit_name) AS latest_name
  WINDOW so_far AS (PARTITION BY latest_name ORDER BY id)
  ORDER BY latest_name, id
$$;


ALTER FUNCTION pacsql.release_spendings() OWNER TO pacsql_admin;

--
-- Name: release_trees(regclass); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.release_trees(wanted regclass) RETURNS TABLE(release text, tree text, kind text, columns text[], definition text, plan text, pick text, balanced text)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT pacsql.release_build(wanted);
  SELECT relation::text, t.name, t.kind, t.columns, t.definition, t.plan, description ->> 'pick', t.balanced
  FROM pacsql.release, jsonb_to_recordset(description -> 'trees')
    AS t (name text, kind text, columns text[], definition text, plan text, balanced text)
  WHERE relation = wanted
$$;


ALTER FUNCTION pacsql.release_trees(wanted regclass) OWNER TO pacsql_admin;

--
-- Name: releases(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.releases() RETURNS TABLE(name text, source text, unit text, pick text, trees text[], epsilon double precision, delta double precision, units bigint, seeded boolean, built_at text, built_by text, build text)
    LANGUAGE sql STABLE SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT relation::text, description ->> 'source', description ->> 'unit', description ->> 'pick',
    ARRAY(SELECT jsonb_array_elements(description -> 'trees') ->> 'name'),
    (description -> 'epsilon')::float8, (description -> 'delta')::float8, (description -> 'units')::bigint,
    (description -> 'seeded')::boolean, to_char(built_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'),
    built_by::text, build::text
  FROM pacsql.release
  WHERE pacsql.stands(relation) AND has_table_privilege(session_user, relation, 'SELECT')
  ORDER BY 1
$$;


ALTER FUNCTION pacsql.releases() OWNER TO pacsql_admin;

--
-- Name: remember(boolean); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.remember(IN wait boolean)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
BEGIN
  IF wait THEN
    LOCK pacsql.declaration IN SHARE ROW EXCLUSIVE MODE;
  ELSE
    LOCK pacsql.declaration IN SHARE ROW EXCLUSIVE MODE NOWAIT;
  END IF;

  -- One statement, because column numbers and the table they belong to must move together.
  WITH matched AS MATERIALIZED (
    SELECT *, count(current_name) OVER (PARTITION BY clause, referenced, ordinal) > 0 AS present
    FROM pacsql.column_matches() WHERE same_table IS NOT NULL
  ), wanted AS (
    SELECT DISTINCT ON (clause, referenced, ordinal, name) * FROM (
      SELECT clause, referenced, ordinal, current_name AS name, current_attnum AS attnum
      FROM matched WHERE current_name IS NOT NULL
      UNION ALL
      SELECT clause, referenced, ordinal, name,
        CASE WHEN NOT present AND (attnum = 0 OR attnum > 0 AND NOT same_table) THEN 0::smallint END
      FROM matched
    ) both_kinds
    ORDER BY clause, referenced, ordinal, name, attnum
  ), columns AS (
    INSERT INTO pacsql.clause_column SELECT * FROM wanted EXCEPT SELECT * FROM pacsql.clause_column
    ON CONFLICT (clause, referenced, ordinal, name) DO UPDATE SET attnum = excluded.attnum
  ), bound AS (
    SELECT d.id, b.relation, n.nspname, c.relname, coalesce(b.relation::regclass::text, d.last_name) AS last_name
    FROM pacsql.declaration d
    LEFT JOIN pacsql.bindings() b ON b.declaration = d.id
    LEFT JOIN pg_class c ON c.oid = b.relation
    LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
  ), names AS (
    INSERT INTO pacsql.known_name SELECT id, nspname, relname FROM bound WHERE relation IS NOT NULL
    ON CONFLICT DO NOTHING
  )
  UPDATE pacsql.declaration d SET relation = b.relation, relation_oid = b.relation, last_name = b.last_name
  FROM bound b
  WHERE b.id = d.id
    AND (d.relation::oid, d.relation_oid, d.last_name) IS DISTINCT FROM (b.relation, b.relation, b.last_name);

  DELETE FROM pacsql.declaration WHERE is_public AND relation IS NULL;
  DELETE FROM pacsql.descendant WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation);
  WITH RECURSIVE family AS (
    SELECT id, relation::oid, false AS inherits FROM pacsql.declaration WHERE NOT is_public
    UNION
    SELECT id, inhrelid, true FROM family JOIN pg_inherits ON inhparent = relation
    JOIN pg_class c ON c.oid = inhrelid AND c.relpersistence <> 't'
  )
  INSERT INTO pacsql.descendant SELECT id, relation FROM family WHERE inherits ON CONFLICT DO NOTHING;

  UPDATE pacsql.role_setting s SET role_name = r.rolname, role_oid = r.oid, written_in = s.tableoid
  FROM pacsql.role_settings() found JOIN pg_roles r ON r.oid = found.role_oid
  WHERE (found.role_name, found.setting) = (s.role_name, s.setting)
    AND (s.role_name, s.role_oid, s.written_in) <> (r.rolname, r.oid, s.tableoid)
    AND (s.role_name = r.rolname
      OR NOT EXISTS (SELECT FROM pacsql.role_setting WHERE (role_name, setting) = (r.rolname, s.setting)));
END $$;


ALTER PROCEDURE pacsql.remember(IN wait boolean) OWNER TO pacsql_admin;

--
-- Name: renyi_orders(numeric); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.renyi_orders(delta_budget numeric) RETURNS TABLE(alpha double precision, slack double precision)
    LANGUAGE sql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT a, ln(1 - 1 / a) - ln(a * delta_budget::float8 / 10) / (a - 1)
  FROM generate_series(-150, 300) step, LATERAL (SELECT 1 + 1.05::float8 ^ step) AS orders (a)
  WHERE delta_budget > 0
$$;


ALTER FUNCTION pacsql.renyi_orders(delta_budget numeric) OWNER TO pacsql_admin;

--
-- Name: require_admin(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.require_admin() RETURNS void
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF NOT pg_has_role(session_user, 'pacsql_admin', 'MEMBER') THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied to change the privacy policy',
      HINT = 'Ask a member of pacsql_admin.';
  END IF;
END $$;


ALTER FUNCTION pacsql.require_admin() OWNER TO pacsql_admin;

--
-- Name: reset_budget(name); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.reset_budget(IN role_name name)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


ALTER PROCEDURE pacsql.reset_budget(IN role_name name) OWNER TO pacsql_admin;

--
-- Name: reset_spent(name); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.reset_spent(IN role_name name)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


ALTER PROCEDURE pacsql.reset_spent(IN role_name name) OWNER TO pacsql_admin;

--
-- Name: role_settings(); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.role_settings() RETURNS TABLE(role_name name, setting text, value text, role_oid oid)
    LANGUAGE sql STABLE
    AS $$
  SELECT s.role_name, s.setting, s.value, coalesce(
    (SELECT oid FROM pg_roles WHERE oid = s.role_oid AND s.written_in = s.tableoid),
    (SELECT oid FROM pg_roles WHERE rolname = s.role_name))
  FROM pacsql.role_setting s
$$;


ALTER FUNCTION pacsql.role_settings() OWNER TO pacsql_admin;

--
-- Name: set_budget(name, numeric, numeric, numeric, interval); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.set_budget(IN role_name name, IN nats numeric, IN epsilon numeric, IN delta numeric, IN every interval)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


ALTER PROCEDURE pacsql.set_budget(IN role_name name, IN nats numeric, IN epsilon numeric, IN delta numeric, IN every interval) OWNER TO pacsql_admin;

--
-- Name: set_role_default(name, name, text, text); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.set_role_default(IN target name, IN in_database name, IN setting_name text, IN new_value text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET jit TO 'off'
    AS $$
DECLARE
  target_oid oid := (SELECT oid FROM pg_roles WHERE rolname = target);
BEGIN
  CALL pacsql.begin_change();
  IF in_database <> current_database() THEN
    CALL pacsql.refuse('0A000', 'privacy settings are kept in the database they apply to',
      format('Connect to %I and repeat the statement.', in_database));
  END IF;
  DELETE FROM pacsql.role_setting WHERE (role_name = target OR role_oid = target_oid AND written_in = tableoid)
    AND setting = setting_name;
  IF target_oid IS NULL AND (new_value IS NOT NULL OR NOT FOUND) THEN
    CALL pacsql.refuse('42704', format('role "%s" does not exist', target), 'List the roles with \du.');
  ELSIF new_value IS NOT NULL THEN
    INSERT INTO pacsql.role_setting
    VALUES (target, setting_name, new_value, target_oid, 'pacsql.role_setting'::regclass);
  END IF;
END $$;


ALTER PROCEDURE pacsql.set_role_default(IN target name, IN in_database name, IN setting_name text, IN new_value text) OWNER TO pacsql_admin;

--
-- Name: share(numeric, numeric); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.share(spent numeric, budget numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT CASE WHEN spent = 0 THEN 0 WHEN budget = 0 THEN 2 ELSE spent / budget END $$;


ALTER FUNCTION pacsql.share(spent numeric, budget numeric) OWNER TO pacsql_admin;

--
-- Name: show_budget(name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.show_budget(named name) RETURNS TABLE(role text, shared boolean, budget double precision, spent double precision, remaining double precision, used_percent double precision, exhausted boolean, queries bigint, pac_total double precision, epsilon_budget double precision, epsilon_spent double precision, delta_budget double precision, delta_spent double precision, refill_every interval, next_refill timestamp with time zone)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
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


ALTER FUNCTION pacsql.show_budget(named name) OWNER TO pacsql_admin;

--
-- Name: show_log(name, bigint, integer); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.show_log(named name, before_id bigint, row_limit integer) RETURNS TABLE(id bigint, asked_at timestamp with time zone, role text, mode text, outcome text, nats double precision, pac_total double precision, epsilon double precision, delta double precision, question text)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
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


ALTER FUNCTION pacsql.show_log(named name, before_id bigint, row_limit integer) OWNER TO pacsql_admin;

--
-- Name: stands(regclass); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.stands(relation regclass) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_constraint WHERE conrelid = relation AND conname = 'pacsql_release');
END $$;


ALTER FUNCTION pacsql.stands(relation regclass) OWNER TO pacsql_admin;

--
-- Name: store_clause(regclass, text, text[], regclass, text[]); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.store_clause(IN target regclass, IN wanted text, IN columns text[], IN parent_table regclass, IN refs text[])
    LANGUAGE plpgsql
    AS $$
DECLARE
  own integer := pacsql.declaration_of(target);
  up integer := CASE WHEN parent_table IS NOT NULL THEN pacsql.declaration_of(parent_table) END;
  earlier record;
  added integer;
  fault record;
BEGIN
  SELECT * INTO earlier FROM pacsql.clauses() c
  WHERE c.declaration = own AND c.kind = wanted
    AND (wanted = 'key' OR c.id = pacsql.find_clause(target, wanted, store_clause.columns));
  IF FOUND AND earlier.code IS NULL THEN
    IF (earlier.columns, earlier.parent, earlier.refs) IS NOT DISTINCT FROM (columns, up, refs) THEN
      RETURN;
    ELSIF wanted = 'key' THEN
      CALL pacsql.refuse('42710', format('%s already has a privacy key', target),
        format('First run ALTER TABLE %s DROP PRIVACY_KEY (%s).', target, pacsql.name_list(earlier.columns)));
    END IF;
  END IF;
  DELETE FROM pacsql.clause WHERE id = earlier.id;

  INSERT INTO pacsql.clause (declaration, kind, parent, is_path) VALUES (own, wanted, up, earlier.is_path IS TRUE)
  RETURNING id INTO added;
  CALL pacsql.store_columns(added, false, target, columns);
  IF up IS NOT NULL THEN
    CALL pacsql.store_columns(added, true, parent_table, refs);
  END IF;
  SELECT * INTO fault FROM pacsql.clauses() WHERE id = added AND code IS NOT NULL;
  IF FOUND THEN
    CALL pacsql.refuse(fault.code, fault.message, fault.hint);
  END IF;
END $$;


ALTER PROCEDURE pacsql.store_clause(IN target regclass, IN wanted text, IN columns text[], IN parent_table regclass, IN refs text[]) OWNER TO pacsql_admin;

--
-- Name: store_columns(integer, boolean, regclass, text[]); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.store_columns(IN clause integer, IN referenced boolean, IN target regclass, IN columns text[])
    LANGUAGE plpgsql
    AS $$
DECLARE
  number smallint;
BEGIN
  FOR ordinal IN 1 .. cardinality(columns) LOOP
    SELECT attnum INTO number FROM pg_attribute
    WHERE attrelid = target AND attname = columns[ordinal] AND attnum > 0 AND NOT attisdropped;
    IF NOT FOUND THEN
      CALL pacsql.refuse('42703', format('column "%s" of %s does not exist', columns[ordinal], target),
        format('List its columns with \d %s. Quote a name that has capital letters.', target));
    ELSIF array_position(columns, columns[ordinal]) < ordinal THEN
      CALL pacsql.refuse('42701', format('column "%s" is listed twice', columns[ordinal]), 'List each column once.');
    END IF;
    INSERT INTO pacsql.clause_column VALUES (clause, referenced, ordinal, columns[ordinal], number);
  END LOOP;
END $$;


ALTER PROCEDURE pacsql.store_columns(IN clause integer, IN referenced boolean, IN target regclass, IN columns text[]) OWNER TO pacsql_admin;

--
-- Name: store_release(name, name, json, integer, oid, jsonb, json); Type: PROCEDURE; Schema: pacsql; Owner: pacsql_admin
--

CREATE PROCEDURE pacsql.store_release(IN schema_name name, IN table_name name, IN columns json, IN new_format integer, IN new_source oid, IN new_description jsonb, IN new_content json)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  qualified text := format('%I.%I', schema_name, table_name);
BEGIN
  PERFORM pacsql.require_admin();
  IF columns IS NULL THEN
    PERFORM pacsql.release_build(qualified::regclass);
  ELSE
    CALL pacsql.forget_dropped_releases();
    EXECUTE format('CREATE TABLE %s (%s, CONSTRAINT pacsql_release CHECK (false))', qualified, (
      SELECT string_agg(format('%I %s', c.name, format_type(c.type, c.typmod)), ', ')
      FROM json_to_recordset(columns) AS c (name text, type oid, typmod integer)));
    EXECUTE format('COMMENT ON TABLE %s IS %L', qualified,
      'A private release. It holds no rows: count it through pacsql.');
    EXECUTE format('GRANT SELECT ON %s TO pacsql_analyst, pacsql_admin', qualified);
    INSERT INTO pacsql.stand_in VALUES (qualified::regclass);
  END IF;
  INSERT INTO pacsql.release
  VALUES (qualified::regclass, new_format, gen_random_uuid(), clock_timestamp(), session_user, new_source,
    new_description, new_content)
  ON CONFLICT (relation) DO UPDATE SET (format, build, built_at, built_by, source, description, content) =
    (excluded.format, excluded.build, excluded.built_at, excluded.built_by, excluded.source, excluded.description,
      excluded.content);
END $$;


ALTER PROCEDURE pacsql.store_release(IN schema_name name, IN table_name name, IN columns json, IN new_format integer, IN new_source oid, IN new_description jsonb, IN new_content json) OWNER TO pacsql_admin;

--
-- Name: team_budgets(name); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.team_budgets(role_name name) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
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


ALTER FUNCTION pacsql.team_budgets(role_name name) OWNER TO pacsql_admin;

--
-- Name: trim_ledger(bigint); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.trim_ledger(budget bigint) RETURNS void
    LANGUAGE sql
    AS $$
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


ALTER FUNCTION pacsql.trim_ledger(budget bigint) OWNER TO pacsql_admin;

--
-- Name: under(text, text, text); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.under(path text, ancestor text, delimiter text DEFAULT '/'::text) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((array_remove(string_to_array(path, delimiter), ''::text))[1:cardinality(array_remove(string_to_array(ancestor, delimiter), ''::text))] = array_remove(string_to_array(ancestor, delimiter), ''::text));


ALTER FUNCTION pacsql.under(path text, ancestor text, delimiter text) OWNER TO pacsql_admin;

--
-- Name: unique_keys(oid); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.unique_keys(target oid) RETURNS TABLE(columns text[], is_primary boolean)
    LANGUAGE sql STABLE
    AS $$
  SELECT array_agg(a.attname::text ORDER BY k.n), i.indisprimary
  FROM pg_index i
  JOIN pg_class c ON c.oid = i.indrelid
  CROSS JOIN generate_series(0, i.indnkeyatts - 1) k (n)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k.n]
  JOIN pg_opclass o ON o.oid = i.indclass[k.n]
  WHERE i.indrelid = target AND i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisexclusion
    AND i.indpred IS NULL AND i.indexprs IS NULL
    AND (c.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = target))
  GROUP BY i.indexrelid, i.indisprimary
  HAVING bool_and(o.opcdefault AND i.indcollation[k.n] = a.attcollation)
  ORDER BY i.indisprimary DESC, i.indexrelid
$$;


ALTER FUNCTION pacsql.unique_keys(target oid) OWNER TO pacsql_admin;

--
-- Name: view_definition(oid); Type: FUNCTION; Schema: pacsql; Owner: pacsql_admin
--

CREATE FUNCTION pacsql.view_definition(view_oid oid) RETURNS text
    LANGUAGE plpgsql
    SET lock_timeout TO '5ms'
    AS $$
BEGIN
  RETURN pg_get_viewdef(view_oid);
EXCEPTION WHEN lock_not_available THEN
  RETURN NULL;
END $$;


ALTER FUNCTION pacsql.view_definition(view_oid oid) OWNER TO pacsql_admin;

--
-- Name: budget_id_seq; Type: SEQUENCE; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE pacsql.budget ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pacsql.budget_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: clause; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.clause (
    id integer NOT NULL,
    declaration integer NOT NULL,
    kind text NOT NULL,
    parent integer,
    is_path boolean DEFAULT false NOT NULL,
    CONSTRAINT clause_check CHECK (((parent IS NOT NULL) = (kind = 'link'::text))),
    CONSTRAINT clause_kind_check CHECK ((kind = ANY (ARRAY['key'::text, 'link'::text, 'protected'::text])))
);


ALTER TABLE pacsql.clause OWNER TO pacsql_admin;

--
-- Name: clause_column; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.clause_column (
    clause integer NOT NULL,
    referenced boolean NOT NULL,
    ordinal integer NOT NULL,
    name name NOT NULL,
    attnum smallint
);


ALTER TABLE pacsql.clause_column OWNER TO pacsql_admin;

--
-- Name: clause_id_seq; Type: SEQUENCE; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE pacsql.clause ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pacsql.clause_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: declaration; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.declaration (
    id integer NOT NULL,
    relation regclass,
    relation_oid oid,
    last_name text NOT NULL,
    is_unit boolean DEFAULT false NOT NULL,
    is_public boolean DEFAULT false NOT NULL
);


ALTER TABLE pacsql.declaration OWNER TO pacsql_admin;

--
-- Name: declaration_id_seq; Type: SEQUENCE; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE pacsql.declaration ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pacsql.declaration_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: descendant; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.descendant (
    declaration integer NOT NULL,
    relation regclass NOT NULL
);


ALTER TABLE pacsql.descendant OWNER TO pacsql_admin;

--
-- Name: format; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.format (
    version integer NOT NULL
);


ALTER TABLE pacsql.format OWNER TO pacsql_admin;

--
-- Name: known_name; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.known_name (
    declaration integer NOT NULL,
    schema_name name NOT NULL,
    table_name name NOT NULL
);


ALTER TABLE pacsql.known_name OWNER TO pacsql_admin;

--
-- Name: query_log_id_seq; Type: SEQUENCE; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE pacsql.query_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pacsql.query_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: release; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.release (
    relation regclass NOT NULL,
    format integer NOT NULL,
    build uuid NOT NULL,
    built_at timestamp with time zone NOT NULL,
    built_by name NOT NULL,
    source regclass NOT NULL,
    description jsonb NOT NULL,
    content json NOT NULL
);


ALTER TABLE pacsql.release OWNER TO pacsql_admin;

--
-- Name: release_spending; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.release_spending (
    id bigint NOT NULL,
    spent_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    role_name name NOT NULL,
    unit regclass NOT NULL,
    unit_name text NOT NULL,
    purpose text NOT NULL,
    epsilon numeric NOT NULL,
    delta numeric NOT NULL,
    CONSTRAINT release_spending_delta_check CHECK ((delta > (0)::numeric)),
    CONSTRAINT release_spending_epsilon_check CHECK ((epsilon > (0)::numeric))
);


ALTER TABLE pacsql.release_spending OWNER TO pacsql_admin;

--
-- Name: release_spending_id_seq; Type: SEQUENCE; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE pacsql.release_spending ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pacsql.release_spending_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: role_setting; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.role_setting (
    role_name name NOT NULL,
    setting text NOT NULL,
    value text NOT NULL,
    role_oid oid NOT NULL,
    written_in oid NOT NULL
);


ALTER TABLE pacsql.role_setting OWNER TO pacsql_admin;

--
-- Name: service_login; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.service_login (
    name name NOT NULL,
    password text NOT NULL
);


ALTER TABLE pacsql.service_login OWNER TO pacsql_admin;

--
-- Name: stand_in; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.stand_in (
    relation regclass NOT NULL
);


ALTER TABLE pacsql.stand_in OWNER TO pacsql_admin;

--
-- Name: stored_answer; Type: TABLE; Schema: pacsql; Owner: pacsql_admin
--

CREATE TABLE pacsql.stored_answer (
    asker bigint NOT NULL,
    fingerprint bytea NOT NULL,
    answered_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    answer bytea NOT NULL
);


ALTER TABLE pacsql.stored_answer OWNER TO pacsql_admin;

--
-- Name: ages; Type: TABLE; Schema: public; Owner: f1_dba
--

CREATE TABLE public.ages (
    age integer,
    CONSTRAINT pacsql_release CHECK (false)
);


ALTER TABLE public.ages OWNER TO f1_dba;

--
-- Name: TABLE ages; Type: COMMENT; Schema: public; Owner: f1_dba
--

COMMENT ON TABLE public.ages IS 'A private release. It holds no rows: count it through pacsql.';


--
-- Name: towns; Type: TABLE; Schema: public; Owner: f1_dba
--

CREATE TABLE public.towns (
    id integer NOT NULL,
    name text
);


ALTER TABLE public.towns OWNER TO f1_dba;

--
-- Name: northern; Type: VIEW; Schema: public; Owner: f1_dba
--

CREATE VIEW public.northern AS
 SELECT towns.id
   FROM public.towns
  WHERE pacsql.under(towns.name, 'north'::text);


ALTER TABLE public.northern OWNER TO f1_dba;

--
-- Name: people; Type: TABLE; Schema: public; Owner: f1_dba
--

CREATE TABLE public.people (
    id integer NOT NULL,
    town integer,
    age integer,
    mail text
);


ALTER TABLE public.people OWNER TO f1_dba;

--
-- Name: sales; Type: TABLE; Schema: public; Owner: f1_dba
--

CREATE TABLE public.sales (
    person integer,
    amount integer
);


ALTER TABLE public.sales OWNER TO f1_dba;

--
-- Data for Name: budget; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.budget OVERRIDING SYSTEM VALUE VALUES
	(0, '', 0, 0, false, 0.25, 10, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:56.786795+00', '(0,0,0,0,0)', 0, false, '{0.07071276013739407,0.1257485056994483,0.20409699785523117,0.3871851797448471,0.4489386657252908,0.5114595944760367,0.6628323261393234,0.7823393301572651,0.8705334525322541,0.9610898141050711}'),
	(5, 'f1_plain', 16604, 16510, false, 0.25, 10, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:57.676196+00', '(0.00002,0.0156250,0,0,0)', 2, false, '{0.0170983268879354,0.13725598878227174,0.2633412031456828,0.3729366342769936,0.43680561035871507,0.5400094028096646,0.6846046262420714,0.7961508871987462,0.8548468182096258,0.9003886143211275}'),
	(2, 'f1_dp', 16603, 16510, true, 5, 5, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:57.196853+00', '(0,0,1.5,0,0.22193877551020407)', 3, false, '{0.023264468042179944,0.10993861376773566,0.2981340728001669,0.36485890673939136,0.45955064934678375,0.5438804639969022,0.6554815652780235,0.7041457216488197,0.827471080631949,0.9337875229073689}'),
	(4, 'f1_closed', 16605, 16510, true, 0.5, 0.5, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:57.196853+00', '(0.00001,0.0078125,0,0,0)', 1, true, '{0.07360982715617866,0.14376728849019854,0.2668855994939804,0.3184756139060482,0.4541899740463123,0.5588464383501559,0.6886625034036115,0.7597401982871815,0.8324729230022058,0.9944196220720187}'),
	(1, 'f1_pac', 16602, 16510, true, 0.5, 0.5, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:57.196853+00', '(0.00004,0.020,0,0,0)', 4, false, '{0.013286074995994568,0.13845074810087682,0.20913965429645032,0.37574056135490536,0.44027341725304725,0.5659316947450861,0.6899261793820187,0.7985334086231888,0.8015151338884607,0.9694761240622028}'),
	(3, 'f1_team', 16601, 16510, true, 0.4, 8, 0.00001, DEFAULT, '100 years', '2127-01-02 09:32:57.287775+00', '2027-01-02 09:32:57.196853+00', '(0.00003,0.0234375,1,0,0.5)', 4, false, '{0.05401340178214013,0.11447982161771506,0.28512575491331515,0.3840553257381544,0.44328002296388147,0.5974977552657947,0.6912157301558182,0.7652412529336289,0.8059866565279663,0.9572487865108996}'),
	(6, 'f1_member', 16606, 16510, false, 0.25, 10, 0.0001, DEFAULT, NULL, NULL, '2027-01-02 09:32:57.713492+00', '(0.00003,0.0234375,1,0,0.5)', 4, false, '{0.08733786852099001,0.14690720103681087,0.21154107332695277,0.38851001381408423,0.477231275010854,0.5946706799557433,0.6990911962464452,0.735790447378531,0.8111621166113764,0.93440885853488}');


--
-- Data for Name: clause; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.clause VALUES
	(1, 1, 'key', NULL, false),
	(2, 1, 'protected', NULL, false),
	(3, 2, 'link', 1, false);


--
-- Data for Name: clause_column; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.clause_column VALUES
	(1, false, 1, 'id', 1),
	(2, false, 1, 'mail', 4),
	(3, false, 1, 'person', 1),
	(3, true, 1, 'id', 1);


--
-- Data for Name: declaration; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.declaration VALUES
	(1, 'public.people', 16614, 'public.people', true, false),
	(2, 'public.sales', 16626, 'public.sales', false, false),
	(3, 'public.towns', 16607, 'public.towns', false, true);


--
-- Data for Name: descendant; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--



--
-- Data for Name: format; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.format VALUES
	(1);


--
-- Data for Name: known_name; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.known_name VALUES
	(1, 'public', 'people'),
	(2, 'public', 'sales'),
	(3, 'public', 'towns');


--
-- Data for Name: query_log; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.query_log OVERRIDING SYSTEM VALUE VALUES
	(1, '2027-01-02 09:32:57.524811+00', 'f1_dba', NULL, NULL, 'pac', 'answered', '(0,0,0,0,0)', NULL, 'SELECT count(*) FROM people'),
	(2, '2027-01-02 09:32:57.55144+00', 'f1_pac', 1, '{1}', 'pac', 'answered', '(0.00001,0.005,0,0,0)', '\x73ce34395ab5c8b9caf7c47fdb608b3b58a52adc3e5f42b5badfd87ead5dceb4', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(3, '2027-01-02 09:32:57.572799+00', 'f1_pac', 1, '{1}', 'pac', 'answered', '(0.00001,0.005,0,0,0)', '\x9a7f7daac2e5305446a887367d0502a892ea93d42c4f334430c48fb24e047efc', 'SELECT sum(amount) FROM sales WHERE person > 150'),
	(4, '2027-01-02 09:32:57.586092+00', 'f1_pac', 1, '{1}', 'pac', 'answered', '(0.00001,0.005,0,0,0)', '\x104a91b79036b67cddcd3144ac3cc3800cc786936c901be296eeda71b146d522', 'SELECT sum(amount) FROM sales WHERE person > 300'),
	(5, '2027-01-02 09:32:57.600006+00', 'f1_pac', 1, '{1}', 'pac', 'answered', '(0.00001,0.005,0,0,0)', '\xd82bb80bb98546c38a6f21897d085f0dd57f971b9b054b6f3432c51efa1a570b', 'SELECT sum(amount) FROM sales WHERE person > 450'),
	(6, '2027-01-02 09:32:57.608979+00', 'f1_pac', 1, NULL, 'pac', 'replayed', '(0,0,0,0,0)', '\x73ce34395ab5c8b9caf7c47fdb608b3b58a52adc3e5f42b5badfd87ead5dceb4', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(7, '2027-01-02 09:32:57.62744+00', 'f1_dp', 2, '{2}', 'dp_standard', 'answered', '(0,0,0.5,0,0.07397959183673469)', '\x277b69db5582187dec59bdb92bdd02d08ed145c1c5c4e43db35e59f5b2e20e40', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(8, '2027-01-02 09:32:57.641574+00', 'f1_dp', 2, '{2}', 'dp_standard', 'answered', '(0,0,0.5,0,0.07397959183673469)', '\xcb2735809b72053bf0a6ce8c7306d6a506579a379d63d43295a6434215e68b70', 'SELECT sum(amount) FROM sales WHERE person > 150'),
	(9, '2027-01-02 09:32:57.654596+00', 'f1_dp', 2, '{2}', 'dp_standard', 'answered', '(0,0,0.5,0,0.07397959183673469)', '\x12603797ef8307ce976cd644a0c37fba332846070d336a816ae0306212eb633c', 'SELECT sum(amount) FROM sales WHERE person > 300'),
	(10, '2027-01-02 09:32:57.661426+00', 'f1_dp', 2, NULL, 'dp_standard', 'replayed', '(0,0,0,0,0)', '\x277b69db5582187dec59bdb92bdd02d08ed145c1c5c4e43db35e59f5b2e20e40', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(11, '2027-01-02 09:32:57.678235+00', 'f1_plain', 5, '{5}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(12, '2027-01-02 09:32:57.691346+00', 'f1_plain', 5, '{5}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\xb788c1b4939cc945ab3dff6b5187517f16fe7735bc5e983a664e681e965c82ac', 'SELECT sum(amount) FROM sales WHERE person > 150'),
	(13, '2027-01-02 09:32:57.698463+00', 'f1_plain', 5, NULL, 'pac', 'replayed', '(0,0,0,0,0)', '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(14, '2027-01-02 09:32:57.714984+00', 'f1_member', 6, '{6,3}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(15, '2027-01-02 09:32:57.723441+00', 'f1_member', 6, '{6,3}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\xb788c1b4939cc945ab3dff6b5187517f16fe7735bc5e983a664e681e965c82ac', 'SELECT sum(amount) FROM sales WHERE person > 150'),
	(16, '2027-01-02 09:32:57.730569+00', 'f1_member', 6, '{6,3}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\x91f8860038719cacda918c93de7d4b2df0de6f169fb886ea4d1bb314dd87a209', 'SELECT sum(amount) FROM sales WHERE person > 300'),
	(17, '2027-01-02 09:32:57.737644+00', 'f1_member', 6, NULL, 'pac', 'replayed', '(0,0,0,0,0)', '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', 'SELECT sum(amount) FROM sales WHERE person > 0'),
	(18, '2027-01-02 09:32:57.803181+00', 'f1_member', 6, '{6,3}', 'dp_standard', 'answered', '(0,0,1,0,0.5)', '\x393587aa90e25fe253e4dcc1b249aa0e95648525b76bb8c1d5847a712bd72e4a', 'SELECT count(*) FROM people'),
	(19, '2027-01-02 09:32:57.819336+00', 'f1_closed', 4, '{4}', 'pac', 'answered', '(0.00001,0.0078125,0,0,0)', '\xaab724cc24914e05ec19f114f78fcf642625753db6b3d0dab6cce200e67e53fb', 'SELECT count(*) FROM people'),
	(20, '2027-01-02 09:32:57.88404+00', 'f1_closed', 4, '{4}', 'dp_standard', 'refused', '(0,0,0,0,0)', '\xad637b3f539e238e6f54ea5bff97caed9f0bac22857534b72289cc7b44c16d8d', 'SELECT count(*) FROM people');


--
-- Data for Name: release; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.release VALUES
	('public.ages', 1, '3a8b7495-f803-4c20-9eab-a26aeb8c8b42', '2027-01-02 09:32:57.405058+00', 'f1_dba', 'public.people', '{"pick": null, "unit": "public.people", "cover": [{"low": 0, "high": 16, "tree": "age", "count": 1, "predicate": "age < 20"}, {"low": 107, "high": 131, "tree": "age", "count": 117, "predicate": "age >= 20 AND age < 30"}, {"low": 107, "high": 131, "tree": "age", "count": 119, "predicate": "age >= 30 AND age < 40"}, {"low": 110, "high": 134, "tree": "age", "count": 122, "predicate": "age >= 40 AND age < 50"}, {"low": 106, "high": 130, "tree": "age", "count": 118, "predicate": "age >= 50 AND age < 60"}, {"low": 107, "high": 131, "tree": "age", "count": 119, "predicate": "age >= 60 AND age < 70"}, {"low": 0, "high": 11, "tree": "age", "count": 0, "predicate": "age >= 70 AND age < 80"}, {"low": 0, "high": 14, "tree": "age", "count": 1, "predicate": "age >= 80 AND age < 90"}, {"low": 0, "high": 16, "tree": "age", "count": 0, "predicate": "age >= 90 AND age < 110"}, {"low": 0, "high": 16, "tree": "age", "count": 3, "predicate": "age >= 110"}, {"low": 0, "high": 15, "tree": "age", "count": 5, "predicate": "age IS NULL"}], "delta": 0.000001, "trees": [{"kind": "range", "name": "age", "plan": "order", "columns": ["age"], "balanced": "age >= 40", "definition": "RANGE (age, 0, 100, 10)"}], "units": 605, "recipe": {"trees": [{"low": "0", "high": "100", "kind": "range", "name": "age", "step": "10", "text": "RANGE (age, 0, 100, 10)", "columns": ["age"]}], "privacy": {"delta": 0.000001, "epsilon": 2}}, "seeded": false, "source": "public.people", "epsilon": 2}', '{"trees":[{"name":"age","columns":["age"],"kind":"range","scale":"number","digits":0,"first":0,"step":10,"cells":11}],"summary":{"trees":[{"plan":"order","size":14,"sigma":2.3815920867107185,"layers":[{"counts":[1,1,-3,119,119,122,118,119,-1,2,0,-1,4,5],"opened":[]}],"atoms":[0,3,4,5,6,7,8,9,10,12,13]}]}}');


--
-- Data for Name: release_spending; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.release_spending VALUES
	(1, '2027-01-02 09:32:57.39814+00', 'f1_dba', 'public.people', 'public.people', 'CREATE PRIVATE RELEASE public.ages', 2, 0.000001);


--
-- Data for Name: role_setting; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.role_setting VALUES
	('f1_pac', 'pac_mi', '0.005', 16602, 16463),
	('f1_pac', 'pac_hash_repair', 'off', 16602, 16463),
	('f1_dp', 'privacy_mode', 'dp_standard', 16603, 16463),
	('f1_dp', 'dp_epsilon', '0.5', 16603, 16463),
	('f1_member', 'privacy_mode', 'dp_standard', 16606, 16463);


--
-- Data for Name: service_login; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.service_login VALUES
	('pacsql_service_shop', 'password-kept-by-format-1');


--
-- Data for Name: stand_in; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.stand_in VALUES
	('public.ages');


--
-- Data for Name: stored_answer; Type: TABLE DATA; Schema: pacsql; Owner: pacsql_admin
--

INSERT INTO pacsql.stored_answer VALUES
	(1, '\x73ce34395ab5c8b9caf7c47fdb608b3b58a52adc3e5f42b5badfd87ead5dceb4', '2027-01-02 09:32:57.564835+00', '2027-01-02 10:32:57.564835+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840b4e30000000000'),
	(1, '\x9a7f7daac2e5305446a887367d0502a892ea93d42c4f334430c48fb24e047efc', '2027-01-02 09:32:57.579285+00', '2027-01-02 10:32:57.579285+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084094c80000000000'),
	(1, '\x104a91b79036b67cddcd3144ac3cc3800cc786936c901be296eeda71b146d522', '2027-01-02 09:32:57.59313+00', '2027-01-02 10:32:57.59313+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084083d00000000000'),
	(1, '\xd82bb80bb98546c38a6f21897d085f0dd57f971b9b054b6f3432c51efa1a570b', '2027-01-02 09:32:57.605293+00', '2027-01-02 10:32:57.605293+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084088100000000000'),
	(2, '\x277b69db5582187dec59bdb92bdd02d08ed145c1c5c4e43db35e59f5b2e20e40', '2027-01-02 09:32:57.634374+00', '2027-01-02 10:32:57.634374+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840b1c40000000000'),
	(2, '\xcb2735809b72053bf0a6ce8c7306d6a506579a379d63d43295a6434215e68b70', '2027-01-02 09:32:57.648033+00', '2027-01-02 10:32:57.648033+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840a7b00000000000'),
	(2, '\x12603797ef8307ce976cd644a0c37fba332846070d336a816ae0306212eb633c', '2027-01-02 09:32:57.658573+00', '2027-01-02 10:32:57.658573+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084097040000000000'),
	(5, '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', '2027-01-02 09:32:57.686022+00', '2027-01-02 10:32:57.686022+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840b12c0000000000'),
	(5, '\xb788c1b4939cc945ab3dff6b5187517f16fe7735bc5e983a664e681e965c82ac', '2027-01-02 09:32:57.695408+00', '2027-01-02 10:32:57.695408+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840aaa60000000000'),
	(6, '\xb106ef560f62633f9062ab591dec95f5a649571917c6d694368d96fa9c649382', '2027-01-02 09:32:57.719377+00', '2027-01-02 10:32:57.719377+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840af360000000000'),
	(6, '\xb788c1b4939cc945ab3dff6b5187517f16fe7735bc5e983a664e681e965c82ac', '2027-01-02 09:32:57.726488+00', '2027-01-02 10:32:57.726488+00', '\x00000003fe000000200000000100000000000002bd00000001000000010000000840a90e0000000000'),
	(6, '\x91f8860038719cacda918c93de7d4b2df0de6f169fb886ea4d1bb314dd87a209', '2027-01-02 09:32:57.734946+00', '2027-01-02 10:32:57.734946+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084080b80000000000'),
	(6, '\x393587aa90e25fe253e4dcc1b249aa0e95648525b76bb8c1d5847a712bd72e4a', '2027-01-02 09:32:57.805848+00', '2027-01-02 10:32:57.805848+00', '\x00000003fe000000200000000100000000000002bd0000000100000001000000084082b80000000000'),
	(4, '\xaab724cc24914e05ec19f114f78fcf642625753db6b3d0dab6cce200e67e53fb', '2027-01-02 09:32:57.823561+00', '2027-01-02 10:32:57.823561+00', '\x00000003fe000000200000000100000000000002bd000000010000000100000008407c000000000000');


--
-- Data for Name: ages; Type: TABLE DATA; Schema: public; Owner: f1_dba
--



--
-- Data for Name: people; Type: TABLE DATA; Schema: public; Owner: f1_dba
--

INSERT INTO public.people VALUES
	(1, 1, 21, 'p1'),
	(2, 0, 22, 'p2'),
	(3, 1, 23, 'p3'),
	(4, 0, 24, 'p4'),
	(5, 1, 25, 'p5'),
	(6, 0, 26, 'p6'),
	(7, 1, 27, 'p7'),
	(8, 0, 28, 'p8'),
	(9, 1, 29, 'p9'),
	(10, 0, 30, 'p10'),
	(11, 1, 31, 'p11'),
	(12, 0, 32, 'p12'),
	(13, 1, 33, 'p13'),
	(14, 0, 34, 'p14'),
	(15, 1, 35, 'p15'),
	(16, 0, 36, 'p16'),
	(17, 1, 37, 'p17'),
	(18, 0, 38, 'p18'),
	(19, 1, 39, 'p19'),
	(20, 0, 40, 'p20'),
	(21, 1, 41, 'p21'),
	(22, 0, 42, 'p22'),
	(23, 1, 43, 'p23'),
	(24, 0, 44, 'p24'),
	(25, 1, 45, 'p25'),
	(26, 0, 46, 'p26'),
	(27, 1, 47, 'p27'),
	(28, 0, 48, 'p28'),
	(29, 1, 49, 'p29'),
	(30, 0, 50, 'p30'),
	(31, 1, 51, 'p31'),
	(32, 0, 52, 'p32'),
	(33, 1, 53, 'p33'),
	(34, 0, 54, 'p34'),
	(35, 1, 55, 'p35'),
	(36, 0, 56, 'p36'),
	(37, 1, 57, 'p37'),
	(38, 0, 58, 'p38'),
	(39, 1, 59, 'p39'),
	(40, 0, 60, 'p40'),
	(41, 1, 61, 'p41'),
	(42, 0, 62, 'p42'),
	(43, 1, 63, 'p43'),
	(44, 0, 64, 'p44'),
	(45, 1, 65, 'p45'),
	(46, 0, 66, 'p46'),
	(47, 1, 67, 'p47'),
	(48, 0, 68, 'p48'),
	(49, 1, 69, 'p49'),
	(50, 0, 20, 'p50'),
	(51, 1, 21, 'p51'),
	(52, 0, 22, 'p52'),
	(53, 1, 23, 'p53'),
	(54, 0, 24, 'p54'),
	(55, 1, 25, 'p55'),
	(56, 0, 26, 'p56'),
	(57, 1, 27, 'p57'),
	(58, 0, 28, 'p58'),
	(59, 1, 29, 'p59'),
	(60, 0, 30, 'p60'),
	(61, 1, 31, 'p61'),
	(62, 0, 32, 'p62'),
	(63, 1, 33, 'p63'),
	(64, 0, 34, 'p64'),
	(65, 1, 35, 'p65'),
	(66, 0, 36, 'p66'),
	(67, 1, 37, 'p67'),
	(68, 0, 38, 'p68'),
	(69, 1, 39, 'p69'),
	(70, 0, 40, 'p70'),
	(71, 1, 41, 'p71'),
	(72, 0, 42, 'p72'),
	(73, 1, 43, 'p73'),
	(74, 0, 44, 'p74'),
	(75, 1, 45, 'p75'),
	(76, 0, 46, 'p76'),
	(77, 1, 47, 'p77'),
	(78, 0, 48, 'p78'),
	(79, 1, 49, 'p79'),
	(80, 0, 50, 'p80'),
	(81, 1, 51, 'p81'),
	(82, 0, 52, 'p82'),
	(83, 1, 53, 'p83'),
	(84, 0, 54, 'p84'),
	(85, 1, 55, 'p85'),
	(86, 0, 56, 'p86'),
	(87, 1, 57, 'p87'),
	(88, 0, 58, 'p88'),
	(89, 1, 59, 'p89'),
	(90, 0, 60, 'p90'),
	(91, 1, 61, 'p91'),
	(92, 0, 62, 'p92'),
	(93, 1, 63, 'p93'),
	(94, 0, 64, 'p94'),
	(95, 1, 65, 'p95'),
	(96, 0, 66, 'p96'),
	(97, 1, 67, 'p97'),
	(98, 0, 68, 'p98'),
	(99, 1, 69, 'p99'),
	(100, 0, 20, 'p100'),
	(101, 1, 21, 'p101'),
	(102, 0, 22, 'p102'),
	(103, 1, 23, 'p103'),
	(104, 0, 24, 'p104'),
	(105, 1, 25, 'p105'),
	(106, 0, 26, 'p106'),
	(107, 1, 27, 'p107'),
	(108, 0, 28, 'p108'),
	(109, 1, 29, 'p109'),
	(110, 0, 30, 'p110'),
	(111, 1, 31, 'p111'),
	(112, 0, 32, 'p112'),
	(113, 1, 33, 'p113'),
	(114, 0, 34, 'p114'),
	(115, 1, 35, 'p115'),
	(116, 0, 36, 'p116'),
	(117, 1, 37, 'p117'),
	(118, 0, 38, 'p118'),
	(119, 1, 39, 'p119'),
	(120, 0, 40, 'p120'),
	(121, 1, 41, 'p121'),
	(122, 0, 42, 'p122'),
	(123, 1, 43, 'p123'),
	(124, 0, 44, 'p124'),
	(125, 1, 45, 'p125'),
	(126, 0, 46, 'p126'),
	(127, 1, 47, 'p127'),
	(128, 0, 48, 'p128'),
	(129, 1, 49, 'p129'),
	(130, 0, 50, 'p130'),
	(131, 1, 51, 'p131'),
	(132, 0, 52, 'p132'),
	(133, 1, 53, 'p133'),
	(134, 0, 54, 'p134'),
	(135, 1, 55, 'p135'),
	(136, 0, 56, 'p136'),
	(137, 1, 57, 'p137'),
	(138, 0, 58, 'p138'),
	(139, 1, 59, 'p139'),
	(140, 0, 60, 'p140'),
	(141, 1, 61, 'p141'),
	(142, 0, 62, 'p142'),
	(143, 1, 63, 'p143'),
	(144, 0, 64, 'p144'),
	(145, 1, 65, 'p145'),
	(146, 0, 66, 'p146'),
	(147, 1, 67, 'p147'),
	(148, 0, 68, 'p148'),
	(149, 1, 69, 'p149'),
	(150, 0, 20, 'p150'),
	(151, 1, 21, 'p151'),
	(152, 0, 22, 'p152'),
	(153, 1, 23, 'p153'),
	(154, 0, 24, 'p154'),
	(155, 1, 25, 'p155'),
	(156, 0, 26, 'p156'),
	(157, 1, 27, 'p157'),
	(158, 0, 28, 'p158'),
	(159, 1, 29, 'p159'),
	(160, 0, 30, 'p160'),
	(161, 1, 31, 'p161'),
	(162, 0, 32, 'p162'),
	(163, 1, 33, 'p163'),
	(164, 0, 34, 'p164'),
	(165, 1, 35, 'p165'),
	(166, 0, 36, 'p166'),
	(167, 1, 37, 'p167'),
	(168, 0, 38, 'p168'),
	(169, 1, 39, 'p169'),
	(170, 0, 40, 'p170'),
	(171, 1, 41, 'p171'),
	(172, 0, 42, 'p172'),
	(173, 1, 43, 'p173'),
	(174, 0, 44, 'p174'),
	(175, 1, 45, 'p175'),
	(176, 0, 46, 'p176'),
	(177, 1, 47, 'p177'),
	(178, 0, 48, 'p178'),
	(179, 1, 49, 'p179'),
	(180, 0, 50, 'p180'),
	(181, 1, 51, 'p181'),
	(182, 0, 52, 'p182'),
	(183, 1, 53, 'p183'),
	(184, 0, 54, 'p184'),
	(185, 1, 55, 'p185'),
	(186, 0, 56, 'p186'),
	(187, 1, 57, 'p187'),
	(188, 0, 58, 'p188'),
	(189, 1, 59, 'p189'),
	(190, 0, 60, 'p190'),
	(191, 1, 61, 'p191'),
	(192, 0, 62, 'p192'),
	(193, 1, 63, 'p193'),
	(194, 0, 64, 'p194'),
	(195, 1, 65, 'p195'),
	(196, 0, 66, 'p196'),
	(197, 1, 67, 'p197'),
	(198, 0, 68, 'p198'),
	(199, 1, 69, 'p199'),
	(200, 0, 20, 'p200'),
	(201, 1, 21, 'p201'),
	(202, 0, 22, 'p202'),
	(203, 1, 23, 'p203'),
	(204, 0, 24, 'p204'),
	(205, 1, 25, 'p205'),
	(206, 0, 26, 'p206'),
	(207, 1, 27, 'p207'),
	(208, 0, 28, 'p208'),
	(209, 1, 29, 'p209'),
	(210, 0, 30, 'p210'),
	(211, 1, 31, 'p211'),
	(212, 0, 32, 'p212'),
	(213, 1, 33, 'p213'),
	(214, 0, 34, 'p214'),
	(215, 1, 35, 'p215'),
	(216, 0, 36, 'p216'),
	(217, 1, 37, 'p217'),
	(218, 0, 38, 'p218'),
	(219, 1, 39, 'p219'),
	(220, 0, 40, 'p220'),
	(221, 1, 41, 'p221'),
	(222, 0, 42, 'p222'),
	(223, 1, 43, 'p223'),
	(224, 0, 44, 'p224'),
	(225, 1, 45, 'p225'),
	(226, 0, 46, 'p226'),
	(227, 1, 47, 'p227'),
	(228, 0, 48, 'p228'),
	(229, 1, 49, 'p229'),
	(230, 0, 50, 'p230'),
	(231, 1, 51, 'p231'),
	(232, 0, 52, 'p232'),
	(233, 1, 53, 'p233'),
	(234, 0, 54, 'p234'),
	(235, 1, 55, 'p235'),
	(236, 0, 56, 'p236'),
	(237, 1, 57, 'p237'),
	(238, 0, 58, 'p238'),
	(239, 1, 59, 'p239'),
	(240, 0, 60, 'p240'),
	(241, 1, 61, 'p241'),
	(242, 0, 62, 'p242'),
	(243, 1, 63, 'p243'),
	(244, 0, 64, 'p244'),
	(245, 1, 65, 'p245'),
	(246, 0, 66, 'p246'),
	(247, 1, 67, 'p247'),
	(248, 0, 68, 'p248'),
	(249, 1, 69, 'p249'),
	(250, 0, 20, 'p250'),
	(251, 1, 21, 'p251'),
	(252, 0, 22, 'p252'),
	(253, 1, 23, 'p253'),
	(254, 0, 24, 'p254'),
	(255, 1, 25, 'p255'),
	(256, 0, 26, 'p256'),
	(257, 1, 27, 'p257'),
	(258, 0, 28, 'p258'),
	(259, 1, 29, 'p259'),
	(260, 0, 30, 'p260'),
	(261, 1, 31, 'p261'),
	(262, 0, 32, 'p262'),
	(263, 1, 33, 'p263'),
	(264, 0, 34, 'p264'),
	(265, 1, 35, 'p265'),
	(266, 0, 36, 'p266'),
	(267, 1, 37, 'p267'),
	(268, 0, 38, 'p268'),
	(269, 1, 39, 'p269'),
	(270, 0, 40, 'p270'),
	(271, 1, 41, 'p271'),
	(272, 0, 42, 'p272'),
	(273, 1, 43, 'p273'),
	(274, 0, 44, 'p274'),
	(275, 1, 45, 'p275'),
	(276, 0, 46, 'p276'),
	(277, 1, 47, 'p277'),
	(278, 0, 48, 'p278'),
	(279, 1, 49, 'p279'),
	(280, 0, 50, 'p280'),
	(281, 1, 51, 'p281'),
	(282, 0, 52, 'p282'),
	(283, 1, 53, 'p283'),
	(284, 0, 54, 'p284'),
	(285, 1, 55, 'p285'),
	(286, 0, 56, 'p286'),
	(287, 1, 57, 'p287'),
	(288, 0, 58, 'p288'),
	(289, 1, 59, 'p289'),
	(290, 0, 60, 'p290'),
	(291, 1, 61, 'p291'),
	(292, 0, 62, 'p292'),
	(293, 1, 63, 'p293'),
	(294, 0, 64, 'p294'),
	(295, 1, 65, 'p295'),
	(296, 0, 66, 'p296'),
	(297, 1, 67, 'p297'),
	(298, 0, 68, 'p298'),
	(299, 1, 69, 'p299'),
	(300, 0, 20, 'p300'),
	(301, 1, 21, 'p301'),
	(302, 0, 22, 'p302'),
	(303, 1, 23, 'p303'),
	(304, 0, 24, 'p304'),
	(305, 1, 25, 'p305'),
	(306, 0, 26, 'p306'),
	(307, 1, 27, 'p307'),
	(308, 0, 28, 'p308'),
	(309, 1, 29, 'p309'),
	(310, 0, 30, 'p310'),
	(311, 1, 31, 'p311'),
	(312, 0, 32, 'p312'),
	(313, 1, 33, 'p313'),
	(314, 0, 34, 'p314'),
	(315, 1, 35, 'p315'),
	(316, 0, 36, 'p316'),
	(317, 1, 37, 'p317'),
	(318, 0, 38, 'p318'),
	(319, 1, 39, 'p319'),
	(320, 0, 40, 'p320'),
	(321, 1, 41, 'p321'),
	(322, 0, 42, 'p322'),
	(323, 1, 43, 'p323'),
	(324, 0, 44, 'p324'),
	(325, 1, 45, 'p325'),
	(326, 0, 46, 'p326'),
	(327, 1, 47, 'p327'),
	(328, 0, 48, 'p328'),
	(329, 1, 49, 'p329'),
	(330, 0, 50, 'p330'),
	(331, 1, 51, 'p331'),
	(332, 0, 52, 'p332'),
	(333, 1, 53, 'p333'),
	(334, 0, 54, 'p334'),
	(335, 1, 55, 'p335'),
	(336, 0, 56, 'p336'),
	(337, 1, 57, 'p337'),
	(338, 0, 58, 'p338'),
	(339, 1, 59, 'p339'),
	(340, 0, 60, 'p340'),
	(341, 1, 61, 'p341'),
	(342, 0, 62, 'p342'),
	(343, 1, 63, 'p343'),
	(344, 0, 64, 'p344'),
	(345, 1, 65, 'p345'),
	(346, 0, 66, 'p346'),
	(347, 1, 67, 'p347'),
	(348, 0, 68, 'p348'),
	(349, 1, 69, 'p349'),
	(350, 0, 20, 'p350'),
	(351, 1, 21, 'p351'),
	(352, 0, 22, 'p352'),
	(353, 1, 23, 'p353'),
	(354, 0, 24, 'p354'),
	(355, 1, 25, 'p355'),
	(356, 0, 26, 'p356'),
	(357, 1, 27, 'p357'),
	(358, 0, 28, 'p358'),
	(359, 1, 29, 'p359'),
	(360, 0, 30, 'p360'),
	(361, 1, 31, 'p361'),
	(362, 0, 32, 'p362'),
	(363, 1, 33, 'p363'),
	(364, 0, 34, 'p364'),
	(365, 1, 35, 'p365'),
	(366, 0, 36, 'p366'),
	(367, 1, 37, 'p367'),
	(368, 0, 38, 'p368'),
	(369, 1, 39, 'p369'),
	(370, 0, 40, 'p370'),
	(371, 1, 41, 'p371'),
	(372, 0, 42, 'p372'),
	(373, 1, 43, 'p373'),
	(374, 0, 44, 'p374'),
	(375, 1, 45, 'p375'),
	(376, 0, 46, 'p376'),
	(377, 1, 47, 'p377'),
	(378, 0, 48, 'p378'),
	(379, 1, 49, 'p379'),
	(380, 0, 50, 'p380'),
	(381, 1, 51, 'p381'),
	(382, 0, 52, 'p382'),
	(383, 1, 53, 'p383'),
	(384, 0, 54, 'p384'),
	(385, 1, 55, 'p385'),
	(386, 0, 56, 'p386'),
	(387, 1, 57, 'p387'),
	(388, 0, 58, 'p388'),
	(389, 1, 59, 'p389'),
	(390, 0, 60, 'p390'),
	(391, 1, 61, 'p391'),
	(392, 0, 62, 'p392'),
	(393, 1, 63, 'p393'),
	(394, 0, 64, 'p394'),
	(395, 1, 65, 'p395'),
	(396, 0, 66, 'p396'),
	(397, 1, 67, 'p397'),
	(398, 0, 68, 'p398'),
	(399, 1, 69, 'p399'),
	(400, 0, 20, 'p400'),
	(401, 1, 21, 'p401'),
	(402, 0, 22, 'p402'),
	(403, 1, 23, 'p403'),
	(404, 0, 24, 'p404'),
	(405, 1, 25, 'p405'),
	(406, 0, 26, 'p406'),
	(407, 1, 27, 'p407'),
	(408, 0, 28, 'p408'),
	(409, 1, 29, 'p409'),
	(410, 0, 30, 'p410'),
	(411, 1, 31, 'p411'),
	(412, 0, 32, 'p412'),
	(413, 1, 33, 'p413'),
	(414, 0, 34, 'p414'),
	(415, 1, 35, 'p415'),
	(416, 0, 36, 'p416'),
	(417, 1, 37, 'p417'),
	(418, 0, 38, 'p418'),
	(419, 1, 39, 'p419'),
	(420, 0, 40, 'p420'),
	(421, 1, 41, 'p421'),
	(422, 0, 42, 'p422'),
	(423, 1, 43, 'p423'),
	(424, 0, 44, 'p424'),
	(425, 1, 45, 'p425'),
	(426, 0, 46, 'p426'),
	(427, 1, 47, 'p427'),
	(428, 0, 48, 'p428'),
	(429, 1, 49, 'p429'),
	(430, 0, 50, 'p430'),
	(431, 1, 51, 'p431'),
	(432, 0, 52, 'p432'),
	(433, 1, 53, 'p433'),
	(434, 0, 54, 'p434'),
	(435, 1, 55, 'p435'),
	(436, 0, 56, 'p436'),
	(437, 1, 57, 'p437'),
	(438, 0, 58, 'p438'),
	(439, 1, 59, 'p439'),
	(440, 0, 60, 'p440'),
	(441, 1, 61, 'p441'),
	(442, 0, 62, 'p442'),
	(443, 1, 63, 'p443'),
	(444, 0, 64, 'p444'),
	(445, 1, 65, 'p445'),
	(446, 0, 66, 'p446'),
	(447, 1, 67, 'p447'),
	(448, 0, 68, 'p448'),
	(449, 1, 69, 'p449'),
	(450, 0, 20, 'p450'),
	(451, 1, 21, 'p451'),
	(452, 0, 22, 'p452'),
	(453, 1, 23, 'p453'),
	(454, 0, 24, 'p454'),
	(455, 1, 25, 'p455'),
	(456, 0, 26, 'p456'),
	(457, 1, 27, 'p457'),
	(458, 0, 28, 'p458'),
	(459, 1, 29, 'p459'),
	(460, 0, 30, 'p460'),
	(461, 1, 31, 'p461'),
	(462, 0, 32, 'p462'),
	(463, 1, 33, 'p463'),
	(464, 0, 34, 'p464'),
	(465, 1, 35, 'p465'),
	(466, 0, 36, 'p466'),
	(467, 1, 37, 'p467'),
	(468, 0, 38, 'p468'),
	(469, 1, 39, 'p469'),
	(470, 0, 40, 'p470'),
	(471, 1, 41, 'p471'),
	(472, 0, 42, 'p472'),
	(473, 1, 43, 'p473'),
	(474, 0, 44, 'p474'),
	(475, 1, 45, 'p475'),
	(476, 0, 46, 'p476'),
	(477, 1, 47, 'p477'),
	(478, 0, 48, 'p478'),
	(479, 1, 49, 'p479'),
	(480, 0, 50, 'p480'),
	(481, 1, 51, 'p481'),
	(482, 0, 52, 'p482'),
	(483, 1, 53, 'p483'),
	(484, 0, 54, 'p484'),
	(485, 1, 55, 'p485'),
	(486, 0, 56, 'p486'),
	(487, 1, 57, 'p487'),
	(488, 0, 58, 'p488'),
	(489, 1, 59, 'p489'),
	(490, 0, 60, 'p490'),
	(491, 1, 61, 'p491'),
	(492, 0, 62, 'p492'),
	(493, 1, 63, 'p493'),
	(494, 0, 64, 'p494'),
	(495, 1, 65, 'p495'),
	(496, 0, 66, 'p496'),
	(497, 1, 67, 'p497'),
	(498, 0, 68, 'p498'),
	(499, 1, 69, 'p499'),
	(500, 0, 20, 'p500'),
	(501, 1, 21, 'p501'),
	(502, 0, 22, 'p502'),
	(503, 1, 23, 'p503'),
	(504, 0, 24, 'p504'),
	(505, 1, 25, 'p505'),
	(506, 0, 26, 'p506'),
	(507, 1, 27, 'p507'),
	(508, 0, 28, 'p508'),
	(509, 1, 29, 'p509'),
	(510, 0, 30, 'p510'),
	(511, 1, 31, 'p511'),
	(512, 0, 32, 'p512'),
	(513, 1, 33, 'p513'),
	(514, 0, 34, 'p514'),
	(515, 1, 35, 'p515'),
	(516, 0, 36, 'p516'),
	(517, 1, 37, 'p517'),
	(518, 0, 38, 'p518'),
	(519, 1, 39, 'p519'),
	(520, 0, 40, 'p520'),
	(521, 1, 41, 'p521'),
	(522, 0, 42, 'p522'),
	(523, 1, 43, 'p523'),
	(524, 0, 44, 'p524'),
	(525, 1, 45, 'p525'),
	(526, 0, 46, 'p526'),
	(527, 1, 47, 'p527'),
	(528, 0, 48, 'p528'),
	(529, 1, 49, 'p529'),
	(530, 0, 50, 'p530'),
	(531, 1, 51, 'p531'),
	(532, 0, 52, 'p532'),
	(533, 1, 53, 'p533'),
	(534, 0, 54, 'p534'),
	(535, 1, 55, 'p535'),
	(536, 0, 56, 'p536'),
	(537, 1, 57, 'p537'),
	(538, 0, 58, 'p538'),
	(539, 1, 59, 'p539'),
	(540, 0, 60, 'p540'),
	(541, 1, 61, 'p541'),
	(542, 0, 62, 'p542'),
	(543, 1, 63, 'p543'),
	(544, 0, 64, 'p544'),
	(545, 1, 65, 'p545'),
	(546, 0, 66, 'p546'),
	(547, 1, 67, 'p547'),
	(548, 0, 68, 'p548'),
	(549, 1, 69, 'p549'),
	(550, 0, 20, 'p550'),
	(551, 1, 21, 'p551'),
	(552, 0, 22, 'p552'),
	(553, 1, 23, 'p553'),
	(554, 0, 24, 'p554'),
	(555, 1, 25, 'p555'),
	(556, 0, 26, 'p556'),
	(557, 1, 27, 'p557'),
	(558, 0, 28, 'p558'),
	(559, 1, 29, 'p559'),
	(560, 0, 30, 'p560'),
	(561, 1, 31, 'p561'),
	(562, 0, 32, 'p562'),
	(563, 1, 33, 'p563'),
	(564, 0, 34, 'p564'),
	(565, 1, 35, 'p565'),
	(566, 0, 36, 'p566'),
	(567, 1, 37, 'p567'),
	(568, 0, 38, 'p568'),
	(569, 1, 39, 'p569'),
	(570, 0, 40, 'p570'),
	(571, 1, 41, 'p571'),
	(572, 0, 42, 'p572'),
	(573, 1, 43, 'p573'),
	(574, 0, 44, 'p574'),
	(575, 1, 45, 'p575'),
	(576, 0, 46, 'p576'),
	(577, 1, 47, 'p577'),
	(578, 0, 48, 'p578'),
	(579, 1, 49, 'p579'),
	(580, 0, 50, 'p580'),
	(581, 1, 51, 'p581'),
	(582, 0, 52, 'p582'),
	(583, 1, 53, 'p583'),
	(584, 0, 54, 'p584'),
	(585, 1, 55, 'p585'),
	(586, 0, 56, 'p586'),
	(587, 1, 57, 'p587'),
	(588, 0, 58, 'p588'),
	(589, 1, 59, 'p589'),
	(590, 0, 60, 'p590'),
	(591, 1, 61, 'p591'),
	(592, 0, 62, 'p592'),
	(593, 1, 63, 'p593'),
	(594, 0, 64, 'p594'),
	(595, 1, 65, 'p595'),
	(596, 0, 66, 'p596'),
	(597, 1, 67, 'p597'),
	(598, 0, 68, 'p598'),
	(599, 1, 69, 'p599'),
	(600, 0, 20, 'p600');


--
-- Data for Name: sales; Type: TABLE DATA; Schema: public; Owner: f1_dba
--

INSERT INTO public.sales VALUES
	(2, 2),
	(3, 3),
	(4, 4),
	(5, 5),
	(6, 6),
	(7, 7),
	(8, 8),
	(9, 9),
	(10, 1),
	(11, 2),
	(12, 3),
	(13, 4),
	(14, 5),
	(15, 6),
	(16, 7),
	(17, 8),
	(18, 9),
	(19, 1),
	(20, 2),
	(21, 3),
	(22, 4),
	(23, 5),
	(24, 6),
	(25, 7),
	(26, 8),
	(27, 9),
	(28, 1),
	(29, 2),
	(30, 3),
	(31, 4),
	(32, 5),
	(33, 6),
	(34, 7),
	(35, 8),
	(36, 9),
	(37, 1),
	(38, 2),
	(39, 3),
	(40, 4),
	(41, 5),
	(42, 6),
	(43, 7),
	(44, 8),
	(45, 9),
	(46, 1),
	(47, 2),
	(48, 3),
	(49, 4),
	(50, 5),
	(51, 6),
	(52, 7),
	(53, 8),
	(54, 9),
	(55, 1),
	(56, 2),
	(57, 3),
	(58, 4),
	(59, 5),
	(60, 6),
	(61, 7),
	(62, 8),
	(63, 9),
	(64, 1),
	(65, 2),
	(66, 3),
	(67, 4),
	(68, 5),
	(69, 6),
	(70, 7),
	(71, 8),
	(72, 9),
	(73, 1),
	(74, 2),
	(75, 3),
	(76, 4),
	(77, 5),
	(78, 6),
	(79, 7),
	(80, 8),
	(81, 9),
	(82, 1),
	(83, 2),
	(84, 3),
	(85, 4),
	(86, 5),
	(87, 6),
	(88, 7),
	(89, 8),
	(90, 9),
	(91, 1),
	(92, 2),
	(93, 3),
	(94, 4),
	(95, 5),
	(96, 6),
	(97, 7),
	(98, 8),
	(99, 9),
	(100, 1),
	(101, 2),
	(102, 3),
	(103, 4),
	(104, 5),
	(105, 6),
	(106, 7),
	(107, 8),
	(108, 9),
	(109, 1),
	(110, 2),
	(111, 3),
	(112, 4),
	(113, 5),
	(114, 6),
	(115, 7),
	(116, 8),
	(117, 9),
	(118, 1),
	(119, 2),
	(120, 3),
	(121, 4),
	(122, 5),
	(123, 6),
	(124, 7),
	(125, 8),
	(126, 9),
	(127, 1),
	(128, 2),
	(129, 3),
	(130, 4),
	(131, 5),
	(132, 6),
	(133, 7),
	(134, 8),
	(135, 9),
	(136, 1),
	(137, 2),
	(138, 3),
	(139, 4),
	(140, 5),
	(141, 6),
	(142, 7),
	(143, 8),
	(144, 9),
	(145, 1),
	(146, 2),
	(147, 3),
	(148, 4),
	(149, 5),
	(150, 6),
	(151, 7),
	(152, 8),
	(153, 9),
	(154, 1),
	(155, 2),
	(156, 3),
	(157, 4),
	(158, 5),
	(159, 6),
	(160, 7),
	(161, 8),
	(162, 9),
	(163, 1),
	(164, 2),
	(165, 3),
	(166, 4),
	(167, 5),
	(168, 6),
	(169, 7),
	(170, 8),
	(171, 9),
	(172, 1),
	(173, 2),
	(174, 3),
	(175, 4),
	(176, 5),
	(177, 6),
	(178, 7),
	(179, 8),
	(180, 9),
	(181, 1),
	(182, 2),
	(183, 3),
	(184, 4),
	(185, 5),
	(186, 6),
	(187, 7),
	(188, 8),
	(189, 9),
	(190, 1),
	(191, 2),
	(192, 3),
	(193, 4),
	(194, 5),
	(195, 6),
	(196, 7),
	(197, 8),
	(198, 9),
	(199, 1),
	(200, 2),
	(201, 3),
	(202, 4),
	(203, 5),
	(204, 6),
	(205, 7),
	(206, 8),
	(207, 9),
	(208, 1),
	(209, 2),
	(210, 3),
	(211, 4),
	(212, 5),
	(213, 6),
	(214, 7),
	(215, 8),
	(216, 9),
	(217, 1),
	(218, 2),
	(219, 3),
	(220, 4),
	(221, 5),
	(222, 6),
	(223, 7),
	(224, 8),
	(225, 9),
	(226, 1),
	(227, 2),
	(228, 3),
	(229, 4),
	(230, 5),
	(231, 6),
	(232, 7),
	(233, 8),
	(234, 9),
	(235, 1),
	(236, 2),
	(237, 3),
	(238, 4),
	(239, 5),
	(240, 6),
	(241, 7),
	(242, 8),
	(243, 9),
	(244, 1),
	(245, 2),
	(246, 3),
	(247, 4),
	(248, 5),
	(249, 6),
	(250, 7),
	(251, 8),
	(252, 9),
	(253, 1),
	(254, 2),
	(255, 3),
	(256, 4),
	(257, 5),
	(258, 6),
	(259, 7),
	(260, 8),
	(261, 9),
	(262, 1),
	(263, 2),
	(264, 3),
	(265, 4),
	(266, 5),
	(267, 6),
	(268, 7),
	(269, 8),
	(270, 9),
	(271, 1),
	(272, 2),
	(273, 3),
	(274, 4),
	(275, 5),
	(276, 6),
	(277, 7),
	(278, 8),
	(279, 9),
	(280, 1),
	(281, 2),
	(282, 3),
	(283, 4),
	(284, 5),
	(285, 6),
	(286, 7),
	(287, 8),
	(288, 9),
	(289, 1),
	(290, 2),
	(291, 3),
	(292, 4),
	(293, 5),
	(294, 6),
	(295, 7),
	(296, 8),
	(297, 9),
	(298, 1),
	(299, 2),
	(300, 3),
	(301, 4),
	(302, 5),
	(303, 6),
	(304, 7),
	(305, 8),
	(306, 9),
	(307, 1),
	(308, 2),
	(309, 3),
	(310, 4),
	(311, 5),
	(312, 6),
	(313, 7),
	(314, 8),
	(315, 9),
	(316, 1),
	(317, 2),
	(318, 3),
	(319, 4),
	(320, 5),
	(321, 6),
	(322, 7),
	(323, 8),
	(324, 9),
	(325, 1),
	(326, 2),
	(327, 3),
	(328, 4),
	(329, 5),
	(330, 6),
	(331, 7),
	(332, 8),
	(333, 9),
	(334, 1),
	(335, 2),
	(336, 3),
	(337, 4),
	(338, 5),
	(339, 6),
	(340, 7),
	(341, 8),
	(342, 9),
	(343, 1),
	(344, 2),
	(345, 3),
	(346, 4),
	(347, 5),
	(348, 6),
	(349, 7),
	(350, 8),
	(351, 9),
	(352, 1),
	(353, 2),
	(354, 3),
	(355, 4),
	(356, 5),
	(357, 6),
	(358, 7),
	(359, 8),
	(360, 9),
	(361, 1),
	(362, 2),
	(363, 3),
	(364, 4),
	(365, 5),
	(366, 6),
	(367, 7),
	(368, 8),
	(369, 9),
	(370, 1),
	(371, 2),
	(372, 3),
	(373, 4),
	(374, 5),
	(375, 6),
	(376, 7),
	(377, 8),
	(378, 9),
	(379, 1),
	(380, 2),
	(381, 3),
	(382, 4),
	(383, 5),
	(384, 6),
	(385, 7),
	(386, 8),
	(387, 9),
	(388, 1),
	(389, 2),
	(390, 3),
	(391, 4),
	(392, 5),
	(393, 6),
	(394, 7),
	(395, 8),
	(396, 9),
	(397, 1),
	(398, 2),
	(399, 3),
	(400, 4),
	(401, 5),
	(402, 6),
	(403, 7),
	(404, 8),
	(405, 9),
	(406, 1),
	(407, 2),
	(408, 3),
	(409, 4),
	(410, 5),
	(411, 6),
	(412, 7),
	(413, 8),
	(414, 9),
	(415, 1),
	(416, 2),
	(417, 3),
	(418, 4),
	(419, 5),
	(420, 6),
	(421, 7),
	(422, 8),
	(423, 9),
	(424, 1),
	(425, 2),
	(426, 3),
	(427, 4),
	(428, 5),
	(429, 6),
	(430, 7),
	(431, 8),
	(432, 9),
	(433, 1),
	(434, 2),
	(435, 3),
	(436, 4),
	(437, 5),
	(438, 6),
	(439, 7),
	(440, 8),
	(441, 9),
	(442, 1),
	(443, 2),
	(444, 3),
	(445, 4),
	(446, 5),
	(447, 6),
	(448, 7),
	(449, 8),
	(450, 9),
	(451, 1),
	(452, 2),
	(453, 3),
	(454, 4),
	(455, 5),
	(456, 6),
	(457, 7),
	(458, 8),
	(459, 9),
	(460, 1),
	(461, 2),
	(462, 3),
	(463, 4),
	(464, 5),
	(465, 6),
	(466, 7),
	(467, 8),
	(468, 9),
	(469, 1),
	(470, 2),
	(471, 3),
	(472, 4),
	(473, 5),
	(474, 6),
	(475, 7),
	(476, 8),
	(477, 9),
	(478, 1),
	(479, 2),
	(480, 3),
	(481, 4),
	(482, 5),
	(483, 6),
	(484, 7),
	(485, 8),
	(486, 9),
	(487, 1),
	(488, 2),
	(489, 3),
	(490, 4),
	(491, 5),
	(492, 6),
	(493, 7),
	(494, 8),
	(495, 9),
	(496, 1),
	(497, 2),
	(498, 3),
	(499, 4),
	(500, 5),
	(501, 6),
	(502, 7),
	(503, 8),
	(504, 9),
	(505, 1),
	(506, 2),
	(507, 3),
	(508, 4),
	(509, 5),
	(510, 6),
	(511, 7),
	(512, 8),
	(513, 9),
	(514, 1),
	(515, 2),
	(516, 3),
	(517, 4),
	(518, 5),
	(519, 6),
	(520, 7),
	(521, 8),
	(522, 9),
	(523, 1),
	(524, 2),
	(525, 3),
	(526, 4),
	(527, 5),
	(528, 6),
	(529, 7),
	(530, 8),
	(531, 9),
	(532, 1),
	(533, 2),
	(534, 3),
	(535, 4),
	(536, 5),
	(537, 6),
	(538, 7),
	(539, 8),
	(540, 9),
	(541, 1),
	(542, 2),
	(543, 3),
	(544, 4),
	(545, 5),
	(546, 6),
	(547, 7),
	(548, 8),
	(549, 9),
	(550, 1),
	(551, 2),
	(552, 3),
	(553, 4),
	(554, 5),
	(555, 6),
	(556, 7),
	(557, 8),
	(558, 9),
	(559, 1),
	(560, 2),
	(561, 3),
	(562, 4),
	(563, 5),
	(564, 6),
	(565, 7),
	(566, 8),
	(567, 9),
	(568, 1),
	(569, 2),
	(570, 3),
	(571, 4),
	(572, 5),
	(573, 6),
	(574, 7),
	(575, 8),
	(576, 9),
	(577, 1),
	(578, 2),
	(579, 3),
	(580, 4),
	(581, 5),
	(582, 6),
	(583, 7),
	(584, 8),
	(585, 9),
	(586, 1),
	(587, 2),
	(588, 3),
	(589, 4),
	(590, 5),
	(591, 6),
	(592, 7),
	(593, 8),
	(594, 9),
	(595, 1),
	(596, 2),
	(597, 3),
	(598, 4),
	(599, 5),
	(600, 6),
	(1, 7),
	(2, 8),
	(3, 9),
	(4, 1),
	(5, 2),
	(6, 3),
	(7, 4),
	(8, 5),
	(9, 6),
	(10, 7),
	(11, 8),
	(12, 9),
	(13, 1),
	(14, 2),
	(15, 3),
	(16, 4),
	(17, 5),
	(18, 6),
	(19, 7),
	(20, 8),
	(21, 9),
	(22, 1),
	(23, 2),
	(24, 3),
	(25, 4),
	(26, 5),
	(27, 6),
	(28, 7),
	(29, 8),
	(30, 9),
	(31, 1),
	(32, 2),
	(33, 3),
	(34, 4),
	(35, 5),
	(36, 6),
	(37, 7),
	(38, 8),
	(39, 9),
	(40, 1),
	(41, 2),
	(42, 3),
	(43, 4),
	(44, 5),
	(45, 6),
	(46, 7),
	(47, 8),
	(48, 9),
	(49, 1),
	(50, 2),
	(51, 3),
	(52, 4),
	(53, 5),
	(54, 6),
	(55, 7),
	(56, 8),
	(57, 9),
	(58, 1),
	(59, 2),
	(60, 3),
	(61, 4),
	(62, 5),
	(63, 6),
	(64, 7),
	(65, 8),
	(66, 9),
	(67, 1),
	(68, 2),
	(69, 3),
	(70, 4),
	(71, 5),
	(72, 6),
	(73, 7),
	(74, 8),
	(75, 9),
	(76, 1),
	(77, 2),
	(78, 3),
	(79, 4),
	(80, 5),
	(81, 6),
	(82, 7),
	(83, 8),
	(84, 9),
	(85, 1),
	(86, 2),
	(87, 3),
	(88, 4),
	(89, 5),
	(90, 6),
	(91, 7),
	(92, 8),
	(93, 9),
	(94, 1),
	(95, 2),
	(96, 3),
	(97, 4),
	(98, 5),
	(99, 6),
	(100, 7),
	(101, 8),
	(102, 9),
	(103, 1),
	(104, 2),
	(105, 3),
	(106, 4),
	(107, 5),
	(108, 6),
	(109, 7),
	(110, 8),
	(111, 9),
	(112, 1),
	(113, 2),
	(114, 3),
	(115, 4),
	(116, 5),
	(117, 6),
	(118, 7),
	(119, 8),
	(120, 9),
	(121, 1),
	(122, 2),
	(123, 3),
	(124, 4),
	(125, 5),
	(126, 6),
	(127, 7),
	(128, 8),
	(129, 9),
	(130, 1),
	(131, 2),
	(132, 3),
	(133, 4),
	(134, 5),
	(135, 6),
	(136, 7),
	(137, 8),
	(138, 9),
	(139, 1),
	(140, 2),
	(141, 3),
	(142, 4),
	(143, 5),
	(144, 6),
	(145, 7),
	(146, 8),
	(147, 9),
	(148, 1),
	(149, 2),
	(150, 3),
	(151, 4),
	(152, 5),
	(153, 6),
	(154, 7),
	(155, 8),
	(156, 9),
	(157, 1),
	(158, 2),
	(159, 3),
	(160, 4),
	(161, 5),
	(162, 6),
	(163, 7),
	(164, 8),
	(165, 9),
	(166, 1),
	(167, 2),
	(168, 3),
	(169, 4),
	(170, 5),
	(171, 6),
	(172, 7),
	(173, 8),
	(174, 9),
	(175, 1),
	(176, 2),
	(177, 3),
	(178, 4),
	(179, 5),
	(180, 6),
	(181, 7),
	(182, 8),
	(183, 9),
	(184, 1),
	(185, 2),
	(186, 3),
	(187, 4),
	(188, 5),
	(189, 6),
	(190, 7),
	(191, 8),
	(192, 9),
	(193, 1),
	(194, 2),
	(195, 3),
	(196, 4),
	(197, 5),
	(198, 6),
	(199, 7),
	(200, 8),
	(201, 9),
	(202, 1),
	(203, 2),
	(204, 3),
	(205, 4),
	(206, 5),
	(207, 6),
	(208, 7),
	(209, 8),
	(210, 9),
	(211, 1),
	(212, 2),
	(213, 3),
	(214, 4),
	(215, 5),
	(216, 6),
	(217, 7),
	(218, 8),
	(219, 9),
	(220, 1),
	(221, 2),
	(222, 3),
	(223, 4),
	(224, 5),
	(225, 6),
	(226, 7),
	(227, 8),
	(228, 9),
	(229, 1),
	(230, 2),
	(231, 3),
	(232, 4),
	(233, 5),
	(234, 6),
	(235, 7),
	(236, 8),
	(237, 9),
	(238, 1),
	(239, 2),
	(240, 3),
	(241, 4),
	(242, 5),
	(243, 6),
	(244, 7),
	(245, 8),
	(246, 9),
	(247, 1),
	(248, 2),
	(249, 3),
	(250, 4),
	(251, 5),
	(252, 6),
	(253, 7),
	(254, 8),
	(255, 9),
	(256, 1),
	(257, 2),
	(258, 3),
	(259, 4),
	(260, 5),
	(261, 6),
	(262, 7),
	(263, 8),
	(264, 9),
	(265, 1),
	(266, 2),
	(267, 3),
	(268, 4),
	(269, 5),
	(270, 6),
	(271, 7),
	(272, 8),
	(273, 9),
	(274, 1),
	(275, 2),
	(276, 3),
	(277, 4),
	(278, 5),
	(279, 6),
	(280, 7),
	(281, 8),
	(282, 9),
	(283, 1),
	(284, 2),
	(285, 3),
	(286, 4),
	(287, 5),
	(288, 6),
	(289, 7),
	(290, 8),
	(291, 9),
	(292, 1),
	(293, 2),
	(294, 3),
	(295, 4),
	(296, 5),
	(297, 6),
	(298, 7),
	(299, 8),
	(300, 9),
	(301, 1);


--
-- Data for Name: towns; Type: TABLE DATA; Schema: public; Owner: f1_dba
--

INSERT INTO public.towns VALUES
	(0, 'north'),
	(1, 'south');


--
-- Name: budget_id_seq; Type: SEQUENCE SET; Schema: pacsql; Owner: pacsql_admin
--

SELECT pg_catalog.setval('pacsql.budget_id_seq', 6, true);


--
-- Name: clause_id_seq; Type: SEQUENCE SET; Schema: pacsql; Owner: pacsql_admin
--

SELECT pg_catalog.setval('pacsql.clause_id_seq', 3, true);


--
-- Name: declaration_id_seq; Type: SEQUENCE SET; Schema: pacsql; Owner: pacsql_admin
--

SELECT pg_catalog.setval('pacsql.declaration_id_seq', 3, true);


--
-- Name: query_log_id_seq; Type: SEQUENCE SET; Schema: pacsql; Owner: pacsql_admin
--

SELECT pg_catalog.setval('pacsql.query_log_id_seq', 20, true);


--
-- Name: release_spending_id_seq; Type: SEQUENCE SET; Schema: pacsql; Owner: pacsql_admin
--

SELECT pg_catalog.setval('pacsql.release_spending_id_seq', 1, true);


--
-- Name: budget budget_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.budget
    ADD CONSTRAINT budget_pkey PRIMARY KEY (id);


--
-- Name: budget budget_role_oid_home_key; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.budget
    ADD CONSTRAINT budget_role_oid_home_key UNIQUE (role_oid, home);


--
-- Name: clause_column clause_column_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.clause_column
    ADD CONSTRAINT clause_column_pkey PRIMARY KEY (clause, referenced, ordinal, name);


--
-- Name: clause clause_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.clause
    ADD CONSTRAINT clause_pkey PRIMARY KEY (id);


--
-- Name: declaration declaration_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.declaration
    ADD CONSTRAINT declaration_pkey PRIMARY KEY (id);


--
-- Name: descendant descendant_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.descendant
    ADD CONSTRAINT descendant_pkey PRIMARY KEY (declaration, relation);


--
-- Name: format format_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);


--
-- Name: known_name known_name_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.known_name
    ADD CONSTRAINT known_name_pkey PRIMARY KEY (declaration, schema_name, table_name);


--
-- Name: query_log query_log_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.query_log
    ADD CONSTRAINT query_log_pkey PRIMARY KEY (id);


--
-- Name: release release_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.release
    ADD CONSTRAINT release_pkey PRIMARY KEY (relation);


--
-- Name: release_spending release_spending_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.release_spending
    ADD CONSTRAINT release_spending_pkey PRIMARY KEY (id);


--
-- Name: role_setting role_setting_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.role_setting
    ADD CONSTRAINT role_setting_pkey PRIMARY KEY (role_name, setting);


--
-- Name: service_login service_login_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.service_login
    ADD CONSTRAINT service_login_pkey PRIMARY KEY (name);


--
-- Name: stand_in stand_in_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.stand_in
    ADD CONSTRAINT stand_in_pkey PRIMARY KEY (relation);


--
-- Name: stored_answer stored_answer_pkey; Type: CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.stored_answer
    ADD CONSTRAINT stored_answer_pkey PRIMARY KEY (asker, fingerprint);


--
-- Name: people people_pkey; Type: CONSTRAINT; Schema: public; Owner: f1_dba
--

ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (id);


--
-- Name: towns towns_pkey; Type: CONSTRAINT; Schema: public; Owner: f1_dba
--

ALTER TABLE ONLY public.towns
    ADD CONSTRAINT towns_pkey PRIMARY KEY (id);


--
-- Name: budget_by_name; Type: INDEX; Schema: pacsql; Owner: pacsql_admin
--

CREATE INDEX budget_by_name ON pacsql.budget USING btree (role_name);


--
-- Name: query_log_by_asker; Type: INDEX; Schema: pacsql; Owner: pacsql_admin
--

CREATE INDEX query_log_by_asker ON pacsql.query_log USING btree (asker, id);


--
-- Name: query_log_running; Type: INDEX; Schema: pacsql; Owner: pacsql_admin
--

CREATE INDEX query_log_running ON pacsql.query_log USING btree (fingerprint) WHERE (outcome = 'running'::text);


--
-- Name: clause_column clause_column_clause_fkey; Type: FK CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.clause_column
    ADD CONSTRAINT clause_column_clause_fkey FOREIGN KEY (clause) REFERENCES pacsql.clause(id) ON DELETE CASCADE;


--
-- Name: clause clause_declaration_fkey; Type: FK CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.clause
    ADD CONSTRAINT clause_declaration_fkey FOREIGN KEY (declaration) REFERENCES pacsql.declaration(id) ON DELETE CASCADE;


--
-- Name: clause clause_parent_fkey; Type: FK CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.clause
    ADD CONSTRAINT clause_parent_fkey FOREIGN KEY (parent) REFERENCES pacsql.declaration(id);


--
-- Name: descendant descendant_declaration_fkey; Type: FK CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.descendant
    ADD CONSTRAINT descendant_declaration_fkey FOREIGN KEY (declaration) REFERENCES pacsql.declaration(id) ON DELETE CASCADE;


--
-- Name: known_name known_name_declaration_fkey; Type: FK CONSTRAINT; Schema: pacsql; Owner: pacsql_admin
--

ALTER TABLE ONLY pacsql.known_name
    ADD CONSTRAINT known_name_declaration_fkey FOREIGN KEY (declaration) REFERENCES pacsql.declaration(id) ON DELETE CASCADE;


--
-- Name: people people_town_fkey; Type: FK CONSTRAINT; Schema: public; Owner: f1_dba
--

ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_town_fkey FOREIGN KEY (town) REFERENCES public.towns(id);


--
-- Name: SCHEMA pacsql; Type: ACL; Schema: -; Owner: pacsql_admin
--

GRANT USAGE ON SCHEMA pacsql TO pacsql_analyst;
GRANT USAGE ON SCHEMA pacsql TO pacsql_service;


--
-- Name: FUNCTION begin_query(login name, mode text, question text, fingerprint bytea, ttl double precision, deposit pacsql.cost, OUT entry_id bigint, OUT allowance double precision, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.begin_query(login name, mode text, question text, fingerprint bytea, ttl double precision, deposit pacsql.cost, OUT entry_id bigint, OUT allowance double precision, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) FROM PUBLIC;
GRANT ALL ON FUNCTION pacsql.begin_query(login name, mode text, question text, fingerprint bytea, ttl double precision, deposit pacsql.cost, OUT entry_id bigint, OUT allowance double precision, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) TO pacsql_service;


--
-- Name: FUNCTION draw_marks(); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.draw_marks() FROM PUBLIC;


--
-- Name: FUNCTION no_cost(); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.no_cost() FROM PUBLIC;


--
-- Name: FUNCTION rho_within(epsilon numeric, delta numeric); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.rho_within(epsilon numeric, delta numeric) FROM PUBLIC;


--
-- Name: FUNCTION binds(b pacsql.budget, payers bigint[]); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.binds(b pacsql.budget, payers bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION budget_of(role oid, role_name name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.budget_of(role oid, role_name name) FROM PUBLIC;


--
-- Name: FUNCTION budgets_binding(role_name name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.budgets_binding(role_name name) FROM PUBLIC;


--
-- Name: FUNCTION dp_share(b pacsql.budget); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.dp_share(b pacsql.budget) FROM PUBLIC;


--
-- Name: FUNCTION end_query(entry_id bigint, fingerprint bytea, ttl double precision, cost pacsql.cost, answered boolean, fresh bytea, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.end_query(entry_id bigint, fingerprint bytea, ttl double precision, cost pacsql.cost, answered boolean, fresh bytea, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) FROM PUBLIC;
GRANT ALL ON FUNCTION pacsql.end_query(entry_id bigint, fingerprint bytea, ttl double precision, cost pacsql.cost, answered boolean, fresh bytea, OUT answer bytea, OUT age_seconds double precision, OUT refused_by name) TO pacsql_service;


--
-- Name: FUNCTION ledger_subject(named name, OUT subject name, OUT exact boolean); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.ledger_subject(named name, OUT subject name, OUT exact boolean) FROM PUBLIC;


--
-- Name: FUNCTION log_admin_query(login name, mode text, question text, outcome text); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.log_admin_query(login name, mode text, question text, outcome text) FROM PUBLIC;
GRANT ALL ON FUNCTION pacsql.log_admin_query(login name, mode text, question text, outcome text) TO pacsql_service;


--
-- Name: FUNCTION open_budget(role_name name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.open_budget(role_name name) FROM PUBLIC;


--
-- Name: FUNCTION pay(entry pacsql.query_log, cost pacsql.cost); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.pay(entry pacsql.query_log, cost pacsql.cost) FROM PUBLIC;


--
-- Name: FUNCTION recall(entry pacsql.query_log, ttl double precision, OUT answer bytea, OUT age_seconds double precision); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.recall(entry pacsql.query_log, ttl double precision, OUT answer bytea, OUT age_seconds double precision) FROM PUBLIC;


--
-- Name: FUNCTION refilled(b pacsql.budget); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.refilled(b pacsql.budget) FROM PUBLIC;


--
-- Name: PROCEDURE remember(IN wait boolean); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON PROCEDURE pacsql.remember(IN wait boolean) FROM PUBLIC;
GRANT ALL ON PROCEDURE pacsql.remember(IN wait boolean) TO pacsql_service;


--
-- Name: FUNCTION renyi_orders(delta_budget numeric); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.renyi_orders(delta_budget numeric) FROM PUBLIC;


--
-- Name: FUNCTION share(spent numeric, budget numeric); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.share(spent numeric, budget numeric) FROM PUBLIC;


--
-- Name: FUNCTION team_budgets(role_name name); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.team_budgets(role_name name) FROM PUBLIC;


--
-- Name: FUNCTION trim_ledger(budget bigint); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.trim_ledger(budget bigint) FROM PUBLIC;


--
-- Name: FUNCTION view_definition(view_oid oid); Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

REVOKE ALL ON FUNCTION pacsql.view_definition(view_oid oid) FROM PUBLIC;
GRANT ALL ON FUNCTION pacsql.view_definition(view_oid oid) TO pacsql_service;


--
-- Name: TABLE clause; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.clause TO pacsql_service;


--
-- Name: TABLE clause_column; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.clause_column TO pacsql_service;


--
-- Name: TABLE declaration; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.declaration TO pacsql_service;


--
-- Name: TABLE descendant; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.descendant TO pacsql_service;


--
-- Name: TABLE format; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.format TO pacsql_service;


--
-- Name: TABLE known_name; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.known_name TO pacsql_service;


--
-- Name: TABLE release; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.release TO pacsql_service;


--
-- Name: TABLE release_spending; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT INSERT ON TABLE pacsql.release_spending TO pacsql_service;


--
-- Name: TABLE role_setting; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT ON TABLE pacsql.role_setting TO pacsql_service;


--
-- Name: TABLE stand_in; Type: ACL; Schema: pacsql; Owner: pacsql_admin
--

GRANT SELECT,INSERT,DELETE ON TABLE pacsql.stand_in TO pacsql_service;


--
-- Name: TABLE ages; Type: ACL; Schema: public; Owner: f1_dba
--

GRANT SELECT ON TABLE public.ages TO pacsql_analyst;
GRANT SELECT ON TABLE public.ages TO pacsql_admin;


--
-- Name: TABLE towns; Type: ACL; Schema: public; Owner: f1_dba
--

GRANT SELECT ON TABLE public.towns TO pacsql_analyst;


--
-- PostgreSQL database dump complete
--


