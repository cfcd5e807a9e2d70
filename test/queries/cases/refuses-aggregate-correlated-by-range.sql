SELECT (SELECT count(*) FROM people WHERE age > founded / 50) FROM towns
-- error 42501: depends on an outer row in this way
