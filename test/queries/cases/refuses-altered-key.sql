SELECT count(*) FROM (SELECT id / 10 AS id FROM people) s JOIN purchases p ON p.person_id = s.id
-- error 42501: may belong to different individuals
