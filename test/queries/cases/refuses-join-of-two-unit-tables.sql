SELECT count(*) FROM people JOIN shops ON size = age
-- error 42501: may belong to different individuals
