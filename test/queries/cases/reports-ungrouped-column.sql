SELECT town, age, count(*) FROM people GROUP BY town
-- error 42803: column "age" must appear in the GROUP BY clause
