SELECT age FROM adults
-- error 42501: cannot return rows
