SELECT name FROM towns ORDER BY EXISTS (SELECT FROM people WHERE town = name)
-- error 42501: this subquery would let
