SELECT count(*) FROM people p CROSS JOIN ((SELECT 1 k) a FULL JOIN generate_series(1, 100000) g ON g = a.k)
-- error 54000: could multiply
