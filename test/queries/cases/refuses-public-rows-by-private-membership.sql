SELECT name FROM towns WHERE name IN (SELECT town FROM people)
-- error 42501: this subquery would let
