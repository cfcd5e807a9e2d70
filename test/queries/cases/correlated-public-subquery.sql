SELECT (SELECT region FROM towns WHERE name = town), count(*) FROM people GROUP BY 1
