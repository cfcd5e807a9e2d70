SELECT avg((SELECT count(*) FROM purchases WHERE person_id = p.id)) FROM people p WHERE id % 5 = 1
