SELECT count(*) FROM purchases WHERE amount > (SELECT age FROM people WHERE id = 1)
-- error 42501: this subquery would let
