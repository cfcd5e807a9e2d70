SELECT count(*) FROM people p WHERE NOT EXISTS (SELECT 1 FROM purchases u WHERE p.id = u.person_id)
