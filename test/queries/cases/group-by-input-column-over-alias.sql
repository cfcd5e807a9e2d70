SELECT age / 30 AS age, count(*) FROM people GROUP BY age
