SELECT region, count(s.id) FROM towns t LEFT JOIN addresses a ON a.town = t.name LEFT JOIN shops s ON s.address = a.id GROUP BY region
-- with guards: a cell with no rows is NULL
