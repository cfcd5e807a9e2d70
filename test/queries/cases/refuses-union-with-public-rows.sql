SELECT count(*) FROM (SELECT town FROM people UNION ALL SELECT name FROM towns) s
-- error 42501: UNION with public rows
