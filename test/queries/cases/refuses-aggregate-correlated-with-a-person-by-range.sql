SELECT avg((SELECT count(*) FROM people others WHERE others.age > p.age)) FROM people p
-- error 42501: depends on an outer row in this way
