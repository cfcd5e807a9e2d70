SELECT name, count(*), count(p.id) FROM towns LEFT JOIN people p ON town = name GROUP BY name
-- with guards: a cell with no rows is NULL
