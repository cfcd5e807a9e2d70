SELECT (SELECT count(*) FROM (SELECT id FROM people WHERE 1 = 1 OFFSET $1) sub),
  (SELECT count(*) FROM (SELECT id FROM people ORDER BY id LIMIT ALL OFFSET 0) sub)
-- values: [0]
