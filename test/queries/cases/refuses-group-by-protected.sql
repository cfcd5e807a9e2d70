SELECT income, count(*) FROM people GROUP BY 1
-- error 42501: cannot group by protected column "income"
