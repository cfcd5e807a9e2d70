SELECT count(*) FILTER (WHERE id IN (SELECT person_id FROM purchases)),
  sum(CASE WHEN id IN (SELECT person_id FROM purchases) THEN 1 ELSE 0 END)
FROM people
