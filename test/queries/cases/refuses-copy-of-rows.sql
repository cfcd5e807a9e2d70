COPY (SELECT age FROM people) TO STDOUT
-- error 42501: cannot return rows
