SELECT age, count(*) AS n FROM people GROUP BY age ORDER BY n DESC, age LIMIT 5 OFFSET 2
