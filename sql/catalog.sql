-- NULL if another transaction has locked the table: one migration must not stall every client.
CREATE OR REPLACE FUNCTION pacsql.column_expression(table_oid oid, column_number smallint) RETURNS text
LANGUAGE plpgsql SET lock_timeout = '5ms' AS $$
BEGIN
  RETURN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (table_oid, column_number));
EXCEPTION WHEN lock_not_available THEN
  RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION pacsql.column_expression FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pacsql.column_expression TO pacsql_service;
