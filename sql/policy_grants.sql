-- GRANT AGGREGATE and REVOKE AGGREGATE.

-- Each stored grant with the role and the column that it means now. Either is NULL if it is gone, or in doubt because
-- its number and its name lead to two different ones; the grant then gives nothing.
CREATE OR REPLACE FUNCTION pacsql.aggregate_grants()
RETURNS TABLE (id integer, declaration integer, relation oid, role_name name, role_oid oid, column_name name,
  attnum smallint)
LANGUAGE sql STABLE AS $$
  SELECT g.id, g.declaration, b.relation, coalesce(r.rolname, g.role_name),
    CASE g.role_name WHEN 'public' THEN 0::oid ELSE r.oid END, coalesce(a.attname, g.column_name), a.attnum
  FROM pacsql.aggregate_grant g
  LEFT JOIN pacsql.bindings() b USING (declaration)
  LEFT JOIN pg_roles named_role ON named_role.rolname = g.role_name
  LEFT JOIN pg_roles r ON r.oid = coalesce(named_role.oid, g.role_oid)
    AND CASE WHEN g.written_in = g.tableoid THEN r.oid = g.role_oid ELSE r.rolname = g.role_name END
  LEFT JOIN pg_attribute named ON named.attrelid = b.relation AND named.attname = g.column_name
  LEFT JOIN pg_attribute a ON a.attrelid = b.relation AND a.attnum = coalesce(named.attnum, g.attnum) AND NOT a.attisdropped
    AND CASE WHEN (g.written_in, g.relation_oid) = (g.tableoid, b.relation) THEN a.attnum = g.attnum
      ELSE a.attname = g.column_name END
$$;

-- Records renames, as pacsql.remember does for the rest of the policy.
CREATE OR REPLACE PROCEDURE pacsql.remember_grants() LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM pacsql.aggregate_grant g USING pg_attribute a
  WHERE g.written_in = g.tableoid AND (a.attrelid, a.attnum) = (g.relation_oid, g.attnum) AND a.attisdropped;
  UPDATE pacsql.aggregate_grant g
  SET (role_name, role_oid, column_name, attnum, relation_oid, written_in)
    = (n.role_name, n.role_oid, n.column_name, n.attnum, n.relation, g.tableoid)
  FROM pacsql.aggregate_grants() n
  WHERE n.id = g.id AND n.relation IS NOT NULL AND n.role_oid IS NOT NULL AND (n.column_name IS NULL OR n.attnum IS NOT NULL)
    AND (g.role_name, g.role_oid, g.column_name, g.attnum, g.relation_oid, g.written_in)
      IS DISTINCT FROM (n.role_name, n.role_oid, n.column_name, n.attnum, n.relation, g.tableoid);
END $$;

-- NULL `columns` are the whole table.
CREATE OR REPLACE PROCEDURE pacsql.add_grant(own integer, target regclass, columns text[], grantee name, grantee_oid oid)
LANGUAGE plpgsql AS $$
BEGIN
  IF columns IS NULL AND grantee = 'pacsql_analyst' THEN
    UPDATE pacsql.declaration SET for_analysts = true WHERE id = own AND NOT for_analysts;
    RETURN;
  END IF;
  DELETE FROM pacsql.aggregate_grant
  WHERE declaration = own AND role_name = grantee AND coalesce(column_name = ANY (columns), column_name IS NULL AND columns IS NULL);
  INSERT INTO pacsql.aggregate_grant (declaration, role_name, column_name, role_oid, relation_oid, attnum, written_in)
  SELECT DISTINCT own, grantee, name, grantee_oid, target, attnum, 'pacsql.aggregate_grant'::regclass
  FROM unnest(coalesce(columns, '{NULL}')) name LEFT JOIN pg_attribute ON attrelid = target AND attname = name;
END $$;

-- PostgreSQL ignores a REVOKE of columns from whoever holds the whole table. Here they keep the other columns.
CREATE OR REPLACE PROCEDURE pacsql.remove_grant(own integer, target regclass, columns text[], grantee name, grantee_oid oid)
LANGUAGE plpgsql AS $$
DECLARE
  had_whole boolean;
