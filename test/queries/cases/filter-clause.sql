SELECT count(*) FILTER (WHERE age BETWEEN 30 AND 40), avg(income) FILTER (WHERE active IS NOT TRUE)
FROM people
