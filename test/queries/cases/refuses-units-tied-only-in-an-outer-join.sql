SELECT count(*)
FROM people a CROSS JOIN people b
LEFT JOIN visits v ON v.person_id = a.id AND v.person_id = b.id
-- error 42501: may belong to different individuals
