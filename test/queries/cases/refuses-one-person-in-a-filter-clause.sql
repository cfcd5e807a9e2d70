SELECT count(*) FILTER (WHERE EXISTS (SELECT FROM people WHERE town = 'Tinyville')) FROM purchases
-- error 42501: this subquery would let
