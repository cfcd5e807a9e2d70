import type pg from 'pg';

const DECLARED_BUDGETS = `
  SELECT pg_catalog.format('ALTER ROLE %I SET PRIVACY BUDGET %s EPSILON %s DELTA %s%s;',
    r.rolname, b.nats_budget, b.epsilon_budget, b.delta_budget,
    ' REFILL EVERY ' || pg_catalog.quote_literal(b.refill_every)) AS statement
  FROM pg_catalog.pg_roles r JOIN pacsql.budget b ON b.id = pacsql.budget_of(r.oid, r.rolname)
  WHERE b.declared
  ORDER BY r.rolname`;

/** The statements that declare today's budgets again. Replaying them refills nothing. */
export async function exportBudgets(admin: pg.ClientBase): Promise<string[]> {
  const { rows } = await admin.query<{ statement: string }>(DECLARED_BUDGETS);
  return rows.map((row) => row.statement);
}
