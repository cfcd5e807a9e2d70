SELECT avg(r) FROM (SELECT rank() OVER (PARTITION BY town ORDER BY age) AS r FROM people) s
-- error 42501: this window would let
