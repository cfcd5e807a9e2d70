SELECT count(*) FROM (SELECT person_id FROM purchases UNION SELECT person_id FROM visits) s
