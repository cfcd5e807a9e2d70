SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY age) FROM (SELECT age FROM people UNION ALL SELECT founded FROM towns) s
-- error 42501: UNION with public rows
