SELECT count(*) FROM people WHERE id NOT IN (SELECT person_id FROM purchases)
-- error 42501: would decide this IN or NOT IN for everyone
