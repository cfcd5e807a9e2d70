SELECT town, count(*)
FROM people
WHERE id IN (SELECT person_id FROM purchases WHERE kind = 'toy') OR age > 70
GROUP BY 1
