SELECT name, active, n
FROM towns, LATERAL (SELECT active, count(*) AS n FROM people WHERE town = name GROUP BY 1) s
