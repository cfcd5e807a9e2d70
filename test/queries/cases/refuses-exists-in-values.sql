VALUES (EXISTS (SELECT FROM people WHERE town = 'Tinyville'))
-- error 42501: this subquery would let
