SELECT count(*), (SELECT ids = '{99999}' FROM shortlists) FROM people
-- error 42501: known_id
