SELECT name, (SELECT string_agg(DISTINCT grade, '') || count(*) FROM people WHERE town = name), (SELECT count(*) FROM people WHERE town = name)
FROM towns
-- with guards: a cell with no rows is NULL