BEGIN
  UPDATE pacsql.declaration SET for_analysts = false WHERE id = own AND for_analysts AND grantee = 'pacsql_analyst';
  had_whole := FOUND OR EXISTS (
    SELECT FROM pacsql.aggregate_grants() g WHERE declaration = own AND role_oid = grantee_oid AND column_name IS NULL);
  DELETE FROM pacsql.aggregate_grant
  WHERE declaration = own AND role_name = grantee AND (columns IS NULL OR column_name IS NULL OR column_name = ANY (columns));
  IF had_whole AND columns IS NOT NULL THEN
    CALL pacsql.add_grant(own, target, pacsql.other_columns(target, columns), grantee, grantee_oid);
    RAISE NOTICE '% keeps the other columns that % has now', quote_ident(grantee), target
      USING DETAIL = 'A column that is added later needs a grant of its own.';
  END IF;
END $$;

-- Those that are not among `columns`, nor generated from them.
CREATE OR REPLACE FUNCTION pacsql.other_columns(target regclass, columns text[]) RETURNS text[] LANGUAGE sql STABLE AS $$
  SELECT ARRAY(
    SELECT a.attname::text FROM pg_attribute a
    WHERE a.attrelid = target AND a.attnum > 0 AND NOT a.attisdropped AND a.attname <> ALL (columns) AND NOT EXISTS (
      SELECT FROM pg_attrdef d JOIN pg_attribute source ON source.attrelid = target AND source.attname = ANY (columns)
      WHERE (d.adrelid, d.adnum) = (a.attrelid, a.attnum) AND strpos(d.adbin::text, format(':varattno %s ', source.attnum)) > 0))
$$;

-- Says so where a statement has less effect than it seems to.
CREATE OR REPLACE PROCEDURE pacsql.mention_other_grants(granting boolean, own integer, target regclass, columns text[],
  grantee name, grantee_oid oid)
LANGUAGE plpgsql AS $$
DECLARE
  home regnamespace := (SELECT relnamespace FROM pg_class WHERE oid = target);
  for_all boolean := (SELECT for_analysts FROM pacsql.declaration WHERE id = own);
  shown text := CASE grantee WHEN 'public' THEN 'PUBLIC' ELSE quote_ident(grantee) END;
  others text;
