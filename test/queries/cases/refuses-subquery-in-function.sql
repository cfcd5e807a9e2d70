SELECT * FROM generate_series(1, (SELECT age FROM people WHERE town = 'Tinyville'))
-- error 42501: this subquery would let
