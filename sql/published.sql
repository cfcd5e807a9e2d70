-- Who may read what an admin publishes: a private release, or a private materialized view.

CREATE OR REPLACE FUNCTION pacsql.may_read(reader name, relation regclass) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM pg_class WHERE oid = relation AND NOT relrowsecurity
      AND has_table_privilege(reader, oid, 'SELECT') AND has_schema_privilege(reader, relnamespace, 'USAGE'));
END $$;

CREATE OR REPLACE FUNCTION pacsql.analysts_may_read(relations oid[]) RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  SELECT bool_and(pacsql.may_read('pacsql_analyst', oid)) IS NOT FALSE FROM unnest(relations) oid
$$;

CREATE OR REPLACE PROCEDURE pacsql.first_grant(published regclass, for_analysts boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  holder text;
BEGIN
  IF for_analysts THEN
    EXECUTE format('GRANT SELECT ON %s TO pacsql_analyst', published);
    RETURN;
  END IF;
  -- ALTER DEFAULT PRIVILEGES may have granted it to them already.
  FOR holder IN
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = published AND grantee <> relowner
  LOOP
    EXECUTE format('REVOKE ALL ON %s FROM %s', published, holder);
  END LOOP;
  RAISE NOTICE 'not every analyst may use all that % is made from, so it is not granted to them', published
    USING HINT = format('Run GRANT SELECT ON %s TO the roles that should have it.', published);
END $$;
