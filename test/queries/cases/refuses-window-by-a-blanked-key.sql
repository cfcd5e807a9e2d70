SELECT avg(m)
FROM (SELECT max(age) OVER (PARTITION BY v.person_id) AS m FROM people LEFT JOIN visits v ON v.person_id = id) s
-- error 42501: this window would let
