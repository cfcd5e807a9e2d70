SELECT id, count(*) FROM (SELECT id FROM people UNION ALL SELECT founded FROM towns) s GROUP BY id
-- error 42501: UNION with public rows
