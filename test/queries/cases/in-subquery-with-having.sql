SELECT count(*) FROM people WHERE id IN (SELECT person_id FROM purchases GROUP BY 1 HAVING sum(amount) > 200)
