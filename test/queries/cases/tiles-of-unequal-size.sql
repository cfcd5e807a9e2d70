SELECT town, tile, count(*), sum(income)
FROM (SELECT town, income, ntile(7) OVER (PARTITION BY town ORDER BY income DESC) AS tile FROM people) s GROUP BY 1, 2
