SELECT m, count(*) FROM (SELECT max(income) AS m FROM people GROUP BY id) s GROUP BY m
-- error 42501: cannot group by protected column "income"
