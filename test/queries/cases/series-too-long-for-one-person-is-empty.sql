SELECT count(*) FROM people, generate_series(1, CASE WHEN id = 1 THEN 1000000000 ELSE 2 END)
-- same as: SELECT 2 * count(*) AS count FROM people WHERE id <> 1
