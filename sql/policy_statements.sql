-- What the privacy statements run. A NULL target is a table that ALTER TABLE IF EXISTS did not find.

CREATE OR REPLACE PROCEDURE pacsql.refuse(code text, message text, hint text) LANGUAGE plpgsql AS $$
BEGIN
  RAISE USING ERRCODE = code, MESSAGE = message, HINT = hint;
END $$;

-- Checks rights, and makes other policy changes wait for this transaction.
CREATE OR REPLACE PROCEDURE pacsql.begin_change() LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pacsql.require_admin();
  CALL pacsql.remember(true);
END $$;

-- Forgets declarations that no longer say anything. A REVOKE is kept, or replacing a table's link would undo it.
CREATE OR REPLACE PROCEDURE pacsql.end_change() LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM pacsql.declaration d
  WHERE relation IS NULL AND NOT EXISTS (SELECT FROM pacsql.known_name WHERE declaration = d.id)
    AND NOT EXISTS (SELECT FROM pacsql.clause WHERE parent = d.id);
  DELETE FROM pacsql.declaration d
  WHERE NOT is_unit AND NOT is_public AND for_analysts
    AND NOT EXISTS (SELECT FROM pacsql.clause WHERE d.id IN (declaration, parent));
  CALL pacsql.remember(true);
END $$;

-- A planner's errors and choices show statistics, which may still hold the values of rows that were private.
-- It runs as the admin's own login, since it takes the table's owner.
CREATE OR REPLACE PROCEDURE pacsql.renew_statistics(target regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM pacsql.once_private JOIN pg_class c ON c.oid = relation
      WHERE relation = target AND relkind IN ('r', 'p', 'm')) THEN
    EXECUTE format('ANALYZE %s', target);
  END IF;
END $$;

-- The table's declaration, made if need be. The table takes its name over from any other that once had it.
CREATE OR REPLACE FUNCTION pacsql.declaration_of(target regclass, as_public boolean DEFAULT false) RETURNS integer
LANGUAGE plpgsql AS $$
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

-- Clauses of the table whose columns have, or once had, these names. Those with them now come first.
CREATE OR REPLACE FUNCTION pacsql.find_clause(target regclass, wanted text, columns text[]) RETURNS integer
LANGUAGE sql AS $$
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

CREATE OR REPLACE PROCEDURE pacsql.store_columns(clause integer, referenced boolean, target regclass, columns text[])
LANGUAGE plpgsql AS $$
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

-- Adds a key or a link. A repeat changes nothing, unless it settles what a rename or a replacement left unclear.
CREATE OR REPLACE PROCEDURE pacsql.store_clause(target regclass, wanted text, columns text[], parent_table regclass,
  refs text[], own_unit boolean DEFAULT false)
LANGUAGE plpgsql AS $$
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
      UPDATE pacsql.clause SET nulls_own_unit = own_unit WHERE id = earlier.id AND nulls_own_unit <> own_unit;
      RETURN;
    ELSIF wanted = 'key' THEN
      CALL pacsql.refuse('42710', format('%s already has a privacy key', target),
        format('First run ALTER TABLE %s DROP PRIVACY_KEY (%s).', target, pacsql.name_list(earlier.columns)));
    END IF;
  END IF;
  DELETE FROM pacsql.clause WHERE id = earlier.id;

  INSERT INTO pacsql.clause (declaration, kind, parent, is_path, nulls_own_unit)
  VALUES (own, wanted, up, earlier.is_path IS TRUE, own_unit) RETURNING id INTO added;
  CALL pacsql.store_columns(added, false, target, columns);
  IF up IS NOT NULL THEN
    CALL pacsql.store_columns(added, true, parent_table, refs);
  END IF;
  SELECT * INTO fault FROM pacsql.clauses() WHERE id = added AND code IS NOT NULL;
  IF FOUND THEN
    CALL pacsql.refuse(fault.code, fault.message, fault.hint);
  END IF;
END $$;

CREATE OR REPLACE PROCEDURE pacsql.add_link(target regclass, columns text[], parent_table regclass, refs text[],
  own_unit boolean)
LANGUAGE plpgsql AS $$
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
  CALL pacsql.store_clause(target, 'link', columns, parent_table, refs, own_unit);
