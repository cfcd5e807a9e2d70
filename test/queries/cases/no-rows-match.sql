SELECT count(*), sum(age) FROM people WHERE age > 200
-- with guards: a cell with no rows is NULL
