SELECT name, count(id), count(*) FROM towns FULL JOIN people ON town = name GROUP BY name
-- with guards: a cell with no rows is NULL
