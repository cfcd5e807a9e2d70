SELECT count(*) FROM people p, LATERAL (SELECT p.id UNION ALL SELECT generate_series(1, 5000)) s
-- error 54000: could multiply
