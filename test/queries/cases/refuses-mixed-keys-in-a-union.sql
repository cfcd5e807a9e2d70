SELECT count(*)
FROM (SELECT id FROM people UNION ALL SELECT age FROM people) s JOIN visits ON person_id = s.id
-- error 42501: may belong to different individuals
