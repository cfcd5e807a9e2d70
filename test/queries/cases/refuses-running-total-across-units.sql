SELECT avg(total) FROM (SELECT sum(income) OVER (ORDER BY joined) AS total FROM people) s
-- error 42501: this window would let
