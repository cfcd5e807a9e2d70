SELECT age / 10 * 10 AS decade, active, count(*) FROM people GROUP BY decade, 2 ORDER BY 1 DESC, 2
