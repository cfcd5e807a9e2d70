SELECT name FROM towns LEFT JOIN people p ON town = name WHERE p.id IS NULL GROUP BY name
-- error 42501: would show which public rows have a match
