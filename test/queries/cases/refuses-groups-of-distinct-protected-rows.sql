SELECT income, count(*) FROM (SELECT DISTINCT income, town FROM people) s GROUP BY income
-- error 42501: cannot group by protected column "income"
