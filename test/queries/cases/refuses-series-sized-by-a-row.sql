SELECT count(*) FROM people, generate_series(1, CASE WHEN id = 1 THEN 1000000000 END)
-- error 54000: could multiply
