SELECT avg(age) FROM (SELECT age FROM people ORDER BY income LIMIT 500) s
-- error 42501: LIMIT or OFFSET would let
