SELECT sum((SELECT amount FROM (SELECT amount FROM purchases WHERE person_id = p.id AND amount > 0 ORDER BY amount DESC) sorted LIMIT 1))
FROM people p WHERE id < 400
