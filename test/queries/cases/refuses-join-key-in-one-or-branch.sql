SELECT count(*) FROM people p JOIN purchases u ON p.id = u.person_id OR p.town = 'Tinyville'
-- error 42501: may belong to different individuals
