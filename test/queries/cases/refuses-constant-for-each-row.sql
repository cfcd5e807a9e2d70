SELECT 1 FROM people WHERE town = 'Tinyville'
-- error 42501: cannot return rows
