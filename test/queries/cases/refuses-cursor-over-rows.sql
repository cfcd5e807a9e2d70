DECLARE c CURSOR WITH HOLD FOR SELECT age FROM people
-- error 42501: cannot return rows
