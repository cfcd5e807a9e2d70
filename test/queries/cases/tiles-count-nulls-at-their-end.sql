SELECT active, tile, count(*), min(x)
FROM (SELECT active, x, ntile(4) OVER (PARTITION BY active ORDER BY x) AS tile FROM (SELECT active, CASE WHEN id % 10 > 0 THEN id END AS x FROM people) p) s
GROUP BY 1, 2
