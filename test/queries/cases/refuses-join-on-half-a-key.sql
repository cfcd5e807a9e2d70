SELECT count(*) FROM invoices JOIN accounts USING (login)
-- error 42501: may belong to different individuals
