SELECT name, count(DISTINCT p.id)::float / NULLIF(count(*), 0) FROM towns LEFT JOIN people p ON town = name GROUP BY name
-- with guards: a cell with no rows is NULL
