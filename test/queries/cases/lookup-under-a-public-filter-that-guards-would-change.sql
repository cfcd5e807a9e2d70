SELECT t.name, (SELECT count(*) FROM people p WHERE p.town = t.name)
FROM towns t
WHERE length(repeat(name, 2000)) > 0 AND name !~ '(x)\1'
-- with guards: a cell with no rows is NULL
