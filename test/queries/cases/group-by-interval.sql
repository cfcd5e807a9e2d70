SELECT date_trunc('day', patience), count(*) FROM people GROUP BY 1
