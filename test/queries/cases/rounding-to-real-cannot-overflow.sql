SELECT count((CASE WHEN id = 5 THEN 2147483600 ELSE 0 END)::real::int),
  count((CASE WHEN id = 5 THEN 9223372036854774000 ELSE 0 END)::real::int8)
FROM people
-- same as: SELECT count(NULLIF(id, 5)), count(NULLIF(id, 5)) FROM people
