SELECT name, count(p.id), avg(age) FROM towns LEFT JOIN people p ON p.town = name GROUP BY name ORDER BY name
-- with guards: a cell with no rows is NULL
