SELECT count(*) FROM people a, people b WHERE a.town = b.town
-- error 42501: may belong to different individuals
