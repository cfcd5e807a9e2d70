SELECT count(*) FILTER (WHERE cume <= 0.1), sum(id) FILTER (WHERE percent >= 0.75)
FROM (SELECT id, cume_dist() OVER (ORDER BY id DESC) AS cume, percent_rank() OVER (ORDER BY id) AS percent FROM people) s
