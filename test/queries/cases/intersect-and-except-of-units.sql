SELECT count(*)
FROM (SELECT id FROM people INTERSECT SELECT person_id FROM purchases EXCEPT SELECT person_id FROM visits WHERE page = '/pay') s
