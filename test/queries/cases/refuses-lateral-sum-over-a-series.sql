SELECT sum(s.total) FROM people p, LATERAL (SELECT sum(g * p.id) AS total FROM generate_series(1, 5000) g) s
-- error 54000: could multiply
