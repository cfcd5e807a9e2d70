-- What the DBA is told about the rows themselves. These run with the caller's own rights, so they tell nobody more
-- than that login could read anyway.

-- NULL if the caller may not see every row.
CREATE OR REPLACE FUNCTION pacsql.count_of(query text) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  total bigint;
BEGIN
  EXECUTE format('SELECT count(*) FROM (%s) counted', query) INTO total;
  RETURN total;
-- The second is a foreign table for which the caller has no user mapping.
EXCEPTION WHEN insufficient_privilege OR undefined_object THEN
  RETURN NULL;
END $$;

-- How many of a table's rows have a NULL link, and what that means. No row if there are none.
CREATE OR REPLACE FUNCTION pacsql.ownerless_rows(target regclass, columns text[], own_unit boolean)
RETURNS TABLE (message text, advice text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  test text := (
    SELECT string_agg(format('%I IS NULL', attname), ' OR ') FROM pg_attribute
    WHERE attrelid = target AND attname = ANY (columns) AND (NOT attnotnull OR EXISTS (
      SELECT FROM pg_constraint WHERE conrelid = target AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated)));
  total bigint := CASE WHEN test IS NULL THEN 0 ELSE pacsql.count_of(format('SELECT FROM %s WHERE %s', target, test)) END;
BEGIN
  IF total = 0 THEN
    RETURN;
  END IF;
  message := format('%s %s whose link (%s) is NULL%s. %s.', target,
    CASE WHEN total IS NULL THEN 'may have rows' WHEN total = 1 THEN 'has 1 row' ELSE format('has %s rows', total) END,
    pacsql.name_list(columns), CASE WHEN total IS NULL THEN ', which this login may not count' END,
    CASE WHEN own_unit THEN 'Each such row is a unit of its own' ELSE 'Such rows are one unit together' END);
  advice := 'As one unit, the default, they are safe even if they were all one person''s, as after ON DELETE SET NULL; '
    'but they are clipped like one person''s, so totals leave most of them out. '
    'With ON NULL OWN UNIT after the link they count in full, which suits guest checkouts; '
    'but somebody with many such rows is not protected.';
  RETURN NEXT;
END $$;

CREATE OR REPLACE PROCEDURE pacsql.mention_ownerless_rows(target regclass, columns text[], own_unit boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  told record;
BEGIN
  FOR told IN SELECT * FROM pacsql.ownerless_rows(target, columns, own_unit) LOOP
    RAISE NOTICE USING MESSAGE = told.message, HINT = told.advice;
  END LOOP;
END $$;
