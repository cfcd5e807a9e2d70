SELECT count((SELECT amount FROM purchases WHERE person_id = p.id)) FROM people p
-- same as: SELECT count((SELECT max(amount) FROM purchases WHERE person_id = p.id HAVING count(*) = 1)) FROM people p
