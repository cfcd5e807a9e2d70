TABLE people
-- error 42501: cannot return rows
