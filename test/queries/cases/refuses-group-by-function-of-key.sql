SELECT k, count(*) FROM (SELECT id % 2 AS k FROM people) s GROUP BY k
-- error 42501: cannot group by protected column "id"
