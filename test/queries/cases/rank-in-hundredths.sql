SELECT least(floor(percent * 100), 99), ceil(cume * 4), count(*)
FROM (SELECT percent_rank() OVER (ORDER BY id) AS percent, cume_dist() OVER (ORDER BY id) AS cume FROM people) s GROUP BY 1, 2
