SELECT plan, sum(total) FROM invoices i LEFT JOIN accounts a USING (tenant, login) GROUP BY 1
