SELECT town FROM people
-- error 42501: cannot return rows of private table "people"
