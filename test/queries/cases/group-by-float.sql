SELECT floor(score / 5), count(*) FROM people GROUP BY 1