END $$;

CREATE OR REPLACE PROCEDURE pacsql.drop_clause(target regclass, wanted text, columns text[], parent_table regclass)
LANGUAGE plpgsql AS $$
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

-- The columns that each private view's keys are made from.
CREATE OR REPLACE FUNCTION pacsql.view_listings() RETURNS TABLE (relation regclass, source regclass, name text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY
  SELECT v.relation, s.source, listed.column
  FROM pacsql.private_view v, jsonb_to_recordset(v.labels -> 'listed') listed ("table" text, "column" text),
    unnest(v.sources, v.source_names) s (source, built_as)
  WHERE pacsql.is_view(v.relation) AND listed.table IN (built_as, 'ONLY ' || built_as);
END $$;

-- Protecting a column takes nothing back from what is already published.
CREATE OR REPLACE PROCEDURE pacsql.mention_listings(target regclass, columns text[]) LANGUAGE plpgsql AS $$
DECLARE
  listing record;
BEGIN
  FOR listing IN
    WITH RECURSIVE family AS (
      SELECT target::oid AS member UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = member
    ), uses AS NOT MATERIALIZED (
      SELECT ev_class AS view, refobjid, refobjsubid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
      WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
    ), above AS (
      SELECT view FROM uses JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
      WHERE attrelid IN (TABLE family) AND attname = ANY (mention_listings.columns)
      UNION SELECT uses.view FROM above JOIN uses ON refobjid = above.view
    )
    SELECT 'release' AS kind, relation, source::oid IN (TABLE family) AS surely
    FROM pacsql.release, jsonb_to_recordset(description -> 'trees') tree (kind text, columns text[])
    WHERE pacsql.stands(relation) AND tree.kind IN ('hierarchy', 'path', 'ltree')
      AND (source::oid IN (TABLE family) AND tree.columns && mention_listings.columns OR source::oid IN (TABLE above))
    UNION
    SELECT 'materialized view', relation, true FROM pacsql.view_listings()
    WHERE source::oid IN (TABLE family) AND name = ANY (mention_listings.columns)
  LOOP
    RAISE WARNING 'private % % % values of what is now protected', listing.kind, listing.relation,
      CASE WHEN listing.surely THEN 'still lists' ELSE 'may still list' END
      USING HINT = format('pacsql check names the columns. DROP PRIVATE %s %s withdraws it.', upper(listing.kind),
        listing.relation);
  END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE pacsql.alter_table(target regclass, action text, columns text[] DEFAULT NULL,
  parent_table regclass DEFAULT NULL, refs text[] DEFAULT NULL, nulls_own_unit boolean DEFAULT false)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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
    CALL pacsql.add_link(target, columns, parent_table, refs, nulls_own_unit);
  WHEN 'add protected' THEN
    own := pacsql.declaration_of(target);
    FOREACH column_name IN ARRAY columns LOOP
      CONTINUE WHEN pacsql.find_clause(target, 'protected', ARRAY[column_name]) IS NOT NULL;
      INSERT INTO pacsql.clause (declaration, kind) VALUES (own, 'protected') RETURNING id INTO item;
      CALL pacsql.store_columns(item, false, target, ARRAY[column_name]);
    END LOOP;
    CALL pacsql.mention_listings(target, columns);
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

-- The table need not exist any more, so it is looked up by name as well. Links to it stay, and refuse their tables.
CREATE OR REPLACE PROCEDURE pacsql.drop_privacy(target regclass, schemas name[], dropped_name name)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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
    UPDATE pacsql.declaration SET is_unit = false, is_public = false, for_analysts = true
    WHERE relation = target OR relation IS NULL AND id IN (SELECT declaration FROM names) RETURNING id
  ), clauses AS (
    DELETE FROM pacsql.clause WHERE declaration IN (SELECT id FROM cleared)
  ), grants AS (
    DELETE FROM pacsql.aggregate_grant WHERE declaration IN (SELECT id FROM cleared)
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

-- A NULL value removes the role's default.
CREATE OR REPLACE PROCEDURE pacsql.set_role_default(target name, in_database name, setting_name text, new_value text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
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
