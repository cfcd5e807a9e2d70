CREATE TABLE copied AS SELECT count(*) FROM people WHERE town = 'Tinyville'
-- error 42501: CREATE
