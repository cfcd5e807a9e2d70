SELECT count(*)
FROM people
WHERE id NOT IN (SELECT person_id FROM visits)
  AND id NOT IN (SELECT person_id FROM purchases WHERE person_id IS NOT NULL)
