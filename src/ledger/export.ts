import type pg from 'pg';

const DECLARED_BUDGETS = `
  SELECT pg_catalog.format('ALTER ROLE %I SET PRIVACY BUDGET %s;', r.rolname, pacsql.declared_terms(b)) AS statement
  FROM pg_catalog.pg_roles r JOIN pacsql.budget b ON b.id = pacsql.budget_of(r.oid, r.rolname)
  WHERE b.declared
  ORDER BY r.rolname`;

const RETENTION = `
  SELECT pg_catalog.format('ALTER PRIVACY LOG RETAIN %s;', coalesce(pg_catalog.quote_literal(keep), 'FOREVER')) AS statement
  FROM pacsql.log_retention WHERE keep IS DISTINCT FROM '1 year'`;

/** The statements that declare today's budgets and the log's retention again. Replaying them refills nothing. */
export async function exportBudgets(admin: pg.ClientBase): Promise<string[]> {
  const budgets = await admin.query<{ statement: string }>(DECLARED_BUDGETS);
  const retention = await admin.query<{ statement: string }>(RETENTION);
  return [...budgets.rows, ...retention.rows].map((row) => row.statement);
}
