SELECT a, b, count(*) FROM people, generate_series(1, 50) a, generate_series(1, 50) b GROUP BY 1, 2
-- error 54000: could multiply
