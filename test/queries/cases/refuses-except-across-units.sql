SELECT count(*) FROM (SELECT age FROM people EXCEPT ALL SELECT age FROM people WHERE id = 1) s
-- error 42501: EXCEPT would let
