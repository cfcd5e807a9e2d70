SELECT count(*) FROM people p JOIN purchases u ON p.id::real = u.person_id::real
-- error 42501: may belong to different individuals
