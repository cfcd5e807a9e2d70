SELECT CASE WHEN EXISTS (SELECT FROM people WHERE town = 'Tinyville') THEN 1 END
-- error 42501: this subquery would let
