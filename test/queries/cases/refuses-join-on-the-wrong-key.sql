SELECT count(*) FROM people p JOIN purchases u ON p.id = u.id
-- error 42501: may belong to different individuals
