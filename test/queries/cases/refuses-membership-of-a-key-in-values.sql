SELECT count(*) FROM people WHERE id IN (SELECT quantity FROM purchases)
-- error 42501: this subquery would let
