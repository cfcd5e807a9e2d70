SELECT count(*)
FROM (SELECT n, count(*) OVER (PARTITION BY id) AS pairs FROM people, generate_series(1, 5000) n) s
WHERE n < 3 AND pairs > 0
-- error 54000: could multiply
