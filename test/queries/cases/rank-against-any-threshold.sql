SELECT count(*) FILTER (WHERE percent >= 0.993), count(*) FILTER (WHERE percent > 0.5), count(*) FILTER (WHERE percent = 0),
  count(*) FILTER (WHERE cume < 0.25), count(*) FILTER (WHERE cume <= 0.25), count(*) FILTER (WHERE cume BETWEEN 0.333 AND 1)
FROM (SELECT percent_rank() OVER (ORDER BY age) AS percent, cume_dist() OVER (ORDER BY income DESC) AS cume FROM people) s
