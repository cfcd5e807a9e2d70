-- Notices the grants that a restore has left out, as pg_restore --no-acl does.

-- SELECT on relations and USAGE on schemas, where analysts or the admins' group hold them.
CREATE OR REPLACE FUNCTION pacsql.native_grants() RETURNS TABLE (object text, is_schema boolean, grantee name)
LANGUAGE sql STABLE AS $$
  WITH held AS MATERIALIZED (
    SELECT c.oid, false AS is_schema, grantee FROM pg_class c, aclexplode(relacl)
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'f', 'v', 'm') AND relpersistence <> 't'
      AND relnamespace <> 'pacsql'::regnamespace AND privilege_type = 'SELECT' AND grantee <> relowner
    UNION
    SELECT n.oid, true, grantee FROM pg_namespace n, aclexplode(nspacl)
    WHERE n.oid >= 16384 AND nspname <> 'pacsql' AND privilege_type = 'USAGE' AND grantee <> nspowner
  ), readers AS MATERIALIZED (
    SELECT grantee, CASE grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(grantee) END AS name
    FROM (SELECT DISTINCT grantee FROM held) holders
    WHERE grantee IN (0, 'pacsql_admin'::regrole) OR pacsql.reaches_analysts(grantee)
  )
  SELECT CASE WHEN is_schema THEN oid::regnamespace::text ELSE oid::regclass::text END, is_schema, name
  FROM held JOIN readers USING (grantee)
$$;

-- Follows the grants as they change. A row from before a restore stays until its grant is made again.
CREATE OR REPLACE PROCEDURE pacsql.remember_native_grants() LANGUAGE plpgsql AS $$
BEGIN
  WITH held AS MATERIALIZED (
    SELECT *, 'pacsql.known_grant'::regclass::oid FROM pacsql.native_grants()
  ), revoked AS (
    DELETE FROM pacsql.known_grant k WHERE written_in = tableoid AND NOT EXISTS (
      SELECT FROM held h WHERE (h.object, h.is_schema, h.grantee) = (k.object, k.is_schema, k.grantee))
  )
  INSERT INTO pacsql.known_grant SELECT * FROM held EXCEPT SELECT * FROM pacsql.known_grant
  ON CONFLICT (object, is_schema, grantee) DO UPDATE SET written_in = excluded.written_in;
END $$;

-- What was granted before a restore and is not now, where the object and the role exist. `relation` is NULL for a schema.
CREATE OR REPLACE FUNCTION pacsql.lost_grants() RETURNS TABLE (relation oid, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  WITH lost AS MATERIALIZED (
    SELECT object, is_schema, grantee FROM pacsql.known_grant
    WHERE written_in <> tableoid AND (grantee = 'public' OR grantee IN (SELECT rolname FROM pg_roles))
    EXCEPT SELECT * FROM pacsql.native_grants()
  )
  SELECT c.oid, format('GRANT %s %s TO %s', CASE WHEN is_schema THEN 'USAGE ON SCHEMA' ELSE 'SELECT ON' END, object,
    CASE grantee WHEN 'public' THEN 'PUBLIC' ELSE quote_ident(grantee) END)
  FROM lost LEFT JOIN pg_class c ON NOT is_schema AND c.oid::regclass::text = object
  WHERE c.oid IS NOT NULL OR is_schema AND object IN (SELECT oid::regnamespace::text FROM pg_namespace)
  ORDER BY 2
$$;
