SELECT grade, weight > 55 AS heavy, ip, weight::int / 5 AS band, count(*) FROM people GROUP BY 1, 2, 3, 4
