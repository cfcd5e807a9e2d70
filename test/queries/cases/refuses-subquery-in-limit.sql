SELECT name FROM towns LIMIT (SELECT age FROM people WHERE town = 'Tinyville')
-- error 42501: this subquery would let