BEGIN
  IF granting THEN
    IF NOT has_schema_privilege(grantee, home, 'USAGE') THEN
      RAISE WARNING '% has no USAGE on schema %', shown, home
        USING HINT = format('Aggregating needs that too: GRANT USAGE ON SCHEMA %s TO %s.', home, shown);
    END IF;
    IF for_all AND (grantee <> 'pacsql_analyst' OR columns IS NOT NULL) THEN
      RAISE NOTICE 'every analyst may aggregate the whole of %', target
        USING HINT = format('To end that, run REVOKE AGGREGATE ON %s FROM pacsql_analyst, and then grant it.', target);
    END IF;
    RETURN;
  END IF;
  SELECT string_agg(DISTINCT CASE role_oid WHEN 0 THEN 'PUBLIC' ELSE role_oid::regrole::text END, ', ') INTO others FROM (
    SELECT role_oid FROM pacsql.aggregate_grants()
    WHERE declaration = own AND (columns IS NULL OR column_name IS NULL OR column_name = ANY (columns))
    UNION SELECT 'pacsql_analyst'::regrole::oid WHERE for_all
  ) held
  -- A team's members are analysts, though the team itself may be none.
  WHERE role_oid IN (0, 'pacsql_analyst'::regrole) OR grantee_oid <> 0 AND pg_has_role(grantee_oid, role_oid, 'USAGE');
  IF others IS NOT NULL THEN
    RAISE WARNING '% may still aggregate % through %', shown,
      concat('(' || pacsql.name_list(columns) || ') of ', target), others
      USING HINT = 'Revoke it there too, and grant it to the roles that should keep it.';
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE pacsql.change_grants(granting boolean, targets regclass[], schemas regnamespace[],
  columns text[], grantees name[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  target regclass;
  own integer;
  grantee name;
  grantee_oid oid;
  missing text;
BEGIN
  CALL pacsql.begin_change();
  FOREACH target IN ARRAY targets || ARRAY(
    SELECT relation FROM pacsql.declaration JOIN pg_class c ON c.oid = relation
    WHERE relnamespace = ANY (schemas::oid[]) AND NOT is_public ORDER BY relname)
  LOOP
    SELECT id INTO own FROM pacsql.declaration WHERE relation = target AND NOT is_public;
    IF NOT FOUND THEN
      CALL pacsql.refuse('42809', format('%s is not a declared private table', target),
        'A view or a partition follows the grants on its tables. A public table or a release takes GRANT SELECT.');
    END IF;
    SELECT name INTO missing FROM unnest(columns) name
    WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = target AND attname = name AND attnum > 0)
      AND (granting OR NOT EXISTS (SELECT FROM pacsql.aggregate_grant WHERE declaration = own AND column_name = name));
    IF FOUND THEN
      CALL pacsql.refuse('42703', format('column "%s" of %s does not exist', missing, target),
        format('List its columns with \d %s. Quote a name that has capital letters.', target));
    END IF;

    FOREACH grantee IN ARRAY grantees LOOP
      grantee_oid := CASE grantee WHEN 'public' THEN 0::oid ELSE (SELECT oid FROM pg_roles WHERE rolname = grantee) END;
      IF grantee_oid IS NULL AND (granting OR NOT EXISTS (SELECT FROM pacsql.aggregate_grant WHERE role_name = grantee)) THEN
        CALL pacsql.refuse('42704', format('role "%s" does not exist', grantee), 'List the roles with \du.');
      ELSIF granting THEN
        CALL pacsql.add_grant(own, target, columns, grantee, grantee_oid);
      ELSE
        CALL pacsql.remove_grant(own, target, columns, grantee, grantee_oid);
      END IF;
    END LOOP;
    FOR grantee, grantee_oid IN
      SELECT rolname, oid FROM pg_roles WHERE rolname = ANY (grantees) UNION SELECT 'public', 0 WHERE 'public' = ANY (grantees)
    LOOP
      CALL pacsql.mention_other_grants(granting, own, target, columns, grantee, grantee_oid);
    END LOOP;
  END LOOP;
END $$;

-- Runs before a plain GRANT or REVOKE that may reach one of `guarded`, which are private tables and their views.
-- It stops one that would shut analysts out of the proxy, or that would only seem to shut them out of a table.
CREATE OR REPLACE PROCEDURE pacsql.vet_plain_grant(granting boolean, targets regclass[], schemas regnamespace[],
  guarded oid[], grantees name[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t record;
  analysts name[] := ARRAY(SELECT rolname FROM pg_roles WHERE rolname = ANY (grantees) AND pacsql.reaches_analysts(oid));
  instead text;
BEGIN
  SELECT oid::regclass AS name, relkind = 'v' AS is_view INTO t FROM pg_class
  WHERE oid = ANY (guarded) AND (oid = ANY (targets::oid[]) OR relnamespace = ANY (schemas::oid[]))
  ORDER BY relkind = 'v', relispartition, relname LIMIT 1;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  instead := format(CASE WHEN granting THEN 'For noised aggregates, write GRANT AGGREGATE ON %s TO %s.'
      ELSE 'To end noised aggregates, write REVOKE AGGREGATE ON %s FROM %s.' END,
    CASE WHEN t.is_view THEN 'the tables that it reads' ELSE coalesce(pg_partition_root(t.name), t.name)::text END,
    (SELECT string_agg(CASE name WHEN 'public' THEN 'PUBLIC' ELSE quote_ident(name) END, ', ') FROM unnest(grantees) name));

  IF granting AND NOT t.is_view AND (analysts <> '{}' OR 'public' = ANY (grantees)) THEN
    RAISE invalid_grant_operation USING MESSAGE = format('cannot give analysts a privilege on private table %s', t.name),
      DETAIL = 'They could reach its rows without noise, so the proxy would turn them away.', HINT = instead;
  ELSIF granting THEN
    RAISE NOTICE '% is private, and this grant gives its rows without noise', t.name USING HINT = instead;
  ELSIF analysts @> grantees AND targets::oid[] <@ guarded AND schemas = '{}' AND NOT EXISTS (
    SELECT FROM (
      SELECT relacl FROM pg_class WHERE oid = ANY (targets::oid[])
      UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = ANY (targets::oid[])
    ) lists, aclexplode(relacl) JOIN pg_roles r ON r.oid = grantee WHERE rolname = ANY (grantees)
  ) THEN
    RAISE invalid_grant_operation USING MESSAGE = format('this REVOKE would change nothing, since %s is private', t.name),
      DETAIL = 'Analysts hold no privilege on it in PostgreSQL itself.', HINT = instead;
  ELSE
    RAISE WARNING '% is private, and this does not change who may aggregate it', t.name USING HINT = instead;
  END IF;
END $$;
