PREPARE p AS SELECT age FROM people
-- error 42501: cannot return rows
